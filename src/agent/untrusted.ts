import { toString } from 'mdast-util-to-string';
import { rewriteMarkdown } from '../report/markdown-nodes.ts';

/** Zero-width, direction-changing, tag and control characters: a model reads them and a person does not. */
// eslint-disable-next-line no-control-regex
const INVISIBLE = /[\p{Default_Ignorable_Code_Point}\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]/gu;
const HIDDEN_HTML = /<!--[\s\S]*?(?:-->|$)|<\?[\s\S]*?(?:>|$)|<![a-z[][\s\S]*?(?:>|$)/gi;
const TAG = /<(\/?[a-z][a-z\d-]{0,30})(?:[\s/](?:[^<>"']|"[^"]*"|'[^']*')*)?>/gi;

/**
 * What a person saw of this Markdown on GitHub: no HTML comments, attributes, alt text, link titles, unused
 * definitions or invisible characters. Code is kept whole, as it is shown whole. This only lowers the risk;
 * what a model may do is enforced outside the prompt.
 */
export function visibleText(markdown: string): string {
  const source = markdown.replaceAll('\r\n', '\n');
  let isInComment = false;
  const visible = rewriteMarkdown(source, (node, text) => {
    if (node.type === 'html') {
      // A comment that one block of HTML leaves open hides everything until another closes it.
      const html = isInComment ? `<!--${text}` : text;
      isInComment = html.lastIndexOf('<!--') > html.lastIndexOf('-->');
      return withoutHiddenHtml(html);
    }
    if (isInComment && !('children' in node)) return '';
    switch (node.type) {
      case 'paragraph': {
        const footnote = /^(\[\^[^\]]+\]):/.exec(text)?.[1];
        return footnote && !isRepeated(footnote, source) ? '' : undefined;
      }
      case 'image':
      case 'imageReference':
        return '[image]';
      case 'link': {
        if (!node.title && !/\s/.test(node.url)) return undefined;
        const label = toString(node, { includeHtml: false, includeImageAlt: false });
        return /\s/.test(node.url) ? label : `[${label}](${node.url})`;
      }
      case 'definition':
        return definition(node.label ?? '', node.url, source);
      case 'code':
        return node.meta ? text.replace(/^([`~]+\s*\S+)[^\n]*/, '$1') : text;
      default:
        return undefined;
    }
  });
  // With no parse there is no telling code from the rest, so nothing is spared.
  return withoutInvisible(
    visible ?? withoutHiddenHtml(source).replace(/!\[[^\]]*\]?|^\[.*\]:.*$/gm, ''),
  ).trim();
}

function withoutHiddenHtml(html: string): string {
  return html.replace(HIDDEN_HTML, '').replace(TAG, '<$1>');
}

function isRepeated(part: string, source: string): boolean {
  return source.indexOf(part) !== source.lastIndexOf(part);
}

export function withoutInvisible(text: string): string {
  return text.replace(INVISIBLE, '');
}

function definition(label: string, url: string, source: string): string {
  const isUsed = isRepeated(`[${label}]`, source) && /^https?:\/\/\S+$/.test(url);
  return isUsed ? `[${label}]: ${url}` : '';
}

/** Wraps text as data. It cannot close its own wrapper or open another. */
export function asData(
  tag: 'untrusted' | 'maintainer',
  attributes: Record<string, string | null | undefined>,
  text: string,
): string {
  const shown = Object.entries(attributes).flatMap(([name, value]) =>
    value ? [` ${name}=${JSON.stringify(value)}`] : [],
  );
  return `<${tag}${shown.join('')}>\n${withoutWrappers(text)}\n</${tag}>`;
}

export function withoutWrappers(text: string): string {
  return text.replace(/<(?=\s*\/?\s*(?:untrusted|maintainer)\b)/gi, '&lt;');
}
