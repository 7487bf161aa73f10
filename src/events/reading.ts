// A round that comments start may need no sandbox, and may have nothing to say. The model's first reply shows which.
import type { ModelReply } from './model-reply.ts';
import { programmersEvents } from './roles.ts';
import { ownRequests, type Round } from './round-state.ts';
import { eventsOf } from './run-event.ts';
import { mayAskNothing } from './run-state.ts';

const ANSWERING_ACTIONS = ['pass_over', 'reply'];
const ACTIONS_WITHOUT_SANDBOX = [
  ...ANSWERING_ACTIONS,
  'ask',
  'give_up',
  'plan',
  'recall',
  'checks',
  'edit_pull',
];

export function needsSandbox({ calls }: ModelReply): boolean {
  return calls.some(({ name }) => !ACTIONS_WITHOUT_SANDBOX.includes(name));
}

/** All that the model has yet to respond to is comments: they began the round, or held back its patch. */
export function awaitsReading(round: Round): boolean {
  if (round.steps === 0) return ownRequests(round).every(({ kind }) => kind === 'feedback');
  const turns = ['round.reopened', 'model.replied', 'work.moved'];
  return programmersEvents(round).findLast(({ type }) => turns.includes(type))?.type === 'round.reopened';
}

/** Nothing has shown yet that the round was asked for anything, so it may still end without a word. */
export function isOnlyReading(round: Round): boolean {
  return (
    ownRequests(round).every(mayAskNothing) &&
    eventsOf(round.events, 'model.replied').every(({ reply }) =>
      reply.calls.every(({ name }) => ANSWERING_ACTIONS.includes(name)),
    )
  );
}
