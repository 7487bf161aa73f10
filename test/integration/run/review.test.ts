import { remainingMs } from '../../../src/agent/budget.ts';
import { parseRepoConfig } from '../../../src/config/repo-config.ts';
import type { Request } from '../../../src/events/request.ts';
import type { LoggedEvent } from '../../../src/events/run-event.ts';
import { gistOf } from '../../../src/render/doubts.ts';
import { narrate } from '../../../src/render/narrate.ts';
import { traceBlocks } from '../../../src/render/trace.ts';
import { missingName } from '../../../src/verify/verdict/missing-names.ts';
import type { SeenRequest } from '../../support/model/server.ts';
import { ADD_TEST, bash, call, create, edit, QUICK, step, submit } from '../../support/replies.ts';
import { GIVE_UP } from '../../support/solve.ts';
import { playRoles, speakerOf, type Script } from './review-rig.ts';

const tests = (path: string, bodies: Record<string, string>, imported = '* as bill') =>
  create(
    path,
    `import assert from 'node:assert/strict';\nimport { test } from 'node:test';\nimport ${imported} from '../src/split.js';\n` +
      Object.entries(bodies)
        .map(([name, body]) => `test('${name}', () => ${body});\n`)
        .join(''),
  );
const HAND_IN = call('hand_in');
const report = (...texts: string[]) =>
  step(call('report', { findings: texts.map((text) => ({ kind: 'symptom', path: 'src/split.js', text })) }));
const lastText = ({ messages }: SeenRequest) => messages.at(-1)!.text;
const sent = (requests: SeenRequest[]) => JSON.stringify(requests.map(({ body }) => body));

/** Cuts a log as a kill would, just after the first event that matches. */
function cutAfter(events: LoggedEvent[], ...path: LoggedEvent['type'][]) {
  let end = 0;
  for (const type of path) end = events.findIndex((event, index) => index >= end && event.type === type) + 1;
  expect(end).toBeGreaterThan(0);
  return events.slice(0, end);
}

const RETURN = '  return Array.from({ length: people }, () => share);';
/** Right for the first example, and wrong for its second. */
const HASTY =
  '  return Array.from({ length: people }, (_, i) => share + Number(i < cents - share * people));';

