import { conflictsIn, workMoved } from '../agent/prompts/notices.ts';
import { answerInterruptedCalls } from '../agent/loop.ts';
import { ConfigError } from '../config/errors.ts';
import { stopped, type Outcome } from '../events/outcome.ts';
import { pack, unpack } from '../events/packed-text.ts';
import type { Round, Submission } from '../events/round-state.ts';
import { count } from '../report/text.ts';
import type { Patch } from '../workspace/repository.ts';
import { attemptRound, finalEnding } from './attempts.ts';
import type { RunContext } from './context.ts';
import { survey } from './environment.ts';
import type { Forge, Ground, PublishResult } from './forge.ts';
import { roundsSpent } from './inspect.ts';
import { judgeTree, startOf, type Court } from './judge.ts';
import { carry, checkoutOf, originOf } from './merge.ts';
import { prepareRound } from './prepare.ts';
import { cancellation, unreadRequests } from './request-order.ts';

export const NO_MODEL =
  'No model is configured. Set OPENAI_API_KEY, or OPENAI_BASE_URL and FIXWRIGHT_MODEL for a compatible server.';

/**
 * The pipeline of a round: prepare, loop, verify, review, publish. Each stage starts from what the log holds, so
 * that after an interruption nothing finished is done, or paid for, again.
 */
export async function settleRound(context: RunContext): Promise<void> {
  const { journal } = context;
  const { run, round } = journal;
  const conclude = (outcome: Outcome): Promise<void> => journal.append({ type: 'round.concluded', outcome });
  const canGoOn = context.attempt !== 'hopeless' && context.resources.model !== undefined;
  const decided = canGoOn ? finalEnding(round) : round.ending;
  if (decided) await conclude(decided);
  if ((round.outcome && round.outcome.kind !== 'accepted') || (round.pushed && run.pull)) return;
  if (context.attempt === 'hopeless') throw new Error('The worker died each time that it tried this round.');
  if (!round.outcome && isOnlyPublishing(round)) await conclude({ kind: 'accepted' });

  const ground = await survey(context);
  if ('kind' in ground) return conclude(ground);
  // A stored patch is published without a sandbox.
  let preparing: Promise<Court> | undefined;
  const court = (): Promise<Court> => (preparing ??= prepareRound(context, ground));

  for (;;) {
    if (!round.outcome) await conclude(await work(context, ground, court));
    if (round.outcome?.kind !== 'accepted') return;
    const result = await publish(context, ground);
    if (result.kind === 'published') return;
    if (result.kind === 'stopped') return conclude(result);
    if (result.kind === 'withheld') await journal.append({ type: 'round.reopened' });
    else await moveOnto(result.head, await court());
    context.signal.throwIfAborted();
  }
}

function isOnlyPublishing(round: Round): boolean {
  return (
    round.requests.at(-1)?.kind === 'publish' && !round.events.some(({ type }) => type === 'round.concluded')
  );
}

async function work(context: RunContext, ground: Ground, court: () => Promise<Court>): Promise<Outcome> {
  const { model } = context.resources;
  if (!model) throw new ConfigError(`${NO_MODEL} The App's operator sets these.`);
  const { rounds } = ground.config.limits;
  if (roundsSpent(context.journal.run) >= rounds) {
    const remedy =
      'Finish it by hand, or raise `limits.rounds` in `.github/fixwright.yml` and comment `/agent retry`.';
    return stopped('limit', `This change has had its limit of ${count(rounds, 'round')}.`, remedy);
  }
  return attemptRound({ context, ground, court, model });
}

function lastSubmission(round: Round): Submission {
  const submission = round.submissions.at(-1);
  if (!submission) throw new Error('The round was accepted without a patch.');
  return submission;
}

/** Rebuilt from the log, since the worker that verified it may be gone. */
async function verifiedPatch(round: Round, { repository }: Pick<Ground, 'repository'>): Promise<Patch> {
  const { patch: packed, verification } = lastSubmission(round);
  const patch = await repository.applyPatch(originOf(startOf(round)), unpack(packed));
  if (patch.tree !== verification?.tree)
    throw new Error(`The stored patch gives tree ${patch.tree}, not the verified one.`);
  return patch;
}

async function publish({ journal, inbox, forge }: RunContext, ground: Ground): ReturnType<Forge['publish']> {
  const { run, round } = journal;
  const { commit, merge } = startOf(round);
  const mayProceed = async (): Promise<boolean> => {
    await inbox.sync();
    return unreadRequests(run, round).length === 0 && !cancellation(run, round);
  };
  const withheld: PublishResult = { kind: 'withheld' };
  if (!round.createdCommit && !(await mayProceed())) return withheld;
  const parents = merge ? [commit, merge.commit] : [commit];
  return forge.publish({ ground, patch: await verifiedPatch(round, ground), parents, mayProceed });
}

/** Carries the patch onto a person's commit and verifies it again. The model is needed only if that fails. */
async function moveOnto(head: string, court: Court): Promise<void> {
  const { journal } = court;
  const { repository } = court.environment;
  const { round } = journal;
  const before = startOf(round);
  const { tree, conflicts } = await carry(
    repository,
    { from: before.commit, tree: (await verifiedPatch(round, { repository })).tree },
    head,
  );
  const start = { ...before, commit: head, conflicts };
  const carried = await repository.diff(await checkoutOf(repository, start), tree);
  await journal.append({ type: 'work.moved', start, patch: pack(carried.text) });

  const result =
    conflicts.length > 0
      ? { output: conflictsIn(conflicts) }
      : await judgeTree(court, lastSubmission(round), tree);
  if (result.outcome) return journal.append({ type: 'round.concluded', outcome: result.outcome });
  await answerInterruptedCalls(journal);
  await journal.append({ type: 'message', text: workMoved(head, result.output) });
}
