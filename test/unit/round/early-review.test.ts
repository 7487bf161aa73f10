// The test designer works beside the programmer, and the critic beside a slow suite.
import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import type { Request } from '../../../src/events/request.ts';
import { eventsOf, type LoggedEvent } from '../../../src/events/run-event.ts';
import { foldRun } from '../../../src/events/run-state.ts';
import type { Verification } from '../../../src/events/verification.ts';
import type { ModelRequest } from '../../../src/model/model.ts';
import { renderProgress } from '../../../src/render/round-progress.ts';
import { traceBlocks } from '../../../src/render/trace.ts';
import { Timeline } from '../../../src/web/view/timeline.ts';
import { cutsOf, expectSameEnd } from '../../support/in-memory-cuts.ts';
import type { Script, Speaker, Step } from '../../support/in-memory-model.ts';
import {
  BREAK,
  FINDING,
  FIX,
  greet,
  HAND_IN_FAILING,
  HAND_IN_PASSING,
  InMemoryRound,
  NO_FINDINGS,
  REVISE,
  testFor,
  type RoundOptions,
} from '../../support/in-memory-round.ts';
import { AT, feedback } from '../../support/logs.ts';
import { bash, call, step, submit } from '../../support/replies.ts';

const EDIT = step(testFor('hello'), greet('hello world'));
const SUBMIT = step(submit('Spell hello.'));
const ASK = step(call('ask', { question: 'Which spelling?' }));
const APPROVING = { designer: [HAND_IN_PASSING], critic: [NO_FINDINGS] };
const STOP: Request = { kind: 'stop', id: 'stop', at: AT, actor: 'owner', on: 1, cause: 'command' };

/** Nothing in memory waits for a timer, so all other work goes as far as it can meanwhile. */
async function slowly() {
  for (let turn = 0; turn < 10; turn += 1) await setImmediate();
}
const late = (reply: Step) => () => slowly().then(() => reply);
const untilCancelled = ({ signal }: ModelRequest) =>
  once(signal, 'abort').then(() => Promise.reject<Step>(signal.reason as Error));

async function played(script: Script, { isSlow, ...options }: RoundOptions & { isSlow?: boolean } = {}) {
  const app = new InMemoryRound(script, options);
  if (isSlow) app.base.slowRun = slowly;
  await app.advance();
  expect(app.base.workspaces.open).toBe(0);
  return app;
}

const seenBy = ({ requests }: InMemoryRound, role: Speaker) =>
  requests.filter(({ speaker }) => speaker === role).map(({ messages }) => JSON.stringify(messages));
const orderOf = ({ log }: InMemoryRound, ...types: LoggedEvent['type'][]) =>
  log.events.map(({ type }) => type).filter((type) => types.includes(type));

