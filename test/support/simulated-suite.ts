// A test suite whose runs take no time but report the times that they are given.
import type { ExecutedRun } from '../../src/verify/suites/executed-run.ts';
import { Outcomes } from '../../src/verify/suites/outcomes.ts';
import { UNFINISHED_MESSAGE, type TestResult } from '../../src/verify/suites/reports/report.ts';
import type { Suite, TreeToTest } from '../../src/verify/suites/suite.ts';

export const TESTS_PER_FILE = 10;

export interface Simulation {
  /** Each test file's seconds, in the order in which they run. */
  seconds: Record<string, number>;
  limitSeconds: number;
  selection?: readonly string[];
  /** Default: pytest, which can be narrowed and tells which test is running. */
  runner?: 'pytest' | 'jest' | 'tap';
  /** The seconds before anything is reported. */
  startup?: number;
}

export function simulateRun({
  seconds,
  limitSeconds,
  selection,
  runner = 'pytest',
  startup = 1,
}: Simulation): ExecutedRun {
  const timedOut = {
    command: 'test',
    ending: 'timed-out',
    exitCode: 137,
    output: '',
    durationMs: limitSeconds * 1000,
  } as const;
  if (startup > limitSeconds) return { kind: 'exit-code', ...timedOut };
  const tests: TestResult[] = [];
  const reports = { kind: 'per-test' as const, runners: [runner], tests, faults: [] };
  let nowMs = startup * 1000;
  for (const [file, fileSeconds] of Object.entries(seconds)) {
    if (runner !== 'tap' && selection && !selection.includes(file)) continue;
    const durationMs = (fileSeconds * 1000) / TESTS_PER_FILE;
    for (let index = 0; index < TESTS_PER_FILE; index += 1) {
      const name = `${file}::test_${index}`;
      nowMs += durationMs;
      if (nowMs > timedOut.durationMs) {
        if (runner === 'pytest') tests.push({ name, file, status: 'failed', message: UNFINISHED_MESSAGE });
        return { ...reports, ...timedOut, complete: false };
      }
      tests.push({ name, file, status: 'passed', durationMs });
    }
  }
  return { ...reports, ...timedOut, ending: 'exited', exitCode: 0, durationMs: nowMs, complete: true };
}

/** @param log Gets a line for each run, such as `the base, 3 files, timed out after 100 s`. */
export function simulatedSuite(
  simulationOf: (
    target: TreeToTest,
    selection: readonly string[] | undefined,
  ) => Omit<Simulation, 'selection'>,
  log: string[],
  files?: readonly string[],
  memory = new Map<string, Outcomes>(),
): Suite {
  const keyOf = ({ tree }: TreeToTest) => JSON.stringify([tree, files]);
  async function run(target: TreeToTest, timeoutMs?: number) {
    const known = memory.get(keyOf(target));
    if (known) return known;
    const simulation = simulationOf(target, files);
    const limitSeconds = timeoutMs ? timeoutMs / 1000 : simulation.limitSeconds;
    const outcomes = new Outcomes(simulateRun({ ...simulation, limitSeconds, selection: files }));
    const ending = outcomes.ranToEnd ? '' : `, timed out after ${Math.round(limitSeconds)} s`;
    log.push(`${target.label}, ${files ? `${files.length} files` : 'whole'}${ending}`);
    if (outcomes.ranToEnd || !timeoutMs) memory.set(keyOf(target), outcomes);
    return outcomes;
  }
  const suite: Pick<Suite, 'files' | 'run' | 'attempt' | 'known' | 'within'> = {
    files,
    run: (target) => run(target),
    attempt: run,
    known: (target) => [memory.get(keyOf(target)) ?? []].flat(),
    within: (some) => simulatedSuite(simulationOf, log, some.toSorted(), memory),
  };
  return suite as Suite;
}
