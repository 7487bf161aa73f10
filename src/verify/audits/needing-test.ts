// Finds the test that needs a hunk. A test may also fail through another's leftover state or late error.
import type { Outcomes } from '../suites/outcomes.ts';
import type { TestResult } from '../suites/reports/report.ts';
import { splitName } from '../verdict/identity/name-parts.ts';

/** The runners under which a failing test is run again alone. Under the others, the order of the failures decides. */
const ISOLATING_RUNNERS = ['pytest', 'unittest', 'jest', 'vitest', 'mocha'];
/** The runners that blame an uncaught error on whichever test is running. */
const BLAMING_RUNNERS = ['jest', 'mocha'];
const MOST_TRIES = 4;

export interface Revert {
  /** The run without the hunk. */
  result: Outcomes;
  /** The tests that stopped passing without the hunk, in the order in which they ran. */
  lost: readonly TestResult[];
  /** The proving tests, which are preferred when several tests need the hunk. */
  proofs: ReadonlySet<string>;
  /** Runs one test alone, with or without the hunk. Undefined when there is no time. */
  runAlone: (test: TestResult, withHunk: boolean) => Promise<Outcomes | undefined>;
}

/** A test that fails without the hunk, and not through another test. Undefined when none is shown to. */
export async function findNeedingTest({
  result,
  lost,
  proofs,
  runAlone,
}: Revert): Promise<string | undefined> {
  const runners = result.run.kind === 'per-test' ? result.run.runners : [];
  const isProof = ({ name }: TestResult): boolean => proofs.has(name);
  const failed = lost.filter(({ name }) => result.statusOf(name) === 'failed');
  const unloaded = lost.filter(({ name }) => !result.test(name) && result.loadFaultOver(name)?.scope);
  const fallback = (unloaded.find(isProof) ?? unloaded[0])?.name;
  if (unloaded.some(isProof)) return fallback;

  if (!runners.every((runner) => ISOLATING_RUNNERS.includes(runner))) {
    // The first failure in a file, package or class cannot have been caused by an earlier one.
    const { place } = splitName(failed.find(isProof) ?? failed[0] ?? { name: '' });
    return failed.find((test) => splitName(test).place === place)?.name ?? fallback;
  }

  const blames = runners.some((runner) => BLAMING_RUNNERS.includes(runner));
  const candidates = new Set([...failed.filter(isProof).slice(0, 1), ...failed.slice(0, MOST_TRIES)]);
  for (const test of candidates) {
    const { name } = test;
    const isFirst = test === failed[0];
    if (isFirst && !blames) return name;
    const alone = await runAlone(test, false);
    if (alone?.statusOf(name) === 'passed') continue;
    if (isFirst) return name;
    // A test that depends on the others fails alone with the hunk too.
    const fails = alone?.statusOf(name) === 'failed';
    if (fails && (await runAlone(test, true))?.statusOf(name) === 'passed') return name;
  }
  return fallback;
}
