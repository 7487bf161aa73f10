import { z } from 'zod';
import type { Journal } from '../../events/journal.ts';
import { ledgerOf, type Requirement } from '../../events/ledger.ts';
import { notesOf } from '../../events/request.ts';
import { programmersEvents } from '../../events/roles.ts';
import { bringsRequest, ownRequests, type Round } from '../../events/round-state.ts';
import { eventsOf } from '../../events/run-event.ts';
import { defineAction, failed, type Action, type ActionResult } from '../action.ts';

export function passOverAction(journal: Journal): Action {
  return defineAction({
    name: 'pass_over',
    description: "Say that a maintainer's comment asks nothing of you, so that it gets no answer.",
    schema: z.object({
      ids: z.array(z.string()).optional().describe('Such as R2. Default: the latest.'),
    }),
    run: ({ ids = [] }) => passOver(journal, ids),
  });
}

/** An empty reply means the same as `pass_over`, but only as the first response to a comment. */
export async function passOverByEmptyReply(journal: Journal): Promise<ActionResult | undefined> {
  const events = programmersEvents(journal.round);
  const toldAt = eventsOf(events, 'message').findLast(({ requestIds }) => requestIds)?.seq ?? 0;
  const isFirst = eventsOf(events, 'model.replied').filter(({ seq }) => seq > toldAt).length === 1;
  return isFirst && latestComments(journal).length > 0 ? passOver(journal, []) : undefined;
}

async function passOver(journal: Journal, ids: readonly string[]): Promise<ActionResult> {
  const { round } = journal;
  const comments = commentsOf(journal, ownRequests(round));
  const named = ids.map((id) => id.trim().toUpperCase());
  const unknown = named.filter((id) => !comments.some((comment) => comment.id === id));
  if (unknown.length > 0)
    return failed(`Not passed over: ${unknown.join(', ')} is not among the new comments.`);
  const chosen = named.length > 0 ? comments.filter(({ id }) => named.includes(id)) : latestComments(journal);
  if (chosen.length === 0) return failed('There is no comment to pass over.');
  const owed = chosen.filter(({ note }) => !note?.mayAskNothing).map(({ id }) => id);
  if (owed.length > 0)
    return failed(
      `Not passed over: ${owed.join(', ')} addresses you or belongs to a review that requests changes, so it must be answered. A short answer will do.`,
    );

  await journal.append({ type: 'notes.passed-over', noteIds: chosen.flatMap(({ note }) => note?.id ?? []) });
  if (ownRequests(round).length === 0) return { output: 'Passed over.', outcome: { kind: 'passed-over' } };
  if (wasReopenedInVain(round))
    return { output: 'Passed over. Your patch stands as submitted.', outcome: { kind: 'accepted' } };
  return { output: 'Passed over. Carry on with the rest.' };
}

function commentsOf({ run }: Journal, requests: Round['requests']): Requirement[] {
  const noteIds = requests.flatMap(notesOf).map(({ id }) => id);
  return ledgerOf(run).filter(({ note }) => note && noteIds.includes(note.id));
}

function latestComments(journal: Journal): Requirement[] {
  const { round } = journal;
  const told = eventsOf(round.events, 'message').findLast(({ requestIds }) => requestIds)?.requestIds;
  return commentsOf(
    journal,
    ownRequests(round).filter(({ id }) => told?.includes(id)),
  );
}

/** Whether an accepted patch was held back only for comments that asked nothing, and is unchanged since. */
function wasReopenedInVain(round: Round): boolean {
  const turns = ['round.reopened', 'checkpoint', 'patch.submitted', 'work.moved', 'revision.requested'];
  const last = programmersEvents(round).findLast(
    (event) => turns.includes(event.type) || bringsRequest(round, event),
  );
  return last?.type === 'round.reopened';
}
