import {
  BREAK,
  FIX,
  HAND_IN_PASSING,
  InMemoryRound,
  LESSON,
  NO_FINDINGS,
} from '../../support/in-memory-round.ts';
import { step, submit } from '../../support/replies.ts';

test('a second attempt is told of a lint error that only the first had heard, and may then keep it', async () => {
  const app = new InMemoryRound(
    {
      programmer: [FIX, BREAK, FIX, step(submit())],
      reflector: [LESSON],
      designer: [HAND_IN_PASSING],
      critic: [NO_FINDINGS],
    },
    { config: 'limits: { rejections: 0 }' },
  );
  const { verifier } = app.base;
  const verify = verifier.verify.bind(verifier);
  verifier.verify = async (...args) => ({
    ...(await verify(...args)),
    warnings: [{ kind: 'lint', path: 'src/greet.sh', message: 'Quote the greeting.' }],
  });
  await app.advance();

  const isToldOfLint = app.requests
    .filter(({ speaker }) => speaker === 'programmer')
    .map(({ messages }) => JSON.stringify(messages.at(-1)).includes('Quote the greeting.'));
  expect(isToldOfLint).toEqual([false, true, false, true]);
  expect(app.greetings).toEqual(['hello world']);
});
