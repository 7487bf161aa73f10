import { stopped, type Outcome, type Stop } from '../../events/outcome.ts';
import { cancellation, unreadRequests } from '../../events/request-order.ts';
import { lastSubmission, startOf } from '../../events/round-state.ts';
import type { Patch } from '../../git/repository.ts';
import { doubtsOfPull, doubtsOfRound } from '../../render/doubts.ts';
import type { RoundContext } from '../context.ts';
import { submittedPatch } from '../submitted-patch.ts';
import { moveWork } from './move-work.ts';

/** The publish phase: hands the verified patch to the forge. It needs no sandbox unless the repository has moved. */
export async function publish(context: RoundContext): Promise<Outcome | { kind: 'published' } | undefined> {
  const { journal, inbox, forge, repoState } = context;
  const { run, round } = journal;
  const { commit, merge } = startOf(round);
  const parents = merge ? [commit, merge.commit] : [commit];

  async function mayProceed(): Promise<boolean> {
    await inbox.sync();
    return unreadRequests(run, round).length === 0 && !cancellation(run, round);
  }

  // A commit that exists may be on the branch already, which only the forge can find out.
  if (!round.createdCommit && !(await mayProceed())) return reopen(context);
  const withheld = withholdIfDoubted(context);
  if (withheld) return withheld;
  const patch = await verifiedPatch(context);
  const result = await forge.publish({ repoState, patch, parents, mayProceed });
  if (result.kind === 'withheld') return reopen(context);
  return result.kind === 'moved' ? moveWork(context, patch.tree, result.cause) : result;
}

/**
 * With `doubted: withhold`, a doubted patch waits for `/agent publish`. A follow-up does not wait where the pull request
 * is doubted already, since a maintainer has then chosen to go on.
 */
function withholdIfDoubted({ journal: { run, round }, repoState }: RoundContext): Stop | undefined {
  const isAskedFor = round.requests.some(({ kind }) => kind === 'publish');
  if (repoState.config.doubted !== 'withhold' || isAskedFor || round.createdCommit) return undefined;
  if (doubtsOfRound(round).length === 0 || (run.pull && doubtsOfPull(run).length > 0)) return undefined;
  return stopped(
    'doubted',
    'I have a patch that passes the tests, but it is doubted, and this repository has `doubted: withhold`.',
    `Comment \`/agent publish\` to ${run.pull ? 'push it' : 'open it as a draft'} anyway, or \`/agent retry\` with a hint.`,
  );
}

/** A maintainer has spoken before anything was published, so the round goes back to work, unless it was stopped. */
async function reopen({ journal, signal }: RoundContext): Promise<undefined> {
  await journal.append({ type: 'round.reopened' });
  signal.throwIfAborted();
}

async function verifiedPatch(context: RoundContext): Promise<Patch> {
  const { verification } = lastSubmission(context.journal.round);
  const patch = await submittedPatch(context);
  if (patch.tree !== verification?.tree)
    throw new Error(`The stored patch gives tree ${patch.tree}, not the verified one.`);
  return patch;
}
