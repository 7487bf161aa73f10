// How much of a suite a patch is judged by: all where that fits the limit, and else the best-ranked files within a budget.
import { isNamedLikeTests } from '../../git/path-kinds.ts';
import type { Patch } from '../../git/repository.ts';
import type { RankedTest } from '../ranking/rank-tests.ts';
import { treesOf, type VerifyRequest } from '../request.ts';
import { testFilesHolding } from './file-results.ts';
import { canSelect, changedTestFiles } from './neighbours.ts';
import type { Outcomes } from './outcomes.ts';
import type { SuiteEstimate } from './record/estimate.ts';
import { hasOverrun, rankByRecord, runWholeIfItFits, type RecordedSuite } from './record/recorded-suite.ts';
import { firstSelection, runBothSides, runSelection, type TestCandidates } from './run-selection.ts';
import type { Suite } from './suite.ts';

/** The share of its limit that a suite gets which cannot be narrowed and is known not to fit. The patch may end a hang. */
export const HOPELESS_SHARE = 0.25;

export type ChosenScope =
  | { kind: 'whole'; suite: Suite }
  | { kind: 'related'; suite: Suite; ranked: RankedTest[]; estimate: SuiteEstimate }
  /** Nothing that fits the limit can be run. `problem` is a clause that says why. */
  | { kind: 'none'; problem: string; lastRun?: Outcomes };

export type ChangeToTest = Pick<VerifyRequest, 'commit' | 'baseCommit' | 'patch' | 'standing' | 'signal'>;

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
    const trial = await runBothSides(
      recorded,
      request,
      fewest,
      share * recorded.environment.limits.testSeconds * 1000,
    );
    if (fewest.length === 0 || !(canSelect(trial.before) || canSelect(trial.after))) {
      if (!hasOverrun(trial.after.run)) return { kind: 'whole', suite: whole };
      return { kind: 'none', problem: 'it could not be narrowed to fewer tests', lastRun: trial.after };
    }
  }

  await request.onSlowRun?.({ isPerTest: true });
  const { files, endsHang, before } = await runSelection(recorded, request, candidates);
  if (files.length === 0)
    return { kind: 'none', problem: 'no test file was found that finishes in time', lastRun: before };
  // A patch that ends a hang may make the whole suite fit.
  if (base && endsHang && !hasOverrun((await whole.run(patched)).run)) return { kind: 'whole', suite: whole };
  recorded.selections.set(patched.tree, files);
  const { estimate } = await known.at(start.tree);
  return { kind: 'related', suite: whole.within(files), ranked: candidates.ranked, estimate };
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
  return firstSelection(await findCandidates(recorded, change), estimate, recorded.environment.limits);
}

async function findCandidates(recorded: RecordedSuite, change: ChangeToTest): Promise<TestCandidates> {
  const { repository } = recorded.environment;
  const { commit, baseCommit = commit, patch, standing = [], signal } = change;
  // Earlier rounds' changes are part of the pull request, and their tests are its proof, whatever this round touches.
  const earlier: Patch['changes'] =
    baseCommit === commit ? [] : (await repository.diff(baseCommit, commit)).changes;
  const latest = new Set(patch.changes.map(({ path }) => path));
  const changes = [...patch.changes, ...earlier.filter(({ path }) => !latest.has(path))];
  const { estimate } = await recorded.known.at(patch.baseTree);
  const own = changedTestFiles([...patch.changes, ...earlier], estimate.files);
  const ranked = await rankByRecord(recorded, {
    commit,
    patch: { changes },
    // A changed product file with tests inside must be ranked as a change, and not as a test file.
    testFiles: [...estimate.files.keys(), ...own].filter(
      (path) => !own.includes(path) || isNamedLikeTests(path),
    ),
    durationsMs: new Map([...estimate.files].map(([path, { durationMs }]) => [path, durationMs])),
    signal,
  });
  // An earlier round may also have been proven by an old test, whose file it did not change.
  const proving = testFilesHolding(
    standing.flatMap(({ tests }) => tests),
    [...estimate.files.keys()],
  );
  return { ranked, own: [...new Set([...own, ...proving])] };
}
