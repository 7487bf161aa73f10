import { unpack } from '../events/packed-text.ts';
import { lastSubmission, startOf } from '../events/round-state.ts';
import { diffBaseOf } from '../git/merge.ts';
import type { Patch } from '../git/repository.ts';
import type { RoundContext } from './context.ts';

/** Rebuilds a submission's patch from the log, since the worker that wrote its tree to the mirror may be gone. */
export function submittedPatch(
  { journal: { round }, repoState }: RoundContext,
  submission = lastSubmission(round),
): Promise<Patch> {
  return repoState.repository.applyPatch(diffBaseOf(startOf(round)), unpack(submission.patch));
}
