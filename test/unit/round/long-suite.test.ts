// Where the suite exceeds its limit, the runs that lead to no verdict ask for only the files that matter.
import { eventsOf } from '../../../src/events/run-event.ts';
import type { Script } from '../../support/in-memory-model.ts';
import {
  FIX,
  GREETER,
  InMemoryRound,
  NO_FINDINGS,
  testFor,
  type RoundOptions,
} from '../../support/in-memory-round.ts';
import { feedback, LABEL } from '../../support/logs.ts';
import { bash, call, step, submit } from '../../support/replies.ts';

const [WORLD, CHOSEN] = ['tests/world.sh', 'tests/chosen.sh'];
const EDIT_OLD_TEST = bash(`echo 'grep -q hello src/greet.sh' > ${WORLD}`);

/** Gives the label and the files of each run that was asked for. */
function withLongSuite(script: Script, options: RoundOptions = {}) {
  const files = { ...GREETER, [CHOSEN]: 'grep -q echo src/greet.sh\n' };
  const app = new InMemoryRound(script, { files, ...options });
  const { verifier } = app.base;
  const { outcomesOf } = verifier;
  const runs: [string, readonly string[] | undefined][] = [];
  verifier.exceedsLimit = async () => true;
  verifier.selectionFor = async () => [CHOSEN, WORLD];
  verifier.outcomesOf = async (target, signal, only) => {
    runs.push([target.label, only]);
    const all = (await outcomesOf(target, signal))!;
    return all.with({ tests: all.tests.filter(({ name }) => only?.includes(name) ?? true), faults: [] });
  };
  return { app, runs };
}

function reproducing(script: Script) {
  return withLongSuite(script, { requests: [{ ...LABEL, options: { reproduce: true } } as typeof LABEL] });
}

test("the review runs only the designer's files on the base", async () => {
  const { app, runs } = withLongSuite({
    programmer: [FIX],
    designer: [step(EDIT_OLD_TEST, call('hand_in'))],
    critic: [NO_FINDINGS],
  });
  await app.advance();
  expect(runs).toContainEqual(['the base', [WORLD]]);
  expect(runs.filter(([, files]) => !files)).toEqual([]);
  expect(app.round.review?.design?.failing).toEqual([WORLD]);
});

test('a reproduction in an old file is compared with that file alone on the base', async () => {
  const { app, runs } = reproducing({ programmer: [step(EDIT_OLD_TEST, submit('It lacks an l.'))] });
  await app.advance();
  expect(runs).toContainEqual(['the base', [WORLD]]);
  expect(runs.filter(([, files]) => !files)).toEqual([]);
  expect(app.round.outcome).toEqual({ kind: 'tested' });
});

test('a reproduction whose file may be a fixture runs with the selection', async () => {
  const fixture = step(bash("echo 'data' > testdata/case.txt"), submit('A new case.'));
  const { app, runs } = reproducing({ programmer: [fixture, step(testFor('hello'), submit('A test.'))] });
  await app.advance();
  expect(runs.slice(0, 2)).toEqual([
    ['the reproduction', ['testdata/case.txt']],
    ['the reproduction', ['testdata/case.txt', CHOSEN, WORLD]],
  ]);
  expect(runs.filter(([, files]) => !files)).toEqual([]);
});

test("`find_cause` runs the selection on the patch, and the failing test's file on earlier commits", async () => {
  const needsHelo = bash(`echo 'grep -q helo src/greet.sh' > ${CHOSEN}`);
  const { app, runs } = withLongSuite(
    {
      programmer: [
        FIX,
        step(needsHelo, call('find_cause')),
        step(call('give_up', { reason: 'No.', needs: 'Help.' })),
      ],
    },
    { config: 'review: false' },
  );
  await app.advance();
  app.post({ ...feedback('more', 'Keep the old spelling.'), at: '2026-01-01T00:01:00Z' });
  await app.advance();

  expect(runs).toEqual([
    ['the patch', [CHOSEN, WORLD]],
    [expect.stringMatching(/^commit /), [CHOSEN]],
    [expect.stringMatching(/^commit /), [CHOSEN]],
  ]);
  expect(eventsOf(app.round.events, 'action.finished')[1]?.output).toContain(
    'that commit introduced the failure',
  );
});