describe('the test designer', () => {
  test('works from the first edit on, and never sees it', async () => {
    const app = await played({ programmer: [EDIT, late(SUBMIT)], ...APPROVING });
    expect(orderOf(app, 'tests.designed', 'patch.submitted')).toEqual(['tests.designed', 'patch.submitted']);
    expect(seenBy(app, 'designer').join()).not.toContain('hello world');
    expect(seenBy(app, 'programmer').join()).not.toContain('tests/hell.sh');
    expect(app.round.review?.trial?.passed).toEqual(['tests/hell.sh']);
    expect(Object.keys(app.repository.filesOf(app.committed[0]!))).not.toContain('tests/hell.sh');
  });

  test.each([
    ['a test', testFor('hello')],
    ['a script', bash("echo 'echo' > reproduce.sh")],
    ['a document', bash("echo 'Hello' > README.md")],
  ])('does not start for %s', async (_, change) => {
    const app = await played({ programmer: [step(change), late(ASK)] });
    expect(app.speakers).toEqual(['programmer', 'programmer']);
  });

  test('does not start for a suite that gives only an exit code', async () => {
    const app = new InMemoryRound({ programmer: [EDIT, late(ASK)] });
    app.base.verifier.testAhead = async () => ({ isPerTest: false });
    await app.advance();
    expect(app.speakers).toEqual(['programmer', 'programmer']);
  });

  test.each([
    ['a question', ASK],
    ['a reply', step(call('reply', { message: 'It is meant so.' }))],
    ['giving up', step(call('give_up', { reason: 'It cannot be done.' }))],
  ])('is cancelled by %s', async (_, ending) => {
    const app = await played({ programmer: [EDIT, late(ending)], designer: [untilCancelled] });
    expect(app.speakers).toContain('designer');
    expect(app.round).toMatchObject({ ended: true, steps: 2, review: undefined });
    expect([app.round.early, app.round.conversations]).toEqual([{}, {}]);
  });

  test('is not paid again when a stopped round is retried', async () => {
    const stopping = async () => {
      await slowly();
      app.post(STOP);
      return step(bash('grep -q hello src/greet.sh'));
    };
    const script: Script = { programmer: [EDIT, stopping], ...APPROVING };
    const app: InMemoryRound = new InMemoryRound(script);
    await app.advance();
    expect(app.round.outcome).toMatchObject({ cause: 'cancelled' });

    script.programmer = [EDIT, FIX, FIX];
    app.post({ kind: 'retry', id: 'retry', at: '2026-01-02T00:00:00Z', actor: 'owner', on: 1, notes: [] });
    await app.advance();
    expect(seenBy(app, 'designer')).toHaveLength(1);
    expect(app.round.review?.trial?.passed).toEqual(['tests/hell.sh']);
  });

  test.each([
    ['an answer', ASK],
    ['a comment on the way', undefined],
  ])("starts again after %s, with the maintainer's words", async (_, question) => {
    const comment = { ...feedback('comment', 'Add a welcome.'), on: 1, at: '2026-01-02T00:00:00Z' };
    const commenting = async () => {
      await slowly();
      app.post(comment);
      return step(testFor('wor'));
    };
    const programmer = [EDIT, question ? late(question) : commenting, REVISE];
    const designer = [HAND_IN_PASSING, HAND_IN_FAILING];
    const app: InMemoryRound = new InMemoryRound({ programmer, designer, critic: [NO_FINDINGS] });
    await app.advance();
    if (question) app.post(comment);
    await app.advance();
    expect(seenBy(app, 'designer').map((seen) => seen.includes('Add a welcome.'))).toEqual([false, true]);
    expect(app.round.review).toMatchObject({
      played: [{ role: 'designer' }, { role: 'critic' }],
      trial: { passed: ['tests/welcome.sh'] },
    });
  });

  test('that fails beside the programmer gets its turn in the review', async () => {
    const refusing = () => {
      script.designer = [HAND_IN_PASSING];
      throw new Error('The server takes one request at a time.');
    };
    const script: Script = { ...APPROVING, programmer: [EDIT, late(SUBMIT)], designer: [refusing] };
    const app = await played(script);
    expect(app.round.review?.played).toEqual([{ role: 'designer' }, { role: 'critic' }]);
  });

  test('starts at the submission if the first edit cannot be read, and the programmer goes on', async () => {
    const app = new InMemoryRound({ programmer: [EDIT, late(SUBMIT)], ...APPROVING });
    const { environment } = app.base;
    const open = environment.open.bind(environment);
    const faults = [new Error('Git could not write an object.')];
    environment.open = async (target) => {
      const workspace = await open(target);
      const capture = () => (faults.length > 0 ? Promise.reject(faults.pop()!) : workspace.capture());
      return { ...workspace, capture };
    };
    await app.advance();
    expect(orderOf(app, 'tests.designed', 'patch.submitted')).toEqual(['patch.submitted', 'tests.designed']);
    expect(app.greetings).toEqual(['hello world']);
  });

  test('leaves the programmer a budget that is low, or half spent', async () => {
    const low = await played(
      { programmer: [EDIT, late(SUBMIT)], ...APPROVING },
      { config: 'limits: { steps: 10 }' },
    );
    expect(low.speakers).toEqual(['programmer', 'programmer', 'designer', 'critic']);

    const tests = Array.from({ length: 20 }, (_, index) => step(bash(`echo 'x' > notes/${index}.md`)));
    const script = { programmer: [...tests, EDIT, late(SUBMIT)], ...APPROVING };
    const spent = await played(script, { config: 'limits: { steps: 40 }' });
    expect(spent.speakers.slice(-3)).toEqual(['programmer', 'designer', 'critic']);
  });
});

