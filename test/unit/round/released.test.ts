// A round that release 0.1.0 left after any event goes on to the same end. The replies in its logs are scripted.
import { eventsOf } from '../../../src/events/run-event.ts';
import { cutsOf, expectSameEnd } from '../../support/in-memory-cuts.ts';
import { InMemoryRound } from '../../support/in-memory-round.ts';
import { releasedRound } from '../../support/released-rounds.ts';

for (const name of ['revised', 'dropped'] as const) {
  const { events, script, options } = await releasedRound(name);
  // Only git can unpack the release's checkpoints, so the script is played once to learn which files each holds.
  const rehearsal = new InMemoryRound(script, { ...options, reviewFrom: 'verdict' });
  await rehearsal.advance();
  const checkpoints = eventsOf(rehearsal.log.events, 'checkpoint');
  for (const [index, { delta }] of eventsOf(events, 'checkpoint').entries())
    rehearsal.repository.alias(delta, checkpoints[index]!.delta);

  describe(`the round whose revision was ${name === 'revised' ? 'kept' : name}`, () => {
    test.each(cutsOf(events))('resumes after event $seq, $type', async ({ earlier }) => {
      const app = new InMemoryRound(script, { ...options, earlier, repository: rehearsal.repository });
      await app.advance();
      // The base in memory is set up already. test/integration/round resumes the repair itself.
      expectSameEnd(app, earlier, events, { except: 'setup' });
    });
  });
}
