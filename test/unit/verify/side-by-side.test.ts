import { jest } from '@jest/globals';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { deferred, mapSideBySide } from '../../../src/base/deferred.ts';
import { defaultRepoConfig } from '../../../src/config/repo-config.ts';
import type { Environment } from '../../../src/environment/environment.ts';
import { RunSlots } from '../../../src/sandbox/run-slots.ts';
import { RunMemory } from '../../../src/verify/suites/run-memory.ts';
import { createSuite, type TreeToTest } from '../../../src/verify/suites/suite.ts';
import { TimeBudget } from '../../../src/verify/suites/time-budget.ts';

const BASE = treeOf('base');
const PATCH = treeOf('patch');
const SECONDS: Record<string, number> = { 'a.py': 12, 'b.py': 9, 'c.py': 8, 'd.py': 5, 'edited.py': 1 };

function treeOf(tree: string): TreeToTest {
  return { commit: 'commit', tree, label: tree };
}

interface Runner {
  /** Whether the one test of `file` fails in a run of `files`. */
  fails?: (tree: string, file: string, files: string[]) => boolean;
  exitCode?: (tree: string, files: string[]) => number;
  /** Holds a run up until this settles, or the run is aborted. */
  gate?: (tree: string, files: string[]) => Promise<void> | undefined;
  output?: string;
  /** How many of its tests run at once. */
  workers?: number;
}

/** A suite whose sandboxes play a runner with one test in each file. The patch edits one file and adds another. */
function createRig(runner: Runner = {}, overrides: Partial<Environment> = {}) {
  const started: { tree: string; files: string[] }[] = [];
  const counts = { open: 0, running: 0, mostRunning: 0 };

  function open({ tree }: { tree: string }) {
    let files = [...Object.keys(SECONDS), ...(tree === 'patch' ? ['new.py'] : [])];
    const fails = (file: string) => runner.fails?.(tree, file, files) ?? false;
    async function script(_: string, { input }: { input?: Buffer }) {
      const excluded = /\0excluded\0([^\0]*)/.exec(input?.toString() ?? '')?.[1] ?? '';
      files = files.filter((file) => !excluded.includes(`/${file}\n`));
      const tests = files.map((file) => ({
        event: 'test',
        name: `${file}::test`,
        file,
        status: fails(file) ? 'failed' : 'passed',
        durationMs: (SECONDS[file] ?? 0) * 1000,
      }));
      const events = [{ event: 'start', runner: 'pytest' }, ...tests, { event: 'end' }];
      const report = `1.events\0${events.map((event) => JSON.stringify(event)).join('\n')}\0`;
      return { exitCode: 0, stdout: Buffer.from(report), stderr: '', overflowed: false };
    }
    async function run(_: string, { signal }: { signal: AbortSignal }) {
      signal.throwIfAborted();
      started.push({ tree, files });
      counts.mostRunning = Math.max(counts.mostRunning, (counts.running += 1));
      const aborted = new Promise((resolve) => signal.addEventListener('abort', resolve));
      await Promise.race([runner.gate?.(tree, files) ?? nextTurn(), aborted]);
      counts.running -= 1;
      signal.throwIfAborted();
      const testsMs = files.reduce((sum, file) => sum + (SECONDS[file] ?? 0) * 1000, 0);
      const exitCode = runner.exitCode?.(tree, files) ?? Number(files.some(fails));
      const durationMs = 500 + testsMs / (runner.workers ?? 1);
      return { ending: 'exited', exitCode, output: runner.output ?? '', omittedBytes: 0, durationMs };
    }
    const paths = { work: '/repo', home: '/home', harness: '/harness' };
    counts.open += 1;
    return {
      sandbox: { paths, script, run, takeNetworkLog: () => ({ refused: [] }) },
      projectDirectory: '/repo',
      build: async () => undefined,
      close: () => nextTurn().then(() => (counts.open -= 1)),
    };
  }

  const environment = {
    repository: { diff: async () => ({ changes: [{ path: 'edited.py' }, { path: 'new.py' }] }) },
    recipe: { commands: {} },
    limits: defaultRepoConfig().limits,
    runSlots: new RunSlots({ cpus: 2, cpusPerRun: 2 }),
    allowsShards: true,
    open: async (target: { tree: string }) => open(target),
    ...overrides,
  } as unknown as Environment;
  const memory = new RunMemory();
  const suiteFor = (signal?: AbortSignal) => createSuite({ environment, command: 'pytest', memory, signal });
  async function runPatch(target = PATCH) {
    await suiteFor().run(BASE);
    started.length = 0;
    return suiteFor().runLike(target, BASE);
  }
  return { suiteFor, runPatch, started, counts };
}

