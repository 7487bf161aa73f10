import { setImmediate as nextTurn } from 'node:timers/promises';
import { statusOf } from '../../../src/events/run-status.ts';
import { eventsOf } from '../../../src/events/run-event.ts';
import { applyToSummary, emptySummary } from '../../../src/events/run-summary.ts';
import type { ModelRequest } from '../../../src/model/model.ts';
import { leavingOutagesToTheQueue } from '../../../src/run/outages.ts';
import { ScriptedModel } from '../../support/in-memory-model.ts';
import { FIX, HAND_IN_PASSING, InMemoryRound, NO_FINDINGS } from '../../support/in-memory-round.ts';

test("a run waits for the model while the programmer's request is retried, but not for a blip or another role", async () => {
  const seen: string[] = [];
  const after =
    (waitsMs: number[], reply: typeof FIX) =>
    async ({ onWait }: ModelRequest) => {
      for (const waitMs of waitsMs) {
        onWait?.('503 Busy', waitMs);
        await nextTurn();
        const summary = emptySummary();
        for (const event of app.log.events) applyToSummary(summary, event);
        seen.push(Object.values(statusOf(summary)).join(' '));
      }
      return reply;
    };
  const app = new InMemoryRound({
    programmer: [after([2000, 4000, 8000], FIX)],
    designer: [HAND_IN_PASSING],
    critic: [after([6000], NO_FINDINGS)],
  });
  await app.advance();
  expect(seen).toEqual(['working', 'outage the model', 'outage the model', 'working']);
  expect(eventsOf(app.log.events, 'round.waiting')).toHaveLength(1);
  expect(app.round).toMatchObject({ outcome: { kind: 'accepted' }, outage: undefined });
});

test('a wait that goes on in the queue is logged once', async () => {
  const app = new InMemoryRound({}, { config: 'review: false' });
  const down = ({ onWait }: ModelRequest) => (onWait?.('503 Busy', 3_600_000), FIX);
  const model = leavingOutagesToTheQueue(new ScriptedModel({ programmer: [down] }, []));
  const advancing = app.advance({ resources: { ...app.resources, model }, waitsOutOutages: true });
  await expect(advancing).rejects.toMatchObject({ service: 'the model' });
  expect(eventsOf(app.log.events, 'round.waiting')).toHaveLength(1);
});
