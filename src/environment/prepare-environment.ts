import picomatch from 'picomatch';
import type { RepoConfig, ServiceConfig } from '../config/repo-config.ts';
import { findBranches } from '../git/branches.ts';
import type { HeldObjects } from '../git/history-pack.ts';
import type { Repository } from '../git/repository.ts';
import type { SubmoduleSource } from '../git/submodules.ts';
import type { Layout } from '../git/tree-layout.ts';
import { serialSlots } from '../sandbox/run-slots.ts';
import { ServiceError, type Sandbox, type SandboxProvider } from '../sandbox/sandbox.ts';
import { checkOut } from '../worktree/checkout.ts';
import type { Workspace } from '../worktree/workspace.ts';
import { BaseBuilds, type StartingImage } from './base-build/base-builds.ts';
import { compilationOf } from './base-build/build-tools.ts';
import { listDifferences, outdateOutput } from './base-build/outdate.ts';
import { SetupError, type Environment, type WorkspaceTarget } from './environment.ts';
import { findAvailableServices } from './optional-services.ts';
import { describeBrokenProject, failedStartOf, setUpAgain } from './project-setup.ts';
import { affectedBy, recipeOfProject, sharedVariables } from './projects.ts';
import type { Project, Recipe } from './recipe.ts';
import { setupCommandOf } from './run-setup.ts';
import { createWorkspace } from './sandbox-workspace.ts';
import type { SetupSecrets } from './setup-secrets.ts';
import { DEFAULT_CACHE_BYTES, ensureSnapshot, markSnapshotUsed, snapshotName } from './snapshot-cache.ts';
import { targetResolver } from './target-resolver.ts';
import { policyFor, runTrustedSetup } from './trusted-setup.ts';

/** Part of every snapshot's key. Raise it when what a snapshot holds for the harness changes. */
const SNAPSHOT_FORMAT = 2;

export interface EnvironmentOptions {
  provider: SandboxProvider;
  repository: Repository;
  /** The trusted commit. Its setup gets the secrets and the open network, and is cached. */
  commit: string;
  /** The name of that commit's branch. Default: `main`. */
  branch?: string;
  recipe: Recipe;
  config: RepoConfig;
  secrets?: SetupSecrets;
  submodules?: SubmoduleSource;
  /** Makes a snapshot for this commit alone, since one from a later commit may hold that commit's build. */
  pinned?: boolean;
  /** Closes the hosts that setup used afterwards, since a registry also serves the project's later releases. */
  offline?: boolean;
  /** The size limit of all of this instance's snapshots together. Default: 20 GiB. */
  cacheBytes?: number;
  signal?: AbortSignal;
  onProgress?: (line: string) => void;
}

interface Opening extends WorkspaceTarget {
  /** The base's build, to start from in place of setup's snapshot. */
  built?: StartingImage;
}

interface Opened {
  sandbox: Sandbox;
  /** What its image has checked out. */
  held?: HeldObjects;
}

