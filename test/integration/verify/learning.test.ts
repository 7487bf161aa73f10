import { createVerifier } from '../../../src/verify/verifier.ts';
import { createEnvironment } from '../../support/environment.ts';
import { tempDirectory } from '../../support/temp.ts';
import { describeWith } from './project.ts';

const WAITS =
  'import time, unittest\nclass T(unittest.TestCase):\n    def test_waits(self): time.sleep(1.4)\n';
const EACH_UNIT = `import unittest
from units import UNITS
class T(unittest.TestCase): pass
for unit in UNITS: setattr(T, 'test_' + unit, lambda self: None)
`;

describeWith('python3 --version')('a suite that exceeds its limit', () => {
  it('is learned in pieces once, and then judges a patch without waiting, down to a test that vanishes', async () => {
    const { environment, commit, patchOf } = await createEnvironment({
      files: {
        ...Object.fromEntries(['a', 'b', 'c', 'd'].map((name) => [`test_${name}.py`, WAITS])),
        'units.py': "UNITS = ['gram', 'metre']\n",
        'test_weights.py': EACH_UNIT,
      },
      commands: { test: 'python3 -m unittest' },
      config: { limits: { testSeconds: 5, relatedTestSeconds: 1 } },
    });
    const dataDir = tempDirectory();
    const lines: string[] = [];
    const verifier = () =>
      createVerifier({ environment, protectedPaths: [], dataDir, onProgress: (line) => lines.push(line) });

    await verifier().learn(commit);
    expect(lines.splice(0).filter((line) => line.includes('timed out'))).toEqual([
      expect.stringMatching(/^Tested the base:/),
    ]);
    await verifier().learn(commit);
    await verifier().testAhead(commit, new AbortController().signal);
    expect(lines).toEqual([]);

    expect(
      await verifier().verify({ commit, patch: await patchOf({ 'units.py': "UNITS = ['gram']\n" }) }),
    ).toMatchObject({
      verdict: 'rejected',
      regressions: ['test_weights.T.test_metre'],
      reason: expect.stringContaining('1 of about 5 tests, with all that import the changed code directly'),
      scope: { kind: 'related', files: ['test_weights.py'], testsRun: 1, testsLeftOut: 4, filesLeftOut: 4 },
    });
    expect(lines.join()).not.toContain('timed out');
  });
});

describeWith('python3 --version')('a suite that fits, with a failing test', () => {
  it('is learned once, and then a later verifier has its results', async () => {
    const failing = 'import unittest\nclass T(unittest.TestCase):\n    def test_fails(self): self.fail()\n';
    const project = await createEnvironment({
      files: { 'test_old.py': failing },
      commands: { test: 'python3 -m unittest' },
    });
    // The host's environment has no identity, and so no cache.
    const environment = { ...project.environment, identify: async () => 'one' };
    const dataDir = tempDirectory();
    async function runsOfLearning() {
      const lines: string[] = [];
      const onProgress = (line: string) => lines.push(line);
      await createVerifier({ environment, protectedPaths: [], dataDir, onProgress }).learn(project.commit);
      return lines.filter((line) => line.startsWith('Testing')).length;
    }
    expect([await runsOfLearning(), await runsOfLearning()]).toEqual([2, 0]);
  });
});
