import { limitReached } from '../../../src/agent/budget.ts';
import type { Usage } from '../../../src/events/model-reply.ts';
import { NO_USAGE } from '../../../src/events/round-state.ts';
import type { Model } from '../../../src/model/model.ts';
import { unpricedIn } from '../../../src/model/usage.ts';
import { spendingOf } from '../../../src/render/spending.ts';
import { traceBlocks } from '../../../src/render/trace.ts';
import { ScriptedModel, type Script } from '../../support/in-memory-model.ts';
import {
  FIX,
  HAND_IN_PASSING,
  InMemoryRound,
  NO_FINDINGS,
  REVISE,
  testFor,
} from '../../support/in-memory-round.ts';
import { call, step } from '../../support/replies.ts';

function modelThatPlays(name: string, script: Script, usage: Partial<Usage>): Model {
  const scripted = new ScriptedModel(script, []);
  return {
    name,
    contextTokens: undefined,
    async complete(request) {
      const result = await scripted.complete(request);
      if (result.kind !== 'reply') return result;
      return { kind: 'reply', reply: { ...result.reply, usage: { ...NO_USAGE, ...usage } } };
    },
  };
}

/** Each model has only its own roles' replies, so a role that asked the wrong one would fail. */
async function reviewedRound(reviewUsage: Partial<Usage>) {
  const app = new InMemoryRound({});
  const reviewer = modelThatPlays(
    'cheap',
    { designer: [HAND_IN_PASSING], critic: [NO_FINDINGS] },
    reviewUsage,
  );
  const main = modelThatPlays('dear', { programmer: [FIX] }, { usd: 1, inputTokens: 5000 });
  await app.advance({ resources: { ...app.resources, model: { ...main, reviewer } } });
  return app;
}

test('the review model plays the designer and the critic, at its own price, and is named', async () => {
  const { round } = await reviewedRound({ usd: 0.25 });
  expect(round.review?.played.map(({ role, unfinished }) => unfinished ?? role)).toEqual([
    'designer',
    'critic',
  ]);
  expect(spendingOf([round])).toContain('dear · review by cheap · 3 steps · $1.50');
  expect(traceBlocks(round).join('\n')).toContain('critic (cheap): 1 step, $0.25');
});

test('the review model judges candidates too', async () => {
  const app = new InMemoryRound({}, { config: 'candidates: 2' });
  const judge = [step(call('judge', { candidate: 2, reason: 'It welcomes.' }))];
  const reviewer = modelThatPlays('cheap', { designer: [HAND_IN_PASSING], judge, critic: [NO_FINDINGS] }, {});
  const welcoming = step(testFor('welcome'), ...REVISE.calls);
  const main = modelThatPlays('dear', { programmer: [FIX, welcoming] }, {});
  await app.advance({ resources: { ...app.resources, model: { ...main, reviewer } } });
  expect(app.greetings).toEqual(['hello world, welcome']);
  expect(traceBlocks(app.round).join('\n')).toContain('judge (cheap): 1 step');
});

test('a review model of unknown price is held to the tokens, and the other model still to the dollars', async () => {
  const { round, repoState } = await reviewedRound({ usd: null, inputTokens: 100 });
  const { limits } = repoState.config;
  expect(limitReached(round, { ...limits, usd: 1 })?.reason).toContain('$1.00');
  expect(limitReached(round, { ...limits, tokens: 200 })?.reason).toContain('200 tokens');
  expect(limitReached(round, { ...limits, tokens: 201 })).toBeUndefined();
});

test('a budget in dollars cannot be kept with a review model of unknown price', () => {
  const price = { input: 1, cachedInput: 1, output: 1 };
  const main = { name: 'own-large', api: 'chat', price } as const;
  expect(unpricedIn({ ...main, reviewer: { name: 'own-small' } })?.name).toBe('own-small');
  expect(unpricedIn({ ...main, reviewer: { name: 'own-small', price } })).toBeUndefined();
  expect(unpricedIn({ ...main, reviewer: { name: 'own-large' } })).toBeUndefined();
});
