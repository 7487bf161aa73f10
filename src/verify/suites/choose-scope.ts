// How much of a slow suite a patch needs.
import type { Environment } from '../../environment/environment.ts';
import { treesOf, type VerifyRequest } from '../request.ts';
import { canSelect, type Neighbours } from './neighbours.ts';
import type { Suite } from './suite.ts';

/** The whole suite, unless it exceeds its limit on the base: then the most related tests that stay within it. */
export async function widestSuite(
  { repository }: Environment,
  whole: Suite,
  request: VerifyRequest,
  neighbours: Neighbours,
): Promise<Suite> {
  const { start } = treesOf(request);
  const base = await whole.run(start);
  if (base.run.ending !== 'timed-out' || !canSelect(base)) return whole;
  // Earlier rounds' tests are the pull request's proof, so they run whatever this round touches.
  const { commit, baseCommit = commit } = request;
  const earlier = (await repository.diff(baseCommit, commit)).changes.map(({ path }) => path);
  for (const files of await neighbours.related(earlier)) {
    const some = whole.within(files);
    if (files.length > 0 && (await some.run(start)).run.ending !== 'timed-out') return some;
  }
  return whole;
}