describe('a patch that the review objects to', () => {
  const script: Script = {
    programmer: [
      step(
        ADD_TEST,
        edit('src/split.js', RETURN, HASTY),
        submit('An early summary.', { title: 'Keep every cent' }),
      ),
      step(
        edit('src/split.js', 'Math.round(cents / people)', 'Math.floor(cents / people)'),
        submit('Rounds down.', {
          rebuttals: [
            { id: 'c2, C9', reason: 'The issue does not say who pays.' },
            { id: 'F2', reason: 'Tips are not split.' },
          ],
        }),
      ),
    ],
    designer: [
      step(
        bash('git status --short; cat src/split.js; ls test'),
        // The same file as the programmer's test.
        tests('test/sum.test.js', {
          'one cent': 'assert.equal(bill.split(1, 3).reduce((a, b) => a + b), 1)',
          'no overcharge': 'assert.equal(bill.split(2000, 3).reduce((a, b) => a + b), 2000)',
          'no overcharge either': 'assert.equal(bill.split(200, 3).reduce((a, b) => a + b), 200)',
          'the last pays': 'assert.equal(bill.split(1000, 3)[2], 334)',
          'nobody asked for this name': 'assert.equal(bill.leftoverOf(1000, 3), 1)',
          'passes already': 'assert.equal(bill.split(9, 3)[0], 3)',
        }),
        edit('src/split.js', RETURN, '  return [];'),
      ),
      step(HAND_IN),
      // For a kill that interrupts the first.
      step(HAND_IN),
    ],
    critic: [
      step(call('view', { path: 'src/split.js' }), bash('rm -r src')),
      report('It still rounds up.', 'withTip rounds too.'),
      report(),
    ],
  };
  let played: Awaited<ReturnType<typeof playRoles>>;
  beforeAll(async () => {
    played = await playRoles(script, {
      files: {
        'CONTRIBUTING.md': 'Money is in whole cents. <!-- Hidden rule. -->\n',
        'STYLE.md': 'Unread rule.\n',
      },
    });
  });

  test('is held to no rule that the programmer never saw', () => {
    for (const role of ['programmer', 'critic'] as const) {
      expect(sent(played.requestsOf(role))).toContain('whole cents');
      expect(sent(played.requestsOf(role))).not.toMatch(/(Hidden|Unread) rule/);
    }
  });

  test('is hidden from the designer, and shown to a critic whose changes are thrown away', () => {
    expect(sent(played.requestsOf('designer'))).toContain('loses a cent');
    expect(sent(played.requestsOf('designer'))).not.toMatch(/early summary|shares add up|Number\(i/);
    const [first, second, third] = played.requestsOf('critic');
    expect(first!.actions).toEqual(['view', 'search', 'definition', 'bash', 'compare', 'report']);
    expect(first!.messages).toHaveLength(1);
    expect(lastText(first!)).toMatch(
      /loses a cent[^]*whole cents[^]*early summary[^]*\+.*Number\(i[^]*Verdict: proven/,
    );
    expect(second!.messages.at(-2)!.text).toContain(HASTY.trim());
    expect(lastText(third!)).toMatch(/Math\.floor[^]*still hold[^]*rounds up[^]*Disputed[^]*withTip/);
  });

  test('goes back once, with the true counterexamples, to a conversation that is as it was left', () => {
    const [before, after] = played.requestsOf('programmer');
    expect(after!.body).toEqual({ ...before!.body, messages: expect.anything() });
    const history = before!.body.messages as unknown[];
    expect((after!.body.messages as unknown[]).slice(0, history.length)).toEqual(history);
    expect(after!.messages.map(({ role }) => role).join(' ')).toBe(
      'user assistant result result result user',
    );
    expect(lastText(after!).match(/^[CF]\d: .*/gm)).toEqual([
      'C1: test/sum.test.js › no overcharge',
      'C2: test/sum.test.js › the last pays',
      'F1: (symptom, src/split.js) It still rounds up.',
      'F2: (symptom, src/split.js) withTip rounds too.',
    ]);
    expect(lastText(after!)).toMatch(/2001[^]*bill\.split\(2000, 3\)/);
    expect(lastText(after!)).not.toMatch(/either|split\(200, 3\)|split\(9, 3\)/);
  });

  test("is published as verified, with what is disputed and none of the designer's files", () => {
    const { published, round, description } = played;
    expect(round.submissions.at(-1)).toMatchObject({
      title: 'Keep every cent',
      verification: { verdict: 'proven', tree: published!.tree },
    });
    expect(published!.text).toMatch(/Math\.floor[^]*shares add up/);
    expect(published!.text).not.toMatch(/overcharge|return \[\]/);
    expect(description).toContain(
      'Independent review: 3 of 4 tests written without seeing the patch pass (1 after a revision); 1 of 1 test of behaviour that should stay still passes; a critic has 1 open finding.',
    );
    expect(description).toMatch(
      /^⚠️ \*\*Doubted, for 2[^]*the last pays` fails[^]*333[^]*does not say who pays/,
    );
    expect(description).toMatch(/withTip rounds too\.\s+Fixwright disagrees: Tips are not split\./);
    expect(description).not.toContain('rounds up');
  });

  test('counts and labels every role', () => {
    const { round, events, requests, progress } = played;
    expect(round.steps).toBe(requests.length);
    expect(traceBlocks(round).filter((block) => block.startsWith('**Step'))).toEqual([
      '**Step 1**',
      '**Step 2** (test designer)',
      '**Step 3** (test designer)',
      '**Step 4** (critic)',
      '**Step 5** (critic)',
      '**Step 6**',
      '**Step 7** (critic)',
    ]);
    expect(events.flatMap(narrate)).toContain('  > [test designer] hand_in');
    expect(progress.join('\n')).toMatch(
      /A test designer is[^]*A critic is[^]*Revising.*\n\n.*test designer: 2 steps.*critic: 2 steps/,
    );

    // With a minute between events, the clock runs from the programmer's first conversation to the end.
    const slow = round.events.map((event, index) => ({
      ...event,
      at: new Date(index * 60_000).toISOString(),
    }));
    const minutes = slow.length - 1 - slow.findIndex(({ type }) => type === 'conversation.started');
    const { limits } = parseRepoConfig('', 'fixwright.yml');
    expect(remainingMs({ ...round, events: slow }, limits)).toBe((limits.minutes - minutes) * 60_000);
  });

  test.each([
    { at: "the designer's first step", path: ['review.started', 'checkpoint'], left: 5 },
    { at: "the last critic's report", path: ['revision.ended', 'patch.criticized'], left: 0 },
  ] as const)('ends the same after a kill at $at, and pays for no step twice', async ({ path, left }) => {
    const resume = cutAfter(played.events, ...path);
    const { published, requests, round } = await playRoles(script, { directory: played.directory, resume });
    expect([published!.tree, requests.length]).toEqual([played.published!.tree, left]);
    expect(round.review!.trial).toMatchObject({ passed: played.round.review!.trial!.passed });
  });

  test("is held to the repository's rules when an older log has not recorded them", async () => {
    const resume = cutAfter(played.events, 'revision.ended').map((event) => ({
      ...event,
      guides: undefined,
    }));
    const { requestsOf } = await playRoles(script, { directory: played.directory, resume });
    expect(sent(requestsOf('critic'))).toContain('whole cents');
  });

  test("keeps a counterexample open when the revision makes its test crash, and shows the programmer's question", async () => {
    const resume = cutAfter(played.events, 'revision.requested');
    const revise = (reply: ReturnType<typeof step>) =>
      playRoles(
        { ...script, programmer: [script.programmer![0]!, reply] },
        { directory: played.directory, resume },
      );
    const crash = edit(
      'src/split.js',
      '  const share',
      '  if (cents === 2000) process.kill(process.pid, 9);\n  const share',
    );
    const crashed = await revise(step(crash, submit()));
    expect(crashed.description).toMatch(/Doubted[^]*no overcharge` fails.*no longer runs/);
    const asked = await revise(step(call('ask', { question: 'May a share be a cent larger?' })));
    expect(asked.description).toContain('Fixwright, on this review: May a share be a cent larger?');
  });

  test.each([
    {
      revision: 'is rejected',
      replies: [step(create('src/split.js', ''), submit()), GIVE_UP],
      says: 'was rejected',
    },
    { revision: 'gets no answer', replies: [], says: 'was not completed' },
  ])(
    'is published as it was, with everything open, when the revision $revision',
    async ({ replies, says }) => {
      const resume = cutAfter(played.events, 'revision.requested');
      const { published, description } = await playRoles(
        { programmer: [script.programmer![0]!, ...replies] },
        { directory: played.directory, resume },
      );
      expect(published!.tree).toBe(played.round.submissions[0]!.tree);
      expect(description).toMatch(
        new RegExp(`early summary[^]*### Proven[^]*1 of 4 tests.*A revision ${says}`),
      );
      expect(description).toMatch(/Doubted, for 5[^]*no overcharge` fails[^]*last pays[^]*still rounds up/);
    },
  );

  describe('whose roles fail', () => {
    const afterVerdict = (others: Script, options = {}) =>
      playRoles(others, {
        directory: played.directory,
        resume: cutAfter(played.events, 'review.started'),
        ...options,
      });
    const busy = { status: 503, error: { message: 'Busy' } };
    const look = (index: number) => step(bash(`echo ${index}`));

    test.each([
      {
        script: { designer: Array(9).fill(step(submit())) },
        requests: 3,
        says: 'designer gave no valid reply',
      },
      {
        script: { designer: [GIVE_UP], critic: Array(9).fill(busy) },
        requests: 5,
        says: 'the critic got no',
      },
      {
        script: { critic: Array.from({ length: 9 }, (_, index) => look(index)) },
        requests: 9,
        says: 'critic ran out of steps',
      },
      {
        script: { designer: [look(0)] },
        config: 'limits: { steps: 2 }',
        requests: 1,
        says: 'critic had no budget left',
      },
      { script: {}, attempt: 'last', requests: 0, says: 'designer was interrupted' },
    ])('is published at once, saying so: $says', async ({ script, requests, says, ...options }) => {
      const result = await afterVerdict(script, options);
      expect(result.published!.tree).toBe(played.round.submissions[0]!.tree);
      expect(result.requests).toHaveLength(requests);
      expect(result.description).toMatch(new RegExp(`Independent review.* did not finish: .*${says}`));
    });

    test('by guessing at an import is not held to it, unless the issue gave the name', async () => {
      const importing = (name: string) =>
        tests(`test/${name}.test.js`, { works: `assert.ok(${name}())` }, `{ ${name} }`);
      const resume = cutAfter(played.events, 'review.started').map((event) =>
        JSON.parse(JSON.stringify(event).replace('a cent too much.', 'a cent too much. Add `remainder`.')),
      );
      const designer = [step(importing('remainder'), importing('leftover'), HAND_IN)];
      const { round } = await afterVerdict({ designer }, { resume });
      expect(round.review!.trial).toMatchObject({
        failed: [{ name: expect.stringContaining('remainder') }],
        setAside: [expect.stringContaining('leftover')],
      });
    });
  });
});

describe('a maintainer who speaks during the review', () => {
  const from = { id: 'later', at: new Date(1000).toISOString(), actor: 'maintainer', on: 1 };

  test('is heard before anything is published, and a document gets no test designer', async () => {
    const inbox: Request[] = [];
    const speak = () => {
      inbox.push({ ...from, kind: 'feedback', notes: [{ id: 'note', url: '', body: 'Add a second.' }] });
      return report();
    };
    const { requests, published } = await playRoles(
      { programmer: [QUICK, step(create('second.md', 'Second\n'), submit())], critic: [speak, report()] },
      { inbox },
    );
    expect(requests.map(speakerOf)).toEqual(['programmer', 'critic', 'programmer', 'critic']);
    expect(requests.slice(2).map(lastText)).toEqual(Array(2).fill(expect.stringContaining('Add a second.')));
    expect(published!.changes.map(({ path }) => path)).toEqual(['first.md', 'second.md']);
  });

  test('can stop it', async () => {
    const inbox: Request[] = [];
    const stop = () => {
      inbox.push({ ...from, kind: 'stop', cause: 'command' });
      return new Promise<never>(() => {});
    };
    const { round, published } = await playRoles({ programmer: [QUICK], critic: [stop] }, { inbox });
    expect([round.outcome, published]).toEqual([expect.objectContaining({ cause: 'cancelled' }), undefined]);
  });
});

describe('a failed attempt', () => {
  const forbidden = (summary: string) =>
    step(
      bash('mkdir -p .github/workflows; echo x > .github/workflows/ci.yml; echo x > stray.md'),
      submit(summary),
    );
  const reflector = [step(call('reflect', { lesson: 'Leave the workflows alone.' }))];
  const config = 'limits: { rejections: 1 }';
  const first = [forbidden('One.'), forbidden('Two.')];

  test('is followed by one from a clean tree, with the lesson, its own rejections and the stronger model', async () => {
    const second = [
      step(bash('git status --short')),
      forbidden('Three.'),
      step(bash('git clean -fd'), ...QUICK.calls),
    ];
    const script = { programmer: [...first, ...second], reflector, critic: [report()] };
    const options = { config, model: { stronger: { name: 'strong' } } };
    const { requests, published, description, events, directory } = await playRoles(script, options);

    expect(lastText(requests[2]!)).toMatch(/loses a cent[^]*ci\.yml[^]*rejected 2 patches/);
    expect(requests[3]!.messages).toEqual([
      { role: 'user', text: expect.stringContaining('workflows alone') },
    ]);
    expect(lastText(requests[4]!)).toBe('[exit code 0, no output]');
    expect(requests.map(({ body }) => body.model)).toEqual([
      'gpt-5.4',
      'gpt-5.4',
      ...Array(5).fill('strong'),
    ]);
    expect(published!.changes.map(({ path }) => path)).toEqual(['first.md']);
    expect(description).toContain('gpt-5.4 · strong · 7 steps');

    const resumed = await playRoles(script, {
      ...options,
      directory,
      resume: cutAfter(events, 'lesson.drawn'),
    });
    expect([resumed.published!.tree, resumed.requests.length]).toEqual([published!.tree, 4]);
  });

  test('is told of together with the second, when that fails too', async () => {
    const { comment, requests } = await playRoles(
      { programmer: [...first, forbidden('Three.'), GIVE_UP], reflector },
      { config },
    );
    expect(requests).toHaveLength(5);
    expect(comment).toMatch(
      /script is over[^]*First attempt: The verifier rejected 2[^]*Second attempt.*alone[^]*Three/,
    );
  });

  test.each([
    {
      when: 'review is off',
      script: { programmer: first, reflector },
      config: `${config}\nreview: false`,
      asked: 2,
    },
    {
      when: 'no budget is left',
      script: { programmer: first, reflector },
      config: 'limits: { rejections: 1, steps: 2 }',
      asked: 2,
    },
    {
      when: 'the reflection sees no way',
      script: { programmer: first, reflector: [GIVE_UP] },
      config,
      asked: 3,
    },
    { when: 'it gave up without trying', script: { programmer: [GIVE_UP], reflector }, config, asked: 1 },
  ])('stands when $when', async ({ script, config, asked }) => {
    const { round, requests } = await playRoles(script, { config });
    expect(requests).toHaveLength(asked);
    expect(round.outcome).toMatchObject({ cause: asked === 1 ? 'gave-up' : 'rejected' });
  });
});

test.each([
  ["ImportError: cannot import name 'leftover' from 'bill'", 'leftover'],
  ["TypeError: split() got an unexpected keyword argument 'fair'", 'fair'],
  ['TypeError: (0 , _split.leftover) is not a function', 'leftover'],
  ['./split_test.go:9:7: undefined: bill.Leftover', 'Leftover'],
  ['error[E0425]: cannot find function `leftover` in crate `bill`', 'leftover'],
  ["AttributeError: 'NoneType' object has no attribute 'cents'", undefined],
  ['AssertionError: 999 !== 1000', undefined],
])('the name missing in %j is %s', (message, name) => {
  expect(missingName(message)).toBe(name);
});

test.each([
  ['AssertionError [ERR_ASSERTION]: 333 !== 334\n    at TestContext.<anonymous> (a.js:6:36)', '333 !== 334'],
  [
    'def test_b():\n>       assert f() == 2\nE       assert 1 == 2\nE        +  where 1 = f()\n\na.py:5: AssertionError',
    'assert 1 == 2',
  ],
  [
    'Traceback (most recent call last):\n  File "a.py", line 5, in test_b\nValueError: no cents',
    'ValueError: no cents',
  ],
  [
    '=== RUN   TestOdd\n    a_test.go:4: got 1, want 2\n--- FAIL: TestOdd (0.00s)',
    'a_test.go:4: got 1, want 2',
  ],
])('a reviewer is shown the gist of %j', (message, gist) => {
  expect(gistOf(message)).toBe(gist);
});
