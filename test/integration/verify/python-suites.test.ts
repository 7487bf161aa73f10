import { spawnSync } from 'node:child_process';
import { createEnvironment } from '../../support/environment.ts';
import { createProject } from './project.ts';
import { executeSuite } from '../../../src/verify/suites/suite-run.ts';

const TEST = 'import unittest\nclass T(unittest.TestCase):\n    def test_it(self): pass\n';

describe("a narrowed run of Django's runtests.py", () => {
  // The script's interface: it takes apps as `modules`, and with none it sets up every app.
  const script = `import argparse, os, unittest
RUNTESTS_DIR = os.path.abspath(os.path.dirname(__file__))
SUBDIRS_TO_SKIP = {"": {"samples"}}
parser = argparse.ArgumentParser()
parser.add_argument("modules", nargs="*")
parser.add_argument("--settings")
print("apps: %s." % " ".join(parser.parse_args().modules))
unittest.TextTestRunner().run(unittest.TestLoader().discover(RUNTESTS_DIR))
`;
  const apps = ['basic', 'forms', 'gis_tests', 'samples'];
  const files = Object.fromEntries([
    ['tests/runtests.py', script],
    ...apps.flatMap((app) => [
      [`tests/${app}/__init__.py`, ''],
      [`tests/${app}/tests.py`, TEST],
    ]),
  ]) as Record<string, string>;

  it('sets up only the apps of its files, unless the command names apps or may have a spatial database', async () => {
    const { environment, commit } = await createEnvironment({ files });
    const command = ['', 'basic', '--settings=postgis']
      .map((rest) => `python3 tests/runtests.py ${rest}`)
      .join('; ');
    const selection = { files: apps.slice(1).map((app) => `tests/${app}/tests.py`) };
    const { output } = await executeSuite(environment, { commit }, { command, ...selection });
    expect(output.match(/apps: .*/g)).toEqual(['apps: forms.', 'apps: basic.', 'apps: .']);
  });
});

const python = ['python3', 'python3.14', 'python3.13', 'python3.12'].find(
  (name) => spawnSync(name, ['-c', 'import sys; sys.monitoring']).status === 0,
);
if (!python)
  process.stderr.write('SKIPPED: the test of recorded coverage, which needs Python 3.12 or later.\n');

(python ? describe : describe.skip)('recorded coverage', () => {
  const files = {
    'calc.py':
      'def add():\n    return (lambda: 1)()\nclass Sum:\n    def total(self):\n        return add()\n',
    'test_a.py': `import calc\n${TEST.replace('pass', 'calc.add()')}`,
    'test_b.py': `import calc\n${TEST}    @classmethod\n    def setUpClass(cls): calc.Sum().total()\n`,
  };

  it("has each test file's functions, from the first run of the trusted tree alone", async () => {
    const project = await createProject({ files, commands: { test: `${python} -m unittest` } });
    const { commit, environment, verifier } = project;
    const coverageOf = async (tree: string, index: number) =>
      (await verifier.outcomesOf({ commit, tree, label: 'it' }, undefined, undefined, index))?.run.coverage;
    expect(await coverageOf(environment.trustedTree, 0)).toEqual({
      testFiles: ['test_a.py', 'test_b.py'],
      functions: [
        ['calc.py', 'add', [0, 1]],
        ['calc.py', 'Sum.total', [1]],
      ],
    });
    expect(await coverageOf(environment.trustedTree, 1)).toBeUndefined();
    expect(await coverageOf((await project.patchOf({ 'notes.txt': 'new' })).tree, 0)).toBeUndefined();
  });
});
