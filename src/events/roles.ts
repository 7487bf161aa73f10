// Whose an event is. The programmer and the other roles may work at once, so their events interleave in the log.
import { isRole, type Role } from './review.ts';
import type { Round } from './round-state.ts';
import type { LoggedEvent, RunEvent } from './run-event.ts';

/** The events that a role can cause. All others are the round's, whoever appends them. */
const ROLE_EVENTS = new Set<RunEvent['type']>([
  'conversation.started',
  'message',
  'model.replied',
  'action.finished',
  'context.compacted',
  'images.withheld',
  'checkpoint',
  'loop.corrected',
  'tests.designed',
  'tests.tried',
  'solver.searched',
  'patch.criticized',
  'lesson.drawn',
  'candidates.judged',
  'role.ended',
]);

export function markedAs<Event extends RunEvent>(role: Role | undefined, event: Event): Event {
  return role && ROLE_EVENTS.has(event.type) ? { ...event, by: role } : event;
}

/** Older logs have no `by`. Their roles took turns, so all from a role's start to its end is that role's. */
export function attributed(round: Round, event: LoggedEvent): LoggedEvent {
  if (event.type === 'conversation.started')
    round.unmarkedRole = isRole(event.role) && !event.by ? event.role : undefined;
  const marked = event.by ? event : markedAs(round.unmarkedRole, event);
  if (event.type === 'role.ended' || event.type === 'round.concluded') round.unmarkedRole = undefined;
  return event.type === 'role.ended' ? markedAs(event.role, event) : marked;
}

export function applyToConversations(round: Round, event: LoggedEvent): void {
  const { conversations } = round;
  if (event.type === 'round.concluded') round.conversations = {};
  else if (event.type === 'early.ended' && !event.isKept) delete conversations[event.role];
  else if (event.type === 'role.ended') delete conversations[event.role];
  else if (event.type === 'conversation.started' && event.by) conversations[event.by] = [event];
  else if (event.by) conversations[event.by]?.push(event);
}

export function isPlaying({ conversations }: Round, role: Role): boolean {
  return conversations[role] !== undefined;
}

/** The role that the round is waiting for. One that works early is not waited for. */
export function awaitedRole({ conversations, early }: Round): Role | undefined {
  return (['critic', 'judge', 'reflector', 'designer'] as const).find(
    (role) => conversations[role] && !early[role],
  );
}

/** The round's events without those of the other roles. */
export function programmersEvents({ events }: Round): LoggedEvent[] {
  return events.filter(({ by }) => !by);
}
