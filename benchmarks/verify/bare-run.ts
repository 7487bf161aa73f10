import type { Environment } from '../../src/environment/environment.ts';
import type { CommandResult } from '../../src/sandbox/sandbox.ts';

const LIMIT_MS = 4 * 3600_000;

/** The test command alone, with no reporter. The sandbox's start and the build are left out. */
export async function runBare(
  environment: Environment,
  commit: string,
  signal: AbortSignal,
  timeoutMs = LIMIT_MS,
): Promise<CommandResult> {
  const workspace = await environment.open({ commit }, signal);
  try {
    await workspace.build(signal);
    return await workspace.sandbox.run(environment.recipe.commands.test ?? '', {
      cwd: workspace.projectDirectory,
      timeoutMs,
      maxOutputBytes: 16_000,
      signal,
    });
  } finally {
    await workspace.close();
  }
}

export async function timePassingRunMs(...run: Parameters<typeof runBare>): Promise<number> {
  const { exitCode, output, durationMs } = await runBare(...run);
  if (exitCode !== 0) throw new Error(`The bare suite failed. Its image needs the test runner.\n${output}`);
  return durationMs;
}