async function until(holds: () => boolean) {
  while (!holds()) await nextTurn();
}

describe('a suite with several callers', () => {
  it('makes a run once, and goes on with it when one caller aborts', async () => {
    const gate = deferred();
    const { suiteFor, started } = createRig({ gate: () => gate.promise });
    const leaving = new AbortController();
    const left = suiteFor(leaving.signal).run(BASE);
    const stayed = suiteFor().run(BASE);
    await until(() => started.length > 0);
    leaving.abort(new Error('Stopped.'));
    await expect(left).rejects.toThrow('Stopped.');
    gate.resolve();
    expect((await stayed).succeeded).toBe(true);
    expect(started).toHaveLength(1);
  });

  it.each([
    ['starts a run out of turn beside one that has the CPUs', false, ['base', 'patch']],
    ['keeps it waiting where runs could collide', true, ['base']],
  ])('%s', async (_, isSerial, trees) => {
    const gate = deferred();
    const runSlots = new RunSlots({ cpus: 1, cpusPerRun: 1, isSerial });
    const { suiteFor, started } = createRig({ gate: () => gate.promise }, { runSlots });
    const runs = [suiteFor().run(BASE), suiteFor().run({ ...PATCH, isOutOfTurn: true })];
    for (let turn = 0; turn < 20; turn += 1) await nextTurn();
    expect(started.map(({ tree }) => tree)).toEqual(trees);
    gate.resolve();
    await Promise.all(runs);
  });

  it('leaves no sandbox behind when the last caller aborts, and forgets that run', async () => {
    let isHeld = true;
    const { suiteFor, started, counts } = createRig({
      gate: () => (isHeld ? deferred().promise : undefined),
    });
    const stop = new AbortController();
    const running = suiteFor(stop.signal).runs(BASE, 6);
    await until(() => started.length === 2);
    stop.abort(new Error('Stopped.'));
    await expect(running).rejects.toThrow('Stopped.');
    expect([counts.open, started.length]).toEqual([0, 2]);
    isHeld = false;
    expect((await suiteFor().run(BASE)).succeeded).toBe(true);
  });

  it('cancels a run that was started ahead, unless it has been asked for', async () => {
    const gate = deferred();
    const { suiteFor, started, counts } = createRig({ gate: () => gate.promise });
    const headStart = suiteFor().startAhead((ahead) =>
      Promise.allSettled([ahead.run(BASE), ahead.run(PATCH)]),
    );
    const asked = suiteFor().run(PATCH);
    await until(() => started.length === 2);
    await headStart.cancel();
    expect(counts.open).toBe(1);
    gate.resolve();
    await asked;
    expect([suiteFor().known(BASE).length, started.length]).toEqual([0, 2]);
  });

  it.each([
    ['a runner that uses one CPU', {}, new RunSlots({ cpus: 3, cpusPerRun: 2 }), 3],
    ['a runner that uses two', { workers: 2 }, new RunSlots({ cpus: 4, cpusPerRun: 2 }), 2],
    ['runs that could collide', {}, new RunSlots({ cpus: 4, cpusPerRun: 2 }).oneAtATime(), 1],
  ])('keeps within the CPUs with %s', async (_, runner, runSlots, most) => {
    const { suiteFor, counts } = createRig(runner, { runSlots });
    await suiteFor().run(BASE);
    await suiteFor().runs(PATCH, 7);
    expect(counts.mostRunning).toBe(most);
  });
});

