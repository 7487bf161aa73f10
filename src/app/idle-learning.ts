// After a push to a default branch, an idle worker sets the new commit up and learns its tests. No model is called.
import { IdleQueue } from '../base/idle-queue.ts';
import { prepareEnvironment } from '../environment/prepare-environment.ts';
import { foldRun } from '../events/run-state.ts';
import { readRepoConfig } from '../git/read-config.ts';
import type { Origin } from '../github/intake/inbox.ts';
import { recipesInMemory } from '../memory/kept-repairs.ts';
import { withRepair } from '../round/prepare/apply-repair.ts';
import { planEnvironment } from '../round/prepare/plan-environment.ts';
import { createVerifier } from '../verify/verifier.ts';
import { openRepository, type Worker } from './open-run.ts';

/** A push often brings work of its own, which should have started by then. */
const QUIET_MS = 3000;

/** The queue is this process's alone, as are the caches that learning fills. A restart empties it. */
export function idleLearning(worker: Worker): IdleQueue<Origin> {
  const { store, disks, logger } = worker;
  return new IdleQueue({
    handle: (origin, signal) => learnDefaultBranch(worker, origin, signal),
    mayStart: async () => !disks.trouble() && !(await store.runQueue.pausedSince()),
    onError: (err, { owner, name }) =>
      logger.warn({ err, repository: `${owner}/${name}` }, 'Could not learn the tests while idle'),
    quietMs: QUIET_MS,
  });
}

async function learnDefaultBranch(worker: Worker, origin: Origin, signal: AbortSignal): Promise<void> {
  const { store, resources } = worker;
  const repositoryId = String(origin.repositoryId);
  // An installation may cover hundreds of repositories in which nobody has asked for anything.
  if (!(await store.hasRuns(repositoryId))) return;
  const logger = worker.logger.child({ repository: `${origin.owner}/${origin.name}` });
  const onProgress = (line: string): void => logger.info(line);
  const { mirror, submodules } = await openRepository(worker, origin);
  const commit = await mirror.fetch(origin.defaultBranch, signal);
  if (!commit) return;

  logger.info(`Learning the tests of ${commit.slice(0, 7)} while idle`);
  const config = await readRepoConfig(mirror, commit);
  const repoState = {
    repository: mirror,
    base: { branch: origin.defaultBranch, commit },
    config,
    submodules,
  };
  const detected = await planEnvironment(resources, repoState, { signal, onProgress });
  const kept = recipesInMemory(store.memory(repositoryId), foldRun([]));
  const repair = config.review && config.memory ? (await kept.find(detected)).repair : undefined;
  const environment = await prepareEnvironment(
    repair ? await withRepair(detected, repair, resources) : detected,
  );
  const { protectedPaths } = config;
  await createVerifier({ environment, protectedPaths, dataDir: resources.dataDir, onProgress }).learn(
    commit,
    signal,
  );
  logger.info(`Learned the tests of ${commit.slice(0, 7)}`);
}
