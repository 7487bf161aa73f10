// Which test files can need a change to a file, so that an audit need not run a long suite for each hunk.
import type { TestEvidence } from '../ranking/rank-tests.ts';
import type { VerifyRequest } from '../request.ts';
import { rankByRecord, type RecordedSuite } from '../suites/record/recorded-suite.ts';

/** What shows that a test reaches the file, as opposed to being near it. */
const REACHING: readonly TestEvidence[] = ['executes', 'executes-file', 'imports', 'imports-indirectly'];

/** Gives those of `testFiles` that reach a changed file, or mention it. Undefined where none is seen to reach it. */
export type FindRelatedTests = (path: string, testFiles: readonly string[]) => Promise<string[] | undefined>;

export function createRelatedTestFinder(
  recorded: RecordedSuite,
  { commit, patch, signal }: VerifyRequest,
): FindRelatedTests {
  return async (path, testFiles) => {
    const ranked = await rankByRecord(recorded, {
      commit,
      patch: { changes: patch.changes.filter((change) => change.path === path) },
      testFiles,
      signal,
    });
    const having = (kinds: readonly TestEvidence[]): string[] =>
      ranked.filter(({ evidence }) => evidence.some((kind) => kinds.includes(kind))).map((test) => test.path);
    return having(REACHING).length > 0
      ? having([...REACHING, 'changed', 'named-after', 'mentions'])
      : undefined;
  };
}
