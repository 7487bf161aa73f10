// The paths that a round can take through its phases.
import { OutageError } from '../../../src/base/errors.ts';
import type { Request } from '../../../src/events/request.ts';
import { eventsOf } from '../../../src/events/run-event.ts';
import { EngineUnavailableError, SandboxLostError } from '../../../src/sandbox/sandbox.ts';
import type { Script, Step } from '../../support/in-memory-model.ts';
import {
  BREAK,
  CAP,
  capAfter,
  FINDING,
  FIX,
  greet,
  HAND_IN_FAILING,
  HAND_IN_PASSING,
  InMemoryRound,
  LESSON,
  NO_FINDINGS,
  REVISE,
} from '../../support/in-memory-round.ts';
import { call, step, submit } from '../../support/replies.ts';

const NO_REVIEW = { config: 'review: false' };
const ONE_REJECTION = { config: 'limits: { rejections: 1 }' };
const APPROVING: Script = { designer: [HAND_IN_PASSING], critic: [NO_FINDINGS] };
const GIVE_UP = step(call('give_up', { reason: 'It cannot be done.' }));
const PASS_OVER = step(call('pass_over'));

const LATER = { at: '2026-01-01T00:01:00Z', actor: 'ada', on: 1 };
const STOP: Request = { ...LATER, kind: 'stop', cause: 'command', id: 'stop' };

function comment(body: string, mayAskNothing = false): Request {
  return { ...LATER, kind: 'feedback', id: body, notes: [{ id: body, url: 'url', body, mayAskNothing }] };
}

async function played(...given: ConstructorParameters<typeof InMemoryRound>) {
  const app = new InMemoryRound(...given);
  await app.advance();
  return app;
}

const pathOf = (app: InMemoryRound) => app.phases.join(' ');

describe('without a review', () => {
  test('a fix is verified and published', async () => {
    const app = await played({ programmer: [FIX] }, NO_REVIEW);
    expect(pathOf(app)).toBe('prepare work verify work publish report ended');
    expect(app.greetings).toEqual(['hello world']);
    expect(app.committed).toEqual(app.base.verified);
    expect(app.reported).toEqual([1]);
  });

  test('a rejected patch goes back to the programmer, in the same sandbox', async () => {
    const app = await played({ programmer: [BREAK, FIX] }, NO_REVIEW);
    expect(pathOf(app)).toBe('prepare work verify work verify work publish report ended');
    expect(app.greetings).toEqual(['hello world']);
    expect(app.base.workspaces).toEqual({ opened: 1, open: 0 });
  });

  test('the limit of rejections ends the round', async () => {
    const config = 'review: false\nlimits: { rejections: 1 }';
    const app = await played({ programmer: [BREAK, BREAK] }, { config });
    expect(pathOf(app)).toBe('prepare work verify work verify work report ended');
    expect(app.round.outcome).toMatchObject({ cause: 'rejected' });
    expect(app.committed).toEqual([]);
  });

  test('a patch with no proof goes back once for a test, and is not verified again if it returns as it was', async () => {
    const unproven = step(greet('hello world'), submit());
    const app = await played({ programmer: [unproven, step(submit())] }, NO_REVIEW);
    expect(pathOf(app)).toBe('prepare work verify work verify work publish report ended');
    expect(app.base.verified).toHaveLength(1);
  });
});

describe('a failed attempt', () => {
  test('is reflected on, and the second starts afresh with the lesson', async () => {
    const stray = step(call('bash', { command: "echo 'stray' > stray.sh" }), ...BREAK.calls);
    const script = { programmer: [stray, BREAK, FIX], reflector: [LESSON], ...APPROVING };
    const app = await played(script, ONE_REJECTION);
    expect(pathOf(app)).toBe(
      'prepare work verify work verify work reflect work verify work review publish report ended',
    );
    expect(app.requests.filter(({ speaker }) => speaker === 'programmer')[2]!.messages).toEqual([
      { role: 'user', text: expect.stringContaining('Keep the world in the greeting.') },
    ]);
    expect(app.repository.filesOf(app.committed[0]!)['stray.sh']).toBeUndefined();
  });

  test('is the last if the second fails too', async () => {
    const app = await played(
      { programmer: [BREAK, BREAK, BREAK, BREAK], reflector: [LESSON] },
      ONE_REJECTION,
    );
    expect(app.speakers.filter((speaker) => speaker !== 'designer').join(' ')).toBe(
      'programmer programmer reflector programmer programmer',
    );
    expect(app.round.outcome).toMatchObject({ cause: 'rejected' });
  });

  test('is not repeated without a lesson', async () => {
    const app = await played({ programmer: [BREAK, BREAK], reflector: [GIVE_UP] }, ONE_REJECTION);
    expect(pathOf(app)).toBe('prepare work verify work verify work reflect report ended');
    expect(app.round.outcome).toMatchObject({ cause: 'rejected' });
  });

  test('is not reflected on if the programmer gave up without trying', async () => {
    const app = await played({ programmer: [GIVE_UP] });
    expect(pathOf(app)).toBe('prepare work report ended');
  });
});

