import type { Environment } from '../workspace/environment.ts';
import { Outcomes } from './outcomes.ts';
import { attemptSuite, describeRun } from './suite-run.ts';

/** Enough for two bases and the trees of the last few submissions. */
const REMEMBERED_TREES = 16;

export interface Subject {
  commit: string;
  tree: string;
  /** Completes "Testing …". */
  label: string;
}

/** The runs of each tree, the least recently used first. */
export type RunMemory = Map<string, Outcomes[]>;

/** Runs suites for one verification. Asking again for a run that was made costs nothing and cannot change it. */
export interface Trial {
  /** Run number `index` of this tree, from 0. */
  run(subject: Subject, index?: number): Promise<Outcomes>;
  /** The first `count` runs of this tree. */
  runs(subject: Subject, count: number): Promise<Outcomes[]>;
  /** The runs of this tree so far. */
  known(subject: Subject): readonly Outcomes[];
}

export function createTrial(options: {
  environment: Environment;
  command: string;
  memory: RunMemory;
  onProgress?: (line: string) => void;
  signal?: AbortSignal;
}): Trial {
  const { environment, command, memory, onProgress, signal } = options;

  async function run({ commit, tree, label }: Subject, index = 0): Promise<Outcomes> {
    signal?.throwIfAborted();
    const runs = memory.get(tree) ?? [];
    memory.delete(tree);
    memory.set(tree, runs);
    for (const old of [...memory.keys()].slice(0, -REMEMBERED_TREES)) memory.delete(old);
    const remembered = runs[index];
    if (remembered) return remembered;

    onProgress?.(index === 0 ? `Testing ${label}` : `Testing ${label} again, to rule out chance`);
    const outcomes = new Outcomes(await attemptSuite(environment, command, { commit, tree }, signal));
    onProgress?.(`Tested ${label}: ${describeRun(outcomes.run)}`);
    // Setup depends on the network, so its failure may not last.
    if (outcomes.run.kind !== 'unprepared' || outcomes.run.stage !== 'setup') runs.push(outcomes);
    return outcomes;
  }

  async function runs(subject: Subject, count: number): Promise<Outcomes[]> {
    const all = [];
    for (let index = 0; index < count; index += 1) all.push(await run(subject, index));
    return all;
  }

  return { run, runs, known: ({ tree }) => memory.get(tree) ?? [] };
}
