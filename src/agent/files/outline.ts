import { oneLine } from '../../base/text.ts';
import type { OutlineSymbol } from '../../locate/source.ts';

/** Renders an outline within the limit. It drops signatures first, then depth, and the end of the file last. */
export function renderOutline(outline: readonly OutlineSymbol[], characters: number): string {
  const render = (symbols: readonly OutlineSymbol[], detail: Detail, depth = 0): string[] =>
    symbols
      .filter(({ kind }) => detail.signatures || kind !== 'variable')
      .flatMap((symbol) => {
        const isSigned = detail.signatures && symbol.kind !== 'test';
        return [
          `${'  '.repeat(depth)}${rangeOf(symbol)} ${oneLine(isSigned ? symbol.signature : symbol.name, 120)}`,
          ...(depth < detail.depth ? render(symbol.children, detail, depth + 1) : []),
        ];
      });
  let text = '';
  for (const detail of DETAILS) {
    text = render(outline, detail).join('\n');
    if (text.length <= characters) return text;
  }
  return `${text.slice(0, text.lastIndexOf('\n', characters))}\n[The rest is left out.]`;
}

interface Detail {
  signatures: boolean;
  depth: number;
}

const DETAILS: Detail[] = [
  { signatures: true, depth: Infinity },
  { signatures: false, depth: 2 },
  { signatures: false, depth: 1 },
  { signatures: false, depth: 0 },
];

export function rangeOf({ startLine, endLine }: { startLine: number; endLine: number }): string {
  return startLine === endLine ? `${startLine}` : `${startLine}-${endLine}`;
}