describe('a review', () => {
  test('with no objection publishes the patch without the tests of the designer', async () => {
    const app = await played({ programmer: [FIX], ...APPROVING });
    expect(pathOf(app)).toBe('prepare work verify work review publish report ended');
    expect(app.speakers).toEqual(['programmer', 'designer', 'critic']);
    expect(app.round.review?.trial).toMatchObject({ passed: ['tests/hell.sh'], failed: [] });
    expect(app.committed).toEqual(app.base.verified);
    expect(app.base.workspaces.open).toBe(0);
  });

  test('sends a counterexample and a finding back together, and reviews the revision', async () => {
    const app = await played({
      programmer: [FIX, REVISE],
      designer: [HAND_IN_FAILING],
      critic: [FINDING, NO_FINDINGS],
    });
    expect(pathOf(app)).toBe('prepare work verify work review work verify work review publish report ended');
    expect(app.speakers).toEqual(['programmer', 'designer', 'critic', 'programmer', 'critic']);
    expect(app.round.review).toMatchObject({
      revision: { counterexamples: [{ id: 'C1' }], findings: [{ id: 'F1' }], dropped: undefined },
      trial: { passed: ['tests/welcome.sh'], failed: [] },
    });
    expect(app.greetings).toEqual(['hello world, welcome']);
  });

  test('asks for only one revision', async () => {
    const critic = [FINDING, FINDING];
    const app = await played({ programmer: [FIX, REVISE], designer: [HAND_IN_PASSING], critic });
    expect(eventsOf(app.log.events, 'revision.requested')).toHaveLength(1);
    expect(app.greetings).toEqual(['hello world, welcome']);
  });

  const weakened = call('bash', { command: "echo 'grep -q world src/greet.sh' > tests/hello.sh" });
  test.each<[string, Step[], string]>([
    ['was not completed', [GIVE_UP], 'work'],
    ['was rejected', [BREAK, GIVE_UP], 'work verify work'],
    ['lost the proof', [step(weakened, submit()), step(submit())], 'work verify work verify work'],
  ])('keeps the first patch if the revision %s', async (dropped, replies, phases) => {
    const script = { programmer: [FIX, ...replies], designer: [HAND_IN_FAILING], critic: [NO_FINDINGS] };
    const app = await played(script);
    expect(pathOf(app)).toBe(`prepare work verify work review ${phases} review publish report ended`);
    expect(app.round.review?.revision?.dropped).toBe(dropped);
    expect(app.committed).toEqual(app.base.verified.slice(0, 1));
  });

  test('whose roles fail does not cost the patch', async () => {
    const app = await played({ programmer: [FIX] });
    expect(app.round.review?.played).toEqual([
      { role: 'designer', unfinished: 'could not be run' },
      { role: 'critic', unfinished: 'could not be run' },
    ]);
    expect(app.greetings).toEqual(['hello world']);
  });
});

