// Several candidates for a first patch: how they are kept apart, how one is chosen, and what the reviewer is told.
import { candidatesForJson, describeCandidates } from '../../../src/cli/describe-candidates.ts';
import { parseRepoConfig } from '../../../src/config/repo-config.ts';
import { eventsOf } from '../../../src/events/run-event.ts';
import { foldRun } from '../../../src/events/run-state.ts';
import { selectionRemarks, selectionSummary } from '../../../src/render/candidates.ts';
import { doubtsOfRound } from '../../../src/render/doubts.ts';
import { renderDescription } from '../../../src/render/pull-request.ts';
import { reviewTroubles } from '../../../src/render/review.ts';
import { renderOutcome } from '../../../src/render/round-comment.ts';
import { renderProgress } from '../../../src/render/round-progress.ts';
import { traceBlocks } from '../../../src/render/trace.ts';
import { Timeline } from '../../../src/web/view/timeline.ts';
import { cutsOf, expectSameEnd } from '../../support/in-memory-cuts.ts';
import type { Script, Step } from '../../support/in-memory-model.ts';
import {
  BREAK,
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
  testFor,
} from '../../support/in-memory-round.ts';
import { commitId, feedback } from '../../support/logs.ts';
import { call, step, submit } from '../../support/replies.ts';

/** Its own test fails with `FIX`, and it passes the test of `FIX`. */
const FRIENDLY = step(testFor('friend'), greet('hello world, friend'), submit('Greet a friend.'));
/** It and `FIX` pass each other's tests, and only it passes `HAND_IN_FAILING`. */
const WELCOMING = step(testFor('hello'), greet('hello world, welcome'), submit('Welcome.'));
const ASK = step(call('ask', { question: 'Which greeting?' }));
const GIVE_UP = step(call('give_up', { reason: 'It cannot be done.' }));
const prefer = (candidate: number) => step(call('judge', { candidate, reason: 'It is plainer' }));
const idle = (steps: number) => Array.from({ length: steps }, (_, index) => step(testFor(`w${index}`)));

const TWO = 'candidates: 2\n';
const TWO_UNREVIEWED = `${TWO}review: false\n`;
const THREE_UNREVIEWED = 'candidates: 3\nreview: false\n';

async function played(script: Script, config: string) {
  const app = new InMemoryRound(script, { config });
  await app.advance();
  return app;
}

/** All that each request of a role held. */
const seenBy = ({ requests }: InMemoryRound, role: string) =>
  requests.filter(({ speaker }) => speaker === role).map(({ messages }) => JSON.stringify(messages));

