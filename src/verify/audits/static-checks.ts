import { allFinished } from '../../base/deferred.ts';
import { count, backticked } from '../../base/text.ts';
import { openIfSetUp, type Environment } from '../../environment/environment.ts';
import { rewrittenAmong } from '../../environment/format-patch.ts';
import { stoppingAtFirstFailure } from '../../environment/recipe.ts';
import type { OtherProof, Warning } from '../../events/verification.ts';
import type { Change, Patch } from '../../git/repository.ts';
import { findRenames } from '../../git/tree-diff.ts';
import type { CommandResult } from '../../sandbox/sandbox.ts';
import type { Workspace } from '../../worktree/workspace.ts';
import { writtenLines } from '../changes/hunks.ts';
import type { CompiledTrees } from '../suites/compiled/compiled-trees.ts';
import { withoutSandboxPaths } from '../suites/reports/merge.ts';
import { clipInline } from '../verdict/explain.ts';
import { diagnosticsIn, newDiagnostics, pathsOfLookAlikes } from './diagnostics.ts';
import { warningOf } from './warnings.ts';

const CHECKS = ['lint', 'typecheck'] as const;
type Check = (typeof CHECKS)[number];
/** `rewritten` lists the files that the command changed, as `eslint --fix` does. */
type Result = CommandResult & { rewritten: string[] };
type Results = Partial<Record<Check, Result>>;
type File = Pick<Change, 'path' | 'after'>;

const MAX_OUTPUT_BYTES = 4 * 1024 * 1024;
const MAX_MESSAGE_BYTES = 3000;

/**
 * The errors of the repository's linter and type checker that are new with the patch.
 *
 * @param request With `seeksProof`, the errors that the patch mends are looked for too, which costs a run on the base.
 */
export async function runStaticChecks(
  environment: Environment,
  request: {
    commit: string;
    patch: Patch;
    seeksProof?: boolean;
    compiled?: CompiledTrees;
    signal?: AbortSignal;
  },
  onProgress?: (line: string) => void,
): Promise<{ warnings: Warning[]; otherProofs: OtherProof[] }> {
  const { commit, patch, seeksProof } = request;
  const { commands } = environment.recipe;
  const checks = CHECKS.filter((check) => commands[check]?.trim());
  if (checks.length === 0) return { warnings: [], otherProofs: [] };
  onProgress?.(`Running ${checks.map((check) => `\`${commands[check]}\``).join(' and ')}`);
  const files = patch.changes.map(({ path, before }) => ({ path, after: before }));
  const checkBase = (some: readonly Check[]): Promise<Results> =>
    runChecks(environment, some, { commit, tree: patch.baseTree, files }, request);
  const [after, sought] = await allFinished([
    runChecks(environment, checks, { commit, tree: patch.tree, files: patch.changes }, request),
    seeksProof ? checkBase(checks) : undefined,
  ]);
  const failing = checks.filter((check) => after[check]?.exitCode !== 0 || after[check].rewritten.length > 0);
  if (!sought && failing.length === 0) return { warnings: [], otherProofs: [] };

  const before = sought ?? (await checkBase(failing));
  const renames = await findRenames(environment.repository, patch);
  const moved = (text: string): string =>
    [...renames].reduce((all, [to, from]) => all.replaceAll(from, to), text);
  const asMoved = (old: Result | undefined): Result | undefined =>
    old && { ...old, output: moved(old.output), rewritten: old.rewritten.map(moved) };
  const doubtful = failing.flatMap((check) =>
    pathsOfLookAlikes(asMoved(before[check])?.output ?? '', after[check]?.output ?? ''),
  );
  const isWritten = await writtenLines(environment.repository, patch.changes, doubtful);
  const warnings = failing.flatMap((check) => {
    const errors = newErrors(asMoved(before[check]), after[check], isWritten);
    const command = `\`${commands[check]}\``;
    if (errors === undefined) {
      const message = `${command} does not work here, so the patch was not checked with it.`;
      return [warningOf('check-not-run', null, message)];
    }
    const path = patch.changes.find((change) => errors.includes(change.path))?.path ?? null;
    return errors
      ? [warningOf(check, path, `New errors from ${command}:\n${clipInline(errors, MAX_MESSAGE_BYTES)}`)]
      : [];
  });
  // A patch that trades one error for another, as a syntax error that hides the rest does, has mended nothing.
  const otherProofs = (seeksProof && warnings.length === 0 ? checks : []).flatMap((check) => {
    const mended = describeMended(commands[check] ?? '', mendedErrors(asMoved(before[check]), after[check]));
    return mended.map((proof) => (failing.includes(check) ? { ...proof, isPartial: true } : proof));
  });
  return { warnings, otherProofs };
}

