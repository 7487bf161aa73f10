// The nearest tests run on the programmer's edits while it writes its next reply.
import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { late } from '../../support/in-memory-model.ts';
import { greet, InMemoryRound, testFor } from '../../support/in-memory-round.ts';
import { bash, call, step } from '../../support/replies.ts';

/** Plays two edits and a question. A run of the nearest tests lasts until it is cancelled. */
async function play(testsNearestAhead: boolean): Promise<string[]> {
  const replies = [
    step(bash('grep -q hello src/greet.sh')),
    step(testFor('hello'), greet('hello')),
    step(greet('hello world')),
    step(call('ask', { question: 'Which spelling?' })),
  ];
  const app = new InMemoryRound({ programmer: replies.map(late) }, { config: 'review: false' });
  const seen: string[] = [];
  app.base.verifier.testAhead = async () => ({ isPerTest: true, testsNearestAhead });
  app.base.verifier.testNearest = async ({ patch, signal }) => {
    const hasWorld = app.repository.filesOf(patch.tree)['src/greet.sh']!.includes('world');
    seen.push(`started ${hasWorld ? 'the second' : 'the first'}`);
    await once(signal!, 'abort');
    await setImmediate();
    seen.push('ended');
  };
  await app.advance();
  expect(app.round.ended).toBe(true);
  return seen;
}

test('each edit is offered to the verifier, and no run outlasts the programmer', async () => {
  expect(await play(true)).toEqual(['started the first', 'started the second', 'ended', 'ended']);
});

test('nothing runs for a suite whose nearest tests do not go first', async () => {
  expect(await play(false)).toEqual([]);
});
