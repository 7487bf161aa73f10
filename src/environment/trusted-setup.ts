import { createRedactor } from '../base/redact.ts';
import type { RepoConfig } from '../config/repo-config.ts';
import type { Repository } from '../git/repository.ts';
import type { NetworkPolicy, Sandbox, SandboxProvider } from '../sandbox/sandbox.ts';
import { checkOut, type CheckoutTarget } from '../worktree/checkout.ts';
import { runInCheckout } from '../worktree/harness-git.ts';
import { setUpAll } from './project-setup.ts';
import { compilePythonModules } from './python-bytecode.ts';
import type { Recipe } from './recipe.ts';
import { setupCommandOf } from './run-setup.ts';
import { secretValues, type SetupSecrets, withSecrets } from './setup-secrets.ts';
import type { Prepared, Save } from './snapshot-cache.ts';

const NO_SECRETS: SetupSecrets = { env: {}, files: {} };

/**
 * Git, Python and make compare times in whole seconds. Once the clock has moved on, every later edit looks
 * newer than what setup made, and git need not reread files that are as old as its index.
 */
const WAIT_FOR_NEXT_SECOND = `
second=$(date +%s)
while [ "$(date +%s)" = "$second" ]; do sleep 0.05 2>/dev/null || sleep 1; done
touch "$GIT_DIR/index"
`;

export async function waitForNextSecond(sandbox: Sandbox, signal?: AbortSignal): Promise<void> {
  await runInCheckout(sandbox, WAIT_FOR_NEXT_SECOND, { signal });
}

export function policyFor(hosts: readonly string[]): NetworkPolicy {
  return hosts.length > 0 ? { kind: 'hosts', hosts } : { kind: 'none' };
}

/** The only sandbox that gets secrets or the open network. */
export async function runTrustedSetup(options: {
  provider: SandboxProvider;
  repository: Repository;
  target: CheckoutTarget;
  image: string;
  recipe: Recipe;
  config: RepoConfig;
  secrets?: SetupSecrets;
  save?: Save;
  signal?: AbortSignal;
  onProgress?: (line: string) => void;
}): Promise<Prepared> {
  const { provider, repository, target, recipe, config, secrets = NO_SECRETS, save, signal } = options;
  const redactor = createRedactor(secretValues(secrets));
  const redact = (text: string) => redactor.known(text);
  const onProgress = (line: string) => options.onProgress?.(redact(line));
  const command = setupCommandOf(recipe);
  const held = { commit: target.commit, tree: target.start.tree };

  const sandbox = await provider.open({
    image: options.image,
    workdir: config.workdir,
    network: command === undefined ? { kind: 'none' } : setupPolicy(config.network),
    env: recipe.env,
    signal,
    onProgress,
  });
  try {
    onProgress(`Checking out ${target.commit.slice(0, 12)}`);
    await checkOut(sandbox, { repository, target, signal });
    let result: Omit<Prepared, 'held'> = { hosts: [], brokenProjects: [] };
    if (command !== undefined) {
      result = await withSecrets(sandbox, { secrets, scrub: save !== undefined, signal }, async () => {
        const { limits } = config;
        const outcome = await setUpAll(sandbox, {
          recipe,
          limits,
          env: secrets.env,
          redact,
          signal,
          onProgress,
        });
        // A daemon that setup left could write a secret after the search for them.
        await sandbox.endProcesses();
        // Restores the tracked files that setup changed.
        if (save) await checkOut(sandbox, { repository, target, held, signal });
        return outcome;
      });
    }
    if (save) {
      onProgress('Saving the environment');
      await compilePythonModules(sandbox, target.start, signal);
      await waitForNextSecond(sandbox, signal);
      await save(sandbox, { held, ...result });
    }
    return { held, ...result };
  } finally {
    await sandbox.close();
  }
}

export function setupPolicy(network: RepoConfig['network']): NetworkPolicy {
  if (network === 'learned') return { kind: 'public' };
  return policyFor(network === 'none' ? [] : network);
}