describe('the choice', () => {
  test("with review: false falls to the candidate that passes the other's tests, and asks no other role", async () => {
    const app = await played({ programmer: [FIX, FRIENDLY] }, TWO_UNREVIEWED);
    expect(app.greetings).toEqual(['hello world, friend']);
    expect(app.speakers).toEqual(['programmer', 'programmer']);
    expect(app.phases.join(' ')).toBe(
      'prepare work verify work choose work verify work choose work publish report ended',
    );
  });

  test('may be an earlier candidate, whose verified tree and own account are published', async () => {
    const app = await played({ programmer: [FRIENDLY, FIX] }, TWO_UNREVIEWED);
    expect(app.committed).toEqual([app.base.verified[0]]);
    expect(app.run.proof?.verification.failToPass).toEqual(['tests/friend.sh']);
    expect(renderDescription(app.run)).toContain('Greet a friend.');
  });

  test('counts each candidate as one vote, and a patch that was made twice as two', async () => {
    const fussy = step(testFor('dear'), testFor('sir'), greet('dear sir world'), submit());
    const app = await played({ programmer: [fussy, FIX, FIX] }, THREE_UNREVIEWED);
    expect(app.greetings).toEqual(['hello world']);
    expect(selectionRemarks(app.round)).toEqual([
      "Candidate 1's test `tests/dear.sh` passes with candidate 1 and fails with candidates 2 (chosen) and 3.",
      "Candidate 1's test `tests/sir.sh` passes with candidate 1 and fails with candidates 2 (chosen) and 3.",
      "Candidate 2's test `tests/hello.sh` passes with candidates 2 (chosen) and 3 and fails with candidate 1.",
    ]);
  });

  test('prefers a proof, and each candidate without one is asked for a test once', async () => {
    const untested = [step(greet('hello world!'), submit()), step(submit())];
    const app = await played({ programmer: [...untested, ...untested, FIX] }, THREE_UNREVIEWED);
    expect(app.speakers).toHaveLength(5);
    expect(app.greetings).toEqual(['hello world']);
  });

  test("is the judge's, who sees every patch and result, and the designer is paid once", async () => {
    const script = { designer: [HAND_IN_PASSING], judge: [prefer(7), prefer(1)], critic: [NO_FINDINGS] };
    const app = await played({ ...script, programmer: [FIX, FRIENDLY] }, TWO);
    expect(app.speakers.join(' ')).toBe('programmer programmer designer judge judge critic');
    expect(app.greetings).toEqual(['hello world']);

    const [brief, corrected] = seenBy(app, 'judge');
    expect(brief).toMatch(
      /Candidate 1.*Fails: tests\/friend.sh.*The independent tests: 1 passed.*Candidate 2/,
    );
    expect(brief).toContain('+echo hello world, friend');
    expect(brief).not.toContain('Greet a friend.');
    expect(corrected).toContain('Choose one of the candidates 1, 2.');
    expect(seenBy(app, 'designer')[0]).not.toContain('friend');
    expect(eventsOf(app.log.events, 'tests.tried')).toEqual([]);
    expect(renderDescription(app.run)).toContain('1 of 1 test written without seeing the patch passes');
  });

  test('falls to the independent tests when the judge gives none, and the review is still whole', async () => {
    const script = { designer: [HAND_IN_FAILING], judge: [GIVE_UP, GIVE_UP], critic: [NO_FINDINGS] };
    const app = await played({ ...script, programmer: [FIX, WELCOMING] }, TWO);
    expect(app.greetings).toEqual(['hello world, welcome']);
    expect(selectionSummary(app.round)).toContain('test results alone, as the judge gave no valid reply.');
    expect(selectionRemarks(app.round)).toEqual([
      'The independent test `tests/welcome.sh` passes with candidate 2 (chosen) and fails with candidate 1.',
    ]);
    expect(reviewTroubles(app.round)).toEqual([]);
  });

  test('of a patch that fails an independent test leaves it doubted', async () => {
    const script = { designer: [HAND_IN_FAILING], judge: [prefer(1)], critic: [NO_FINDINGS] };
    const app = await played({ ...script, programmer: [FIX, WELCOMING, step(submit())] }, TWO);
    expect(app.greetings).toEqual(['hello world']);
    expect(doubtsOfRound(app.round)).toMatchObject([{ kind: 'counterexample' }]);
  });

  test('between identical patches needs no judge and no comparison', async () => {
    const script = { programmer: [FIX, FIX], designer: [HAND_IN_PASSING], critic: [NO_FINDINGS] };
    const app = await played(script, TWO);
    expect(app.speakers.join(' ')).toBe('programmer programmer designer critic');
    expect(eventsOf(app.log.events, 'candidates.tried')).toEqual([]);
    expect(selectionSummary(app.round)).toContain('The same patch came from candidates 1 and 2.');
  });

  test('is made even if no test can be run, and says so', async () => {
    const app = new InMemoryRound({ programmer: [FIX, FRIENDLY] }, { config: TWO_UNREVIEWED });
    app.base.verifier.outcomesOf = () => Promise.reject(new Error('No engine.'));
    await app.advance();
    expect(app.greetings).toEqual(['hello world']);
    expect(describeCandidates(app.round)).toMatch(
      /No test could be used to compare them\.\n {2}Candidate 1's tests could not be run on the others\./,
    );
  });
});

