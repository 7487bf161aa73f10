import { allFinished } from '../../base/deferred.ts';
import type { Watcher } from '../../base/shared-work.ts';
import type { Environment } from '../../environment/environment.ts';
import type { BaseCache } from './base-cache.ts';
import type { CompiledTrees } from './compiled/compiled-trees.ts';
import type { ExecutedRun } from './executed-run.ts';
import { Outcomes } from './outcomes.ts';
import { tieToFiles } from './reports/test-files.ts';
import { runInShards } from './run-in-shards.ts';
import type { RunMemory } from './run-memory.ts';
import { describeSelection, selectTests, type NamedTest, type TestSelection } from './selection.ts';
import { isAsExpected, planShards } from './shards.ts';
import { executeSuite, describeSuiteRun, type SuiteOptions } from './suite-run.ts';

export interface TreeToTest {
  commit: string;
  tree: string;
  /** The tree's name in progress lines. It completes "Testing …". */
  label: string;
  /** The run is short and a model waits for it, so it starts beside those that have the CPUs. */
  isOutOfTurn?: boolean;
}

export interface HeadStart {
  /** Never rejects. */
  ended: Promise<unknown>;
  /** Ends the runs that nobody else waits for. It must be called. */
  cancel(): Promise<void>;
}

type Limit = Pick<SuiteOptions, 'timeoutMs' | 'budget'>;

/**
 * The test suite, or a part of it, that can run on any tree. Runs are remembered, so asking again costs nothing.
 * Calls may overlap: each run waits for a CPU, and one that two callers ask for is made once.
 */
export interface Suite {
  /** The test files that its runs are narrowed to. Undefined for the whole suite. */
  readonly files: readonly string[] | undefined;
  /** Whether its runs are narrowed to some tests of those files. */
  readonly isByName: boolean;
  /** How many runs of each tree must show a proof. Undefined where the suite's speed decides. */
  readonly runsToProve: number | undefined;
  /** How many runs are worth having under way at once. */
  readonly runsAtOnce: number;
  /** Run number `index` of this tree, from 0. */
  run(target: TreeToTest, index?: number): Promise<Outcomes>;
  /**
   * The tree's first run, where its results are expected to be those of `reference`. A long suite is then tried in
   * shards, which stand only if that is so.
   */
  runLike(target: TreeToTest, reference: TreeToTest): Promise<Outcomes>;
  /** Starts runs that will probably be asked for, unless runs go one at a time. A failure is left to whoever asks. */
  startAhead(start: (suite: Suite) => Promise<unknown>): HeadStart;
  /** The first `count` runs of this tree. */
  runs(target: TreeToTest, count: number): Promise<Outcomes[]>;
  /** The runs of this tree so far. */
  known(target: TreeToTest): readonly Outcomes[];
  /** A run with a time limit of its own, which is therefore not remembered. */
  probe(target: TreeToTest, limit: Limit): Promise<Outcomes>;
  /** The first run of this tree, given up after `timeoutMs`. It is remembered only if it ended by itself. */
  attempt(target: TreeToTest, timeoutMs: number): Promise<Outcomes>;
  within(files: readonly string[]): Suite;
  /** The suite narrowed to these tests by name, or as nearly as their runner can be. */
  only(tests: readonly NamedTest[]): Suite;
}

interface SuiteSetup extends Watcher {
  environment: Environment;
  command: string;
  memory: RunMemory;
  cache?: BaseCache;
  compiled?: CompiledTrees;
  runsToProve?: number;
  selection?: TestSelection;
}