describe('a comment', () => {
  test('that asks for nothing is passed over with no sandbox', async () => {
    const app = await played({ programmer: [FIX, PASS_OVER] }, NO_REVIEW);
    app.post(comment('Thanks!', true));
    await app.advance();
    expect(pathOf(app)).toBe('work report ended');
    expect(app.round).toMatchObject({ number: 2, outcome: { kind: 'passed-over' }, preparation: undefined });
    expect(app.base.workspaces.opened).toBe(1);
  });

  /** Plays `FIX`, during which the comment is written, and then the rest. */
  async function commentedOn(request: Request, rest: Step[], script: Script = {}, config = '') {
    const first = () => {
      app.post(request);
      return FIX;
    };
    const app: InMemoryRound = new InMemoryRound({ ...script, programmer: [first, ...rest] }, { config });
    await app.advance();
    return app;
  }

  test('that arrives before publishing reopens the round', async () => {
    const app = await commentedOn(comment('Add a welcome.'), [REVISE], {}, NO_REVIEW.config);
    expect(pathOf(app)).toBe('prepare work verify work publish work verify work publish report ended');
    expect(JSON.stringify(app.requests[1]!.messages.at(-1))).toContain('Add a welcome.');
    expect(app.greetings).toEqual(['hello world, welcome']);
    expect(app.run.rounds).toHaveLength(1);
  });

  test('that arrives before publishing and asks for nothing leaves the patch as it was verified', async () => {
    const app = await commentedOn(comment('Thanks!', true), [PASS_OVER], {}, NO_REVIEW.config);
    expect(pathOf(app)).toBe('prepare work verify work publish work publish report ended');
    expect(app.committed).toEqual(app.base.verified);
    expect(app.base.workspaces.opened).toBe(1);
  });

  test('that arrives before the review puts it off until the next patch', async () => {
    const app = await commentedOn(comment('Add a welcome.'), [REVISE], APPROVING);
    expect(pathOf(app)).toBe('prepare work verify work publish work verify work review publish report ended');
    expect(app.speakers).toEqual(['programmer', 'programmer', 'designer', 'critic']);
  });
});

describe('a cap', () => {
  const script: Script = {
    programmer: [BREAK, BREAK, FIX, REVISE],
    reflector: [LESSON],
    designer: HAND_IN_FAILING.calls.map((each) => step(each)),
    critic: [FINDING, NO_FINDINGS],
  };
  const replies = [
    ['programmer', 'work'],
    ['programmer', 'work'],
    ['reflector', 'reflect'],
    ['programmer', 'work'],
    ['designer', 'review'],
    ['designer', 'review'],
    ['critic', 'review'],
    ['programmer', 'work'],
    ['critic', 'review'],
  ].map(([speaker, phase], allowed) => ({ speaker, phase, allowed }));

  test.each(replies)(
    'after $allowed replies holds the $speaker back, who then goes on',
    async ({ phase, allowed }) => {
      const app = new InMemoryRound(script, { ...ONE_REJECTION, reviewFrom: 'verdict' });
      expect(await app.advance({ gate: capAfter(allowed) })).toBe(CAP);
      expect(app.round).toMatchObject({ phase, steps: allowed, ended: false });
      expect(app.reported).toEqual([]);
      expect(app.base.workspaces.open).toBe(0);

      expect(await app.advance()).toBeUndefined();
      expect(app.speakers).toEqual(replies.map(({ speaker }) => speaker));
      expect(app.round.review?.played.filter(({ unfinished }) => unfinished)).toEqual([]);
      expect(app.greetings).toEqual(['hello world, welcome']);
    },
  );

  test('that holds a round back many times has the programmer told of its new sandbox once', async () => {
    const app = new InMemoryRound({ programmer: [BREAK, FIX] }, NO_REVIEW);
    for (const allowed of [1, 0, 0, 1]) await app.advance({ gate: capAfter(allowed) });
    expect(eventsOf(app.log.events, 'message').filter(({ tag }) => tag === 'new-sandbox')).toHaveLength(1);
    expect(app.greetings).toEqual(['hello world']);
  });

  test('does not hold back a stop', async () => {
    const app = new InMemoryRound({ programmer: [BREAK] });
    await app.advance({ gate: capAfter(1) });
    app.post(STOP);
    expect(await app.advance({ gate: capAfter(0) })).toBeUndefined();
    expect(app.round).toMatchObject({ ended: true, outcome: { cause: 'cancelled' } });
  });
});

describe('a stop', () => {
  test.each(['programmer', 'designer', 'critic'] as const)(
    'during a reply of the %s publishes nothing',
    async (speaker) => {
      const script: Script = { programmer: [FIX], ...APPROVING };
      const reply = script[speaker]![0] as Step;
      const stopping = () => {
        app.post(STOP);
        return reply;
      };
      const app: InMemoryRound = new InMemoryRound({ ...script, [speaker]: [stopping] });
      await app.advance();
      expect(app.round).toMatchObject({ ended: true, outcome: { cause: 'cancelled' } });
      expect(app.speakers.at(-1)).toBe(speaker);
      expect(app.committed).toEqual([]);
      expect(app.base.workspaces.open).toBe(0);
    },
  );
});