describe('a candidate without a patch', () => {
  test.each<[string, Step[], string]>([
    ['asks', [ASK], 'Candidate 2 asked instead: Which greeting?'],
    ['gives up', [GIVE_UP], 'Candidate 2 gave up: It cannot be done.'],
    ['replies', [step(call('reply', { message: 'It works' }))], 'Candidate 2 replied instead: It works.'],
    ['is rejected', [BREAK], 'Candidate 2 did not finish: The verifier rejected 1 patch.'],
    ['crashes', [], 'Candidate 2 did not finish: It could not be run.'],
  ])('that %s after one was accepted costs nothing, and the reviewer is told', async (_, steps, told) => {
    const app = await played({ programmer: [FIX, ...steps] }, `${TWO_UNREVIEWED}limits: { rejections: 0 }`);
    expect(app.greetings).toEqual(['hello world']);
    expect(renderDescription(app.run)).toContain(told);
  });

  test('that is unverified loses to an accepted one, and otherwise is held as a single attempt is', async () => {
    const files = { 'src/greet.sh': 'echo helo world\n' };
    const untested = step(greet('hello'), submit());
    const later = new InMemoryRound({ programmer: [FIX, untested] }, { config: TWO_UNREVIEWED, files });
    await later.advance();
    expect(later.greetings).toEqual(['hello world']);

    const first = new InMemoryRound({ programmer: [untested] }, { config: TWO_UNREVIEWED, files });
    await first.advance();
    expect(first.round.outcome).toEqual({ kind: 'unverified' });
  });

  test('that asks first is answered, and the next candidate knows the question and the answer', async () => {
    const app = await played({ programmer: [ASK, FIX, FRIENDLY] }, TWO_UNREVIEWED);
    expect(app.round.outcome?.kind).toBe('asked');
    app.post(feedback('answer', 'The English one.'));
    await app.advance();
    expect(seenBy(app, 'programmer')[2]).toMatch(/Which greeting\?.*The English one\./);
    expect(app.greetings).toEqual(['hello world, friend']);
  });

  test('that gives up without trying ends the round, as the next would meet the same obstacle', async () => {
    const app = await played({ programmer: [GIVE_UP] }, TWO);
    expect(app.round.outcome).toMatchObject({ cause: 'gave-up' });
    expect(app.speakers).toEqual(['programmer']);
  });

  test('is followed by the next with no lesson, and only the last failure is reflected on', async () => {
    const script = { reflector: [LESSON], designer: [HAND_IN_PASSING], critic: [NO_FINDINGS] };
    const app = await played(
      { ...script, programmer: [BREAK, BREAK, FIX] },
      `${TWO}limits: { rejections: 0 }`,
    );
    expect(app.speakers.join(' ')).toBe('programmer programmer designer reflector programmer critic');
    expect(seenBy(app, 'programmer').map((seen) => seen.includes('attempt failed'))).toEqual([
      false,
      false,
      true,
    ]);
    expect(app.greetings).toEqual(['hello world']);
  });

  test("is reflected on alone, without an earlier candidate's steps", async () => {
    const curt = step(greet('hi'), submit());
    const script = { programmer: [curt, BREAK], reflector: [GIVE_UP] };
    const [brief] = seenBy(await played(script, `${TWO}limits: { rejections: 0 }`), 'reflector');
    expect(brief).toContain('echo hello');
    expect(brief).not.toContain('echo hi');
  });

  test('is listed in the comment when all fail', async () => {
    const app = await played({ programmer: [BREAK, BREAK] }, `${TWO_UNREVIEWED}limits: { rejections: 0 }`);
    expect(app.round.outcome).toMatchObject({ cause: 'rejected' });
    expect(renderOutcome(app.run, app.round, app.round.outcome!)).toContain('- Candidate 1 did not finish');
  });
});

describe('the one budget', () => {
  test('publishes the best so far when it runs out, and makes no further candidate', async () => {
    const app = await played({ programmer: [FIX, ...idle(9)] }, `${THREE_UNREVIEWED}limits: { steps: 4 }`);
    expect(app.round.steps).toBe(4);
    expect(app.greetings).toEqual(['hello world']);
    expect(selectionSummary(app.round)).toContain('Not all 3 were made, because the budget ran low.');
  });

  test('keeps enough for the review', async () => {
    const script = { programmer: [FIX, ...idle(9)], designer: [HAND_IN_PASSING], critic: [NO_FINDINGS] };
    const app = await played(script, `${TWO}limits: { steps: 10 }`);
    expect(seenBy(app, 'programmer')[1]).toContain('Finish within 6 steps.');
    expect(app.speakers.slice(7)).toEqual(['designer', 'critic']);
  });

  test.each([1, 2, 3])("waits at the operator's cap after %i replies, and then goes on", async (replies) => {
    const script = { designer: [HAND_IN_PASSING], judge: [prefer(2)], critic: [NO_FINDINGS] };
    const app = new InMemoryRound({ ...script, programmer: [FIX, FRIENDLY] }, { config: TWO });
    await app.advance({ gate: capAfter(replies) });
    expect(app.committed).toEqual([]);
    await app.advance();
    expect(app.speakers.join(' ')).toBe('programmer programmer designer judge critic');
    expect(app.greetings).toEqual(['hello world, friend']);
  });
});

