import { posix } from 'node:path';
import { parsePatch } from 'diff';
import type { AuditedHunk } from '../../events/verification.ts';
import { textOf } from '../../git/git-process.ts';
import { isTestable } from '../../git/path-kinds.ts';
import type { Change, Repository } from '../../git/repository.ts';
import { findRenames } from '../../git/tree-diff.ts';
import { withoutComments } from './comments.ts';
import { storeFile } from './trees.ts';

/** Edits with at most this many lines between them form one hunk, since they seldom work apart. */
const JOINING_LINES = 2;
/** The most edits that are checked for changing only comments, since each check reads the whole file. */
const MOST_COMMENT_EDITS = 200;
const IMPORT_OR_BLANK = /^\s*(import |from \S+ import |use |#include |const .* = require\(|$)/;

export interface Hunk extends Pick<AuditedHunk, 'path' | 'lines'> {
  /** The patched tree without this hunk. */
  revert(): Promise<string>;
}

/** The hunks between two trees that a test could need. */
export async function findHunks(repository: Repository, from: string, to: string): Promise<Hunk[]> {
  const hunks: Hunk[] = [];
  const patch = await repository.diff(from, to);
  const movedAway = new Set((await findRenames(repository, patch)).values());
  for (const change of patch.changes) {
    if (!isTestable(change.path) || movedAway.has(change.path) || (await addsNoCode(repository, change)))
      continue;
    hunks.push(...(await hunksOf(repository, to, change)));
  }
  return hunks;
}

async function addsNoCode(repository: Repository, { path, before, after }: Change): Promise<boolean> {
  return (
    !before &&
    after !== null &&
    withoutComments(path, (await repository.readBlob(after.id)).toString()) === ''
  );
}

async function hunksOf(repository: Repository, tree: string, change: Change): Promise<Hunk[]> {
  const { path, before, after } = change;
  if (!before || !after || !change.lines || before.id === after.id || after.mode === '120000') {
    return [{ path, lines: null, revert: () => repository.withChanges(tree, [{ path, after: before }]) }];
  }
  const { oldLines, newLines, edits } = await compareLines(repository, before.id, after.id, JOINING_LINES);
  const code = withoutComments(path, newLines.join(''));

  return edits.flatMap(({ old, now }): Hunk[] => {
    const text = (): string => replaced(newLines, now, oldLines.slice(old.start, old.end)).join('');
    const dropsImports =
      now.start === now.end && oldLines.slice(old.start, old.end).every((line) => IMPORT_OR_BLANK.test(line));
    if (dropsImports || withoutComments(path, text()) === code) return [];
    async function revert(): Promise<string> {
      const entry = await storeFile(repository, Buffer.from(text(), 'latin1'), after?.mode);
      return repository.withChanges(tree, [{ path, after: entry }]);
    }
    const first = Math.min(now.start + 1, newLines.length);
    return [{ path, lines: { first, last: Math.max(first, now.end) }, revert }];
  });
}

/** The file as it was, with only the edits that change nothing but comments. */
export async function withCommentEdits(repository: Repository, change: Change): Promise<Change['after']> {
  const { path, before, after, lines } = change;
  if (!after || !lines || !after.mode.startsWith('100')) return before;
  if (!before) {
    // An empty file, or an `__init__.py`, may matter by being there.
    const mayMatter = after.sizeBytes === 0 || path.endsWith('__init__.py');
    return !mayMatter && (await addsNoCode(repository, change)) ? after : null;
  }
  if (before.mode !== after.mode) return before;
  const { oldLines, newLines, edits } = await compareLines(repository, before.id, after.id, 0);
  const code = withoutComments(path, oldLines.join(''));
  if (withoutComments(path, newLines.join('')) === code) return after;

  let kept = oldLines;
  for (const { old, now } of edits.slice(0, MOST_COMMENT_EDITS).toReversed()) {
    const edited = replaced(kept, old, newLines.slice(now.start, now.end));
    if (withoutComments(path, edited.join('')) === code) kept = edited;
  }
  if (kept === oldLines) return before;
  return storeFile(repository, Buffer.from(kept.join(''), 'latin1'), before.mode);
}

/** Tells whether these changes wrote a line of one of the `named` files. A tool may name a file from any folder. */
export async function writtenLines(
  repository: Repository,
  changes: readonly Change[],
  named: readonly string[],
): Promise<(path: string, line: number) => boolean> {
  const isSameFile = (path: string, name: string): boolean =>
    `/${path}`.endsWith(`/${posix.normalize(name)}`) || `/${posix.normalize(name)}`.endsWith(`/${path}`);
  const written: (Range & { path: string })[] = [];
  for (const { path, before, after, lines } of changes) {
    if (!before || !after || !lines || !named.some((name) => isSameFile(path, name))) continue;
    const { edits } = await compareLines(repository, before.id, after.id, 0);
    written.push(...edits.map(({ now }) => ({ ...now, path })));
  }
  return (name, line) =>
    written.some(({ path, start, end }) => line > start && line <= end && isSameFile(path, name));
}

/** A range of lines, counted from 0. `end` is exclusive. */
interface Range {
  start: number;
  end: number;
}

export async function compareLines(
  repository: Repository,
  oldId: string,
  newId: string,
  joiningLines: number,
): Promise<{ oldLines: string[]; newLines: string[]; edits: { old: Range; now: Range }[] }> {
  // Latin-1 keeps every byte, whatever the file's encoding.
  const linesOf = async (id: string): Promise<string[]> =>
    (await repository.readBlob(id)).toString('latin1').split(/(?<=\n)/);
  const options = [
    '--unified=0',
    `--inter-hunk-context=${joiningLines}`,
    '--no-ext-diff',
    '--no-color',
    '--text',
  ];
  const diff = textOf(await repository.git(['diff', ...options, oldId, newId], { immutable: true }));
  const edits = parsePatch(diff)
    .flatMap(({ hunks }) => hunks)
    .map((hunk) => ({
      old: rangeOf(hunk.oldStart, hunk.oldLines),
      now: rangeOf(hunk.newStart, hunk.newLines),
    }));
  return { oldLines: await linesOf(oldId), newLines: await linesOf(newId), edits };
}

function replaced(lines: readonly string[], { start, end }: Range, others: readonly string[]): string[] {
  return [...lines.slice(0, start), ...others, ...lines.slice(end)];
}

function rangeOf(firstLine: number, count: number): Range {
  return { start: firstLine - 1, end: firstLine - 1 + count };
}
