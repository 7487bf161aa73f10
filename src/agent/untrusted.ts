import { toString } from 'mdast-util-to-string';
import { rewriteMarkdown } from '../report/markdown-nodes.ts';

/** Zero-width, direction-changing, tag and control characters: a model reads them and a person does not. */
// eslint-disable-next-line no-control-regex
const INVISIBLE = /[\p{Default_Ignorable_Code_Point}\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]/gu;
const HIDDEN_HTML = /<!--[\s\S]*?(?:-->|$)|<\?[\s\S]*?(?:>|$)|<![a-z[][\s\S]*?(?:>|$)/gi;
const TAG = /<(\/?[a-z][a-z\d-]*)(?:[\s/](?:[^>"']|"[^"]*"|'[^']*')*)?>/gi;

/**
 * What a person saw of this Markdown on GitHub: no HTML comments, attributes, alt text, link titles, unused
 * definitions or invisible characters. Code is kept whole, as it is shown whole. This only lowers the risk;
 * what a model may do is enforced outside the prompt.
 */
export function visibleText(markdown: string): string {
  const source = markdown.replaceAll('\r\n', '\n');
  const visible = rewriteMarkdown(source, (node, text) => {
    switch (node.type) {
      case 'html':
        return text.replace(HIDDEN_HTML, '').replace(TAG, '<$1>');
      case 'image':
      case 'imageReference':
        return '[image]';
      case 'link':
        return node.title
          ? `[${toString(node, { includeHtml: false, includeImageAlt: false })}](${node.url})`
          : undefined;
      case 'definition':
        return definition(node.label ?? '', node.url, source);
      case 'code':
        return node.meta ? text.replace(/^([`~]+\s*\S+)[^\n]*/, '$1') : text;
      default:
        return undefined;
    }
  });
  return withoutInvisible(visible).trim();
}

export function withoutInvisible(text: string): string {
  return text.replace(INVISIBLE, '');
}

function definition(label: string, url: string, source: string): string {
  const isUsed =
    source.indexOf(`[${label}]`) !== source.lastIndexOf(`[${label}]`) && /^https?:\/\/\S+$/.test(url);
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
  return `<${tag}${shown.join('')}>\n${text.replace(/<(?=\s*\/?\s*(?:untrusted|maintainer)\b)/gi, '&lt;')}\n</${tag}>`;
}