describe("a maintainer's comment", () => {
  function commentingAt(at: number, steps: Step[], config: string, others: Script = {}) {
    const speaking = (reply: Step) => () => {
      app.post(feedback('comment', 'Add a welcome.'));
      return reply;
    };
    const programmer = steps.map((reply, index) => (index === at ? speaking(reply) : reply));
    const app: InMemoryRound = new InMemoryRound({ ...others, programmer }, { config });
    return app;
  }

  test('during the first candidate reaches it and the next', async () => {
    const app = commentingAt(0, [FIX, REVISE, WELCOMING], TWO_UNREVIEWED);
    await app.advance();
    const heard = seenBy(app, 'programmer').map((seen) => seen.includes('Add a welcome.'));
    expect(heard).toEqual([false, true, true]);
    expect(app.round.selection?.candidates).toHaveLength(2);
    expect(app.greetings).toEqual(['hello world, welcome']);
  });

  test('during a later one ends the candidates, and goes to the chosen one', async () => {
    const app = commentingAt(1, [FIX, step(testFor('friend')), REVISE], THREE_UNREVIEWED);
    await app.advance();
    const last = seenBy(app, 'programmer').at(-1);
    expect(last).toMatch(/Spell hello\..*Add a welcome\./);
    expect(last).not.toContain('friend');
    expect(app.greetings).toEqual(['hello world, welcome']);
    expect(Object.keys(app.repository.filesOf(app.committed[0]!))).not.toContain('tests/friend.sh');
    expect(selectionSummary(app.round)).toContain('because a maintainer commented');
  });

  test('is heard before any other role is paid', async () => {
    const others = { designer: [HAND_IN_PASSING], critic: [NO_FINDINGS] };
    const app = commentingAt(1, [FIX, WELCOMING, REVISE], TWO, others);
    app.resources.reviewFrom = 'verdict';
    await app.advance();
    expect(app.speakers.join(' ')).toBe('programmer programmer programmer designer critic');
  });

  test('on the open pull request gets a single attempt, and the comparison names its commit', async () => {
    const app = await played(
      { programmer: [FIX, FRIENDLY, step(greet('hello world, friend!'), submit())] },
      TWO_UNREVIEWED,
    );
    app.post(feedback('comment', 'Be louder.'));
    await app.advance();
    expect(app.greetings).toEqual(['hello world, friend', 'hello world, friend!']);
    expect(app.round.selection).toBeUndefined();
    expect(renderDescription(app.run)).toContain(`**Candidates for ${commitId('1')}.**`);
  });
});

