import { rewriteMarkdown } from './markdown-nodes.ts';
import { oneLine } from './text.ts';

const ZERO_WIDTH_SPACE = '\u200b';
const MENTION = /(?<![\w.])@(?=[a-z\d])/gi;
const CLOSING_KEYWORD =
  /\b(clos|fi|resol)(?=(?:e[sd]?|x(?:e[sd])?|ve[sd]?)\b[\s:*_[]{1,20}(?:(?:[\w.-]+\/[\w.-]+)?#\d|GH-\d|<?https?:\/\/\S{1,200}\/(?:issues|pull)\/\d))/gi;
/** What could end a fold early, or pass for one of the App's own markers. */
const STRUCTURE = /<(?=\/?(?:details|summary)\b|!--)/gi;

/** Breaks closing keywords. They act even inside code once a description becomes a commit message. */
function withoutKeywords(text: string): string {
  return text.replace(CLOSING_KEYWORD, `$1${ZERO_WIDTH_SPACE}`);
}

/** Text that reads the same but pings nobody and closes nothing. */
export function inert(text: string): string {
  return withoutKeywords(text)
    .replace(MENTION, `@${ZERO_WIDTH_SPACE}`)
    .replace(STRUCTURE, `<${ZERO_WIDTH_SPACE}`);
}

function backticksAround(text: string, least: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return '`'.repeat(Math.max(least, longest + 1));
}

/** Keeps every character, for text that a reader may copy. Not for a pull request's description. */
export function exactCodeBlock(text: string, language = 'text'): string {
  const fence = backticksAround(text, 3);
  return `${fence}${language}\n${text.replace(/\n$/, '')}\n${fence}`;
}

export function codeBlock(text: string, language?: string): string {
  return exactCodeBlock(inert(text), language);
}

export function code(text: string, characters = 200): string {
  const line = inert(oneLine(text, characters));
  const ticks = backticksAround(line, 1);
  return line.includes('`') ? `${ticks} ${line} ${ticks}` : `${ticks}${line}${ticks}`;
}

/** One line in which no character is markup. */
export function plain(text: string, characters = 200): string {
  return inert(oneLine(text, characters)).replace(/[\\`*_[\]<>&~]/g, '\\$&');
}

/** Markdown from the model or a tool. Its formatting stays; its HTML and images become text, and its fences close. */
export function prose(text: string): string {
  return rewriteMarkdown(
    inert(text.trim()),
    (node, source) => {
      if (node.type === 'inlineCode') return source;
      if (node.type !== 'code') return undefined;
      // A fence inside a list or quote ends with it; only one at the top could swallow what follows.
      const atTop = (node.position?.start.column ?? 1) <= 4 && /^[`~]/.test(source) && !/\n\s*>/.test(source);
      const closed = /\n\s*(`{3,}|~{3,})\s*$/.exec(source)?.[1]?.startsWith(/^[`~]+/.exec(source)?.[0] ?? '');
      return atTop && !closed ? `\n${exactCodeBlock(node.value, node.lang ?? 'text')}\n` : source;
    },
    (rest) =>
      rest
        .replaceAll('<', '&lt;')
        .replace(/!(?=\[)/g, '&#33;')
        .replace(/&(?=#0*64;|#x0*40;|commat;)/gi, '&amp;'),
  );
}

export function quote(markdown: string): string {
  return markdown.replace(/^/gm, '> ');
}

export function folded(summary: string, markdown: string): string {
  return `<details>\n<summary>${summary}</summary>\n\n${markdown}\n\n</details>`;
}

export function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [header, header.map(() => '---'), ...rows].map(line).join('\n');
}

export function bullets(items: readonly string[], most = items.length): string {
  const shown = items.slice(0, most).map((item) => `- ${item}`);
  return [...shown, ...(items.length > most ? [`- and ${items.length - most} more`] : [])].join('\n');
}
