// Measures what no test can show by going from red to green: that a flaky test is steady, or a command is faster.
import { count } from '../../base/text.ts';
import type { Environment } from '../../environment/environment.ts';
import type { OtherProof, Warning } from '../../events/verification.ts';
import type { Workspace } from '../../worktree/workspace.ts';
import type { VerifyRequest } from '../request.ts';
import type { TestedPatch } from '../verdict/tested-patch.ts';
import { warningOf } from './warnings.ts';

/** With fewer runs on each side, no difference can be told from chance. */
const LEAST_RUNS = 5;
const MOST_REPEATS = 20;
const MOST_TIMINGS = 7;
/** A difference counts if chance alone would give it less often than this. */
const SIGNIFICANCE = 0.05;
/** A smaller gain may be the machine's noise, however steady it looks. */
const LEAST_SPEED_UP = 1.1;

interface Measurement {
  isShown: boolean;
  message: string;
}

/** Each claim gets `limits.auditSeconds`. One that the measurement does not bear out becomes a warning. */
export async function measureClaim(
  tested: TestedPatch,
  environment: Environment,
  { claim = {}, patch, signal }: VerifyRequest,
): Promise<{ otherProofs: OtherProof[]; warnings: Warning[] }> {
  const otherProofs: OtherProof[] = [];
  const warnings: Warning[] = [];
  function record(kind: OtherProof['kind'], { isShown, message }: Measurement): void {
    if (isShown) otherProofs.push({ kind, message });
    else warnings.push(warningOf('claim-not-shown', null, message));
  }
  const budgetMs = environment.limits.auditSeconds * 1000;
  if (budgetMs === 0) return { otherProofs, warnings };
  if (claim.flakyTest)
    record(
      'repeats',
      await repeatTest(tested, { name: claim.flakyTest, baseTree: patch.baseTree, budgetMs }),
    );
  if (claim.fasterCommand) {
    const timing = { command: claim.fasterCommand, budgetMs, signal };
    // No test run may compete with the timings.
    const measured = environment.runSlots.run({ cpus: Infinity, signal }, (withCpus) =>
      withCpus(() => timeCommand(tested, environment, timing)),
    );
    record('timings', await measured);
  }
  return { otherProofs, warnings };
}

/** Runs the test's file on the base and on the patch in turn, so that the machine's load falls on both alike. */
async function repeatTest(
  tested: TestedPatch,
  { name, baseTree, budgetMs }: { name: string; baseTree: string; budgetMs: number },
): Promise<Measurement> {
  const { suite, base, after, patched } = tested;
  const test = after.test(name);
  if (!test || !base.test(name)) {
    return {
      isShown: false,
      message: `No test \`${name}\` runs both before and after, so no fix of it was shown.`,
    };
  }
  const narrowed = test.file ? suite.within([test.file]) : suite;
  const unpatched = { commit: patched.commit, tree: baseTree, label: 'the base' };
  const deadlineMs = performance.now() + budgetMs;
  const tally = { runs: 0, failedBefore: 0, failedAfter: 0 };
  while (tally.runs < MOST_REPEATS && performance.now() < deadlineMs) {
    if ((await narrowed.run(unpatched, tally.runs)).statusOf(name) === 'failed') tally.failedBefore += 1;
    if ((await narrowed.run(patched, tally.runs)).statusOf(name) !== 'passed') tally.failedAfter += 1;
    tally.runs += 1;
  }
  return judgeRepeats(name, tally);
}

export function judgeRepeats(
  name: string,
  { runs, failedBefore, failedAfter }: { runs: number; failedBefore: number; failedAfter: number },
): Measurement {
  // Fisher's exact test: the chance that all these failures fall on one side, if the patch changed nothing.
  let chance = 1;
  for (let index = 0; index < failedBefore; index += 1) chance *= (runs - index) / (2 * runs - index);
  // A test that never passed is not flaky, and may have been made to pass by emptying it.
  const wasFlaky = failedBefore < runs;
  const isShown = wasFlaky && failedAfter === 0 && chance < SIGNIFICANCE;
  const counts = `\`${name}\` failed in ${failedBefore} of ${count(runs, 'run')} before the change, and in ${failedAfter} of ${runs} with it`;
  return {
    isShown,
    message: isShown ? `${counts}.` : `${counts}, which does not show a flaky test made steady.`,
  };
}

/** "Before" has the patch's test changes, so that the command can run a benchmark that the patch adds. */
async function timeCommand(
  { patched, split }: TestedPatch,
  environment: Environment,
  { command, budgetMs, signal }: { command: string; budgetMs: number; signal?: AbortSignal },
): Promise<Measurement> {
  const workspaces: Workspace[] = [];
  try {
    for (const tree of [split.testsOnlyTree, patched.tree]) {
      const workspace = await environment.open({ commit: patched.commit, tree, committed: true }, signal);
      workspaces.push(workspace);
      await workspace.build(signal);
    }
    const deadlineMs = performance.now() + budgetMs;
    const pairs: number[][] = [];
    while (pairs.length <= MOST_TIMINGS && performance.now() < deadlineMs) {
      const pair: number[] = [];
      for (const { sandbox, projectDirectory: cwd } of workspaces) {
        const { ending, exitCode, durationMs } = await sandbox.run(command, {
          cwd,
          timeoutMs: budgetMs,
          signal,
        });
        if (ending !== 'exited' || exitCode !== 0)
          return {
            isShown: false,
            message: `\`${command}\` does not succeed both before and after, so it was not timed.`,
          };
        pair.push(durationMs);
      }
      pairs.push(pair);
    }
    // The first pair only warms the caches.
    const timesOf = (side: number): number[] => pairs.slice(1).flatMap((pair) => pair[side] ?? []);
    return judgeTimings(command, timesOf(0), timesOf(1));
  } finally {
    await Promise.all(workspaces.map((workspace) => workspace.close()));
  }
}

/** A gain is shown when every run with the patch beats every run without it, and the medians differ clearly. */
export function judgeTimings(
  command: string,
  beforeMs: readonly number[],
  afterMs: readonly number[],
): Measurement {
  if (afterMs.length < LEAST_RUNS)
    return {
      isShown: false,
      message: `\`${command}\` takes too long to be timed ${LEAST_RUNS} times on each side.`,
    };
  const median = (times: readonly number[]): number =>
    times.toSorted((a, b) => a - b)[times.length >> 1] ?? 0;
  const seconds = (times: readonly number[]): string => `${(median(times) / 1000).toFixed(2)} s`;
  const isShown =
    Math.max(...afterMs) < Math.min(...beforeMs) && median(beforeMs) >= median(afterMs) * LEAST_SPEED_UP;
  const times = `\`${command}\` took ${seconds(beforeMs)} before the change, and ${seconds(afterMs)} with it (medians of ${afterMs.length} runs each, taken in turn)`;
  return { isShown, message: isShown ? `${times}.` : `${times}, which shows no clear gain.` };
}
