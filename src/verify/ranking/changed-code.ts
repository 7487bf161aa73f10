// Which functions and classes a patch changes.
import type { Change, Repository } from '../../git/repository.ts';
import { languageOf, readSource, type OutlineSymbol } from '../../locate/source.ts';
import { compareLines } from '../changes/hunks.ts';

/** Each file is parsed twice. In a larger patch, the other files count as changed throughout. */
const MOST_PARSED_FILES = 50;

export interface ChangedFile {
  path: string;
  /** Qualified names, such as `Cart.total`. What is inside a function goes by that function's name. */
  symbols: string[];
}

export async function findChangedCode(
  repository: Repository,
  changes: readonly Change[],
  signal?: AbortSignal,
): Promise<ChangedFile[]> {
  const files: ChangedFile[] = [];
  for (const [at, change] of changes.entries()) {
    const symbols = at < MOST_PARSED_FILES ? await changedSymbols(repository, change, signal) : [];
    files.push({ path: change.path, symbols });
  }
  return files;
}

async function changedSymbols(
  repository: Repository,
  { path, before, after, lines }: Change,
  signal?: AbortSignal,
): Promise<string[]> {
  const isFile = (side: Change['before']): boolean => side?.mode.startsWith('100') ?? false;
  if (!before || !after || !lines || !isFile(before) || !isFile(after) || !languageOf(path)) return [];
  const { oldLines, newLines, edits } = await compareLines(repository, before.id, after.id, 0);
  const symbols = new Set<string>();
  for (const [text, ranges] of [
    [oldLines, edits.map(({ old }) => old)],
    [newLines, edits.map(({ now }) => now)],
  ] as const) {
    const source = Buffer.from(text.join(''), 'latin1').toString();
    const outline = (await readSource(path, source, { signal }))?.outline ?? [];
    for (const { start, end } of ranges) {
      for (let at = start; at < end; at++) {
        const symbol = text[at]?.trim() ? symbolAt(outline, at + 1) : undefined;
        if (symbol) symbols.add(symbol.qualifiedName);
      }
    }
  }
  return [...symbols];
}

function symbolAt(outline: readonly OutlineSymbol[], line: number): OutlineSymbol | undefined {
  const symbol = outline.find(({ startLine, endLine }) => startLine <= line && line <= endLine);
  if (!symbol || symbol.kind === 'function' || symbol.kind === 'method') return symbol;
  return symbolAt(symbol.children, line) ?? symbol;
}
