// A long round, with a failed attempt and a revision, is cut after every event and resumed by another worker.
import { eventsOf, type LoggedEvent } from '../../../src/events/run-event.ts';
import { cutsOf, expectSameEnd } from '../../support/in-memory-cuts.ts';
import type { Script } from '../../support/in-memory-model.ts';
import {
  BREAK,
  capAfter,
  EMPTY_INDEX,
  FINDING,
  FIX,
  greet,
  HAND_IN_FAILING,
  HAND_IN_PASSING,
  InMemoryRound,
  LESSON,
  NO_FINDINGS,
  REVISE,
  testFor,
} from '../../support/in-memory-round.ts';
import { bash, call, step, submit } from '../../support/replies.ts';

// The tests are written in steps of their own, so they reach a new sandbox only through a checkpoint.
const SCRIPT: Script = {
  programmer: [BREAK, BREAK, step(testFor('hello')), step(greet('hello world'), submit()), REVISE],
  reflector: [LESSON],
  designer: HAND_IN_FAILING.calls.map((each) => step(each)),
  critic: [FINDING, NO_FINDINGS],
};
const config = 'limits: { rejections: 1 }';

const uncut = new InMemoryRound(SCRIPT, { config });
await uncut.advance();
const cuts = cutsOf(uncut.log.events);

function resuming(earlier: readonly LoggedEvent[]) {
  return new InMemoryRound(SCRIPT, { config, earlier, repository: uncut.repository });
}

/** Every text that the harness gave the model is replaced. */
function reworded(event: LoggedEvent): LoggedEvent {
  const text = `Other words ${event.seq}.`;
  if (event.type === 'conversation.started') return { ...event, instructions: text };
  if (event.type === 'action.finished') return { ...event, output: text };
  return event.type === 'message' || event.type === 'revision.requested' ? { ...event, text } : event;
}

/** What a worker appended, without what differs between any two runs. */
function appendedBy(app: InMemoryRound, earlier: readonly LoggedEvent[]) {
  const events = app.log.events.slice(earlier.length);
  return events.map((event) => [event.type, 'tag' in event && event.tag, 'status' in event && event.status]);
}

test('the round passes through every phase', () => {
  expect(uncut.phases.join(' ')).toBe(
    'prepare work verify work verify work reflect work verify work review work verify work review publish report ended',
  );
  expect(uncut.greetings).toEqual(['hello world, welcome']);
});

test.each(cuts)(
  'a cut after event $seq, $type, ends alike, however its texts are worded',
  async ({ earlier }) => {
    const app = resuming(earlier);
    await app.advance();
    expectSameEnd(app, earlier, uncut.log.events);
    expect(app.base.verified).toEqual(uncut.base.verified.slice(eventsOf(earlier, 'patch.verified').length));
    expect(app.base.workspaces.open).toBe(0);

    const other = resuming(earlier.map(reworded));
    await other.advance();
    expectSameEnd(other, earlier, uncut.log.events);
    expect(appendedBy(other, earlier)).toEqual(appendedBy(app, earlier));
  },
);

test('a resumed round starts its index before its setup, so that the brief need not go without a ranking', async () => {
  const app = resuming(cuts.find(({ type }) => type === 'round.prepared')!.earlier);
  const started: string[] = [];
  app.resources.openCodeIndex = () => ({ ...EMPTY_INDEX, prepare: async () => void started.push('index') });
  app.resources.sandboxes = () => {
    started.push('setup');
    return Promise.reject(new Error('No engine.'));
  };
  await expect(app.advance({ prepared: undefined })).rejects.toThrow('No engine.');
  expect(started).toEqual(['index', 'setup']);
});

test.each(cuts.filter(({ phase }) => phase === 'review'))(
  'the last try after event $seq, $type, publishes a verified patch without asking the model',
  async ({ earlier }) => {
    const app = resuming(earlier);
    await app.advance({ attempt: 'last' });
    expect(app.speakers).toEqual([]);
    expect(app.committed).toEqual([eventsOf(earlier, 'patch.verified').at(-1)!.verification.tree]);
  },
);

describe('what was said in other words is still known:', () => {
  /** Each of the first workers is allowed so many replies. The last finds every text reworded. */
  async function resumedInOtherWords(script: Script, caps: number[], config = '') {
    const first = new InMemoryRound(script, { config });
    for (const replies of caps) await first.advance({ gate: capAfter(replies) });
    const earlier = first.log.events.map(reworded);
    const app = new InMemoryRound(script, { config, earlier, repository: first.repository });
    await app.advance();
    return { earlier, all: app.log.events };
  }
  const tagged = (events: LoggedEvent[], tag: string) =>
    events.filter((event) => 'tag' in event && event.tag === tag);
  const ASK = step(call('ask', { question: 'What now?' }));

  test('that the sandbox is new', async () => {
    const { earlier, all } = await resumedInOtherWords({ programmer: [BREAK, ASK] }, [1, 0]);
    expect(tagged(earlier, 'new-sandbox')).toHaveLength(1);
    expect(tagged(all, 'new-sandbox')).toHaveLength(1);
  });

  test('that the budget is running out', async () => {
    const programmer = Array.from({ length: 10 }, (_, index) => step(testFor(`word${index}`)));
    const { earlier, all } = await resumedInOtherWords({ programmer }, [9], 'limits: { steps: 10 }');
    expect(tagged(earlier, 'running-out')).toHaveLength(1);
    expect(eventsOf(all, 'model.replied')).toHaveLength(10);
    expect(tagged(all, 'running-out')).toHaveLength(1);
  });

  test("that a role's next step is its last", async () => {
    const probe = (index: number) => step(call('compare', { command: `grep -q ${index} src/greet.sh` }));
    const looks = Array.from({ length: 7 }, (_, index) => probe(index));
    const script = { programmer: [FIX], designer: [HAND_IN_PASSING], critic: [...looks, NO_FINDINGS] };
    const { earlier, all } = await resumedInOtherWords(script, [9, 0]);
    expect(tagged(earlier, 'last-step')).toHaveLength(1);
    expect(tagged(all, 'last-step')).toHaveLength(1);
    expect(eventsOf(all, 'patch.criticized')).toHaveLength(1);
  });

  test('that no test of the designer failed', async () => {
    const empty = step(call('hand_in'));
    const script = { programmer: [FIX], designer: [empty, empty], critic: [NO_FINDINGS] };
    const { earlier, all } = await resumedInOtherWords(script, [2]);
    expect(tagged(earlier, 'no-test-fails')).toHaveLength(1);
    expect(tagged(all, 'no-test-fails')).toHaveLength(1);
    expect(eventsOf(all, 'tests.designed')).toHaveLength(1);
  });

  test('that commands failed', async () => {
    // So many failing steps in a row are corrected.
    const errors = 6;
    let commands = 0;
    const failing = () => (commands < errors ? step(bash(`missing-${(commands += 1)}`)) : ASK);
    const programmer = Array.from({ length: errors + 1 }, () => failing);
    const { earlier, all } = await resumedInOtherWords({ programmer }, [errors - 1]);
    expect(eventsOf(earlier, 'loop.corrected')).toEqual([]);
    expect(eventsOf(all, 'loop.corrected')).toMatchObject([{ trouble: expect.stringContaining('errors') }]);
  });
});
