import type { Limits } from '../config/repo-config.ts';
import type { CommandResult, Sandbox } from '../sandbox/sandbox.ts';
import { SetupError } from './environment.ts';
import { projectDirectoryOf, stoppingAtFirstFailure, type Recipe } from './recipe.ts';

export function setupCommandOf(recipe: Recipe): string | undefined {
  return recipe.commands.setup?.trim() || undefined;
}

export interface SetupOptions {
  recipe: Recipe;
  limits: Limits;
  env?: Record<string, string>;
  redact?: (text: string) => string;
  /** Gets the hosts that setup reached, even if it failed. */
  onReached?: (hosts: readonly string[]) => void;
  signal?: AbortSignal;
}

/** Returns the hosts that setup reached. Throws `SetupError`. */
export async function runSetup(sandbox: Sandbox, options: SetupOptions): Promise<string[]> {
  const { recipe, limits, env, signal, redact = (text) => text } = options;
  const command = setupCommandOf(recipe);
  if (command === undefined) return [];
  const result = await sandbox.run(stoppingAtFirstFailure(command), {
    cwd: projectDirectoryOf(sandbox, recipe),
    timeoutMs: limits.setupSeconds * 1000,
    env,
    signal,
  });
  const { reached, refused } = sandbox.takeNetworkLog();
  options.onReached?.(reached);
  if (result.exitCode === 0) return [...new Set(reached)].sort();

  const hosts = refused.length > 0 ? ` It was refused access to ${refused.join(', ')}.` : '';
  const message = redact(describeFailure(result, limits) + hosts);
  throw new SetupError(message, redact(command), { ...result, output: redact(result.output) }, refused);
}

function describeFailure({ ending, exitCode }: CommandResult, limits: Limits): string {
  switch (ending) {
    case 'timed-out':
      return `Setup did not finish within ${limits.setupSeconds} seconds (limits.setupSeconds).`;
    case 'out-of-memory':
      return "Setup ran out of the sandbox's memory.";
    case 'exited':
      return `Setup failed with exit code ${exitCode}.`;
  }
}