export function createSuite(options: SuiteSetup): Suite {
  const { environment, command, memory, compiled, selection = {} } = options;
  const { files, tests } = selection;
  const keyOf = ({ tree }: TreeToTest): string =>
    JSON.stringify([tree, files, tests?.map(({ name }) => name)]);
  const known = (target: TreeToTest): Outcomes[] => memory.known(keyOf(target));
  const scope = files ? ` (${describeSelection(selection)})` : '';

  async function execute(
    { commit, tree, label, isOutOfTurn }: TreeToTest,
    { signal, onProgress }: Watcher,
    { why = '', ...extras }: Limit & Pick<SuiteOptions, 'recordsCoverage' | 'except'> & { why?: string } = {},
  ): Promise<Outcomes> {
    const onStart = (): void => onProgress?.(`Testing ${label}${scope}${why}`);
    const mostCpus = Math.min(environment.runSlots.cpusPerRun, (tests ?? files)?.length ?? Infinity);
    const cpus = memory.isParallel ? mostCpus : 1;
    // The trusted tree has its build already, and a run with a limit of its own is mostly the only one of its tree.
    const keepsOutput = tree !== environment.trustedTree && extras.timeoutMs === undefined && !extras.budget;
    const settings = { command, ...selection, ...extras, compiled, keepsOutput, cpus, onStart, signal };
    const own = isOutOfTurn ? { ...environment, runSlots: environment.runSlots.outOfTurn() } : environment;
    const run = withoutOthers(await executeSuite(own, { commit, tree }, settings), tests);
    onProgress?.(`Tested ${label}: ${describeSuiteRun(run)}`);
    return new Outcomes(await tieToFiles(run, environment.repository, tree), selection);
  }

  /** Undefined when the suite is not split. What a shard finds that the reference lacks, an unsharded run settles. */
  async function inShards(
    target: TreeToTest,
    like: TreeToTest,
    { signal, onProgress }: Required<Watcher>,
  ): Promise<Outcomes | undefined> {
    const { repository, runSlots, allowsShards, limits } = environment;
    const [reference] = known(like);
    if (!reference || !allowsShards || runSlots.cpus < 2 || memory.shardsMislead || tests) return undefined;
    const changed = new Set((await repository.diff(like.tree, target.tree)).changes.map(({ path }) => path));
    const shards = planShards(reference, changed, runSlots.cpus);
    if (shards.length === 0) return undefined;
    const joined = await runInShards({
      shards,
      reference,
      changed,
      limitMs: limits.testSeconds * 1000,
      signal,
      execute: ({ except }, index, { timeoutMs, signal: own }) => {
        const label = `shard ${index + 1} of ${shards.length} of ${target.label}`;
        return execute({ ...target, label }, { signal: own, onProgress }, { except, timeoutMs });
      },
    });
    if (joined) return new Outcomes(joined, selection);
    const whole = await execute(
      target,
      { signal, onProgress },
      { why: ' without shards, as one of them differed' },
    );
    memory.shardsMislead = isAsExpected(whole, { except: [] }, reference, changed);
    return whole;
  }

  async function firstRun(target: TreeToTest, watcher: Watcher): Promise<Outcomes> {
    // Only the trusted tree's whole run is cached, never a tree that the agent touched.
    const isTrusted = target.tree === environment.trustedTree;
    const cache = !files && isTrusted ? options.cache : undefined;
    const cached = cache && (await cache.read());
    if (cached) {
      watcher.onProgress?.(`Known from an earlier run of ${target.label}: ${describeSuiteRun(cached)}`);
      return new Outcomes(cached);
    }
    // Repeats go without the recorder, so a test that only fails under it cannot become a proof.
    const outcomes = await execute(target, watcher, { recordsCoverage: isTrusted && !tests });
    await cache?.write(outcomes.run);
    return outcomes;
  }

  const run = (target: TreeToTest, index = 0): Promise<Outcomes> =>
    memory.once({ key: keyOf(target), index }, options, (watcher) =>
      index === 0
        ? firstRun(target, watcher)
        : execute(target, watcher, { why: ' again, to rule out chance' }),
    );

  return {
    files,
    isByName: tests !== undefined,
    runsToProve: options.runsToProve,
    runsAtOnce: environment.runSlots.sandboxes,
    run,
    runLike: (target, reference) =>
      memory.once({ key: keyOf(target), index: 0 }, options, async (watcher) => {
        const mayBeSplit = target.tree !== environment.trustedTree;
        return (mayBeSplit && (await inShards(target, reference, watcher))) || firstRun(target, watcher);
      }),
    startAhead(start) {
      const unwanted = new AbortController();
      const signal = AbortSignal.any([unwanted.signal, ...(options.signal ? [options.signal] : [])]);
      const isSerial = environment.runSlots.sandboxes === 1;
      const running = isSerial ? Promise.resolve() : start(createSuite({ ...options, signal }));
      const ended = running.catch(() => undefined);
      async function cancel(): Promise<void> {
        unwanted.abort();
        await ended;
      }
      return { ended, cancel };
    },
    runs: (target, count) => allFinished(Array.from({ length: count }, (_, index) => run(target, index))),
    known,
    probe: async (target, limit) => known(target)[0] ?? execute(target, options, limit),
    async attempt(target, timeoutMs) {
      const outcomes = known(target)[0] ?? (await execute(target, options, { timeoutMs }));
      if (outcomes.run.ending === 'timed-out') return outcomes;
      return memory.once({ key: keyOf(target), index: 0 }, options, () => Promise.resolve(outcomes));
    },
    within: (some) => createSuite({ ...options, selection: { files: [...new Set(some)].sort() } }),
    only: (some) => createSuite({ ...options, selection: selectTests(some) }),
  };
}

/** Some runners report the tests that were not asked for as skipped. */
function withoutOthers(run: ExecutedRun, asked: readonly NamedTest[] | undefined): ExecutedRun {
  if (!asked || run.kind !== 'per-test') return run;
  const names = new Set(asked.map(({ name }) => name));
  return { ...run, tests: run.tests.filter(({ name, status }) => status !== 'skipped' || names.has(name)) };
}
