// What must hold of a round that is resumed from the first so many events of a finished log.
import { eventsOf, type LoggedEvent } from '../../src/events/run-event.ts';
import { foldRun } from '../../src/events/run-state.ts';
import { savedReplies, type Speaker } from './in-memory-model.ts';
import type { InMemoryRound } from './in-memory-round.ts';

/** Every place at which a worker can stop: the events that it leaves, and the phase that they fold to. */
export function cutsOf(whole: readonly LoggedEvent[]) {
  return whole.map(({ seq, type }) => {
    const earlier = whole.slice(0, seq);
    return { seq, type, earlier, phase: foldRun(earlier).rounds.at(-1)?.phase };
  });
}

/** What a round came to. Only the events that hold work are listed, as a resumed log has notices besides. */
function resultOf(events: readonly LoggedEvent[]) {
  const { rounds, pull } = foldRun(events);
  const { outcome, ended, review, submissions } = rounds.at(-1)!;
  return {
    rounds: rounds.length,
    outcome,
    ended,
    pull,
    tree: submissions.at(-1)?.tree,
    verdicts: eventsOf(events, 'patch.verified').map(({ verification }) => verification.verdict),
    trials: eventsOf(events, 'tests.tried').map(({ trial }) => [trial.tree, trial.passed]),
    played: review?.played,
    dropped: review?.revision?.dropped,
    commits: eventsOf(events, 'commit.created').length,
  };
}

/** The round ends as the whole log does, and has asked for just the replies that `earlier` had not saved. */
export function expectSameEnd(
  app: InMemoryRound,
  earlier: readonly LoggedEvent[],
  whole: readonly LoggedEvent[],
  { except }: { except?: Speaker } = {},
) {
  const expected = resultOf(whole);
  expect(resultOf(app.log.events)).toEqual(expected);
  expect(app.committed).toEqual(eventsOf(earlier, 'commit.created').length > 0 ? [] : [expected.tree]);
  // Roles that work at once may be asked in any order.
  const speakersIn = (events: readonly LoggedEvent[]) =>
    savedReplies(events).flatMap(({ speaker }) => (speaker === except ? [] : speaker));
  expect([...speakersIn(earlier), ...app.speakers].sort()).toEqual(speakersIn(whole).sort());
}
