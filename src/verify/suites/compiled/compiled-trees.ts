// A verification runs the patch, and the base with its tests, several times each. With cargo, compiling often takes
// longer than those tests, so a tree's first run passes the compiler's output on to the others. No other tree gets it.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { WorkspaceTarget } from '../../../environment/environment.ts';
import type { Workspace } from '../../../worktree/workspace.ts';
import type { ExecutedRun } from '../executed-run.ts';
import { markStart, packOutput, unpackOutput, type OutputArchive } from './output-archive.ts';

export interface OpenTree extends Pick<WorkspaceTarget, 'commit' | 'tree'> {
  workspace: Workspace;
  signal?: AbortSignal;
}

export class CompiledTrees {
  readonly #directory: string;
  /** A tree whose output cannot be passed on is here too, so that no other run tries. */
  readonly #archives = new Map<string, (OutputArchive & { compileMs: number }) | undefined>();
  readonly #filled = new WeakSet<Workspace>();

  /** @param directory Holds the archives. Once it is removed, runs compile for themselves. */
  constructor(directory: string) {
    this.#directory = directory;
  }

  /** Gives the workspace its tree's output, if a run has left that. Returns how long it took to compile. */
  async fill(open: OpenTree): Promise<number | undefined> {
    const { workspace, signal } = open;
    const archive = this.#archives.get(keyOf(open));
    if (!archive) return undefined;
    if (!this.#filled.has(workspace) && !(await unpackOutput(workspace.sandbox, archive, signal)))
      return undefined;
    this.#filled.add(workspace);
    return archive.compileMs;
  }

  /** Calls `buildAndTest` with the tree's output in place. Where there is none yet, it keeps this run's if asked to. */
  async run(
    open: OpenTree,
    { keepsOutput }: { keepsOutput: boolean },
    buildAndTest: () => Promise<ExecutedRun>,
  ): Promise<ExecutedRun> {
    const sparedMs = await this.fill(open);
    if (sparedMs !== undefined) {
      const run = await buildAndTest();
      return run.ending === 'exited' ? { ...run, durationMs: run.durationMs + sparedMs, sparedMs } : run;
    }
    const {
      workspace: { sandbox },
      signal,
    } = open;
    const key = keyOf(open);
    // On the host each sandbox has another path, and programs hold the one at which they were compiled.
    if (!keepsOutput || !sandbox.snapshot || this.#archives.has(key)) return buildAndTest();

    await markStart(sandbox, signal);
    const run = await buildAndTest();
    const { compileMs } = run;
    // A compiler that was killed may have left half a file.
    if (compileMs === undefined || run.ending !== 'exited' || this.#archives.has(key)) return run;
    this.#archives.set(key, undefined);
    const archive = await packOutput(sandbox, join(this.#directory, randomUUID()), signal);
    this.#archives.set(key, archive && { ...archive, compileMs });
    return run;
  }
}

/** A macro may read the commit's id, and each project has variables of its own. */
function keyOf({ commit, tree, workspace }: OpenTree): string {
  return JSON.stringify([commit, tree, workspace.projectDirectory]);
}
