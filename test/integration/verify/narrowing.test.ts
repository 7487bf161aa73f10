import { packageFile } from '../../../src/base/package-files.ts';
import { createHostProvider } from '../../../src/sandbox/host-provider.ts';
import { RunSlots } from '../../../src/sandbox/run-slots.ts';
import { Outcomes } from '../../../src/verify/suites/outcomes.ts';
import { RunMemory } from '../../../src/verify/suites/run-memory.ts';
import { executeSuite } from '../../../src/verify/suites/suite-run.ts';
import { createSuite } from '../../../src/verify/suites/suite.ts';
import { createEnvironment, type TestEnvironmentOptions } from '../../support/environment.ts';
import { createProject, describeWith, warningsOf, type Project } from './project.ts';

async function narrowed(command: string, files: string[], options: TestEnvironmentOptions) {
  const { environment, commit } = await createEnvironment(options);
  const run = await executeSuite(environment, { commit }, { command, files });
  if (run.kind !== 'per-test' || !run.complete) throw new Error(JSON.stringify(run));
  return [...run.tests, ...run.faults].map(({ name }) => name);
}

describeWith('pytest --version')('a Python run', () => {
  const files = {
    'tests/__init__.py': '',
    'tests/test_a.py': 'import unittest\nclass A(unittest.TestCase):\n    def test_it(self): pass\n',
    'tests/test_b.py': 'raise RuntimeError("imported")\n',
  };
  const recipe = { env: { PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1' } };

  it.each([
    ['pytest tests/test_b.py && pytest tests', 'tests/test_a.py::A::test_it'],
    ['python3 -m unittest', 'tests.test_a.A.test_it'],
  ])('of `%s` does not even import the other files', async (command, name) => {
    expect(await narrowed(command, ['tests/test_a.py'], { files, recipe })).toEqual([name]);
  });
});

it('narrows jest in a subfolder', async () => {
  const command = `node ${packageFile('node_modules/jest/bin/jest.js')}`;
  const files = {
    'web/package.json': '{ "jest": { "transform": {} } }',
    'web/a.test.js': "it('a', () => {});",
    'web/b.test.js': "it('b', () => {});",
  };
  const names = await narrowed(command, ['web/b.test.js'], { files, recipe: { directory: 'web' } });
  expect(names).toEqual(['b.test.js › b']);
});

describe('a slow suite', () => {
  const HEADER =
    "const test = require('node:test');\nconst assert = require('assert');\nconst calc = require('../calc.js');\n";
  const ADDS = "test('adds', () => assert.equal(calc.add(1, 2), 3));\n";
  const NEGATIVE = "test('negative', () => assert.equal(calc.add(-1, -2), -3));\n";
  const FIXED = 'exports.add = (a, b) => a + b;\nexports.zero = 0;\n';
  const TEST = 'test/calc.test.js';
  const files = {
    'calc.js': 'exports.add = (a, b) => Math.abs(a + b);\nexports.zero = 0;\n',
    [TEST]: HEADER + ADDS,
    'test/slow.test.js': `${HEADER}test('zero', async () => {\n  await new Promise((done) => setTimeout(done, 5000));\n  assert.equal(calc.zero, 0);\n});\n`,
  };
  let project: Project;
  const wholeRuns = () => project.runs.splice(0).filter((label) => !label.includes('(1 test file)'));
  beforeAll(async () => {
    project = await createProject({ files, commands: { test: 'node --test' } });
    await project.verifier.testAhead(project.commit, new AbortController().signal);
    expect(wholeRuns()).toEqual(['the base']);
  });

  it('runs whole only once for a proof', async () => {
    expect(await project.verify({ 'calc.js': FIXED, [TEST]: HEADER + ADDS + NEGATIVE })).toMatchObject({
      verdict: 'proven',
      failToPass: [`${TEST} › negative`],
      totals: { passed: 3 },
      hunks: [{ path: 'calc.js', status: 'needed', test: `${TEST} › negative` }],
    });
    expect(wholeRuns()).toEqual(['the patch']);
  });

  it('is not waited for when a near test breaks', async () => {
    expect(await project.verify({ 'calc.js': 'exports.add = () => 42;\n' })).toMatchObject({
      verdict: 'rejected',
      regressions: [`${TEST} › adds`],
      scope: { kind: 'nearest', files: [TEST] },
    });
    expect(wholeRuns()).toEqual([]);
  });

  it('gives way to the related tests where it exceeds its limit, and says so', async () => {
    const limited = await createProject({
      files: {
        'calc.js': files['calc.js'],
        [TEST]: files[TEST],
        'far/away/slow.test.js':
          "require('node:test')('waits', () => new Promise((done) => setTimeout(done, 60_000)));",
      },
      commands: { test: 'node --test' },
      config: { limits: { testSeconds: 6 } },
    });
    const result = await limited.verify({
      'calc.js': FIXED,
      'extra.js': 'exports.one = 1;\n',
      [TEST]: HEADER + ADDS + NEGATIVE,
    });
    expect(result).toMatchObject({
      verdict: 'proven',
      reason: expect.stringContaining(
        'exceeds its limit of 6 s, so only a part ran: 2 tests from 1 of 2 test files, with all that import the changed code directly.',
      ),
      scope: { kind: 'related', files: [TEST] },
      // The tests that did not run may need the other change.
      hunks: [{ status: 'needed' }, { path: 'extra.js', status: 'unneeded-nearby' }],
    });
    expect(warningsOf(result)).toEqual([
      'related-tests-only',
      'untested-hunk extra.js',
      'untested-change extra.js',
    ]);
    expect(result.warnings.at(-1)?.message).toMatch(/^None of the chosen tests runs extra.js/);
  });
});

describeWith('python3 --version')('tests that depend on each other', () => {
  const caseOf = (body: string) =>
    `import time, unittest, state\nclass T(unittest.TestCase):\n    def test_it(self):\n        ${body}\n`;

  it('neither reject nor prove a patch by being run alone', async () => {
    const project = await createProject({
      files: {
        'state.py': 'ready = False\n',
        'test_first.py': caseOf('time.sleep(5); state.ready = True'),
        'test_state.py': caseOf('assert state.ready'),
      },
      commands: { test: 'python3 -m unittest' },
    });
    const result = await project.verify({
      'state.py': 'ready = False\nunused = 1\n',
      'test_state.py': `${caseOf('assert state.ready')}    def test_too(self):\n        assert state.ready\n`,
    });
    expect(result).toMatchObject({ verdict: 'passing', failToPass: [], regressions: [] });
  });
});

describeWith('pytest --version')('tests by name, and all files but some', () => {
  const python = (name: string) =>
    `import unittest\nclass ${name}(unittest.TestCase):\n${['x', 'y', 'z'].map((each) => `    def test_${each}(self): pass\n`).join('')}`;
  const script = (header = '') =>
    `${header}describe('a (b)', () => { for (const title of ['x?', 'y', 'z #12']) it(title, () => {}); });`;
  const scripts = (header?: string) => ({ 'a.test.js': script(header), 'b.test.js': script(header) });

  it.each([
    ['pytest -p no:cacheprovider', { 'test_a.py': python('A'), 'test_b.py': python('B') }],
    ['python3 -m unittest', { 'test_a.py': python('A'), 'test_b.py': python('B') }],
    ['node --test', scripts("const { describe, it } = require('node:test');")],
    [`${packageFile('node_modules/.bin/jest')} -i --config '{"transform":{}}'`, scripts()],
  ])('are selected under `%s`', async (command, files) => {
    const recipe = { env: { PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1' } };
    const { environment, commit, repository } = await createEnvironment({ files, recipe });
    const [first = '', second = ''] = Object.keys(files);
    const shard = new Outcomes(await executeSuite(environment, { commit }, { command, except: [second] }));
    expect(shard.passed.map(({ file }) => file)).toEqual([first, first, first]);

    const chosen = shard.passed.filter(({ name }) => !name.endsWith('y'));
    const suite = createSuite({ environment, command, memory: new RunMemory() });
    const named = await suite
      .only(chosen)
      .run({ commit, tree: await repository.treeOf(commit), label: 'it' });
    expect(named.tests.map(({ name }) => name)).toEqual(chosen.map(({ name }) => name));
    expect(named.agreesWith(shard)).toBe(true);
  });
});

describeWith('python3 --version')('one quick test among five slow files', () => {
  const calc = (low: string, high: string) =>
    `def low(x):\n    return ${low}\n\n\n\ndef high(x):\n    return ${high}\n`;
  const SLOW =
    'import time, unittest, calc\nclass T(unittest.TestCase):\n    def test_slow(self):\n        time.sleep(1.1)\n';

  it('is proven, repeated and audited by its name alone', async () => {
    const paths = [1, 2, 3, 4, 5].map((index) => `test_${index}.py`);
    const project = await createProject({
      provider: { ...createHostProvider(), runSlots: new RunSlots({ cpus: 2, cpusPerRun: 1 }) },
      files: { 'calc.py': calc('x', 'x'), ...Object.fromEntries(paths.map((path) => [path, SLOW])) },
      commands: { test: 'python3 -m unittest' },
    });
    const added = '    def test_quick(self):\n        assert (calc.low(-1), calc.high(10)) == (0, 9)\n';
    const result = await project.verify({
      'calc.py': calc('max(x, 0)', 'min(x, 9)'),
      ...Object.fromEntries(paths.map((path) => [path, `# Slow.\n${SLOW}`])),
      'test_3.py': SLOW + added,
    });
    const needed = { status: 'needed', test: 'test_3.T.test_quick' };
    expect(result).toMatchObject({
      verdict: 'proven',
      failToPass: [needed.test],
      hunks: [needed, needed],
      warnings: [],
    });
    expect(project.runs.sort()).toEqual([
      'the base',
      'the base with only the test changes (T.test_quick)',
      'the base with only the test changes (T.test_quick) again, to rule out chance',
      'the patch',
      'the patch (T.test_quick)',
      'the patch without calc.py:2 (T.test_quick)',
      'the patch without calc.py:7 (T.test_quick)',
    ]);
  });
});
