import { posix } from 'node:path';
import type { Environment } from '../../environment/environment.ts';
import { Outcomes } from '../../verify/suites/outcomes.ts';
import { executeSuite, type SuiteOptions } from '../../verify/suites/suite-run.ts';
import type { Task } from '../tasks/task.ts';
import { DJANGO, DJANGO_TEST, PYTEST_TEST, SYMPY, withTests } from '../tasks/test-command.ts';
import { listedTests } from './score.ts';

/** sympy's own runner, for images without pytest. The verifier cannot read it, so its lines are turned into TAP. */
const SYMPY_TEST = `python3 bin/test -C --verbose {tests} 2>&1 | awk '
  { print "# " $0 }
  /^test_/ { name = $1; sub(/ *\\[(OK|FAIL)\\] *$/, "") }
  name && $NF ~ /^(ok|f|F|E|X)$/ { print ($NF ~ /^(ok|f)$/ ? "ok " : "not ok ") ++count " - " name; name = "" }
  END { print "1.." count + 0 }'`;

export interface TestPlan {
  environment: Environment;
  task: Task;
  commit: string;
  /** The test files, by path from the repository's top. */
  files: readonly string[];
  /** The configured command as written, if it holds `{tests}`. */
  template?: string;
  signal?: AbortSignal;
}

type Invocation = Pick<SuiteOptions, 'command' | 'files'>;

/** Runners that need no configuration, by the files that they take. */
const PLAIN_RUNNERS = [
  [PYTEST_TEST, /\.py$/],
  ['python3 -m unittest {tests}', /\.py$/],
  ['node --test {tests}', /\.[cm]?js$/],
] as const;

/** The commands to try, best first. A configured one may leave the hidden tests out, or not report single tests. */
function invocationsFor({ environment, task, files, template }: TestPlan): Invocation[] {
  const { commands, directory } = environment.recipe;
  function naming(command: string, pattern = /./): Invocation[] {
    const paths = files
      .filter((path) => pattern.test(path))
      .map((path) => posix.relative(`/${directory}`, `/${path}`));
    return paths.length > 0 ? [{ command: withTests(command, paths) }] : [];
  }
  const own = commands.test?.trim();
  const given = template ? naming(template) : undefined;
  const selecting = own && files.length > 0 ? [{ command: own, files }] : [];
  // Without modules to run, Django's runner makes the tables of every test before it selects any.
  if (task.repo === DJANGO)
    return [...(given ?? []), ...naming(DJANGO_TEST, /\.py$/), ...(given ? [] : selecting)];
  const others =
    task.repo === SYMPY
      ? [PYTEST_TEST, SYMPY_TEST].flatMap((command) => naming(command, /\.py$/))
      : PLAIN_RUNNERS.flatMap(([command, pattern]) => naming(command, pattern));
  const go = files.some((path) => path.endsWith('_test.go')) ? [{ command: 'go test ./...', files }] : [];
  return [...(given ?? selecting), ...others, ...go];
}

/** The first run that reports every listed test, or else the one that reports the most. Undefined with no command. */
export async function runListedTests(plan: TestPlan, tree: string): Promise<Outcomes | undefined> {
  const { environment, task, commit, signal } = plan;
  let best: { outcomes: Outcomes; missing: number } | undefined;

  /** Returns true when another command could show no more. */
  async function attempt(way: Invocation): Promise<boolean> {
    const run = await executeSuite(environment, { commit, tree }, { ...way, signal });
    const outcomes = new Outcomes(run, way);
    const missing = listedTests(task, outcomes).filter(({ status }) => status === 'missing').length;
    const hasStopped = run.kind === 'unprepared' || run.ending !== 'exited';
    const isFirstReport = best?.outcomes.run.kind !== 'per-test' && run.kind === 'per-test';
    if (!best || missing < best.missing || isFirstReport) best = { outcomes, missing };
    // A test file that does not load ends the search, except in sympy, whose old versions fail under a new pytest.
    const isBroken =
      task.repo !== SYMPY && outcomes.faults.some(({ file = '' }) => plan.files.includes(file));
    return missing === 0 || hasStopped || isBroken;
  }

  for (const way of invocationsFor(plan)) if (await attempt(way)) return best?.outcomes;
  // The whole suite runs last, since a test's name need not tell its file. It is skipped if a file did not load, which
  // explains the missing tests, and for Django and sympy, whose suites are long.
  const isExplained = best && (best.outcomes.faults.length > 0 || [DJANGO, SYMPY].includes(task.repo));
  const whole = environment.recipe.commands.test?.trim();
  if (whole && !isExplained) await attempt({ command: whole });
  return best?.outcomes;
}
