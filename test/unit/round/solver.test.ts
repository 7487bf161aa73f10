// What the critic's solver may count, over a sandbox that gives scripted answers in place of CrossHair's.
import { eventsOf } from '../../../src/events/run-event.ts';
import { doubtsOfRound } from '../../../src/render/doubts.ts';
import { renderDescription } from '../../../src/render/pull-request.ts';
import { traceBlocks } from '../../../src/render/trace.ts';
import type { SolverAnswer, SolverRequest } from '../../../src/round/review/solver/crosshair.ts';
import { replayCommand } from '../../../src/round/review/solver/replay.ts';
import type { Step } from '../../support/in-memory-model.ts';
import {
  FINDING,
  FIX,
  GREETER,
  HAND_IN_PASSING,
  InMemoryRound,
  NO_FINDINGS,
} from '../../support/in-memory-round.ts';
import { bash, call, step, submit } from '../../support/replies.ts';

const write = (text: string) => bash(`echo '${text}' > src/ship.py`);
const FIX_IN_PYTHON = step(write('patched'), ...FIX.calls);
const UNCHANGED = step(submit('Spell hello.'));
const CODE = 'def contract(cents: int): ...';
const search = (goal = 'contract', more = {}) => step(call('find_input', { goal, code: CODE, ...more }));
const report = (example: string) =>
  step(call('report', { findings: [{ kind: 'requirement', text: '$50 is not free.', example }] }));

const FOUND: SolverAnswer = { outcome: 'found', input: 'cents=5000', seen: 'It raises.', before: '0' };
const BROKEN = 'The rule is broken: AssertionError()';
const DIFFERS = 'The result is now 499';

interface Options {
  config?: string;
  programmer?: Step[];
  /** What a search prints. */
  answer?: SolverAnswer | string;
  installationError?: string;
  /** What a replay fails with, by the content of src/ship.py. Elsewhere it passes. */
  failures?: Record<string, string>;
}

async function played(critic: Step[], options: Options = {}) {
  const { config = 'solver: true', programmer = [FIX_IN_PYTHON, UNCHANGED], failures = {} } = options;
  const { answer = FOUND, installationError } = options;
  const files = { ...GREETER, 'src/ship.py': 'base\n' };
  const app = new InMemoryRound({ programmer, designer: [HAND_IN_PASSING], critic }, { config, files });
  const searches: SolverRequest[] = [];
  let installations = 0;

  const { environment } = app.base;
  const open = environment.open.bind(environment);
  environment.open = async (target) => {
    const workspace = await open(target);
    const { sandbox } = workspace;
    const run = sandbox.run.bind(sandbox);
    const failure = failures[app.repository.filesOf(target.tree ?? target.commit)['src/ship.py']!.trim()];
    sandbox.run = async (command, settings) => {
      const result = await run(command, settings);
      if (command.endsWith('install.sh')) {
        installations += 1;
        return { ...result, exitCode: installationError ? 1 : 0, output: installationError ?? '' };
      }
      if (!command.includes('python3')) return result;
      return { ...result, exitCode: failure ? 1 : 0, output: failure ?? '' };
    };
    sandbox.script = async (script, { input }) => {
      const result = { exitCode: 0, stdout: Buffer.from(''), stderr: '', overflowed: false };
      if (!script.includes('search.py')) return result;
      searches.push(JSON.parse(String(input)) as SolverRequest);
      return { ...result, stdout: Buffer.from(typeof answer === 'string' ? answer : JSON.stringify(answer)) };
    };
    return workspace;
  };
  await app.advance();

  const requests = app.requests.filter(({ speaker }) => speaker === 'critic');
  return {
    app,
    searches,
    installations,
    offered: requests[0]!.actions.map(({ name }) => name),
    told: requests.map(({ messages }) => (messages.at(-1) as { text: string }).text),
    outcomes: eventsOf(app.round.events, 'solver.searched').map((event) => event.search.outcome),
    doubts: doubtsOfRound(app.round),
  };
}

describe('the setting', () => {
  test('is off by default, and then no request to the model mentions the solver', async () => {
    const { app } = await played([NO_FINDINGS], { config: '' });
    expect(JSON.stringify(app.requests)).not.toMatch(/find_input|solver|property test/i);
  });

  test('gives the critic the solver for a patch to Python, and installs nothing until it is called', async () => {
    const { offered, told, installations } = await played([NO_FINDINGS]);
    expect(offered).toContain('find_input');
    expect(told[0]).toMatch(/contract for find_input.*For other code, write a property test/);
    expect(installations).toBe(0);
  });

  test('asks for a seeded property test where only tests are in Python', async () => {
    const programmer = [step(bash("echo 'pass' > test_greet.py"), ...FIX.calls)];
    const { offered, told } = await played([NO_FINDINGS], { programmer });
    expect(offered).not.toContain('find_input');
    expect(told[0]).toMatch(/write a property test.*fixed seed.*tests run with: sh tap.sh/);
    expect(told[0]).not.toContain('find_input');
  });
});