describe('an outage', () => {
  const WAITING = { waitsOutOutages: true, attempt: 'last' } as const;

  /** Makes the method throw on its next call only. */
  function failOnce<Owner, Name extends keyof Owner>(owner: Owner, name: Name, error: Error) {
    const method = owner[name];
    owner[name] = (() => {
      owner[name] = method;
      return Promise.reject(error);
    }) as Owner[Name];
  }

  test('during a verification leaves the round in that phase, and costs no reply', async () => {
    const app = new InMemoryRound({ programmer: [FIX] }, NO_REVIEW);
    failOnce(app.base.verifier, 'verify', new EngineUnavailableError('It is down.'));
    await expect(app.advance(WAITING)).rejects.toThrow(OutageError);
    expect(app.round).toMatchObject({ phase: 'verify', outage: { service: 'Docker' } });

    await app.advance({ waitsOutOutages: true });
    expect(app.speakers).toEqual(['programmer']);
    expect(app.greetings).toEqual(['hello world']);
  });

  test('during a review is waited out, and not taken for the failure of a role', async () => {
    const failing = () => {
      script.critic = [NO_FINDINGS];
      throw new OutageError('the model', 'It is down.');
    };
    const script: Script = { programmer: [FIX], designer: [HAND_IN_PASSING], critic: [failing] };
    const app = new InMemoryRound(script);
    await expect(app.advance(WAITING)).rejects.toThrow(OutageError);
    expect(app.round).toMatchObject({ phase: 'review', conversations: { critic: expect.any(Array) } });

    await app.advance({ waitsOutOutages: true });
    expect(app.round.review?.played).toEqual([{ role: 'designer' }, { role: 'critic' }]);
  });

  test('during publishing needs neither the model nor a sandbox afterwards', async () => {
    const app = new InMemoryRound({ programmer: [FIX] }, NO_REVIEW);
    failOnce(app.forge, 'publish', new OutageError('GitHub', 'Bad gateway'));
    await expect(app.advance(WAITING)).rejects.toThrow(OutageError);
    expect(app.round.phase).toBe('publish');

    await app.advance({ resources: { ...app.resources, model: undefined }, prepared: undefined });
    expect(app.greetings).toEqual(['hello world']);
  });

  test('is followed by a lost sandbox in the resumed verification, so the programmer submits again', async () => {
    const app = new InMemoryRound({ programmer: [FIX, step(submit())] }, NO_REVIEW);
    failOnce(app.base.verifier, 'verify', new EngineUnavailableError('It is down.'));
    await expect(app.advance(WAITING)).rejects.toThrow(OutageError);
    failOnce(app.base.verifier, 'verify', new SandboxLostError('It died.'));
    await app.advance();
    expect(pathOf(app)).toBe('prepare work verify work verify work publish report ended');
    expect(app.greetings).toEqual(['hello world']);
  });
});

describe('the limit of rounds', () => {
  const config = 'review: false\nlimits: { rounds: 1 }';

  test('stops a request before anything is prepared or paid for', async () => {
    const app = await played({ programmer: [FIX] }, { config });
    app.post({ ...LATER, kind: 'retry', id: 'retry', notes: [] });
    await app.advance();
    expect(pathOf(app)).toBe('prepare report ended');
    expect(app.round.outcome).toMatchObject({ cause: 'limit' });
    expect(app.speakers).toEqual(['programmer']);
  });

  test('is said once to comments that may ask for nothing', async () => {
    const app = await played({ programmer: [FIX] }, { config });
    for (const body of ['Thanks!', 'Nice.']) {
      app.post(comment(body, true));
      await app.advance();
      expect(app.round.outcome).toEqual({ kind: 'passed-over' });
    }
    expect([...app.notices.values()]).toEqual([{ on: 1, text: expect.stringContaining('1 round') }]);
    expect(app.speakers).toEqual(['programmer']);
  });
});

test('`/agent publish` publishes a patch that was held back, with no model or sandbox, even past the limit of rounds', async () => {
  const options = { files: { 'src/greet.sh': 'echo helo\n' }, config: 'limits: { rounds: 1 }' };
  const app = await played({ programmer: [BREAK] }, options);
  expect(pathOf(app)).toBe('prepare work verify work report ended');
  expect(app.round.outcome).toEqual({ kind: 'unverified' });

  app.post({ ...LATER, kind: 'publish', id: 'publish' });
  await app.advance({ resources: { ...app.resources, model: undefined }, prepared: undefined });
  expect(pathOf(app)).toBe('work publish report ended');
  expect(app.greetings).toEqual(['hello']);
});
