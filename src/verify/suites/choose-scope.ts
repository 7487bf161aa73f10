// How much of a suite a patch is judged by: all where that fits the limit, and else the best-ranked files within a budget.
import { allFinished } from '../../base/deferred.ts';
import { textOf } from '../../git/git-process.ts';
import { isNamedLikeTests } from '../../git/path-kinds.ts';
import type { Patch } from '../../git/repository.ts';
import { rankTests, type RankedTest } from '../ranking/rank-tests.ts';
import { treesOf, type VerifyRequest } from '../request.ts';
import { fileResultsOf } from './file-results.ts';
import { budgetOf, fillBudget } from './fill-budget.ts';
import { canSelect, changedTestFiles } from './neighbours.ts';
import type { Outcomes } from './outcomes.ts';
import { sum, type SuiteEstimate } from './record/estimate.ts';
import { hasOverrun, runWholeIfItFits, type RecordedSuite } from './record/learn-suite.ts';
import type { Suite, TreeToTest } from './suite.ts';

/** A selection is given up when it takes this much longer than expected. */
const OVERRUN = { factor: 3, extraMs: 30_000, unknownStartupMs: 20_000 };
/** The share of its limit that a suite gets which cannot be narrowed and is known not to fit. The patch may end a hang. */
export const HOPELESS_SHARE = 0.25;

export type ChosenScope =
  | { kind: 'whole'; suite: Suite }
  | { kind: 'related'; suite: Suite; ranked: RankedTest[]; estimate: SuiteEstimate }
  /** Nothing that fits the limit can be run. `problem` is a clause that says why. */
  | { kind: 'none'; problem: string; lastRun?: Outcomes };

export type ChangeToTest = Pick<VerifyRequest, 'commit' | 'baseCommit' | 'patch' | 'signal'>;

interface Candidates {
  ranked: RankedTest[];
  /** The test files that the pull request changes. */
  own: string[];
}

/** A `related` suite has run on the base and on the patch already. */
export async function chooseScope(recorded: RecordedSuite, request: VerifyRequest): Promise<ChosenScope> {
  const { whole, known } = recorded;
  const { start, patched } = treesOf(request);
  await known.admits(request.commit);
  const base = await runWholeIfItFits(recorded, start);
  if (base && !(hasOverrun(base.run) && (base.run.kind !== 'per-test' || canSelect(base))))
    return { kind: 'whole', suite: whole };

  const candidates = await findCandidates(recorded, request);
  const { record } = await known.at(start.tree);
  if (base?.run.kind !== 'per-test' && !record.canNarrow) {
    // Only a narrowed run can show whether a runner that has never reported in time can be narrowed.
    const fewest =
      candidates.own.length > 0 ? candidates.own : candidates.ranked.slice(0, 1).map(({ path }) => path);
    const share = !base && record.canNarrow === false ? HOPELESS_SHARE : 1;
    const trial = await runBothSides(recorded, request, fewest, share * limitOf(recorded));
    if (fewest.length === 0 || !(canSelect(trial.before) || canSelect(trial.after))) {
      if (!hasOverrun(trial.after.run)) return { kind: 'whole', suite: whole };
      return { kind: 'none', problem: 'it could not be narrowed to fewer tests', lastRun: trial.after };
    }
  }

  request.onSlowRun?.({ isPerTest: true });
  const related = await narrow(recorded, request, candidates);
  // A patch that ends a hang may make the whole suite fit.
  const mayFit = base && related.kind === 'related' && related.endsHang;
  return mayFit && !hasOverrun((await whole.run(patched)).run) ? { kind: 'whole', suite: whole } : related;
}

/** The files that judged this change, or would be tried first for it. Undefined unless the suite is known to exceed its limit and can be narrowed. */
export async function planSelection(
  recorded: RecordedSuite,
  change: ChangeToTest,
): Promise<string[] | undefined> {
  const judgedBy = recorded.selections.get(change.patch.tree);
  if (judgedBy) return judgedBy;
  const { exceedsLimit, record, estimate } = await recorded.known.at(change.patch.baseTree);
  if (!exceedsLimit || record.canNarrow === false) return undefined;
  const { ranked, own } = await findCandidates(recorded, change);
  const files = fillBudget(ranked, own, estimate.files, budgetOf(estimate, recorded.environment.limits));
  return files.length > 0 ? files : bestOf(ranked, estimate);
}