describe('an input that the solver finds', () => {
  const failures = { patched: BROKEN };

  test('backs the finding that names it, and the evidence and the trace say where it came from', async () => {
    const { app, told, doubts } = await played([search(), report('S1')], { failures });
    expect(told[1]).toMatch(/found the input S1: cents=5000[^]*fails with the patch, and passes without it/);
    expect(doubts).toHaveLength(1);
    expect(doubts[0]!.evidence).toMatch(
      /^A solver \(CrossHair\) found the input cents=5000\.[^]*contract\(cents=5000\)[^]*it passes[^]*rule is broken/,
    );
    expect(traceBlocks(app.round).join('\n')).toMatch(/```python\ndef contract[^]*solver found the input S1/);
    expect(app.base.workspaces.open).toBe(0);
  });

  test('is no doubt unless the critic reports it', async () => {
    const { outcomes, doubts } = await played([search(), NO_FINDINGS], { failures });
    expect(outcomes).toEqual(['replayed']);
    expect(doubts).toEqual([]);
  });

  test.each([
    ['passes with the patch', 'contract', {}],
    ['fails for another reason', 'contract', { patched: 'ModuleNotFoundError: helper' }],
    ['differs without the patch too', 'difference', { patched: DIFFERS, base: DIFFERS }],
  ])('counts for nothing if its replay %s', async (_, goal, failures) => {
    const { told, outcomes, doubts } = await played([search(goal), report('S1'), NO_FINDINGS], { failures });
    expect(outcomes).toEqual(['not-replayed']);
    expect(told[1]).toContain('counts for nothing');
    expect(told[2]).toMatch(/shows no fault[^]*S1/);
    expect(doubts).toEqual([]);
  });

  test('may break a rule that the base breaks too', async () => {
    const { told } = await played([search(), NO_FINDINGS], { failures: { ...failures, base: BROKEN } });
    expect(told[1]).toMatch(/S1[^]*fails without it too/);
  });

  test.each([
    ['still fails', { ...failures, revised: BROKEN }, [expect.stringContaining('A solver')]],
    ['passes', failures, []],
  ])('is replayed on the revision, where it %s', async (_, failures, evidence) => {
    const programmer = [FIX_IN_PYTHON, step(write('revised'), submit('Spell hello.'))];
    const { doubts } = await played([search(), report('S1'), NO_FINDINGS], { programmer, failures });
    expect(doubts.map((doubt) => doubt.evidence)).toEqual(evidence);
  });
});

test("a search for a difference gets the base's files, and no more time than a command", async () => {
  const { searches, outcomes } = await played([search('difference', { seconds: 9999 }), NO_FINDINGS], {
    failures: { patched: DIFFERS },
  });
  expect(searches).toMatchObject([{ seconds: 120, baseFiles: { 'src/ship.py': btoa('base\n') } }]);
  expect(outcomes).toEqual(['replayed']);
});

test.each<[SolverAnswer | string, RegExp]>([
  [{ outcome: 'nothing', isOutOfTime: false, paths: 2, unrepeatable: 0 }, /2 paths.*no proof/],
  [{ outcome: 'nothing', isOutOfTime: true, paths: 0, unrepeatable: 0 }, /out of time.*no proof[^]*too slow/],
  [{ outcome: 'impure', effect: 'writes a file' }, /writes a file.*refuses side effects.*property test/],
  ['Segmentation fault', /solver failed, which says nothing about the patch/],
])('the answer %j is explained to the critic, and the pull request claims nothing', async (answer, words) => {
  const { app, told } = await played([search(), NO_FINDINGS], { answer });
  expect(told[1]).toMatch(words);
  expect(renderDescription(app.run).split('<details>')[0]).not.toContain('solver');
});

test('a solver that cannot be installed is tried once, and the review goes on and says so', async () => {
  const installationError = 'Retrying\npip could not fetch it.';
  const { app, told, installations } = await played([search(), search(), NO_FINDINGS], { installationError });
  expect(installations).toBe(1);
  expect(told[2]).toMatch(/could not be installed.*pip could not fetch it/);
  expect(renderDescription(app.run)).toContain(
    'a critic has no objection. The solver could not be installed',
  );
});

test('a withheld patch that is published later still says that the solver was missing', async () => {
  const config = 'solver: true\ndoubted: withhold';
  const { app } = await played([search(), FINDING], { config, installationError: 'No index.' });
  expect(app.committed).toEqual([]);
  app.post({ kind: 'publish', id: 'publish', at: '2099-01-01T00:00:00Z', actor: 'ada', on: 1 });
  await app.advance();
  expect(renderDescription(app.run)).toContain('The solver could not be installed');
});

test("a replay runs in the project's folder, and no line of the code can end its heredoc", () => {
  const command = replayCommand({ goal: 'contract', code: 'EOF\nEOF_', input: 'n=1', directory: 'my api' });
  expect(command).toMatch(/^cd '\.\/my api' && PYTHONHASHSEED=0 python3 - <<'EOF__'\n[^]*\nEOF__$/);
});