/** The errors that only `before` has. */
function mendedErrors(before: Result | undefined, after: Result | undefined): string[] {
  if (before?.ending !== 'exited' || after?.ending !== 'exited' || before.exitCode === 0) return [];
  if (after.omittedBytes > 0) return [];
  return newDiagnostics(after.exitCode === 0 ? '' : after.output, before.output);
}

function describeMended(command: string, errors: readonly string[]): OtherProof[] {
  const [first] = errors;
  if (!first) return [];
  const example = `${errors.length > 1 ? ', such as' : ':'} ${backticked(first, 200)}`;
  return [
    {
      kind: 'diagnostics',
      message: `\`${command}\` no longer reports ${count(errors.length, 'error')}${example}.`,
    },
  ];
}

function runChecks(
  environment: Environment,
  checks: readonly Check[],
  { files, ...target }: { commit: string; tree: string; files: readonly File[] },
  { compiled, signal }: { compiled?: CompiledTrees; signal?: AbortSignal },
): Promise<Results> {
  const { runSlots } = environment;
  return runSlots.run({ signal }, async (withCpus) => {
    const wanted = { ...target, committed: true, cpus: runSlots.cpusPerRun };
    const workspace = await openIfSetUp(environment, wanted, signal);
    if (!workspace) return {};
    try {
      await compiled?.fill({ ...target, workspace, signal });
      return await withCpus(() => checkIn(workspace, environment, { checks, files, signal }));
    } finally {
      await workspace.close();
    }
  });
}

async function checkIn(
  workspace: Workspace,
  { repository, recipe, limits }: Environment,
  { checks, files, signal }: { checks: readonly Check[]; files: readonly File[]; signal?: AbortSignal },
): Promise<Results> {
  const { sandbox, projectDirectory: cwd } = workspace;
  const options = { cwd, timeoutMs: limits.testSeconds * 1000, maxOutputBytes: MAX_OUTPUT_BYTES, signal };
  const rewritten = async (): Promise<string[]> =>
    (await rewrittenAmong(files, sandbox, repository, signal)).map(({ path }) => path);
  const results: Results = {};
  await workspace.build(signal);
  for (const check of checks) {
    const already = await rewritten();
    const result = await sandbox.run(stoppingAtFirstFailure(recipe.commands[check] ?? ''), options);
    results[check] = {
      ...result,
      output: withoutSandboxPaths(result.output, { ...sandbox.paths, project: cwd }),
      rewritten: (await rewritten()).filter((path) => !already.includes(path)),
    };
  }
  return results;
}

/** The errors that only `after` has. Undefined when the two runs cannot be compared. */
function newErrors(
  before: Result | undefined,
  after: Result | undefined,
  isWritten: (path: string, line: number) => boolean,
): string | undefined {
  if (before?.ending !== 'exited' || after?.ending !== 'exited') return undefined;
  const mended = after.rewritten
    .filter((path) => !before.rewritten.includes(path))
    .map((path) => `${path}: it rewrites this file. Run it, and keep the result.`);
  if (after.exitCode === 0) return mended.join('\n');

  const old = before.exitCode === 0 ? '' : before.output;
  if (before.exitCode !== 0 && (before.omittedBytes > 0 || diagnosticsIn(old).length === 0)) return undefined;
  // Output with no file and line in it means that the tool crashed, or has a format that we do not know.
  if (diagnosticsIn(after.output).length === 0)
    return after.output.trim() || `It exits with ${after.exitCode}.`;
  return [...newDiagnostics(old, after.output, isWritten), ...mended].join('\n');
}
