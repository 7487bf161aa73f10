import { allFinished } from '../../base/deferred.ts';
import { SetupError, type Environment, type WorkspaceTarget } from '../../environment/environment.ts';
import { isBuildImplied } from '../../environment/implied-build.ts';
import { environmentOfProject, hasTestCommand, ownersOf } from '../../environment/projects.ts';
import type { RunNeeds } from '../../sandbox/run-slots.ts';
import type { CommandResult } from '../../sandbox/sandbox.ts';
import type { Workspace } from '../../worktree/workspace.ts';
import { collectCoverage, withCoverage } from '../ranking/record-coverage.ts';
import { compileMsIn } from './compiled/cargo-output.ts';
import type { CompiledTrees, OpenTree } from './compiled/compiled-trees.ts';
import { combineRuns, type ProjectRun } from './project-runs.ts';
import { collectReports, parseOutput, withReporters } from './reporters.ts';
import { mergeReports, withoutSandboxPaths } from './reports/merge.ts';
import { tieToFiles } from './reports/test-files.ts';
import type { SuiteExecution, SuiteRun, ExecutedRun } from './executed-run.ts';
import { isShort, type TestSelection } from './selection.ts';
import { TimeBudget } from './time-budget.ts';

/** The output limit is large, because TAP is read from the output. */
const MAX_OUTPUT_BYTES = 4 * 1024 * 1024;
const KEPT_OUTPUT_CHARACTERS = 16_000;

/** Builds and tests one tree in a fresh workspace. Failures of the project are values; those of the sandbox throw. */
export async function runSuite(
  environment: Environment,
  target: WorkspaceTarget,
  signal?: AbortSignal,
  files?: readonly string[],
): Promise<SuiteRun> {
  const command = environment.recipe.commands.test;
  return command?.trim()
    ? executeSuite(environment, target, { command, files, signal })
    : { kind: 'no-command' };
}

export interface SuiteOptions extends TestSelection, Pick<RunNeeds, 'cpus'> {
  command: string;
  /** Only for a trusted tree, since later runs choose their tests by it. */
  recordsCoverage?: boolean;
  /** Default: the environment's limit. It starts when the command does, after any wait for a CPU. */
  timeoutMs?: number;
  /** A further limit, which this run shares with others. */
  budget?: TimeBudget;
  /** Spares the run what an earlier one of its tree has compiled. */
  compiled?: CompiledTrees;
  /** Whether it leaves its own output there. */
  keepsOutput?: boolean;
  /** Called when the run has its CPUs, or its setup has failed. */
  onStart?: () => void;
  signal?: AbortSignal;
}

export async function executeSuite(
  environment: Environment,
  target: WorkspaceTarget,
  options: SuiteOptions,
): Promise<ExecutedRun> {
  const { recipe, runSlots, limits } = environment;
  if (recipe.projects && options.command.trim() === recipe.commands.test)
    return combineRuns(options.command, await runProjects(environment, target, options));
  const {
    compiled,
    signal,
    timeoutMs = limits.testSeconds * 1000,
    budget = new TimeBudget(Infinity),
  } = options;
  // Wider runs keep the build, since it shows that the product compiles without its tests.
  const skipsBuild =
    options.tests !== undefined &&
    (await isBuildImplied(environment, options.command, target.tree ?? target.commit));

  async function buildAndTest(workspace: Workspace): Promise<ExecutedRun> {
    const build = skipsBuild ? undefined : await workspace.build(signal);
    if (build && build.exitCode !== 0)
      return { kind: 'unprepared', stage: 'build', ...executionOf(recipe.commands.build ?? '', build) };
    const leftMs = Math.max(1, Math.ceil(budget.leftMs));
    return runInWorkspace(workspace, { ...options, timeoutMs: Math.min(timeoutMs, leftMs) });
  }

  function start(open: OpenTree): Promise<ExecutedRun> {
    options.onStart?.();
    const run = (): Promise<ExecutedRun> => buildAndTest(open.workspace);
    const keepsOutput = Boolean(options.keepsOutput) && /\bcargo /.test(options.command);
    return compiled ? compiled.run(open, { keepsOutput }, run) : run();
  }

  return runSlots.run({ ...options, isLong: !isShort(options) }, async (withCpus) => {
    let workspace: Workspace;
    try {
      const wanted = { ...target, committed: true, cpus: runSlots.cpusPerRun };
      workspace = await budget.spend(() => environment.open(wanted, signal));
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      options.onStart?.();
      return failedSetup(error);
    }
    try {
      const open = { ...target, workspace, signal };
      // Output that is there already is unpacked while the run waits for its turn.
      await compiled?.fill(open);
      return await withCpus(() => budget.spend(() => start(open)));
    } finally {
      await workspace.close();
    }
  });
}

function failedSetup({ command, result, refusedHosts }: SetupError): ExecutedRun {
  const refused = refusedHosts.length > 0 ? `\nRefused hosts: ${refusedHosts.join(', ')}` : '';
  const execution = executionOf(command, { ...result, output: result.output + refused });
  return { kind: 'unprepared', stage: 'setup', ...execution };
}

