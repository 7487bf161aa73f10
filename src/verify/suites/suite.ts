import { count } from '../../base/text.ts';
import type { Environment } from '../../environment/environment.ts';
import type { BaseCache } from './base-cache.ts';
import { Outcomes } from './outcomes.ts';
import { tieToFiles } from './reports/test-files.ts';
import { executeSuite, describeSuiteRun } from './suite-run.ts';

/** The memory holds enough for two bases and the trees of the last few submissions, whole and narrowed. */
const REMEMBERED_TREES = 32;

export interface TreeToTest {
  commit: string;
  tree: string;
  /** The tree's name in progress lines. It completes "Testing …". */
  label: string;
}

/** The runs of each tree and selection, the least recently used first. */
export type RunMemory = Map<string, Outcomes[]>;

/** The test suite, or a part of it, that can run on any tree. Runs are remembered, so asking again costs nothing. */
export interface Suite {
  /** The test files that its runs are narrowed to. Undefined for the whole suite. */
  readonly files: readonly string[] | undefined;
  /** How many runs of each tree must show a proof. Undefined where the suite's speed decides. */
  readonly runsToProve: number | undefined;
  /** Run number `index` of this tree, from 0. */
  run(target: TreeToTest, index?: number): Promise<Outcomes>;
  /** The first `count` runs of this tree. */
  runs(target: TreeToTest, count: number): Promise<Outcomes[]>;
  /** The runs of this tree so far. */
  known(target: TreeToTest): readonly Outcomes[];
  /** A run with a time limit of its own, which is therefore not remembered. */
  probe(target: TreeToTest, timeoutMs: number): Promise<Outcomes>;
  /** @param title The only test of those files to run, by its name within the file. */
  within(files: readonly string[], title?: string): Suite;
}

interface SuiteSetup {
  environment: Environment;
  command: string;
  memory: RunMemory;
  cache?: BaseCache;
  runsToProve?: number;
  files?: readonly string[];
  title?: string;
  onProgress?: (line: string) => void;
  signal?: AbortSignal;
}

export function createSuite(options: SuiteSetup): Suite {
  const { environment, command, memory, files, title, onProgress, signal } = options;
  const keyOf = (tree: string): string => [tree, title, ...(files ?? [])].join('\0');
  const known = ({ tree }: TreeToTest): Outcomes[] => memory.get(keyOf(tree)) ?? [];
  const scope = files ? ` (${title ?? count(files.length, 'test file')})` : '';

  async function execute(
    { commit, tree, label }: TreeToTest,
    why = '',
    timeoutMs?: number,
  ): Promise<Outcomes> {
    signal?.throwIfAborted();
    onProgress?.(`Testing ${label}${scope}${why}`);
    // Repeats go without the recorder, so a test that only fails under it cannot become a proof.
    const recordsCoverage =
      tree === environment.trustedTree && !title && known({ commit, tree, label }).length === 0;
    const run = await executeSuite(
      environment,
      { commit, tree },
      { command, files, title, recordsCoverage, timeoutMs, signal },
    );
    onProgress?.(`Tested ${label}: ${describeSuiteRun(run)}`);
    return new Outcomes(await tieToFiles(run, environment.repository, tree), files);
  }

  async function firstRun(target: TreeToTest): Promise<Outcomes> {
    // Only the trusted tree's whole run is cached, never a tree that the agent touched.
    const cache = !files && target.tree === environment.trustedTree ? options.cache : undefined;
    const cached = await cache?.read();
    if (cached) {
      onProgress?.(`Known from an earlier run of ${target.label}: ${describeSuiteRun(cached)}`);
      return new Outcomes(cached);
    }
    const outcomes = await execute(target);
    await cache?.write(outcomes.run);
    return outcomes;
  }

  async function run(target: TreeToTest, index = 0): Promise<Outcomes> {
    signal?.throwIfAborted();
    const runs = known(target);
    memory.delete(keyOf(target.tree));
    memory.set(keyOf(target.tree), runs);
    for (const old of [...memory.keys()].slice(0, -REMEMBERED_TREES)) memory.delete(old);
    const remembered = runs[index];
    if (remembered) return remembered;

    const outcomes = await (index === 0 ? firstRun(target) : execute(target, ' again, to rule out chance'));
    // A failed setup is not remembered, since it depends on the network and may work next time.
    if (outcomes.run.kind !== 'unprepared' || outcomes.run.stage !== 'setup') runs.push(outcomes);
    return outcomes;
  }

  async function runs(target: TreeToTest, count: number): Promise<Outcomes[]> {
    const all = [];
    for (let index = 0; index < count; index += 1) all.push(await run(target, index));
    return all;
  }

  return {
    files,
    runsToProve: options.runsToProve,
    run,
    runs,
    known,
    probe: async (target, timeoutMs) => known(target)[0] ?? execute(target, '', timeoutMs),
    within: (some, only) => createSuite({ ...options, files: [...new Set(some)].sort(), title: only }),
  };
}
