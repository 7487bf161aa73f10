import { packageFile } from '../../../src/base/package-files.ts';
import { executeSuite } from '../../../src/verify/suites/suite-run.ts';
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
      config: { limits: { testSeconds: 6, auditSeconds: 0 } },
    });
    const result = await limited.verify({ 'calc.js': FIXED, [TEST]: HEADER + ADDS + NEGATIVE });
    expect(result).toMatchObject({
      verdict: 'proven',
      reason: expect.stringContaining(
        'exceeds its limit of 6 s, so only a part ran: 2 tests from 1 of 2 test files, with all that import the changed code directly.',
      ),
      scope: { kind: 'related', files: [TEST] },
      hunks: [],
    });
    expect(warningsOf(result)).toEqual(['related-tests-only']);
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
