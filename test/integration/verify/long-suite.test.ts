import { join } from 'node:path';
import { within } from '../../../src/base/deferred.ts';
import { combineRecipes } from '../../../src/environment/detect/combine-recipes.ts';
import { createHostProvider } from '../../../src/sandbox/host-provider.ts';
import { RunSlots } from '../../../src/sandbox/run-slots.ts';
import type { SandboxProvider } from '../../../src/sandbox/sandbox.ts';
import type { TestEnvironmentOptions } from '../../support/environment.ts';
import type { Files } from '../../support/git.ts';
import { tempDirectory } from '../../support/temp.ts';
import { createProject, describeWith, type Project } from './project.ts';

/** Two CPUs, and a clock on which a run that prints "slow" takes 20 seconds. */
function withSlowClock(host: SandboxProvider): SandboxProvider {
  return {
    ...host,
    runSlots: new RunSlots({ cpus: 2, cpusPerRun: 1 }),
    async open(spec) {
      const sandbox = await host.open(spec);
      const run: typeof sandbox.run = async (command, options) => {
        const result = await sandbox.run(command, options);
        return result.output.includes('slow\n') ? { ...result, durationMs: 20_000 } : result;
      };
      return { ...sandbox, run };
    },
  };
}

describeWith('python3 --version')('a long suite', () => {
  const GAP = '\n\n\n\n';
  const calc = (unit: number, scale: number, spare: number) =>
    `UNIT = ${unit}${GAP}SCALE = ${scale}${GAP}SPARE = ${spare}\n`;
  const fileOf = (imports: string, body: string) =>
    `import unittest\n${imports}\nclass T(unittest.TestCase):\n    def test_it(self):\n        ${body}\n`;
  const NEAR = fileOf('import calc', 'assert calc.UNIT > 0');
  const FILES = {
    'calc.py': calc(1, 1, 1),
    'test_calc.py': NEAR,
    'test_far.py': fileOf('import calc', 'assert calc.UNIT == calc.SCALE'),
    'test_other.py': fileOf('', 'print("slow")'),
  };
  const TEST = 'python3 -m unittest';
  const createLongSuite = (options: TestEnvironmentOptions = {}) =>
    createProject({
      provider: withSlowClock(createHostProvider()),
      files: FILES,
      commands: { test: TEST },
      ...options,
    });
  let project: Project;
  beforeAll(async () => {
    project = await createLongSuite();
  });

  it('runs whole once, and tries a hunk only with the files that reach it', async () => {
    const { verdict, hunks, warnings } = await project.verify({
      'calc.py': calc(2, 2, 2),
      'test_calc.py': `${NEAR}    def test_new(self):\n        assert calc.UNIT == 2\n`,
    });
    expect(verdict).toBe('proven');
    expect(hunks.map(({ status, test }) => [status, test])).toEqual([
      ['needed', 'test_calc.T.test_new'],
      ['needed', 'test_far.T.test_it'],
      ['unneeded-nearby', undefined],
    ]);
    expect(warnings.map(({ message }) => message)).toEqual([
      'None of the nearest tests needs the change at `calc.py:9`.',
    ]);
    expect(project.runs.filter((label) => !label.includes('('))).toEqual(['the base', 'the patch']);
    expect(project.runs).toEqual([...new Set(project.runs)]);
  });

  describe('with a hunk whose run was started ahead, and waits for a file', () => {
    const waitingFor = (path: string) => ({
      'calc.py': calc(2, 2, 2),
      'test_calc.py': `${NEAR}    def test_new(self):
        import os, time
        assert calc.UNIT == 2
        while calc.SCALE == 2 and calc.SPARE == 1 and not os.path.exists('${path}'):
            open('${path}.awaited', 'w').close()
            time.sleep(0.05)
`,
    });

    it('runs the linter meanwhile', async () => {
      const linted = join(tempDirectory(), 'linted');
      const { verify, runs } = await createLongSuite({ commands: { test: TEST, lint: `touch '${linted}'` } });
      const { hunks } = await verify(waitingFor(linted));
      expect(hunks.map(({ status }) => status)).toEqual(['needed', 'needed', 'unneeded-nearby']);
      // A run that had waited out its limit would have been made again.
      expect(runs).toEqual([...new Set(runs)]);
    });

    it('ends that run when another project rejects the patch', async () => {
      const inCalc = (files: Files) =>
        Object.fromEntries(Object.entries(files).map(([path, text]) => [`calc/${path}`, text]));
      const member = (name: string, test: string) => ({
        name,
        needs: [],
        recipe: { image: {}, commands: { test }, directory: name, env: {}, sources: {}, dependencyGlobs: [] },
      });
      const { verify, environment } = await createLongSuite({
        files: { ...inCalc(FILES), 'web/check.sh': 'true\n' },
        recipe: combineRecipes([member('calc', TEST), member('web', 'bash check.sh')], {}),
      });
      const never = join(tempDirectory(), 'never');
      const failsOnceAwaited = `until [ -e '${never}.awaited' ]; do sleep 0.05; done; false\n`;
      const patch = { ...inCalc(waitingFor(never)), 'web/check.sh': failsOnceAwaited };
      expect(await verify(patch)).toMatchObject({ verdict: 'rejected' });
      const takingAll = environment.runSlots.run({ cpus: 2 }, (withCpus) => withCpus(async () => 'idle'));
      expect(await within(5000, takingAll, 'busy')).toBe('idle');
    });
  });

  it('still shows an old assertion that the patch rewrites', async () => {
    const { warnings } = await project.verify({
      'calc.py': calc(0, 0, 1),
      'test_calc.py': NEAR.replace('> 0', '== 0'),
    });
    expect(warnings.map(({ kind }) => kind)).toContain('changed-assertion');
  });

  describe('with state that its first file sets, and nearest tests that are too slow to go first', () => {
    const SLOW_NEAR = fileOf(
      'import calc, state, time',
      'time.sleep(2.1 if state.ready and calc.UNIT == 1 else 0)',
    );
    const patchWith = (assertion: string) => ({
      'calc.py': calc(2, 2, 1),
      'test_calc.py': `${SLOW_NEAR}    def test_new(self):\n        assert ${assertion}\n`,
    });
    let stateful: Project;
    beforeAll(async () => {
      stateful = await createProject({
        provider: withSlowClock(createHostProvider()),
        files: {
          'calc.py': calc(1, 1, 1),
          'state.py': 'ready = False\n',
          'test_a.py': fileOf('import state', 'print("slow"); state.ready = True'),
          'test_calc.py': SLOW_NEAR,
          'test_far.py': fileOf('import calc, state', 'assert state.ready and calc.UNIT == calc.SCALE'),
        },
        commands: { test: 'python3 -m unittest' },
      });
    });

    it('rejects a new test that needs that state', async () => {
      expect(await stateful.verify(patchWith('state.ready and calc.UNIT == 2'))).toMatchObject({
        verdict: 'rejected',
        failingNew: ['test_calc.T.test_new'],
        reason: expect.stringContaining('must not depend on the others'),
      });
      expect(stateful.runs.slice(0, 2)).toEqual(['the base', 'the patch']);
    });

    it('tries a hunk with all files where those that reach it need that state', async () => {
      const { hunks } = await stateful.verify(patchWith('calc.UNIT == 2'));
      expect(hunks.map(({ test }) => test)).toEqual(['test_calc.T.test_new', 'test_far.T.test_it']);
    });
  });
});
