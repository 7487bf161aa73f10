import { combineRecipes } from '../../../src/environment/detect/combine-recipes.ts';
import type { Project } from '../../../src/environment/recipe.ts';
import { isGreen } from '../../../src/render/proof.ts';
import { describeSuiteRun, runSuite } from '../../../src/verify/suites/suite-run.ts';
import { createVerifier } from '../../../src/verify/verifier.ts';
import { createEnvironment } from '../../support/environment.ts';
import type { Files } from '../../support/git.ts';

/** A test script that prints TAP, with one test for each condition. */
function checks(source: string, conditions: Record<string, string>): string {
  const lines = Object.entries(conditions).map(
    ([name, condition], index) => `${condition} || printf 'not '; echo 'ok ${index + 1} - ${name}'`,
  );
  return [`eval "$(cat ${source})"`, ...lines, `echo 1..${lines.length}`, ''].join('\n');
}

function member(name: string, commands: Project['commands'], needs: string[] = []) {
  const own = { test: 'bash tests/run.sh', ...commands };
  const recipe = {
    image: {},
    commands: own,
    directory: name,
    env: { NAME: name },
    sources: {},
    dependencyGlobs: [],
  };
  return { name, needs, recipe };
}

const libChecks = { one: '[ $one = 1 ]' };
const files = {
  'lib/lib.sh': 'one=1\ntwo=3\nlabel=Sum\n',
  'lib/tests/run.sh': checks('./lib.sh', libChecks),
  'app/tests/run.sh': checks('../lib/built.sh', { label: '[ $label = Sum ]', named: '[ $NAME = app ]' }),
  'web/web.sh': 'colour=red\n',
  'web/tests/run.sh': checks('./web.sh', { one: 'true' }),
  'old/old.sh': 'a=1\n',
};
const members = [
  member('lib', { build: 'cp lib.sh built.sh' }),
  member('app', {}, ['lib']),
  member('web', { lint: '! grep -Hn blue web.sh' }),
  member('old', { setup: 'echo no such package; exit 3' }),
];
const fix = {
  'lib/lib.sh': 'one=1\ntwo=2\nlabel=Sum\n',
  'lib/tests/run.sh': checks('./lib.sh', { ...libChecks, two: '[ $two = 2 ]' }),
};

const setUp = createEnvironment({ files, recipe: combineRecipes(members, {}) }).then((project) => ({
  ...project,
  verifier: createVerifier({ environment: project.environment, protectedPaths: [], runsToProve: 1 }),
}));

async function verify(changes: Files, more: object = {}) {
  const { verifier, commit, patchOf } = await setUp;
  return verifier.verify({ commit, patch: await patchOf(changes), ...more });
}

it('runs the changed project and those that need it, and lists the rest', async () => {
  const verification = await verify(fix);
  expect(verification).toMatchObject({
    verdict: 'proven',
    failToPass: ['lib › two'],
    totals: { passed: 4 },
    hunks: [{ path: 'lib/lib.sh', status: 'needed', test: 'lib › two' }],
    untested: ['web/', 'old/'],
    warnings: [{ kind: 'runner-config' }, { kind: 'changed-test' }],
  });
  expect(isGreen({ verification })).toBe(true);
});

it('rejects a patch that breaks a project which needs the changed one', async () => {
  expect(await verify({ 'lib/lib.sh': 'one=1\ntwo=3\nlabel=Total\n' })).toMatchObject({
    verdict: 'rejected',
    regressions: ['app › label'],
  });
});

it('audits and lints a second project, and names a broken one without being blocked by it', async () => {
  const verification = await verify({ ...fix, 'web/web.sh': 'colour=blue\n', 'old/old.sh': 'a=2\n' });
  expect(verification).toMatchObject({
    verdict: 'proven',
    hunks: expect.arrayContaining([expect.objectContaining({ path: 'web/web.sh', status: 'unneeded' })]),
    untested: expect.arrayContaining(['old/']),
    untouchedProjects: [],
  });
  expect(verification.warnings.map(({ message }) => message)).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/New errors from .*\nweb\.sh:1:colour=blue/),
      expect.stringMatching(/^Project `old` was not judged.*exited with code 3/s),
    ]),
  );
  expect(isGreen({ verification })).toBe(false);
});

it('cannot verify a patch to the broken project alone', async () => {
  expect(await verify({ 'old/old.sh': 'a=2\n' })).toMatchObject({
    verdict: 'unverified',
    output: expect.stringContaining('no such package'),
  });
});

it('allows the removal of a test only in the project that is named', async () => {
  const changes = { 'web/tests/run.sh': checks('./web.sh', { red: '[ $colour = red ]' }) };
  const removing = (name: string) => verify(changes, { removals: [{ name, reason: 'It checks nothing.' }] });
  expect(await removing('web › one')).toMatchObject({ verdict: 'passing', removed: [{ name: 'web › one' }] });
  expect(await removing('lib › one')).toMatchObject({ verdict: 'rejected', regressions: ['web › one'] });
});

it("runs a designer's or a candidate's tests in their own project, under the same names", async () => {
  const { verifier, commit, patchOf } = await setUp;
  const { tree } = await patchOf({ 'lib/tests/run.sh': fix['lib/tests/run.sh'] });
  const outcomes = await verifier.outcomesOf({ commit, tree, label: 'tests' }, undefined, [
    'lib/tests/run.sh',
  ]);
  expect(outcomes?.tests.map(({ name, status }) => `${name}: ${status}`)).toEqual([
    'lib › one: passed',
    'lib › two: failed',
  ]);
});

it('names the broken project in a run of all', async () => {
  const { environment, commit } = await setUp;
  expect(environment.notes).toEqual([expect.stringContaining('The setup of project `old` failed')]);
  expect(describeSuiteRun(await runSuite(environment, { commit }))).toMatch(
    /\(4 passed, 1 failed, 0 skipped\); in `old`, the setup/,
  );
});

it('fails as a whole only when no project is left', async () => {
  const broken = ['lib', 'web'].map((name) => member(name, { setup: 'exit 3' }));
  await expect(createEnvironment({ files, recipe: combineRecipes(broken, {}) })).rejects.toThrow(
    'Project `lib`: Setup failed with exit code 3.',
  );
});