async function findCandidates(
  { environment, known }: RecordedSuite,
  change: ChangeToTest,
): Promise<Candidates> {
  const { repository } = environment;
  const { commit, baseCommit = commit, patch, signal } = change;
  // Earlier rounds' changes are part of the pull request, and their tests are its proof, whatever this round touches.
  const earlier: Patch['changes'] =
    baseCommit === commit ? [] : (await repository.diff(baseCommit, commit)).changes;
  const latest = new Set(patch.changes.map(({ path }) => path));
  const changes = [...patch.changes, ...earlier.filter(({ path }) => !latest.has(path))];
  const [{ estimate }, coverage] = await Promise.all([known.at(patch.baseTree), known.coverage()]);
  const own = changedTestFiles([...patch.changes, ...earlier], estimate.files);
  const ranked = await rankTests({
    repository,
    commit: textOf(await repository.git(['rev-parse', `${commit}^{commit}`])),
    patch: { changes },
    // A changed product file with tests inside must be ranked as a change, and not as a test file.
    testFiles: [...estimate.files.keys(), ...own].filter(
      (path) => !own.includes(path) || isNamedLikeTests(path),
    ),
    durationsMs: new Map([...estimate.files].map(([path, { durationMs }]) => [path, durationMs])),
    coverage,
    dataDir: known.dataDir,
    isUntrusted: !(await known.admits(commit)),
    signal,
  });
  return { ranked, own };
}

/** Tries a full budget, then only files that have been seen to finish, and last the pull request's own. */
async function narrow(
  recorded: RecordedSuite,
  request: VerifyRequest,
  { ranked, own }: Candidates,
): Promise<ChosenScope & { endsHang?: boolean }> {
  const { environment, whole, known } = recorded;
  const { baseTree } = request.patch;
  let { estimate, record } = await known.at(baseTree);
  const budgetMs = budgetOf(estimate, environment.limits);
  // With no test of its own, a patch can be proven only by an old one, such as the one that hangs without it.
  const hanging = ranked.filter(
    ({ path, evidence }) => evidence.includes('named-after') && estimate.files.get(path)?.basis === 'stuck',
  );
  let files = [
    ...fillBudget(ranked, own, estimate.files, budgetMs),
    ...(own.length > 0 ? [] : hanging.slice(0, 1).map(({ path }) => path)),
  ];
  if (files.length === 0) files = bestOf(ranked, estimate);

  let lastRun: Outcomes | undefined;
  for (let attempt = 1; files.length > 0; attempt += 1) {
    const isOwnOnly = files.every((path) => own.includes(path));
    const testsMs = sum(files, (path) => Math.min(budgetMs, estimate.files.get(path)?.durationMs ?? 0));
    const expectedMs = (record.startupMs ?? OVERRUN.unknownStartupMs) + testsMs;
    const timeoutMs = isOwnOnly ? Infinity : OVERRUN.factor * expectedMs + OVERRUN.extraMs;
    const { before, after } = await runBothSides(recorded, request, files, timeoutMs);
    ({ estimate, record } = await known.at(baseTree));
    const endsHang =
      hasOverrun(before.run) && after.ranToEnd && after.run.durationMs < before.run.durationMs / 2;
    if (!hasOverrun(before.run) || endsHang || isOwnOnly) {
      recorded.selections.set(request.patch.tree, files);
      return { kind: 'related', suite: whole.within(files), ranked, estimate, endsHang };
    }

    lastRun = before;
    const results = fileResultsOf(before.run);
    const finished = new Map([...estimate.files].filter(([, { basis }]) => basis === 'measured'));
    // The record takes no run of a pull request's head, so this run's own figures are laid over it.
    for (const [path, { durationMs, tests, wasInterrupted }] of results) {
      if (wasInterrupted) finished.delete(path);
      else
        finished.set(path, {
          durationMs: Math.max(durationMs, finished.get(path)?.durationMs ?? 0),
          tests,
          basis: 'measured',
        });
    }
    const isOwnAtFault = own.some((path) => results.get(path)?.wasInterrupted);
    const safe = attempt > 1 || isOwnAtFault ? [] : ranked.filter(({ path }) => finished.has(path));
    files = fillBudget(safe, own, finished, budgetMs / 2);
  }
  return { kind: 'none', problem: 'no test file was found that finishes in time', lastRun };
}

/** Where no file fits the budget, the best that has never been stuck. */
function bestOf(ranked: readonly RankedTest[], { files }: SuiteEstimate): string[] {
  const usable = ranked.filter(({ path }) => files.get(path)?.basis !== 'stuck');
  return usable.slice(0, 1).map(({ path }) => path);
}

/** The base runs the same files beside the patch, since only its results show a test that the patch skips or makes vanish. */
async function runBothSides(
  recorded: RecordedSuite,
  request: VerifyRequest,
  files: readonly string[],
  timeoutMs: number,
): Promise<{ before: Outcomes; after: Outcomes }> {
  const { start, patched } = treesOf(request);
  const suite = files.length > 0 ? recorded.whole.within(files) : recorded.whole;
  const run = (target: TreeToTest): Promise<Outcomes> =>
    timeoutMs < limitOf(recorded) ? suite.attempt(target, Math.ceil(timeoutMs)) : suite.run(target);
  const [after, before] = await allFinished([run(patched), run(start)]);
  await recorded.known.note(start.tree, before.run, { selection: suite.files });
  return { before, after };
}

function limitOf({ environment }: RecordedSuite): number {
  return environment.limits.testSeconds * 1000;
}
