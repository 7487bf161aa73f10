import type { Warning } from '../events/verification.ts';
import type { CommandResult } from '../sandbox/sandbox.ts';
import { SetupError, type Environment } from '../workspace/environment.ts';
import { stoppingAtFirstFailure } from '../workspace/recipe-command.ts';
import type { Patch } from '../workspace/repository.ts';
import { diagnosticsIn, newDiagnostics } from './diagnostics.ts';
import { clip } from './explain.ts';
import { withoutPlaces } from './reports/merge.ts';
import { warning } from './warnings.ts';

const CHECKS = ['lint', 'typecheck'] as const;
type Check = (typeof CHECKS)[number];
type Results = Partial<Record<Check, CommandResult>>;

const MAX_OUTPUT_BYTES = 4 * 1024 * 1024;
const MAX_MESSAGE_BYTES = 3000;

export type StaticChecker = (commit: string, patch: Patch, signal?: AbortSignal) => Promise<Warning[]>;

/** Finds what the repository's own linter and type checker object to with a patch, and did not without it. */
export function createStaticChecker(
  environment: Environment,
  onProgress?: (line: string) => void,
): StaticChecker {
  const { commands } = environment.recipe;
  const checks = CHECKS.filter((check) => commands[check]?.trim());
  const baseResults = new Map<string, Results>();

  async function runChecks(commit: string, tree: string, signal?: AbortSignal): Promise<Results> {
    const workspace = await environment.open({ commit, tree }, signal).catch((error: unknown) => {
      if (!(error instanceof SetupError)) throw error;
    });
    if (!workspace) return {};
    const { sandbox, projectDirectory: cwd } = workspace;
    const timeoutMs = environment.limits.testSeconds * 1000;
    const results: Results = {};
    try {
      await workspace.build(signal);
      for (const check of checks) {
        const options = { cwd, timeoutMs, maxOutputBytes: MAX_OUTPUT_BYTES, signal };
        const result = await sandbox.run(stoppingAtFirstFailure(commands[check] ?? ''), options);
        results[check] = {
          ...result,
          output: withoutPlaces(result.output, { ...sandbox.paths, project: cwd }),
        };
      }
      return results;
    } finally {
      await workspace.close();
    }
  }

  return async (commit, patch, signal) => {
    if (checks.length === 0) return [];
    onProgress?.(`Running ${checks.map((check) => `\`${commands[check]}\``).join(' and ')}`);
    const after = await runChecks(commit, patch.tree, signal);
    if (checks.every((check) => after[check]?.exitCode === 0)) return [];
    const before = baseResults.get(patch.baseTree) ?? (await runChecks(commit, patch.baseTree, signal));
    baseResults.set(patch.baseTree, before);
    return checks.flatMap((check) =>
      compare(check, commands[check] ?? '', patch, before[check], after[check]),
    );
  };
}

function compare(
  check: Check,
  command: string,
  patch: Patch,
  before: CommandResult | undefined,
  after: CommandResult | undefined,
): Warning[] {
  if (after?.exitCode === 0) return [];
  const isComparable =
    before?.ending === 'exited' &&
    after?.ending === 'exited' &&
    (before.exitCode === 0 || (before.omittedBytes === 0 && diagnosticsIn(before.output).length > 0));
  if (!isComparable) {
    const message = `\`${command}\` does not work here, so the patch was not checked with it.`;
    return [warning('check-not-run', null, message)];
  }
  const errors = newDiagnostics(before.exitCode === 0 ? '' : before.output, after.output);
  if (errors.length === 0 && before.exitCode !== 0) return [];
  const text = errors.join('\n') || after.output.trim();
  const named = patch.changes.find(({ path }) => text.includes(path))?.path ?? null;
  return [warning(check, named, `New errors from \`${command}\`:\n${clip(text, MAX_MESSAGE_BYTES)}`)];
}
