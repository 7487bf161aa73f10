// The two repositories whose suites are too long to run whole for each patch.
import { defaultRepoConfig, type RepoConfig } from '../../../src/config/repo-config.ts';
import { withKeys, type ConfigKeys } from '../../../src/evaluate/tasks/environments.ts';
import { DJANGO, SYMPY } from '../../../src/evaluate/tasks/test-command.ts';
import type { LocalRepository } from '../../../src/git/local-repository.ts';
import { RepositorySuites } from '../../../src/verify/suites/repository-suites.ts';
import { say } from '../../run-benchmark.ts';
import type { Rig } from '../rig.ts';

export const WHOLE_SUITE_SECONDS = 6 * 3600;

export interface LargeSuite {
  repo: string;
  /** Where Fixwright learns the suite. */
  earlier: string;
  /** What the regressions apply to: about 200 commits on. */
  later: string;
  /** What follows `python` in the test command. */
  runner: string;
}

export const LARGE_SUITES: readonly LargeSuite[] = [
  {
    repo: DJANGO,
    earlier: 'ea53e7c09f1b8864c20c65976bbeaeab77abdaec',
    later: 'f05cc5e3d2ae7663dbd248029bcb74500cf1029f',
    runner: 'tests/runtests.py --parallel 1',
  },
  {
    repo: SYMPY,
    earlier: '6e07009f618a281a241fe61708a385c439c2e350',
    later: 'e950d313a932bc6cccbc95376b3821cd2f8b5af4',
    runner: '-m pytest',
  },
];

/** @param wrapper A script and its arguments, which runs the runner. */
export function commandOf({ runner }: LargeSuite, wrapper = ''): string {
  return ['PYTHONPATH=$PWD python', wrapper, runner].filter(Boolean).join(' ');
}

/** The image must hold Python 3.12, pytest, hypothesis, mpmath, asgiref, sqlparse and /usr/share/zoneinfo. */
export function configOf(suite: LargeSuite, keys: ConfigKeys, testSeconds: number): RepoConfig {
  const own = { setup: 'true', test: commandOf(suite), ...keys };
  const config = withKeys(defaultRepoConfig(), own, {
    repo: suite.repo,
    instance_id: suite.repo,
    version: '',
    base_commit: suite.later,
  });
  return { ...config, limits: { ...config.limits, testSeconds } };
}

/** Any limit that the suite exceeds would do. This one, in seconds, leaves the budget at its share of the suite on any machine. */
export function exceededLimitOf(wholeMs: number): number {
  return Math.ceil(wholeMs / 2000);
}

/** Has Fixwright run the whole suite at the earlier commit, unless its record has that run. Returns the run's length. */
export async function learnEarlier(
  rig: Rig,
  local: LocalRepository,
  suite: LargeSuite,
  { keys, dataDir }: { keys: ConfigKeys; dataDir: string },
): Promise<number> {
  const environment = await rig.prepare(local, suite.earlier, configOf(suite, keys, WHOLE_SUITE_SECONDS));
  const suites = new RepositorySuites({ environment, dataDir, onProgress: say });
  const { known } = suites.of(undefined, rig.signal);
  const wholeRun = async () => (await known.at(environment.trustedTree)).record.whole;
  if (!(await wholeRun())) await suites.testAhead(suite.earlier, rig.signal);
  const whole = await wholeRun();
  if (!whole || whole.timedOut || whole.tree !== environment.trustedTree)
    throw new Error(`${dataDir} has no finished run of ${suite.repo} at ${suite.earlier}.`);
  return whole.durationMs;
}