describe('the critic', () => {
  test("reads while the suite runs, with the designer's results and no claim of a verdict", async () => {
    const app = await played({ programmer: [FIX], ...APPROVING }, { isSlow: true });
    expect(orderOf(app, 'tests.tried', 'patch.criticized', 'patch.verified')).toEqual([
      'tests.tried',
      'patch.criticized',
      'patch.verified',
    ]);
    expect(seenBy(app, 'critic')).toEqual([expect.stringMatching(/still running.*Passes: tests\/hell\.sh/)]);
    expect(seenBy(app, 'critic').join()).not.toContain('Verdict');
    expect(app.round.review?.played).toEqual([{ role: 'designer' }, { role: 'critic' }]);
  });

  test("does not wait behind the suite for the designer's tests", async () => {
    const app = new InMemoryRound({ programmer: [EDIT, late(SUBMIT)], ...APPROVING });
    const runs: unknown[] = [];
    const outcomesOf = app.base.verifier.outcomesOf.bind(app.base.verifier);
    app.base.verifier.outcomesOf = (target) => {
      runs.push([target.label, target.isOutOfTurn]);
      return outcomesOf(target);
    };
    app.base.slowRun = async () => runs.push('the suite');
    await app.advance();
    expect(runs).toEqual([
      ["the designer's tests on the base", true],
      ["the designer's tests on the patch", true],
      'the suite',
    ]);
  });

  test("leaves the designer's tests to the review if their early run fails", async () => {
    const script = {
      programmer: [FIX, REVISE],
      designer: [HAND_IN_FAILING],
      critic: [NO_FINDINGS, NO_FINDINGS],
    };
    const app = new InMemoryRound(script);
    const outcomesOf = app.base.verifier.outcomesOf.bind(app.base.verifier);
    app.base.verifier.outcomesOf = (target) =>
      target.isOutOfTurn && target.label.endsWith('on the patch')
        ? Promise.reject(new Error('The engine has no room for another sandbox.'))
        : outcomesOf(target);
    app.base.slowRun = slowly;
    await app.advance();
    expect(app.round.review?.revision?.counterexamples).toMatchObject([{ name: 'tests/welcome.sh' }]);
    expect(app.greetings).toEqual(['hello world, welcome']);
  });

  test('is cancelled by a rejection', async () => {
    const app = await played(
      { programmer: [BREAK, ASK], ...APPROVING, critic: [untilCancelled] },
      { isSlow: true },
    );
    expect(app.speakers).toEqual(['programmer', 'designer', 'critic', 'programmer']);
  });

  test('keeps both readings, and none of its findings, when the patch that it read is rejected', async () => {
    const stale = step(call('report', { findings: [{ kind: 'regression', text: 'The world is gone.' }] }));
    const script = { ...APPROVING, programmer: [BREAK, FIX, REVISE], critic: [stale, FINDING, NO_FINDINGS] };
    const app = await played(script, { isSlow: true });
    expect(app.round.review?.critiques.map(({ findings }) => findings.length)).toEqual([1, 0]);
    expect(JSON.stringify([seenBy(app, 'programmer'), seenBy(app, 'critic')])).not.toContain('world is gone');
    expect(app.greetings).toEqual(['hello world, welcome']);
  });

  test('cannot close a finding by reading a revision that is then rejected', async () => {
    const script = { ...APPROVING, programmer: [FIX, BREAK], critic: [FINDING, NO_FINDINGS] };
    const app = await played(script, { isSlow: true, config: 'limits: { rejections: 0 }' });
    expect(seenBy(app, 'critic')).toHaveLength(2);
    expect(app.round.review).toMatchObject({
      critiques: [{ findings: [{ text: 'It is curt.' }] }],
      trial: { tree: app.committed[0] },
      revision: { dropped: 'was rejected' },
    });
  });

  async function warnedOf(facts: Partial<Verification>, critic: Script['critic']) {
    const app = new InMemoryRound({ ...APPROVING, programmer: [FIX, ASK], critic });
    const verify = app.base.verifier.verify.bind(app.base.verifier);
    app.base.slowRun = slowly;
    app.base.verifier.verify = async (request) => ({ ...(await verify(request)), ...facts });
    await app.advance();
    return app;
  }

  test('is called back for a warning that came after its report, within the same reading', async () => {
    const hollowSigns = [{ kind: 'special-case', path: null, message: 'The fix names the test input.' }];
    const app = await warnedOf({ hollowSigns }, [NO_FINDINGS, FINDING]);
    const [first, second] = seenBy(app, 'critic');
    expect(second).toContain(first!.slice(0, -1));
    expect(second).toMatch(/Verdict: proven.*The fix names the test input/);
    expect(app.round.review).toMatchObject({
      played: [{ role: 'designer' }, { role: 'critic' }],
      revision: { findings: [{ text: 'It is curt.' }] },
    });
  });

  test('is not called back for a warning about the suite', async () => {
    const warnings = [{ kind: 'related-tests-only', path: null, message: 'Only some tests ran.' }];
    expect(seenBy(await warnedOf({ warnings }, [NO_FINDINGS]), 'critic')).toHaveLength(1);
  });

  test('that outlasts the suite hears the verdict at its next step', async () => {
    const look = () => slowly().then(late(step(bash('grep -q hello src/greet.sh'))));
    const app = await warnedOf({}, [look, NO_FINDINGS]);
    expect(seenBy(app, 'critic').map((seen) => seen.includes('Verdict: proven'))).toEqual([false, true]);
    expect(eventsOf(app.log.events, 'message').filter(({ tag }) => tag === 'new-sandbox')).toEqual([]);
  });
});

