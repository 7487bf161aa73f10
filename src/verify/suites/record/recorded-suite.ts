// A suite together with its record, and what verdicts, audits and learning all ask of the two.
import type { Environment } from '../../../environment/environment.ts';
import { textOf } from '../../../git/git-process.ts';
import { rankTests, type RankedTest, type RankingRequest } from '../../ranking/rank-tests.ts';
import type { BaseCache } from '../base-cache.ts';
import type { CompiledTrees } from '../compiled/compiled-trees.ts';
import type { ExecutedRun } from '../executed-run.ts';
import type { Outcomes } from '../outcomes.ts';
import type { Suite, TreeToTest } from '../suite.ts';
import type { KnownSuite } from './known-suite.ts';

/** A project's suite with what is known of it. */
export interface RecordedSuite {
  environment: Environment;
  whole: Suite;
  known: KnownSuite;
  /** Undefined where nothing is kept for later runs. */
  cache?: BaseCache;
  /** Only during a verification. */
  compiled?: CompiledTrees;
  /** The files that have judged each patch, by its tree, where the whole suite did not fit. */
  selections: Map<string, string[]>;
}

/** The whole suite's run, which is noted. Undefined, at once, where it is known to exceed its limit. */
export async function runWholeIfItFits(
  { whole, known }: RecordedSuite,
  target: TreeToTest,
): Promise<Outcomes | undefined> {
  if (whole.known(target).length === 0 && (await known.at(target.tree)).exceedsLimit) return undefined;
  const outcomes = await whole.run(target);
  await known.note(target.tree, outcomes.run);
  return outcomes;
}

/** Whether the tests themselves, and not their build, ran into the limit. */
export function hasOverrun(run: ExecutedRun): boolean {
  return run.kind !== 'unprepared' && run.ending === 'timed-out';
}

/** Ranks test files with the record's coverage. `commit` may be any name of the commit that the patch applies to. */
export async function rankByRecord(
  { environment: { repository }, known }: RecordedSuite,
  request: Pick<RankingRequest, 'commit' | 'patch' | 'testFiles' | 'durationsMs' | 'signal'>,
): Promise<RankedTest[]> {
  return rankTests({
    ...request,
    repository,
    commit: textOf(await repository.git(['rev-parse', `${request.commit}^{commit}`])),
    coverage: await known.coverage(),
    dataDir: known.dataDir,
    isUntrusted: !(await known.admits(request.commit)),
  });
}
