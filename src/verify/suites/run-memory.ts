import { LRUCache } from 'lru-cache';
import { SharedWork, type Watcher } from '../../base/shared-work.ts';
import { usesSeveralCpus } from './cpu-use.ts';
import type { Outcomes } from './outcomes.ts';

/** Enough for two bases and the trees of the last few submissions, whole and narrowed. */
const REMEMBERED_KEYS = 64;

/** The runs of one suite, by tree and selection. Each is made once, however many callers ask for it at a time. */
export class RunMemory {
  /** Whether the suite's runner has been seen to run tests side by side. */
  isParallel = false;
  /** Whether shards have given another result than the whole suite, so that they would only waste time again. */
  shardsMislead = false;
  /** A later run may end before an earlier one, so a list can have gaps. */
  readonly #runs = new LRUCache<string, (Outcomes | undefined)[]>({ max: REMEMBERED_KEYS });
  readonly #running = new SharedWork<Outcomes>({ awaitsCleanUp: true });

  known(key: string): Outcomes[] {
    return (this.#runs.get(key) ?? []).filter((outcomes) => outcomes !== undefined);
  }

  /** Run number `index` under this key. It is cancelled only when every caller that waits for it has aborted. */
  async once(
    { key, index }: { key: string; index: number },
    caller: Watcher,
    make: (watcher: Required<Watcher>) => Promise<Outcomes>,
  ): Promise<Outcomes> {
    caller.signal?.throwIfAborted();
    const remembered = this.#runs.get(key)?.[index];
    if (remembered) return remembered;
    return this.#running.join(`${index}\0${key}`, caller, async (watcher) => {
      const outcomes = await make(watcher);
      const { run } = outcomes;
      this.isParallel ||= usesSeveralCpus(run);
      // A failed setup is not remembered, since it depends on the network and may work next time.
      if (run.kind === 'unprepared' && run.stage === 'setup') return outcomes;
      const runs = this.#runs.get(key) ?? [];
      this.#runs.set(key, runs);
      return (runs[index] ??= outcomes);
    });
  }
}