/** Runs each project in a workspace of its own. With `files`, only those that hold the files run. */
export async function runProjects(
  environment: Environment,
  target: WorkspaceTarget,
  options: Omit<SuiteOptions, 'command'>,
): Promise<ProjectRun[]> {
  const { repository } = environment;
  const { projects = [] } = environment.recipe;
  const testable = projects.filter(hasTestCommand);
  const holding = testable.filter((project) =>
    options.files?.some((file) => ownersOf(projects, file).includes(project)),
  );
  const chosen = holding.length > 0 ? holding : testable;
  return allFinished(
    chosen.map(async (project, index) => {
      const run = await executeSuite(environmentOfProject(environment, project), target, {
        ...options,
        command: project.commands.test?.trim() ?? '',
        onStart: index === 0 ? options.onStart : undefined,
      });
      const hasResults = ranToEnd(run) && (run.kind === 'per-test' || run.exitCode === 0);
      return {
        project: project.name,
        run: await tieToFiles(run, repository, await repository.treeOf(target.tree ?? target.commit)),
        problem: hasResults ? undefined : describeSuiteRun(run),
      };
    }),
  );
}

/** Runs the test command in a workspace that is built. */
export async function runInWorkspace(
  { sandbox, projectDirectory }: Workspace,
  options: SuiteOptions & { timeoutMs: number },
): Promise<ExecutedRun> {
  const { command, recordsCoverage, timeoutMs, signal } = options;
  const paths = { ...sandbox.paths, project: projectDirectory };
  const reporting = await withReporters(sandbox, command, options);
  const result = await sandbox.run(recordsCoverage ? withCoverage(sandbox, reporting) : reporting, {
    cwd: projectDirectory,
    timeoutMs,
    maxOutputBytes: MAX_OUTPUT_BYTES,
    signal,
  });
  const execution = { ...executionOf(command, result), compileMs: compileMsIn(result.output) };
  const { refused } = sandbox.takeNetworkLog();
  if (refused.length > 0) execution.output += `\nRefused hosts: ${refused.join(', ')}`;
  execution.output = withoutSandboxPaths(execution.output, paths);
  // Maven was told to carry on past failing tests, which also makes it exit with 0.
  if (/^\[ERROR\] (There (are|were) test failures|Tests run:)/m.test(result.output)) execution.exitCode ||= 1;

  const reports = await collectReports(sandbox, signal);
  const printed = reports.length === 0 && result.omittedBytes === 0 ? parseOutput(result.output) : undefined;
  if (printed) reports.push(printed);
  if (reports.length === 0) return { kind: 'exit-code', ...execution };
  const run = { kind: 'per-test', ...execution, ...mergeReports(reports, paths) } as const;
  // Codes 129 to 159 mean a signal, unless tests failed: mocha's exit code is its count of failures.
  const crashed = run.exitCode > 128 && run.exitCode < 160 && totalsOf(run).failed === 0;
  const coverage = recordsCoverage && (await collectCoverage(sandbox, run.runners, signal));
  return { ...run, complete: run.complete && !crashed, ...(coverage && { coverage }) };
}

function executionOf(
  command: string,
  { ending, exitCode, output, durationMs }: CommandResult,
): SuiteExecution {
  return { command, ending, exitCode, durationMs, output: output.slice(-KEPT_OUTPUT_CHARACTERS) };
}

/** Whether the command ended by itself, and so did every runner that it started. */
export function ranToEnd(run: ExecutedRun): boolean {
  return run.kind !== 'unprepared' && run.ending === 'exited' && (run.kind === 'exit-code' || run.complete);
}

/** Counts a run's results. A fault counts as one failure. */
export function totalsOf(run: SuiteRun): { passed: number; failed: number; skipped: number } {
  const totals = { passed: 0, failed: 0, skipped: 0 };
  if (run.kind !== 'per-test') return totals;
  for (const test of run.tests) totals[test.status] += 1;
  totals.failed += run.faults.length;
  return totals;
}

/** What happened, as a clause: "`npm test` timed out after 900 s". */
export function describeSuiteRun(run: SuiteRun): string {
  if (run.kind === 'no-command') return 'no test command is configured or detected';
  if (run.brokenProjects) {
    const { passed, failed, skipped } = totalsOf(run);
    const counts = run.kind === 'per-test' ? ` (${passed} passed, ${failed} failed, ${skipped} skipped)` : '';
    const problems = run.brokenProjects.map(({ project, problem }) => `; in \`${project}\`, ${problem}`);
    return `the projects' tests exited with code ${run.exitCode}${counts}${problems.join('')}`;
  }
  const subject = run.kind === 'unprepared' ? `the ${run.stage} (\`${run.command}\`)` : `\`${run.command}\``;
  if (run.ending === 'timed-out') return `${subject} timed out after ${Math.round(run.durationMs / 1000)} s`;
  if (run.ending === 'out-of-memory') return `${subject} ran out of memory`;
  const exited = `${subject} exited with code ${run.exitCode}`;
  if (run.kind !== 'per-test') return run.exitCode === 127 ? `${exited} (command not found)` : exited;
  if (!run.complete) return `${exited} before the tests had finished`;
  const { passed, failed, skipped } = totalsOf(run);
  return `${exited} (${passed} passed, ${failed} failed, ${skipped} skipped)`;
}
