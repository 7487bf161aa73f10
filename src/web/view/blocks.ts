import { stripVTControlCharacters } from 'node:util';
import { clip } from '../../base/text.ts';
import type { Image } from '../../events/image.ts';
import type { Plan } from '../../events/run-event.ts';
import { describeImage } from '../../render/phrases.ts';
import { list, markup, type Content, type Html } from './html.ts';

const MOST_BLOCK_BYTES = 300_000;

/** Text as it was written, except that `code` is set in its own type. */
export function proseBlock(text: string | undefined): Content {
  if (!text?.trim()) return '';
  return markup`<p class="prose">${inlineProse(clip(text.trim(), MOST_BLOCK_BYTES))}</p>`;
}

export function inlineProse(text: string): Content {
  return text
    .split(/(?<!`)`([^`\n]{1,200})`(?!`)/)
    .map((part, index) => (index % 2 ? markup`<code>${part}</code>` : part));
}

/** A path or a test's name, which a narrow screen may break between its words. */
export function breakable(name: string): Content {
  return name
    .split(/(?<=[/._]|::)(?=\p{L})|(?<=\p{Ll})(?=\p{Lu})/u)
    .map((word, index) => markup`${index > 0 && markup`<wbr>`}${word}`);
}

export function card(kind: string, title: Content, body: Content): Html {
  return markup`<div class="card is-${kind}"><h3>${title}</h3>${body}</div>`;
}

export function planView(plan: Plan): Content {
  return list(plan.map(({ text, done }) => [done ? '☑ ' : '☐ ', inlineProse(text)]));
}

export function preformatted(text: string): Html {
  return markup`<pre>\n${stripVTControlCharacters(clip(text, MOST_BLOCK_BYTES))}</pre>`;
}

/** Output that is not folded. A long one scrolls, and shows its end first, where the error is. */
export function outputBlock(text: string): Html {
  return markup`<div class="output" tabindex="0" role="group" aria-label="Output">${preformatted(text.trimEnd())}</div>`;
}

export function imageBlock(image: Image): Html {
  return markup`<img class="shown" src="data:${image.mediaType};base64,${image.data}" alt="${describeImage(image)}">`;
}

export function fold(label: Content, body: Content, isOpen = false): Html {
  return markup`<details${isOpen && markup` open`}><summary>${label}</summary>${body}</details>`;
}

/** A git diff. Within a hunk, `--- x` is a removed line and no header. */
export function patchDiff(patch: string): Html {
  let isInHunk = false;
  const all = displayLines(clip(patch, MOST_BLOCK_BYTES));
  const changes = diffLines(all);
  const lines = all.map((line, index) => {
    if (line.startsWith('diff --git ')) {
      isInHunk = false;
      return markup`<b>${line.replace(/^diff --git a\/(.+) b\/\1$/, '$1')}</b>`;
    }
    isInHunk ||= line.startsWith('@@');
    if (!isInHunk) return !/^(index|---|\+\+\+) /.test(line) && markup`<i>${line}</i>`;
    return line.startsWith('@@') ? markup`<i>${line}</i>` : changes[index];
  });
  return markup`<pre class="diff">${lines}</pre>`;
}

/** The lines that an edit quotes only to find its place are shown as context. */
export function editDiff(oldText: string, newText: string): Html {
  const [before = [], after = []] = [oldText, newText].map((text) =>
    displayLines(clip(text, MOST_BLOCK_BYTES)),
  );
  const { start, end } = sharedEnds(before, after);
  const lines = [
    ...before.slice(0, start).map((line) => ` ${line}`),
    ...before.slice(start, before.length - end).map((line) => `-${line}`),
    ...after.slice(start, after.length - end).map((line) => `+${line}`),
    ...before.slice(before.length - end).map((line) => ` ${line}`),
  ];
  return markup`<pre class="diff">${diffLines(lines)}</pre>`;
}

export function displayLines(text: string): string[] {
  return text === '' ? [] : text.replace(/\r?\n$/, '').split(/\r?\n/);
}

/** Where some lines are replaced by as many others, what differs within each pair is marked too. */
function diffLines(lines: readonly string[]): Html[] {
  const partners = new Map<number, string | undefined>();
  const signs = lines.map((line) => line[0] ?? ' ').join('');
  for (const { index, 1: removed = '', 2: added = '' } of signs.matchAll(/(-+)(\+*)/g)) {
    if (removed.length !== added.length) continue;
    for (let at = index; at < index + removed.length; at++)
      partners.set(at, lines[at + added.length]).set(at + added.length, lines[at]);
  }
  return lines.map((line, index) => {
    const text = marked(line, partners.get(index));
    if (line.startsWith('+')) return markup`<ins>${text}</ins>`;
    return line.startsWith('-') ? markup`<del>${text}</del>` : markup`<span>${text}</span>`;
  });
}

function marked(line: string, partner: string | undefined): Content {
  if (partner === undefined) return line;
  const [own = [], other = []] = [line, partner].map(
    (text) => text.slice(1).match(/[\p{L}\p{N}_]+|[^]/gu) ?? [],
  );
  const { start, end } = sharedEnds(own, other);
  const head = own.slice(0, start).join('');
  const middle = own.slice(start, own.length - end).join('');
  const tail = own.slice(own.length - end).join('');
  // With little in common, a mark would only repeat the line's colour.
  const isAlike = `${head}${tail}`.trim().length * 3 >= Math.min(line.trim().length, partner.trim().length);
  return middle && isAlike ? markup`${line[0]}${head}<mark>${middle}</mark>${tail}` : line;
}

/** How many items two lists share at the start, and then at the end. */
function sharedEnds(a: readonly string[], b: readonly string[]): { start: number; end: number } {
  const shortest = Math.min(a.length, b.length);
  let start = 0;
  let end = 0;
  while (start < shortest && a[start] === b[start]) start += 1;
  while (start + end < shortest && a.at(-1 - end) === b.at(-1 - end)) end += 1;
  return { start, end };
}

/** Two units at most, such as `0.4 s`, `3 min 5 s` or `2 d 4 h`. */
export function elapsed(ms: number): string {
  if (ms < 9950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  const hours = Math.floor(seconds / 3600);
  return hours < 24
    ? `${hours} h ${Math.floor(seconds / 60) % 60} min`
    : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}
