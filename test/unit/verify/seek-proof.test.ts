import { Outcomes } from '../../../src/verify/suites/outcomes.ts';
import { selectTests, type TestSelection } from '../../../src/verify/suites/selection.ts';
import type { Suite, TreeToTest } from '../../../src/verify/suites/suite.ts';
import { seekProof } from '../../../src/verify/verdict/seek-proof.ts';
import type { TestedPatch } from '../../../src/verify/verdict/tested-patch.ts';

const FILE = 'test_a.py';
const NEW = `${FILE}::test_new`;
const OLD_TEXT = 'def test_old():\n    pass\n';

type Status = 'passed' | 'failed' | 'missing';
/** The new test's results in successive runs, by tree and part. The last result repeats. */
type Script = Partial<Record<`${'patch' | 'tests'} ${'name' | 'file' | 'whole'}`, Status[]>>;

/** Judges a patch that adds one test to a slow suite. Unless the script says otherwise, that test is a proof. */
async function judge(script: Script, { changesSource = true } = {}) {
  const made = new Map<string, Outcomes[]>();

  function outcomesOf(status: Status, selection: TestSelection): Outcomes {
    const others = [
      ...(selection.tests ? [] : [{ name: `${FILE}::test_old`, file: FILE }]),
      ...(selection.files ? [] : [{ name: 'test_b.py::test', file: 'test_b.py' }]),
    ].map((test) => ({ ...test, status: 'passed' as const }));
    const tests = [...others, ...(status === 'missing' ? [] : [{ name: NEW, file: FILE, status }])];
    // As with a coverage threshold, a narrowed run fails whatever its tests do.
    const execution = { command: 'pytest', ending: 'exited', exitCode: selection.files ? 1 : 0 } as const;
    const report = { runners: ['pytest'], tests, faults: [], complete: true };
    return new Outcomes(
      { kind: 'per-test', ...execution, ...report, output: `${FILE} 0%`, durationMs: 20_000 },
      selection,
    );
  }

  function suiteOf(selection: TestSelection): Suite {
    const part = selection.tests ? 'name' : selection.files ? 'file' : 'whole';
    const known = ({ tree }: TreeToTest) => made.get(`${tree} ${part}`) ?? [];
    async function run(target: TreeToTest, index = 0) {
      const key = `${target.tree} ${part}` as keyof Script;
      const statuses = script[key] ?? [target.tree === 'patch' ? 'passed' : 'failed'];
      made.set(key, known(target));
      return (known(target)[index] ??= outcomesOf(statuses[index] ?? statuses.at(-1)!, selection));
    }
    return {
      files: selection.files,
      isByName: part === 'name',
      run,
      known,
      runs: (target, count) => Promise.all(Array.from({ length: count }, (_, index) => run(target, index))),
      startAhead: () => ({ ended: Promise.resolve(), cancel: async () => {} }),
      only: (tests) => suiteOf(selectTests(tests)),
    } as Suite;
  }

  const suite = suiteOf({});
  const patched = { commit: 'commit', tree: 'patch', label: 'the patch' };
  const afterText = `${OLD_TEXT}def test_new():\n    assert fixed()\n`;
  const tested = {
    suite,
    nearest: [FILE],
    narrows: true,
    focus: (files: string[]) => suiteOf({ files }),
    split: {
      testChanges: [{ path: FILE, role: 'test', isNew: false, beforeText: OLD_TEXT, afterText }],
      sourceChanges: [],
      testsOnlyTree: changesSource ? 'tests' : 'patch',
    },
    base: outcomesOf('missing', {}),
    patched,
    after: await suite.run(patched),
    testLimitMs: 900_000,
  } as unknown as TestedPatch;
  const { verdict, flaky } = await seekProof(tested, async () => ({ verdict: 'rejected', reason: 'Alone.' }));
  return { verdict, flaky, runs: Object.fromEntries([...made].map(([key, runs]) => [key, runs.length])) };
}

it('proves a good patch with three runs by name', async () => {
  expect(await judge({})).toEqual({
    verdict: 'proven',
    flaky: [],
    runs: { 'patch whole': 1, 'patch name': 1, 'tests name': 2 },
  });
});

it.each([true, false])(
  'leaves a new test that needs other files to the nearest tests (changed source: %s)',
  async (changesSource) => {
    const { verdict } = await judge(
      { 'patch name': ['failed'], 'patch file': ['failed'] },
      { changesSource },
    );
    expect(verdict).toBe('rejected');
  },
);

it.each<[string, Script]>([
  ['pass with the fix', { 'patch name': ['failed'] }],
  ['fail without it', { 'tests name': ['passed'] }],
])('repeats a proof once more that needs its file to %s', async (_, script) => {
  expect((await judge(script)).verdict).toBe('proven');
  const lucky = await judge({ ...script, 'tests file': ['failed', 'failed', 'passed'] });
  expect(lucky).toMatchObject({ verdict: 'passing', flaky: [NEW] });
});

it('takes no proof from a run by name that fails with no test of that name, as with a row that the fix adds', async () => {
  expect((await judge({ 'tests name': ['missing'], 'tests file': ['missing'] })).verdict).toBe('passing');
});

it('selects by file where a name cannot be handed to the runner', () => {
  expect(selectTests([{ name: 'a.js › splits at \0', file: 'a.js' }])).toEqual({ files: ['a.js'] });
});
