import type { ExecutedRun } from './executed-run.ts';

/** These runners use every CPU, and their tests' times do not show it. */
const PARALLEL_RUNNERS = ['ava', 'go', 'cargo'];
/** Tests whose times add up to this much more than their run's have overlapped, as under pytest-xdist. */
const OVERLAP = 1.2;
/** A shorter run ends before it can slow another for long. */
const BRIEF_RUN_MS = 5000;

/** Whether a run kept several CPUs busy, so that another like it needs all that a sandbox has. */
export function usesSeveralCpus(run: ExecutedRun): boolean {
  if (run.kind !== 'per-test' || run.durationMs < BRIEF_RUN_MS) return false;
  if (run.hasWorkers) return true;
  const testsMs = run.tests.reduce((sum, { durationMs = 0 }) => sum + durationMs, 0);
  return testsMs > run.durationMs * OVERLAP || run.runners.some((each) => PARALLEL_RUNNERS.includes(each));
}
