// Splits a long run by test file. Shards only ever confirm an unsharded run's results: any difference is left to another.
import { usesSeveralCpus } from './cpu-use.ts';
import type { ExecutedRun } from './executed-run.ts';
import { fileResultsOf } from './file-results.ts';
import { canNarrow } from './narrowing.ts';
import type { Outcomes } from './outcomes.ts';

/** A shard is at least about this long, so that starting its sandbox and its runner stays a small part of it. */
const SHORTEST_SHARD_MS = 6000;
const MOST_SHARDS = 8;
/** With so many CPUs, one is left for the short runs that others wait for, such as the test designer's. */
const CPUS_TO_SPARE_ONE = 4;
/** Shards must be expected to take at most this share of the whole run's time. */
const WORTHWHILE_SHARE = 0.8;
/** Changed test files run in every shard, as long as they take no more than this share of one. */
const MOST_REPEATED_SHARE = 0.15;
/** A coverage threshold needs the whole suite, and a part may meet it where the whole does not. */
const MEASURES_COVERAGE = /coverage|--cov\b|\b(nyc|c8)\b|% Stmts|\bStmts +Miss\b/i;

export interface Shard {
  /** The other shards' files. All else runs, so a file that the reference run did not know is never left out. */
  except: string[];
  expectedMs: number;
}

/**
 * Balances shards by the files' times in the reference run. Empty when they would not be quicker, or not be safe.
 *
 * @param changed The paths that differ from the reference's tree. Such a test file runs beside every other, in case it
 *   now leaves state behind.
 */
export function planShards(reference: Outcomes, changed: ReadonlySet<string>, cpus: number): Shard[] {
  const { run } = reference;
  const count = Math.min(
    cpus < CPUS_TO_SPARE_ONE ? cpus : cpus - 1,
    MOST_SHARDS,
    Math.floor(run.durationMs / SHORTEST_SHARD_MS),
  );
  if (count < 2 || !canBeSplit(reference)) return [];
  const files = [...fileResultsOf(run)].map(([path, { durationMs }]) => ({ path, durationMs }));
  const timeOf = (some: typeof files): number => some.reduce((sum, { durationMs }) => sum + durationMs, 0);

  const repeated: typeof files = [];
  const shares = Array.from({ length: count }, () => ({ paths: [] as string[], durationMs: 0 }));
  const longestFirst = files.toSorted((a, b) => b.durationMs - a.durationMs);
  for (const file of longestFirst.filter(({ path }) => changed.has(path)).reverse()) {
    if (timeOf([...repeated, file]) <= (run.durationMs / count) * MOST_REPEATED_SHARE) repeated.push(file);
  }
  for (const { path, durationMs } of longestFirst.filter((file) => !repeated.includes(file))) {
    const lightest = shares.reduce((least, share) => (share.durationMs < least.durationMs ? share : least));
    lightest.paths.push(path);
    lightest.durationMs += durationMs;
  }

  // What the command does besides its tests, every shard does again.
  const commonMs = Math.max(0, run.durationMs - timeOf(files)) + timeOf(repeated);
  const used = shares.filter(({ paths }) => paths.length > 0);
  const shards = used.map((share) => ({
    except: used.flatMap((other) => (other === share ? [] : other.paths)),
    expectedMs: commonMs + share.durationMs,
  }));
  const isQuicker = shards.every(({ expectedMs }) => expectedMs <= run.durationMs * WORTHWHILE_SHARE);
  return shards.length > 1 && isQuicker ? shards : [];
}

function canBeSplit({ run, ranToEnd, succeeded, failures }: Outcomes): boolean {
  if (run.kind !== 'per-test' || !ranToEnd || run.shards || usesSeveralCpus(run)) return false;
  const isExitExplained = succeeded || failures.length > 0;
  const leavesOut = canNarrow(run, 'except');
  const report = run.output.replace(/^.*\b(plugins:|\S*coverage\S*\.\w+).*$/gm, '');
  return isExitExplained && leavesOut && !MEASURES_COVERAGE.test(`${run.command}\n${report}`);
}

/** Whether the shard has the reference's results for its files. New tests in changed files may pass or be skipped. */
export function isAsExpected(
  shard: Outcomes,
  { except }: Pick<Shard, 'except'>,
  reference: Outcomes,
  changed: ReadonlySet<string>,
): boolean {
  const others = new Set(except);
  return (
    shard.ranToEnd &&
    shard.succeeded === (shard.failures.length === 0 || reference.succeeded) &&
    reference.tests.every(
      ({ name, status, file = '' }) => others.has(file) || shard.statusOf(name) === status,
    ) &&
    shard.faults.every(({ name }) => reference.statusOf(name) === 'failed') &&
    shard.tests.every(({ name, status, file = '' }) =>
      reference.test(name) ? reference.statusOf(name) === status : status !== 'failed' && changed.has(file),
    )
  );
}

/** The shards as one run, which took the sum of their times. Undefined when they disagree, or lack an old fault. */
export function joinShards(shards: readonly Outcomes[], reference: Outcomes): ExecutedRun | undefined {
  const tests = new Map(shards.flatMap((shard) => shard.tests).map((test) => [test.name, test]));
  const faults = new Map(shards.flatMap((shard) => shard.faults).map((fault) => [fault.name, fault]));
  const agree = shards.every((shard) =>
    shard.tests.every(({ name, status }) => tests.get(name)?.status === status),
  );
  const run = (shards.find(({ succeeded }) => !succeeded) ?? shards[0])?.run;
  if (!agree || run?.kind !== 'per-test' || reference.faults.some(({ name }) => !faults.has(name)))
    return undefined;
  return {
    ...run,
    durationMs: shards.reduce((sum, shard) => sum + shard.run.durationMs, 0),
    shards: shards.length,
    // As in any run: by file, and within a file in the order in which they ran.
    tests: [...tests.values()].sort((a, b) => (a.file ?? '').localeCompare(b.file ?? '', 'en')),
    faults: [...faults.values()],
  };
}
