// Runs the files that stand in for a suite, and falls back to fewer where they overrun.
import { allFinished } from '../../base/deferred.ts';
import type { Limits } from '../../config/repo-config.ts';
import type { RankedTest } from '../ranking/rank-tests.ts';
import { treesOf, type VerifyRequest } from '../request.ts';
import { fileResultsOf } from './file-results.ts';
import { budgetOf, fillBudget } from './fill-budget.ts';
import type { Outcomes } from './outcomes.ts';
import { sum, type SuiteEstimate } from './record/estimate.ts';
import { hasOverrun, type RecordedSuite } from './record/recorded-suite.ts';
import type { TreeToTest } from './suite.ts';

/** A selection is given up when it takes this much longer than expected. */
const OVERRUN = { factor: 3, extraMs: 30_000, unknownStartupMs: 20_000 };
/** With this share of a run that reached the limit, the pull request's own test files leave no selection a chance. */
const HOPELESS_OWN_SHARE = 0.9;

export interface TestCandidates {
  ranked: RankedTest[];
  /** The pull request's own test files, which are in every selection. */
  own: string[];
}

export function firstSelection(
  { ranked, own }: TestCandidates,
  estimate: SuiteEstimate,
  limits: Limits,
): string[] {
  const files = fillBudget(ranked, own, estimate.files, budgetOf(estimate, limits));
  if (files.length > 0) return files;
  // No file fits the budget, but one may fit the limit.
  const best = ranked.find(({ path }) => estimate.files.get(path)?.basis !== 'stuck');
  return best ? [best.path] : [];
}

/**
 * Finds a selection that finishes on the base, or is only the pull request's own tests.
 *
 * @returns No files if there is none. `endsHang` if only the patch finishes them, and in far less time.
 */
export async function runSelection(
  recorded: RecordedSuite,
  request: VerifyRequest,
  candidates: TestCandidates,
): Promise<{ files: string[]; endsHang: boolean; before?: Outcomes }> {
  const { environment, known } = recorded;
  const { ranked, own } = candidates;
  let facts = await known.at(request.patch.baseTree);
  const budgetMs = budgetOf(facts.estimate, environment.limits);
  const limitMs = environment.limits.testSeconds * 1000;
  let files = firstSelection(candidates, facts.estimate, environment.limits);
  // With no test of its own, a patch can be proven only by an old one, such as the one that hangs without it.
  const hanging = ranked.find(
    ({ path, evidence }) =>
      evidence.includes('named-after') && facts.estimate.files.get(path)?.basis === 'stuck',
  );
  if (hanging && own.length === 0) files.push(hanging.path);

  let before: Outcomes | undefined;
  for (let overruns = 1; files.length > 0; overruns += 1) {
    const { estimate, record } = facts;
    const isOwnOnly = files.every((path) => own.includes(path));
    const costOf = (path: string): number => estimate.files.get(path)?.durationMs ?? 0;
    const testsMs = sum(files, (path) =>
      own.includes(path) ? costOf(path) : Math.min(budgetMs, costOf(path)),
    );
    const expectedMs = (record.startupMs ?? OVERRUN.unknownStartupMs) + testsMs;
    const timeoutMs = isOwnOnly ? Infinity : OVERRUN.factor * expectedMs + OVERRUN.extraMs;
    const sides = await runBothSides(recorded, request, files, timeoutMs);
    const { after } = sides;
    before = sides.before;
    const endsHang =
      hasOverrun(before.run) && after.ranToEnd && after.run.durationMs < before.run.durationMs / 2;
    // Where the base itself came close, a timeout with the patch is no sign of a hang, and must not reject it.
    const isTooLong =
      hasOverrun(before.run) || (hasOverrun(after.run) && before.run.durationMs > after.run.durationMs / 2);
    const isHopeless = [before, after].every(
      (side) => timeOfInterrupted(own, side) >= HOPELESS_OWN_SHARE * limitMs,
    );
    if (!isTooLong || endsHang || isOwnOnly || isHopeless) return { files, endsHang };

    facts = await known.at(request.patch.baseTree);
    files = smallerSelection(candidates, facts.estimate, { before, overruns, budgetMs, limitMs });
  }
  return { files, endsHang: false, before };
}

/** The time of these files' tests, if one of them was still running at the end. Otherwise 0. */
function timeOfInterrupted(files: readonly string[], { run }: Outcomes): number {
  const results = [...fileResultsOf(run)].flatMap(([path, result]) => (files.includes(path) ? result : []));
  return results.some(({ wasInterrupted }) => wasInterrupted)
    ? sum(results, ({ durationMs }) => durationMs)
    : 0;
}

/**
 * After an overrun, there are three steps: the same choice without the file that was stuck, then half the budget of
 * files that have been seen to finish, and last the pull request's own.
 */
function smallerSelection(
  { ranked, own }: TestCandidates,
  estimate: SuiteEstimate,
  {
    before,
    overruns,
    budgetMs,
    limitMs,
  }: { before: Outcomes; overruns: number; budgetMs: number; limitMs: number },
): string[] {
  const results = fileResultsOf(before.run);
  const interrupted = [...results.keys()].filter((path) => results.get(path)?.wasInterrupted);
  const isStuck =
    interrupted.length > 0 &&
    sum(results.values(), ({ durationMs }) => durationMs) < before.run.durationMs / 2;
  const isOwnFault = isStuck
    ? interrupted.some((path) => own.includes(path))
    : timeOfInterrupted(own, before) > limitMs / 2;
  if (overruns > 2 || isOwnFault) return own;

  // The record takes no run of a pull request's head, so this run's own figures are laid over it.
  const files = new Map(estimate.files);
  for (const [path, { durationMs, tests, wasInterrupted }] of results) {
    const known = files.get(path);
    const leastMs = known?.basis === 'measured' ? known.durationMs : 0;
    files.set(path, {
      durationMs: Math.max(durationMs, leastMs),
      tests,
      basis: wasInterrupted ? 'stuck' : 'measured',
    });
  }
  if (overruns === 1 && isStuck) return fillBudget(ranked, own, files, budgetMs);
  const finished = ranked.filter(({ path }) => files.get(path)?.basis === 'measured');
  return fillBudget(finished, own, files, budgetMs / 2);
}

/** The base runs the same files beside the patch, since only its results show a test that the patch skips or makes vanish. */
export async function runBothSides(
  { environment, whole, known }: RecordedSuite,
  request: VerifyRequest,
  files: readonly string[],
  timeoutMs: number,
): Promise<{ before: Outcomes; after: Outcomes }> {
  const { start, patched } = treesOf(request);
  const suite = files.length > 0 ? whole.within(files) : whole;
  const isShorter = timeoutMs < environment.limits.testSeconds * 1000;
  const run = (target: TreeToTest): Promise<Outcomes> =>
    isShorter ? suite.attempt(target, Math.ceil(timeoutMs)) : suite.run(target);
  const [after, before] = await allFinished([run(patched), run(start)]);
  await known.note(start.tree, before.run, { selection: suite.files });
  return { before, after };
}
