import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { RepoConfig } from '../../src/config/repo-config.ts';
import { loadSettings } from '../../src/config/settings.ts';
import type { Environment } from '../../src/environment/environment.ts';
import { prepareEnvironment } from '../../src/environment/prepare-environment.ts';
import type { LocalRepository } from '../../src/git/local-repository.ts';
import { localSubmodules } from '../../src/git/submodules.ts';
import { planEnvironment } from '../../src/round/prepare/plan-environment.ts';
import { connectDocker } from '../../src/sandbox/docker-provider.ts';
import { machineEnvironment } from '../serve-process.ts';

export interface Rig {
  signal: AbortSignal;
  /** Is removed at the end. */
  scratch: string;
  /** As `fixwright verify` does it. */
  prepare(local: LocalRepository, commit: string, config: RepoConfig): Promise<Environment>;
}

/** The operator's settings that give the test runs so many cores, each and together. */
export function processorLimit(cores: number): Record<string, string> {
  return { FIXWRIGHT_SANDBOX_CPUS: String(cores), FIXWRIGHT_TEST_CPUS: String(cores) };
}

/** Docker, with a cache of its own that is emptied at the end. */
export async function withRig<Result>(
  signal: AbortSignal,
  use: (rig: Rig) => Promise<Result>,
  variables: Record<string, string> = {},
): Promise<Result> {
  const scratch = await mkdtemp(join(tmpdir(), 'fixwright-bench-'));
  try {
    const env = { ...machineEnvironment(), FIXWRIGHT_DATA_DIR: join(scratch, 'data'), ...variables };
    const settings = loadSettings({ env, envFile: false, ignoreServer: true });
    const provider = await connectDocker(settings.docker);
    const resources = { ...settings, model: undefined, sandboxes: () => Promise.resolve(provider) };
    try {
      return await use({
        signal,
        scratch,
        async prepare({ repository, top }, commit, config) {
          const base = { branch: 'HEAD', commit };
          const repoState = { repository, base, config, submodules: localSubmodules(top) };
          return prepareEnvironment(await planEnvironment(resources, repoState, { signal }));
        },
      });
    } finally {
      for (const { name } of (await provider.snapshots?.list()) ?? []) await provider.snapshots?.remove(name);
    }
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
