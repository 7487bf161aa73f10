// The choice of tests on real git and a real data directory, with a suite whose time is simulated.
import { readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { commitTree } from '../../../src/git/branches.ts';
import { describeScope } from '../../../src/render/scope.ts';
import { pruneVerifierCaches } from '../../../src/verify/suites/cache-files.ts';
import { chooseScope } from '../../../src/verify/suites/choose-scope.ts';
import { relatedScopeOf } from '../../../src/verify/suites/describe-scope.ts';
import { KnownSuite } from '../../../src/verify/suites/record/known-suite.ts';
import { noteWholeRuns, sampleOfLongSuites } from '../../../src/verify/suites/record/trials.ts';
import { RepositorySuites } from '../../../src/verify/suites/repository-suites.ts';
import { createEnvironment } from '../../support/environment.ts';
import type { Files } from '../../support/git.ts';
import { simulatedSuite, simulateRun, type Simulation } from '../../support/simulated-suite.ts';
import { tempDirectory } from '../../support/temp.ts';

const OTHERS = Array.from({ length: 58 }, (_, index) => `far/tests/test_${index}.py`);
const [OWN, IMPORTER, LAST_IMPORTER] = [
  'tests/test_calc.py',
  'shop/tests/test_till.py',
  'shop/tests/test_vat.py',
];
const SECONDS = Object.fromEntries([...OTHERS, IMPORTER, LAST_IMPORTER, OWN].map((path) => [path, 5]));
const SOURCE = { 'calc.py': 'def add(a, b):\n    return a + b\n' };
const FIX = { ...SOURCE, [OWN]: 'from calc import add\n# more\n' };

let project: Awaited<ReturnType<typeof createEnvironment>>;
let dataDir: string;

beforeAll(async () => {
  const files = {
    ...Object.fromEntries(OTHERS.map((path) => [path, 'from json import load\n'])),
    'calc.py': 'def add(a, b):\n    return 0\n',
    [OWN]: 'from calc import add\n',
    [IMPORTER]: 'from calc import add\n',
    [LAST_IMPORTER]: 'from calc import add\n',
  };
  project = await createEnvironment({
    files,
    commands: { test: 'pytest' },
    config: { limits: { testSeconds: 200 } },
  });
});
beforeEach(() => {
  dataDir = tempDirectory();
});

type Behaviour = (side: string, selection: readonly string[] | undefined) => Partial<Simulation>;

/** One verdict's choice, by a verifier that shares only the data directory with earlier ones. */
async function choose(behaviour: Behaviour = () => ({}), files: Files = FIX, head = project.commit) {
  const { environment, repository, commit, patchOf } = project;
  const log: string[] = [];
  const whole = simulatedSuite(
    ({ label }, selection) => ({ seconds: SECONDS, limitSeconds: 200, ...behaviour(label, selection) }),
    log,
  );
  const patch = await repository.diff(head, (await patchOf(files)).tree);
  const recorded = { environment, whole, known: new KnownSuite(environment, dataDir), selections: new Map() };
  const standing =
    head === commit ? [] : [{ tests: ['far.tests.test_56.T.test_it'], commit: head, origins: [] }];
  const scope = await chooseScope(recorded, { commit: head, baseCommit: commit, patch, standing });
  if (scope.kind !== 'related') return { scope, log };
  const { files: chosen = [] } = scope.suite;
  const after = await scope.suite.run({ commit, tree: patch.tree, label: 'the patch' });
  return { scope, log, chosen, words: describeScope(relatedScopeOf(chosen, after, scope)) };
}

it('runs a suite that fits whole', async () => {
  const quick = () => ({ seconds: { [OWN]: 50 } });
  await choose(quick);
  expect(await choose(quick)).toMatchObject({ scope: { kind: 'whole' }, log: ['the base, whole'] });
});

it('waits out a limit once, and then fills a tenth of the suite by evidence', async () => {
  expect((await choose()).log[0]).toBe('the base, whole, timed out after 200 s');
  const { log, chosen, words } = await choose();
  expect(log).toEqual([`the patch, ${chosen?.length} files`, `the base, ${chosen?.length} files`]);
  expect(chosen).toEqual(expect.arrayContaining([OWN, IMPORTER]));
  expect(chosen?.length).toBeLessThanOrEqual(6);
  expect(words).toMatch(/^\d0 of about \d+0 tests, with all that import the changed code directly$/);
});

it('takes a short sample for a trial of the environment', async () => {
  const trial = { ...project.environment, limits: { ...project.environment.limits, testSeconds: 60 } };
  expect(await sampleOfLongSuites(trial, dataDir)).toBeUndefined();
  await choose();
  expect(await sampleOfLongSuites(trial, dataDir)).toHaveLength(1);
});

it('narrows a runner that reported nothing before the limit', async () => {
  const { scope, chosen } = await choose((_, selection) => ({ startup: selection ? 2 : 500 }));
  expect(scope.kind).toBe('related');
  expect(chosen).toEqual(expect.arrayContaining([OWN, IMPORTER]));
});

it.each(['pytest', 'jest'] as const)(
  'gives up a selection that overruns under %s, and does not choose its slow file again',
  async (runner) => {
    const slow = () => ({ runner, seconds: { ...SECONDS, [IMPORTER]: Infinity } });
    const first = await choose(slow);
    expect(first.log.filter((line) => line.includes('timed out after 200 s'))).toHaveLength(1);
    expect(first.chosen).toContain(OWN);
    expect(first.words).toContain(
      runner === 'pytest'
        ? 'without 1 of the 3 test files that import'
        : 'without 2 of the 3 test files that import',
    );
    expect((await choose(slow)).log.join()).not.toContain('timed out');
  },
);

it('keeps the files behind one that is stuck, where the runner tells which that is', async () => {
  const others = Object.fromEntries(OTHERS.map((path) => [path, 5]));
  const seconds = { ...others, [IMPORTER]: Infinity, [LAST_IMPORTER]: 1, [OWN]: 1 };
  expect((await choose(() => ({ seconds }))).chosen).toEqual(expect.arrayContaining([OWN, LAST_IMPORTER]));
});

it.each([
  ['is given up where the base came close too', 60, false],
  ['stays, to reject the patch, where the base was quick', 5, true],
])('a selection that only the patch overruns %s', async (_, baseSeconds, stays) => {
  await choose();
  const { chosen } = await choose((side) => ({
    seconds: { ...SECONDS, [IMPORTER]: side === 'the base' ? baseSeconds : 500 },
  }));
  expect(chosen?.includes(IMPORTER)).toBe(stays);
});

it.each([
  ['once where they take nearly all of it', 0.1, 1],
  ['twice where others took a part', 20, 2],
])("waits out the limit for the pull request's own slow test files %s", async (_, importerSeconds, waits) => {
  const seconds = { [IMPORTER]: importerSeconds, [OWN]: 205 };
  const run = simulateRun({ seconds: { [IMPORTER]: 1, [OWN]: 205 }, limitSeconds: 200 });
  await new KnownSuite(project.environment, dataDir).note(project.environment.trustedTree, run);
  const { log, chosen } = await choose(() => ({ seconds }));
  expect(chosen).toContain(OWN);
  expect(log.filter((line) => /^the patch.*timed out/.test(line))).toHaveLength(waits);
});

it("gives a suite that may have timed out by chance no new try on a patch's tree", async () => {
  const { environment, patchOf } = project;
  const known = new KnownSuite(environment, dataDir);
  for (const seconds of [{ [OWN]: 1 }, SECONDS])
    await known.note(environment.trustedTree, simulateRun({ seconds, limitSeconds: 200 }));
  expect(await known.at((await patchOf(FIX)).tree)).toMatchObject({
    record: { whole: { mayBeChance: true } },
    exceedsLimit: true,
  });
});

it('keeps a record for each project, without the files of a project inside it', async () => {
  const { commit, patchOf } = project;
  const projects = ['', 'far'].map((directory) => ({
    name: directory || 'top',
    directory,
    commands: { test: 'pytest' },
    env: {},
    sources: {},
    needs: [],
  }));
  const environment = { ...project.environment, recipe: { ...project.environment.recipe, projects } };
  const runOf = (files: string[]) =>
    simulateRun({ seconds: Object.fromEntries(files.map((path) => [path, 5])), limitSeconds: 200 });
  const top = [IMPORTER, LAST_IMPORTER, OWN];
  await noteWholeRuns(environment, dataDir, [
    { project: 'top', run: runOf(top), problem: undefined },
    { project: 'far', run: runOf(OTHERS), problem: undefined },
  ]);

  const suites = new RepositorySuites({ environment, dataDir });
  const facts = await Promise.all(
    projects.map((each) => suites.of(each, undefined).known.at(environment.trustedTree)),
  );
  expect(facts.map(({ exceedsLimit, testFiles }) => [exceedsLimit, testFiles.length])).toEqual([
    [false, top.length],
    [true, OTHERS.length],
  ]);
  const selection = await suites.selectionFor({ commit, patch: await patchOf(FIX) });
  for (const files of [selection, await sampleOfLongSuites(environment, dataDir)]) {
    expect(files).toEqual(expect.arrayContaining(top));
    expect(files?.length).toBeLessThan(15);
  }
});

it('runs the whole suite on a patch that ends a hang', async () => {
  const { scope, log } = await choose(
    (side) => ({ seconds: { [OWN]: side === 'the base' ? Infinity : 1 } }),
    SOURCE,
  );
  expect([scope.kind, log.at(-1)]).toEqual(['whole', 'the patch, whole']);
});

it('gives a suite that cannot be narrowed only a short try, once it is known not to fit', async () => {
  const tap = () => ({ runner: 'tap' as const });
  expect((await choose(tap)).scope.kind).toBe('whole');
  const { scope, log } = await choose(tap);
  expect(scope).toMatchObject({ kind: 'none', problem: 'it could not be narrowed to fewer tests' });
  expect(log).toEqual(Array(2).fill(expect.stringContaining('timed out after 50 s')));
});

it("keeps an earlier round's tests, and learns nothing from the pull request's runs", async () => {
  const { repository, commit, patchOf } = project;
  const earlier = { [OTHERS[57]!]: '# a new test\n' };
  const head = await commitTree(repository, (await patchOf(earlier)).tree, [commit], 'An earlier round');
  const { chosen } = await choose(undefined, { ...earlier, ...FIX }, head);
  expect(chosen).toEqual(expect.arrayContaining([OWN, OTHERS[56], OTHERS[57]]));
  const known = new KnownSuite(project.environment, dataDir);
  await known.note((await patchOf(FIX)).tree, simulateRun({ seconds: SECONDS, limitSeconds: 200 }));
  expect(await known.admits(head)).toBe(false);
  expect(readdirSync(dataDir)).not.toContain('suite-records');
});

it("merges runs that end at once, and keeps each file's latest coverage", async () => {
  const { environment } = project;
  const note = (path: string, name: string) => {
    const coverage = { testFiles: [path], functions: [['calc.py', name, [0]] as [string, string, number[]]] };
    const run = { ...simulateRun({ seconds: SECONDS, limitSeconds: 200, selection: [path] }), coverage };
    return new KnownSuite(environment, dataDir).note(environment.trustedTree, run, { selection: [path] });
  };
  await note(OWN, 'old');
  await Promise.all([note(OWN, 'add'), note(IMPORTER, 'add')]);
  const known = new KnownSuite(environment, dataDir);
  expect((await known.at(environment.trustedTree)).record.files.size).toBe(2);
  expect((await known.coverage())?.functions).toEqual([
    ['calc.py', 'add', [expect.any(Number), expect.any(Number)]],
  ]);
});

it('takes a damaged record for none, and prunes an old one', async () => {
  const records = () =>
    readdirSync(join(dataDir, 'suite-records')).map((name) => join(dataDir, 'suite-records', name));
  await choose();
  for (const path of records()) writeFileSync(path, 'damaged');
  expect(await choose()).toMatchObject({
    scope: { kind: 'related' },
    log: expect.arrayContaining(['the base, whole, timed out after 200 s']),
  });
  await pruneVerifierCaches(dataDir);
  expect(records()).toHaveLength(1);
  for (const path of records()) utimesSync(path, 0, 0);
  await pruneVerifierCaches(dataDir);
  expect(records()).toEqual([]);
});