test.each([
  ['edit', 'tests.designed patch.submitted patch.criticized patch.verified'],
  ['submit', 'patch.submitted tests.designed patch.criticized patch.verified'],
  ['verdict', 'patch.submitted patch.verified tests.designed patch.criticized'],
] as const)('an operator can have the review begin at the %s', async (reviewFrom, order) => {
  const app = await played({ programmer: [EDIT, late(SUBMIT)], ...APPROVING }, { reviewFrom, isSlow: true });
  const types = ['tests.designed', 'patch.submitted', 'patch.criticized', 'patch.verified'] as const;
  expect(orderOf(app, ...types).join(' ')).toBe(order);
});

test('with the review off, nothing works early', async () => {
  const app = await played({ programmer: [EDIT, late(SUBMIT)] }, { config: 'review: false', isSlow: true });
  expect(app.speakers).toEqual(['programmer', 'programmer']);
  expect(orderOf(app, 'early.started')).toEqual([]);
});

const script: Script = {
  programmer: [EDIT, step(testFor('wor')), late(SUBMIT), REVISE],
  designer: HAND_IN_FAILING.calls.map((each) => step(each)),
  critic: [FINDING, NO_FINDINGS],
};
const uncut = await played(script, { isSlow: true });

describe('a round whose roles overlap', () => {
  const cuts = cutsOf(uncut.log.events);

  test('ends alike after a cut at any event, and nothing is paid for twice', async () => {
    for (const { earlier } of cuts) {
      const app = await played(script, { isSlow: true, earlier, repository: uncut.repository });
      expectSameEnd(app, earlier, uncut.log.events);
    }
  });

  test("counts no time without a worker as a role's", async () => {
    const { events } = uncut.log;
    const cutAt = events.findIndex(({ type, by }) => type === 'action.finished' && by === 'designer');
    const earlier = events
      .slice(0, cutAt + 1)
      .map((event) => ({ ...event, at: new Date(Date.parse(event.at) - 3_600_000).toISOString() }));
    const app = await played(script, { isSlow: true, earlier, repository: uncut.repository });
    const ending = eventsOf(app.log.events, 'role.ended').find(({ role }) => role === 'designer');
    expect(ending?.durationMs).toBeLessThan(60_000);
  });

  test("extends each role's conversation, and no other's", () => {
    for (const role of ['programmer', 'designer'] as const) {
      const seen = seenBy(uncut, role);
      for (const [at, request] of seen.slice(1).entries()) expect(request).toContain(seen[at]!.slice(0, -1));
    }
  });

  test('says in its progress comment who works meanwhile', () => {
    const comments = cuts
      .flatMap(({ earlier }) => foldRun(earlier).rounds)
      .map((round) => renderProgress(round));
    expect(comments).toContainEqual(
      expect.stringMatching(/Working on it…\*\*\n\nA test designer is writing/),
    );
    expect(comments).toContainEqual(expect.stringMatching(/Verifying the patch.*\n\nA critic is reading/));
  });

  test("shows each result in its own role's step, though their calls have the same ids", () => {
    const events = uncut.log.events.map((event): LoggedEvent => {
      const shared = (id: string) => id.slice(id.lastIndexOf('-'));
      if (event.type === 'action.finished') return { ...event, callId: shared(event.callId) };
      if (event.type !== 'model.replied') return event;
      const calls = event.reply.calls.map((each) => ({ ...each, id: shared(each.id) }));
      return { ...event, reply: { ...event.reply, calls } };
    });
    expect(traceBlocks(foldRun(events).rounds[0]!)).toEqual(traceBlocks(uncut.round));

    const timeline = new Timeline({ redact: (text) => text, isLive: false });
    for (const event of events) timeline.add(event);
    const verdicts = timeline.entriesAfter(0).filter(({ source }) => source.includes('Verdict: proven.'));
    expect(verdicts.map(({ source }) => /class="step".*programmer/s.test(source))).toEqual([true, true]);
  });
});
