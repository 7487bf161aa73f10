import { posix } from 'node:path';
import { SerialQueue } from '../base/serial-queue.ts';
import type { RepoConfig } from '../config/repo-config.ts';
import type { Repository } from '../git/repository.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { capturePatch } from '../worktree/capture-patch.ts';
import type { Checkout, CheckoutTarget } from '../worktree/checkout.ts';
import { Checkpoints } from '../worktree/checkpoints.ts';
import { WorkTree } from '../worktree/work-tree.ts';
import type { Checkpoint, Workspace } from '../worktree/workspace.ts';
import { findWriteRules } from '../worktree/write-rules.ts';
import { projectDirectoryOf, stoppingAtFirstFailure, type Recipe } from './recipe.ts';

export async function createWorkspace(
  sandbox: Sandbox,
  options: {
    repository: Repository;
    recipe: Recipe;
    config: RepoConfig;
    target: CheckoutTarget;
    checkout: Checkout;
    checkpoints: readonly Checkpoint[];
    /** No patch will be taken, so what the build writes need not be found. That reads the whole work tree twice. */
    isOnlyRun: boolean;
    signal?: AbortSignal;
  },
): Promise<Workspace> {
  const { repository, recipe, config, target, checkout } = options;
  const projectDirectory = projectDirectoryOf(sandbox, recipe);
  const workTree = new WorkTree(sandbox, target.start, checkout.untracked);
  const checkpoints = new Checkpoints(workTree, checkout.mark);
  await checkpoints.restore(options.checkpoints, options.signal);

  // Each operation is several scripts, which must not interleave with another's.
  const queue = new SerialQueue();
  const inTurn = <T>(signal: AbortSignal | undefined, task: () => Promise<T>) => queue.run(task, signal);

  return {
    sandbox,
    projectDirectory,
    build: (signal) =>
      inTurn(signal, async () => {
        const command = recipe.commands.build?.trim();
        if (!command) return undefined;
        const settings = { cwd: projectDirectory, timeoutMs: config.limits.testSeconds * 1000, signal };
        const build = () => sandbox.run(stoppingAtFirstFailure(command), settings);
        if (options.isOnlyRun) return build();
        return workTree.recordOutput(await checkpoints.stage(signal), build, signal);
      }),
    checkpoint: (signal) => inTurn(signal, () => checkpoints.take(signal)),
    rollBack: (kept, signal) => inTurn(signal, () => checkpoints.rollBack(kept, signal)),
    capture: (signal) =>
      inTurn(signal, () =>
        capturePatch(workTree, { repository, target, protectedPaths: config.protectedPaths, signal }),
      ),
    ignores: (path) => inTurn(undefined, () => workTree.ignores(posix.normalize(path))),
    writeRules: (path, signal) =>
      inTurn(signal, () =>
        findWriteRules(workTree, path, { repository, protectedPaths: config.protectedPaths, signal }),
      ),
    close: () => sandbox.close(),
  };
}