describe('a round with three candidates and a revision', () => {
  // The tests are written in steps of their own, so they reach a new sandbox only through a checkpoint.
  const script: Script = {
    programmer: [
      step(testFor('hello')),
      step(greet('hello world'), submit('Spell hello.')),
      ASK,
      step(testFor('friend')),
      step(greet('hello world, friend'), submit('Greet a friend.')),
      REVISE,
    ],
    designer: [HAND_IN_PASSING],
    judge: [prefer(1)],
    critic: [FINDING, NO_FINDINGS],
  };
  const config = 'candidates: 3';
  const uncut = new InMemoryRound(script, { config });
  beforeAll(() => uncut.advance());
  const resuming = (earlier: typeof uncut.log.events) =>
    new InMemoryRound(script, { config, earlier, repository: uncut.repository });

  test('gives each a fresh conversation and a clean tree, and revises the chosen one in its own', () => {
    const [, , second, third, , revision] = seenBy(uncut, 'programmer');
    expect(second).not.toMatch(/Spell hello|tests\/hello/);
    expect(third).not.toMatch(/Spell hello|Which greeting/);
    expect(uncut.round.selection?.candidates[2]?.submission?.files).toEqual([
      'src/greet.sh',
      'tests/friend.sh',
    ]);
    expect(revision).toMatch(/Spell hello\..*It is curt\./);
    expect(revision).not.toContain('friend');
    expect(uncut.round.submissions.at(-1)?.files).toEqual(['src/greet.sh', 'tests/hello.sh']);
  });

  test('tells the reviewer where the candidates disagree', () => {
    expect(renderDescription(uncut.run)).toContain(
      [
        '**Candidates.** Candidate 1 was chosen from 3 independent attempts. A judge who saw the patches and their test results preferred it: It is plainer. The candidates disagree on 1 test. The patch was edited after this comparison.',
        '',
        "- Candidate 3's test `tests/friend.sh` passes with candidate 3 and fails with candidate 1 (chosen).",
        '- Candidate 2 asked instead: Which greeting?',
      ].join('\n'),
    );
    expect(candidatesForJson(uncut.round)).toMatchObject({
      chosen: 1,
      attempts: [{ verdict: 'proven' }, { verdict: null, outcome: { kind: 'asked' } }, { verdict: 'proven' }],
      disagreements: [{ test: 'tests/friend.sh', author: 3, passesWith: [3], failsWith: [{ candidate: 1 }] }],
    });
  });

  test('shows its course in the progress comment, the trace and the viewer', () => {
    const rounds = cutsOf(uncut.log.events).flatMap(({ earlier }) => foldRun(earlier).rounds);
    const headlines = rounds.map((round) => renderProgress(round).split('**')[1]);
    expect([...new Set(headlines)].filter((line) => line?.includes('andidate'))).toEqual([
      'Comparing the candidates…',
      'Working on candidate 2 of 3…',
      'Working on candidate 3 of 3…',
      'A judge is comparing the candidates…',
    ]);
    expect(traceBlocks(uncut.round).join('\n')).toMatch(
      /Candidate 3 of 3 starts[^]*Candidate 3's tests on candidate 1: 0 passed, 1 failed[^]*\(judge\)[^]*goes on with candidate 1/,
    );

    const timeline = new Timeline({ redact: (text) => text, isLive: false });
    const [chosen] = eventsOf(uncut.log.events, 'candidate.chosen');
    for (const event of uncut.log.events.slice(0, chosen!.seq)) timeline.add(event);
    expect(timeline.outcome.run.rounds[0]?.submissions.at(-1)?.verification).toEqual(
      eventsOf(uncut.log.events, 'patch.verified')[0]!.verification,
    );
    expect(timeline.entriesAfter(0).at(-1)?.source).toContain('Going on with candidate 1');
  });

  test('ends alike after a cut at any event, and nothing is paid for twice', async () => {
    for (const { earlier } of cutsOf(uncut.log.events)) {
      const app = resuming(earlier);
      await app.advance();
      expectSameEnd(app, earlier, uncut.log.events);
      expect(candidatesForJson(app.round)).toEqual(candidatesForJson(uncut.round));
      expect(eventsOf(app.log.events, 'candidates.tried')).toHaveLength(3);
      expect(app.base.workspaces.open).toBe(0);
    }
  });

  /** The cuts at which an accepted candidate waits for the choice. */
  function waitingCuts() {
    const [first] = eventsOf(uncut.log.events, 'candidate.ended');
    const [chosen] = eventsOf(uncut.log.events, 'candidate.chosen');
    return cutsOf(uncut.log.events).slice(first!.seq - 1, chosen!.seq - 1);
  }

  test('publishes an accepted candidate on the last try, without asking the model', async () => {
    for (const { earlier } of waitingCuts()) {
      const app = resuming(earlier);
      await app.advance({ attempt: 'last' });
      expect(app.speakers).toEqual([]);
      expect(app.greetings).toEqual([expect.stringMatching(/^hello world(, friend)?$/)]);
    }
  });

  test('keeps the first accepted candidate for /agent publish when it is stopped', async () => {
    for (const { earlier } of waitingCuts()) {
      const app = resuming(earlier);
      const request = { actor: 'maintainer', on: 1, notes: [] };
      app.post({ ...request, kind: 'stop', cause: 'command', id: 'stop', at: '2099-01-01T00:00:00Z' });
      await app.advance();
      expect(app.committed).toEqual([]);
      app.post({ ...request, kind: 'publish', id: 'publish', at: '2099-01-02T00:00:00Z' });
      await app.advance();
      expect(renderDescription(app.run)).toContain('Candidate 1 was chosen');
      // A worker that resumes with the judgement in its log may choose before it notices the stop.
      const wasChosen = eventsOf(app.log.events, 'candidate.chosen').length > 0;
      expect(/ranked by|preferred/.test(renderDescription(app.run))).toBe(wasChosen);
      expect(app.greetings).toEqual(['hello world']);
    }
  });
});

test('one candidate is the default, and leaves no trace of a choice', async () => {
  const app = await played({ programmer: [FIX] }, 'review: false');
  expect(app.log.events.filter(({ type }) => type.startsWith('candidate'))).toEqual([]);
  expect(renderDescription(app.run)).not.toMatch(/candidate/i);
  expect(candidatesForJson(app.round)).toBeUndefined();
});

test.each(['0', '9', '1.5', 'many'])('candidates: %s is refused', (value) => {
  expect(() => parseRepoConfig(`candidates: ${value}`, 'fixwright.yml')).toThrow(
    /candidates[^]*whole number from 1 to 8/,
  );
});
