// A snapshot of the trusted commit, compiled, on top of the snapshot of setup. Test runs start from it. Only the
// trusted tree is ever compiled into one, so no run gets the output of a patch.
import type { HeldObjects } from '../../git/history-pack.ts';
import type { Repository } from '../../git/repository.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { checkOut, type CheckoutTarget } from '../../worktree/checkout.ts';
import { runInCheckout } from '../../worktree/harness-git.ts';
import { projectDirectoryOf, stoppingAtFirstFailure, type Recipe } from '../recipe.ts';
import {
  ensureSnapshot,
  heldBy,
  removeUnlessInUse,
  snapshotName,
  type Prepared,
  type Save,
  type Snapshots,
} from '../snapshot-cache.ts';
import { waitForNextSecond } from '../trusted-setup.ts';
import { canUpdate, type Compilation } from './build-tools.ts';
import { listDifferences, outdateOutput } from './outdate.ts';

const LABELS = {
  /** Shared by the builds of all commits with the same setup and steps. */
  series: 'fixwright.build-series',
  /** Whether the build lies directly on setup's snapshot. Others lie on such a one, so layers do not pile up. */
  isFirst: 'fixwright.first-build',
};

/** Prints the tracked files that the build changed. Cargo brings its lock file up to date in every run. */
const LIST_REWRITTEN = `git update-index -q --refresh >/dev/null || :; git diff-files --name-only -- . ':!*Cargo.lock'`;

/** An image to open a sandbox on. */
export interface StartingImage {
  image: string;
  held: HeldObjects;
}

export interface BaseBuildOptions {
  snapshots: Snapshots;
  repository: Repository;
  trusted: CheckoutTarget;
  cacheBytes: number;
  timeoutMs: number;
  /** Opens a sandbox as for a test run, but with no services. */
  open: (image: string, recipe: Recipe, signal?: AbortSignal) => Promise<Sandbox>;
  onProgress?: (line: string) => void;
}

class NotKeptError extends Error {}

export class BaseBuilds {
  readonly #options: BaseBuildOptions;
  /** The builds that failed, so that no other run waits for them. */
  readonly #failed = new Set<string>();

  constructor(options: BaseBuildOptions) {
    this.#options = options;
  }

  /** The base's build, made now if need be. Undefined where a run of `tree` is to start from `setup`. */
  async startFor(
    tree: string,
    wanted: { setup: StartingImage; recipe: Recipe; compilation: Compilation; signal?: AbortSignal },
  ): Promise<StartingImage | undefined> {
    const { snapshots, repository, trusted, cacheBytes, onProgress } = this.#options;
    const { setup, recipe, compilation, signal } = wanted;
    const setupCompiles = compilation.steps.every((step) => recipe.commands.setup?.includes(step));
    if (setupCompiles && setup.held.tree === trusted.start.tree) return undefined;
    if (!canUpdate(compilation, await listDifferences(repository, trusted.start.tree, tree)))
      return undefined;
    const createdAt = (await snapshots.find(setup.image))?.createdAt;
    if (!createdAt) return undefined;

    const series = snapshotName([setup.image, createdAt, compilation.steps, recipe.directory, recipe.env]);
    const name = snapshotName([series, trusted.start.tree]);
    try {
      const { held } = await ensureSnapshot(snapshots, { name, cacheBytes, signal }, async (save) => {
        if (this.#failed.has(name)) throw new NotKeptError();
        const from = (await this.#findFirstBuild(series, compilation)) ?? setup;
        const labels = { [LABELS.series]: series, [LABELS.isFirst]: String(from === setup) };
        const prepared = await this.#build({ ...wanted, from, labels, save }).catch((error: unknown) => {
          if (error instanceof NotKeptError) {
            this.#failed.add(name);
            onProgress?.(`Every test run will compile for itself, since ${error.message}`);
          }
          throw error;
        });
        for (const old of await this.#list(series))
          if (old.name !== name && old.name !== from.image) await removeUnlessInUse(snapshots, old.name);
        return prepared;
      });
      return { image: name, held };
    } catch (error) {
      if (error instanceof NotKeptError) return undefined;
      throw error;
    }
  }

  async #list(series: string) {
    return (await this.#options.snapshots.list()).filter(({ labels }) => labels[LABELS.series] === series);
  }

  async #findFirstBuild(series: string, compilation: Compilation): Promise<StartingImage | undefined> {
    const { repository, trusted } = this.#options;
    for (const snapshot of await this.#list(series)) {
      const held = heldBy(snapshot);
      if (!held || snapshot.labels[LABELS.isFirst] !== 'true') continue;
      if (canUpdate(compilation, await listDifferences(repository, held.tree, trusted.start.tree)))
        return { image: snapshot.name, held };
    }
    return undefined;
  }

  async #build(build: {
    from: StartingImage;
    recipe: Recipe;
    compilation: Compilation;
    labels: Record<string, string>;
    save: Save;
    signal?: AbortSignal;
  }): Promise<Prepared> {
    const { repository, trusted: target, timeoutMs, open, onProgress } = this.#options;
    const { from, recipe, compilation, signal } = build;
    onProgress?.(`Compiling ${target.commit.slice(0, 12)}, for the test runs to start from`);
    const sandbox = await open(from.image, recipe, signal);
    try {
      await checkOut(sandbox, { repository, target, held: from.held, signal });
      const differences = await listDifferences(repository, from.held.tree, target.start.tree);
      await outdateOutput(sandbox, compilation, differences, signal);
      const command = stoppingAtFirstFailure(compilation.steps.join('\n'));
      const result = await sandbox.run(command, {
        cwd: projectDirectoryOf(sandbox, recipe),
        timeoutMs,
        signal,
      });
      if (result.exitCode !== 0)
        throw new NotKeptError(`\`${compilation.steps.join('; ')}\` failed on the base`);
      await sandbox.endProcesses();
      // A checkout would put such a file back, and the build would not write it a second time.
      const [rewritten] = (await runInCheckout(sandbox, LIST_REWRITTEN, { signal })).stdout
        .toString()
        .split('\n');
      if (rewritten) throw new NotKeptError(`the build rewrites ${rewritten}`);

      await waitForNextSecond(sandbox, signal);
      const prepared = {
        held: { commit: target.commit, tree: target.start.tree },
        hosts: [],
        brokenProjects: [],
      };
      await build.save(sandbox, prepared, build.labels);
      return prepared;
    } finally {
      await sandbox.close();
    }
  }
}
