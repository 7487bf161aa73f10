// Changes that may break a commit's tests, made from the real fixes that came before it.
import { createHash } from 'node:crypto';
import { applyPatch, parsePatch, reversePatch } from 'diff';
import type { Task } from '../../../src/evaluate/tasks/task.ts';
import { fileKindOfPath } from '../../../src/locate/index/file-kinds.ts';
import type { Repository } from '../../../src/git/repository.ts';
import { withSyntaxTree, type SyntaxNode } from '../../../src/locate/source.ts';

export interface Regression {
  key: string;
  kind: 'mutant' | 'wrong-patch';
  /** The new text of each file that it changes. */
  files: Map<string, string>;
}

export interface WrongPatch {
  instance_id: string;
  patch: string;
}

/** A shorter line, such as `else:`, may be in the file by chance. */
const SHORTEST_LINE = 12;

const SWAPS: Record<string, string> = {
  ...{ '==': '!=', '!=': '==', '<': '>=', '>=': '<', '>': '<=', '<=': '>', '+': '-', '-': '+' },
  ...{ and: 'or', or: 'and', is: 'is not', 'is not': 'is', in: 'not in', 'not in': 'in' },
};

function replacementOf(node: SyntaxNode): string | undefined {
  const { type, text, parent } = node;
  if (parent?.childForFieldName('condition')?.equals(node)) return `not (${text})`;
  if (parent?.type.endsWith('_operator') && !node.isNamed) return SWAPS[type];
  if (type === 'true' || type === 'false') return type === 'true' ? 'False' : 'True';
  if (type === 'integer' && /^\d+$/.test(text)) return String(Number(text) + 1);
  if (type === 'return_statement' && !/^return( None)?$/.test(text)) return 'return None';
  const isCall = type === 'expression_statement' && node.firstChild?.type === 'call';
  return isCall || type === 'raise_statement' ? 'pass' : undefined;
}

function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 8);
}

function shuffled<Item extends { key: string }>(items: readonly Item[], seed: string): Item[] {
  return items.toSorted((a, b) => (digestOf(seed + a.key) < digestOf(seed + b.key) ? -1 : 1));
}

type Read = (path: string) => Promise<string | undefined>;

/** Every mutant of the lines that the fix wrote, and that its file still holds exactly once. */
async function mutantsOf(task: Task, read: Read): Promise<Regression[]> {
  const mutants: Regression[] = [];
  for (const { path, hunks } of filePatches(task.patch)) {
    const text = path.endsWith('.py') ? await read(path) : undefined;
    if (text === undefined) continue;
    const lines = text.split('\n').map((line) => line.trim());
    const rows = hunks
      .flatMap((hunk) =>
        hunk.lines.filter((line) => line.startsWith('+')).map((line) => line.slice(1).trim()),
      )
      .filter((line) => line.length >= SHORTEST_LINE && lines.indexOf(line) === lines.lastIndexOf(line))
      .map((line) => lines.indexOf(line));
    const visit = (node: SyntaxNode): void => {
      const { row, column } = node.startPosition;
      if (!rows.some((each) => each >= row && each <= node.endPosition.row)) return;
      const replacement = rows.includes(row) ? replacementOf(node) : undefined;
      if (replacement !== undefined) {
        const mutated = text.slice(0, node.startIndex) + replacement + text.slice(node.endIndex);
        const key = `${task.instance_id} ${path}:${row + 1}:${column + 1} ${digestOf(replacement)}`;
        mutants.push({ key, kind: 'mutant', files: new Map([[path, mutated]]) });
      }
      node.children.forEach(visit);
    };
    await withSyntaxTree(path, text, visit, { timeoutMs: 60_000 });
  }
  return mutants;
}

function filePatches(patch: string) {
  return parsePatch(patch).map((file) => ({ ...file, path: file.newFileName?.replace(/^b\//, '') ?? '' }));
}

/** A model's wrong patch in place of the real fix, if the fix can still be taken out and the patch put in. */
async function inPlaceOfFix(task: Task, wrong: WrongPatch, read: Read): Promise<Regression[]> {
  const files = new Map<string, string>();
  try {
    const undone = filePatches(task.patch).map((file) => ({ ...reversePatch(file), path: file.path }));
    for (const file of [...undone, ...filePatches(wrong.patch)]) {
      const text = files.get(file.path) ?? (await read(file.path));
      // The model's own tests and scripts are left out.
      if (text === undefined || fileKindOfPath(file.path) !== 'source') continue;
      const patched = applyPatch(text, file);
      if (patched === false) return [];
      files.set(file.path, patched);
    }
  } catch {
    return []; // The model's diff is malformed.
  }
  const key = `${task.instance_id} wrong patch ${digestOf(wrong.patch)}`;
  return files.size > 0 ? [{ key, kind: 'wrong-patch', files }] : [];
}

/** At most one regression of each kind for a task, in an order that only the seed decides. */
export async function regressionsOf(
  repository: Repository,
  commit: string,
  {
    tasks,
    wrongPatches,
    seed,
  }: { tasks: readonly Task[]; wrongPatches: readonly WrongPatch[]; seed: string },
): Promise<Regression[]> {
  const read: Read = async (path) => (await repository.readFile(commit, path))?.toString();
  const regressions: Regression[] = [];
  for (const task of tasks) {
    const replaced: Regression[] = [];
    for (const wrong of wrongPatches.filter(({ instance_id: id }) => id === task.instance_id))
      replaced.push(...(await inPlaceOfFix(task, wrong, read)));
    for (const some of [await mutantsOf(task, read), replaced])
      regressions.push(...shuffled(some, seed).slice(0, 1));
  }
  // The order must not depend on the hash that has just picked the lowest of each task's.
  return shuffled(regressions, `${seed} order`);
}