describe('shards', () => {
  it('are balanced, and each has the changed and the unknown files', async () => {
    const { runPatch, started } = createRig();
    const { run, tests } = await runPatch();
    expect(started.map(({ files }) => files.join(' '))).toEqual([
      'a.py d.py edited.py new.py',
      'b.py c.py edited.py new.py',
    ]);
    expect(run).toMatchObject({ shards: 2, exitCode: 0, durationMs: 37_000 });
    expect(tests.map(({ file }) => file).join(' ')).toBe('a.py b.py c.py d.py edited.py new.py');
  });

  it('stand with the failures that the base has', async () => {
    const { run, failedNames } = await createRig({ fails: (_, file) => file === 'c.py' }).runPatch();
    expect([run.shards, run.exitCode, failedNames]).toEqual([2, 1, ['c.py::test']]);
  });

  it.each<[string, Runner, string[]]>([
    [
      'needs a file of another shard',
      { fails: (_, file, files) => file === 'b.py' && !files.includes('a.py') },
      [],
    ],
    [
      'fails only beside another shard',
      { fails: (_, file, files) => file === 'b.py' && files.includes('a.py') },
      ['b.py::test'],
    ],
    ['needs all files for its exit code', { exitCode: (_, files) => Number(files.length < 5) }, []],
  ])('give way to the whole suite for good, where it %s', async (_, runner, failures) => {
    const { runPatch, started } = createRig(runner);
    const { run, failedNames } = await runPatch();
    expect([run.shards, run.exitCode, failedNames]).toEqual([undefined, failures.length, failures]);
    await runPatch(treeOf('next'));
    expect(started).toHaveLength(1);
  });

  it('are cancelled when one finds a regression, which the whole suite settles', async () => {
    const { runPatch, started, counts } = createRig({
      fails: (tree, file) => tree === 'patch' && file === 'a.py',
      gate: (_, files) => (files.includes('a.py') ? undefined : deferred().promise),
    });
    const { run, failedNames } = await runPatch();
    expect([run.shards, failedNames, counts.open]).toEqual([undefined, ['a.py::test'], 0]);
    expect(started.map(({ files }) => files.length)).toEqual([4, 4, 6]);
  });

  it('do not hide that the whole suite would exceed its limit', async () => {
    const limits = { ...defaultRepoConfig().limits, testSeconds: 36 };
    expect((await createRig({}, { limits }).runPatch()).run.shards).toBeUndefined();
  });

  it.each<[string, Runner, Partial<Environment>]>([
    ['the repository turns them off', {}, { allowsShards: false }],
    ['there is one CPU', {}, { runSlots: new RunSlots({ cpus: 1, cpusPerRun: 1 }) }],
    ['the runner has workers', { workers: 2 }, {}],
    ['coverage is measured', { output: 'Name    Stmts   Miss  Cover\nTOTAL 9 0 100%' }, {}],
  ])('are not tried where %s', async (_, runner, overrides) => {
    const { runPatch, started } = createRig(runner, overrides);
    await runPatch();
    expect(started).toHaveLength(1);
  });
});

it('lets a short run that is still opening its sandbox go before a long one', async () => {
  const slots = new RunSlots({ cpus: 1, cpusPerRun: 1 });
  const order: string[] = [];
  const run = (name: string, turnsToOpen: number) =>
    slots.run({ isLong: name === 'long' }, async (withCpus) => {
      for (let turn = 0; turn < turnsToOpen; turn += 1) await nextTurn();
      await withCpus(async () => order.push(name));
    });
  await Promise.all([run('long', 1), run('short', 5)]);
  expect(order).toEqual(['short', 'long']);
});

it('counts a time budget only while some run spends it, and overlaps once', async () => {
  let nowMs = 0;
  const clock = jest.spyOn(performance, 'now').mockImplementation(() => nowMs);
  const budget = new TimeBudget(1000);
  const gate = deferred();
  nowMs += 5000;
  const spending = Promise.all([budget.spend(() => gate.promise), budget.spend(() => gate.promise)]);
  nowMs += 300;
  gate.resolve();
  await spending;
  nowMs += 5000;
  expect(budget.leftMs).toBe(700);
  clock.mockRestore();
});

it('starts no more calls after a failure, and waits for those under way', async () => {
  const ended: number[] = [];
  const mapping = mapSideBySide([1, 2, 3], 2, async (item) => {
    if (item === 1) await Promise.reject(new Error('Lost.'));
    await nextTurn();
    ended.push(item);
  });
  await expect(mapping).rejects.toThrow('Lost.');
  expect(ended).toEqual([2]);
});
