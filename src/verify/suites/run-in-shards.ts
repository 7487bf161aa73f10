import { allFinished } from '../../base/deferred.ts';
import type { ExecutedRun } from './executed-run.ts';
import type { Outcomes } from './outcomes.ts';
import { isAsExpected, joinShards, type Shard } from './shards.ts';
import { hangLimitOf } from './time-budget.ts';

interface ShardedRun {
  shards: readonly Shard[];
  reference: Outcomes;
  changed: ReadonlySet<string>;
  /** The whole run's limit. */
  limitMs: number;
  signal: AbortSignal;
  execute: (
    shard: Shard,
    index: number,
    how: { timeoutMs: number; signal: AbortSignal },
  ) => Promise<Outcomes>;
}

/** The joined shards, or undefined as soon as one differs from the reference: the others are then cancelled. */
export async function runInShards(options: ShardedRun): Promise<ExecutedRun | undefined> {
  const { shards, reference, changed, limitMs } = options;
  const pointless = new AbortController();
  const signal = AbortSignal.any([options.signal, pointless.signal]);

  async function runShard(shard: Shard, index: number): Promise<Outcomes[]> {
    try {
      // A hang is waited out in the unsharded run, and need not be here too.
      const timeoutMs = Math.min(limitMs, hangLimitOf(shard.expectedMs));
      const outcomes = await options.execute(shard, index, { timeoutMs, signal });
      if (isAsExpected(outcomes, shard, reference, changed)) return [outcomes];
    } catch (error) {
      if (!pointless.signal.aborted) {
        pointless.abort();
        throw error;
      }
    }
    pointless.abort();
    return [];
  }

  const results = (await allFinished(shards.map(runShard))).flat();
  const joined = results.length === shards.length ? joinShards(results, reference) : undefined;
  return joined && joined.durationMs <= limitMs ? joined : undefined;
}