/** Throws `ImageError`, `SetupError`, or `ConfigError` when setup leaves a secret behind. */
export async function prepareEnvironment(options: EnvironmentOptions): Promise<Environment> {
  const { provider, repository, recipe, config, onProgress } = options;
  const { snapshots } = provider;
  const base = { name: options.branch ?? 'main', commit: options.commit };
  const branches = await findBranches(repository, base, Object.values(recipe.commands));
  const resolveTarget = targetResolver(options, branches);
  const ensuring = provider.ensureImage(recipe.image, { signal: options.signal, onProgress });
  async function tryStart(wanted: Record<string, ServiceConfig>): Promise<void> {
    const spec = { image: (await ensuring).name, services: wanted, network: policyFor([]), env: {} };
    await (await provider.open({ ...spec, signal: options.signal })).close();
  }
  const [image, services, trusted] = await Promise.all([
    ensuring,
    findAvailableServices({ ...options, tryStart }),
    resolveTarget({ commit: options.commit }, options.signal),
  ]);
  const setup = setupCommandOf(recipe);
  const dependenciesOf = dependencyLister(recipe);
  const dependencies = dependenciesOf(trusted.start);
  const imageKey = [
    SNAPSHOT_FORMAT,
    snapshots?.instance,
    repository.key,
    image.id,
    config.workdir,
    config.network,
  ];
  const setupKey = [setup, recipe.directory, Object.entries(recipe.env).sort(), dependencies];
  const name = snapshotName([...imageKey, ...setupKey, ...(options.pinned ? [trusted.commit] : [])]);

  const cacheBytes = options.cacheBytes ?? DEFAULT_CACHE_BYTES;

  async function prepare(
    signal?: AbortSignal,
  ): Promise<{ held?: HeldObjects; hosts: string[]; brokenProjects: string[]; warm: boolean }> {
    const trustedSetup = { ...options, target: trusted, image: image.name, signal };
    if (snapshots) {
      const cache = { name, cacheBytes, signal };
      return ensureSnapshot(snapshots, cache, (save) => runTrustedSetup({ ...trustedSetup, save }));
    }
    // This provider keeps no snapshots. Setup still runs once, so that a broken one fails here.
    if (setup === undefined) return { hosts: [], brokenProjects: [], warm: false };
    const { hosts, brokenProjects } = await runTrustedSetup(trustedSetup);
    return { hosts, brokenProjects, warm: false };
  }

  let prepared = await prepare(options.signal).catch((error: unknown) => {
    if (!(error instanceof SetupError) || !image.substitution) throw error;
    // The substitute image is the likeliest cause of the failure, so the message names it.
    const { message, command, result, refusedHosts } = error;
    throw new SetupError(`${message} ${image.substitution}`, command, result, refusedHosts);
  });
  const learned = options.offline ? [] : prepared.hosts;
  const hosts = config.network === 'learned' ? learned : config.network === 'none' ? [] : config.network;

  const { brokenProjects } = prepared;
  /** Why a broken project's setup failed again, by project and dependencies, so that no run waits for that twice. */
  const repeatedFailures = new Map<string, SetupError>();

  const specOf = (own: Recipe, signal: AbortSignal | undefined) => ({
    workdir: config.workdir,
    network: policyFor(hosts),
    env: sharedVariables(own),
    signal,
    onProgress,
  });
  const trustedPaths = trusted.start.files.map(({ path }) => path);
  const baseBuilds =
    snapshots &&
    new BaseBuilds({
      snapshots,
      repository,
      trusted,
      cacheBytes,
      timeoutMs: config.limits.testSeconds * 1000,
      open: (from, own, signal) => provider.open({ ...specOf(own, signal), image: from }),
      onProgress,
    });

  async function openSandbox(own: Recipe, { cpus, built }: Opening, signal?: AbortSignal): Promise<Opened> {
    const spec = { ...specOf(own, signal), services: services.of(own), cpus };
    if (!snapshots) return { sandbox: await provider.open({ ...spec, image: image.name }) };
    const from = built ?? { image: name, held: prepared.held };
    markSnapshotUsed(name);
    try {
      return { sandbox: await provider.open({ ...spec, image: from.image }), held: from.held };
    } catch (error) {
      if (signal?.aborted || (await snapshots.find(from.image))) throw error;
      // The snapshot was evicted, or pruned by the operator.
      prepared = await prepare(signal);
      return { sandbox: await provider.open({ ...spec, image: name }), held: prepared.held };
    }
  }

  /** A service that was detected for one of several projects, and does not start, stops only that project's tests. */
  async function openDespiteServices(own: Recipe, wanted: Opening, signal?: AbortSignal): Promise<Opened> {
    try {
      return await openSandbox(own, wanted, signal);
    } catch (error) {
      const isDetected = Object.keys(config.services).length === 0;
      if (!(error instanceof ServiceError) || !isDetected || !recipe.projects) throw error;
      if (wanted.project) throw failedStartOf(error);
      onProgress?.(error.message);
      const others = Object.entries(own.services ?? {}).filter(([each]) => each !== error.service);
      return openDespiteServices({ ...own, services: Object.fromEntries(others) }, wanted, signal);
    }
  }

  async function open(wanted: WorkspaceTarget, signal?: AbortSignal): Promise<Workspace> {
    const resolving = resolveTarget(wanted, signal);
    // The target resolves while the container starts. A failure is thrown below, where the sandbox gets closed.
    resolving.catch(() => undefined);
    const { project } = wanted;
    const own = project ? recipeOfProject(recipe, project, brokenProjects) : recipe;
    const isBroken = project !== undefined && brokenProjects.includes(project.name);
    const compilation =
      wanted.committed && !own.projects ? compilationOf(own.commands, trustedPaths) : undefined;
    const built =
      compilation && prepared.held && !isBroken
        ? await baseBuilds?.startFor((await resolving).start.tree, {
            setup: { image: name, held: prepared.held },
            recipe: own,
            compilation,
            signal,
          })
        : undefined;
    const { sandbox, held: atStart } = await openDespiteServices(own, { ...wanted, built }, signal);
    try {
      const target = await resolving;
      let checkout = await checkOut(sandbox, { repository, target, held: atStart, signal });
      // Setup may have compiled too, so its snapshot needs the same care.
      if (compilation && atStart) {
        const differences = await listDifferences(repository, atStart.tree, target.start.tree);
        await outdateOutput(sandbox, compilation, differences, signal);
      }
      const due = dependenciesOf(target.start, project);
      if (setup !== undefined && (!snapshots || isBroken || due !== dependenciesOf(trusted.start, project))) {
        const key = JSON.stringify([project?.name, due]);
        const known = repeatedFailures.get(key);
        if (known) throw known;
        const { limits } = config;
        await setUpAgain(sandbox, { recipe, project, brokenProjects, limits, signal }).catch(
          (error: unknown) => {
            if (isBroken && error instanceof SetupError) repeatedFailures.set(key, error);
            throw error;
          },
        );
        const held = { commit: target.commit, tree: target.start.tree };
        checkout = await checkOut(sandbox, { repository, target, held, signal });
      }
      const checkpoints = wanted.checkpoints ?? [];
      return await createWorkspace(sandbox, {
        ...options,
        recipe: own,
        target,
        checkout,
        checkpoints,
        isOnlyRun: wanted.committed ?? false,
        signal,
      });
    } catch (error) {
      await sandbox.close();
      throw error;
    }
  }

  async function identify(): Promise<string | undefined> {
    // A snapshot that was made again may hold newer dependencies under the same name.
    const snapshot = await snapshots?.find(name);
    const surroundings = [services.of(recipe), hosts, base.name, ...services.notes];
    return snapshot && JSON.stringify([name, snapshot.createdAt, recipe.commands, ...surroundings]);
  }

  return {
    repository,
    recipe,
    limits: config.limits,
    runSlots: (config.parallel ? provider.runSlots : provider.runSlots?.oneAtATime()) ?? serialSlots(),
    allowsShards: config.shards,
    image: image.name,
    hosts,
    warm: prepared.warm,
    notes: [...trusted.start.notes, ...services.notes, ...brokenProjects.map(describeBrokenProject)],
    brokenProjects,
    substitution: image.substitution,
    trustedCommit: options.commit,
    trustedTree: await repository.treeOf(options.commit),
    identify,
    open,
  };
}

/**
 * Returns a function that lists a tree's dependency files, or only those that bear on one project. Two trees with the
 * same list need the same setup.
 */
function dependencyLister(recipe: Recipe): (layout: Layout, project?: Project) => string {
  if (setupCommandOf(recipe) === undefined || recipe.dependencyGlobs.length === 0) return () => '';
  const isDependency = picomatch(recipe.dependencyGlobs, { dot: true });
  return ({ files }, project) =>
    files
      .filter(({ path }) => isDependency(path))
      .filter(({ path }) => !project || affectedBy(recipe.projects ?? [], path).includes(project))
      .map(({ id, path }) => `${id} ${path}\0`)
      .join('');
}
