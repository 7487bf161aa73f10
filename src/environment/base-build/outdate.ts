// Makes sure that a build redoes all that differs from the tree whose output a sandbox holds. A checkout gives each
// file that it writes a new time, which is enough only where the build tool knows what reads that file.
import { fieldsOf } from '../../git/git-process.ts';
import type { Repository } from '../../git/repository.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { nulSeparated, runInCheckout } from '../../worktree/harness-git.ts';
import type { Compilation, Difference } from './build-tools.ts';

const CLEAN_TIMEOUT_MS = 5 * 60_000;
const KINDS: Record<string, Difference['kind']> = { M: 'edited', A: 'added', D: 'deleted' };
/** Stands for the differences from a tree that the repository no longer has. */
const UNKNOWN: Difference = { path: '.', kind: 'other' };

export async function listDifferences(
  repository: Repository,
  builtTree: string,
  wantedTree: string,
): Promise<Difference[]> {
  if (builtTree === wantedTree) return [];
  const args = ['diff-tree', '-r', '-z', '--no-renames', builtTree, wantedTree];
  const { stdout, exitCode } = await repository.git(args, { allowExit: [128] });
  if (exitCode !== 0) return [UNKNOWN];
  const fields = fieldsOf(stdout);
  return fields.flatMap((status, index) => {
    if (index % 2 === 1) return [];
    const areFiles = /^:(100\d+|0+) (100\d+|0+) /.test(status);
    return { path: fields[index + 1] ?? '', kind: (areFiles && KINDS[status.slice(-1)]) || 'other' };
  });
}

/** To be called after the checkout. */
export async function outdateOutput(
  sandbox: Sandbox,
  { tools }: Compilation,
  differences: readonly Difference[],
  signal?: AbortSignal,
): Promise<void> {
  for (const tool of tools) {
    const paths = differences.filter((difference) => !tool.notices(difference)).map(({ path }) => path);
    if (paths.length === 0) continue;
    if (tool.outdate) await runInCheckout(sandbox, tool.outdate, { input: nulSeparated(paths), signal });
    if (tool.clean) await sandbox.run(tool.clean, { timeoutMs: CLEAN_TIMEOUT_MS, signal });
  }
}
