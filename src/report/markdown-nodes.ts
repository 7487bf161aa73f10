import { createContext, Script } from 'node:vm';
import type { Nodes, Root } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';

const PARSE_MS = 1000;
const [call, context] = [new Script('work()'), createContext()];

/** A few kilobytes of nested lists can take the parser minutes, and only `vm` can interrupt it. */
function parse(source: string): Root | undefined {
  context.work = () => fromMarkdown(source);
  try {
    return call.runInContext(context, { timeout: PARSE_MS }) as Root;
  } catch {
    return undefined;
  }
}

/**
 * Rewrites Markdown in place. `replace` gives a node's new source, or undefined to look inside it;
 * `between` is applied to all the source that no node replaced. Undefined when the text is too tangled to parse.
 */
export function rewriteMarkdown(
  source: string,
  replace: (node: Nodes, nodeSource: string) => string | undefined,
  between: (text: string) => string = (text) => text,
): string | undefined {
  const root = parse(source);
  if (!root) return undefined;
  let result = '';
  let offset = 0;
  // A stack rather than recursion, as the nesting depth is the author's choice.
  const stack: Nodes[] = [root];
  for (let node = stack.pop(); node; node = stack.pop()) {
    const [start, end] = [node.position?.start.offset ?? 0, node.position?.end.offset ?? 0];
    const replacement = replace(node, source.slice(start, end));
    if (replacement !== undefined) {
      result += between(source.slice(offset, start)) + replacement;
      offset = end;
    } else if ('children' in node) {
      for (const child of node.children.toReversed()) stack.push(child);
    }
  }
  return result + between(source.slice(offset));
}

export function isCode({ type }: Nodes): boolean {
  return type === 'code' || type === 'inlineCode';
}

/** What must be appended so that a code block left open does not swallow whatever follows. */
export function missingFence(source: string): string {
  if (!/```|~~~/.test(source)) return '';
  const last = parse(`${source}\n\nafter`)?.children.at(-1);
  const opening = last?.type === 'code' && /`{3,}|~{3,}/.exec(source.slice(last.position?.start.offset));
  return opening ? `\n${opening[0]}` : '';
}
