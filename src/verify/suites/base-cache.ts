import type { Environment } from '../../environment/environment.ts';
import { withoutGenerated } from '../verdict/identity/name-parts.ts';
import { cacheFile, type CacheFile } from './cache-files.ts';
import { Outcomes } from './outcomes.ts';
import { packedReporters } from './reporters.ts';
import { ranToEnd } from './suite-run.ts';
import type { ExecutedRun } from './executed-run.ts';

/** The cache's format, which is part of every key. Raise it when `ExecutedRun` or a parser changes. */
const FORMAT = 3;

/** The trusted commit's whole-suite result, kept across runs. Losing it costs only time, so errors are ignored. */
export interface BaseCache {
  read(): Promise<ExecutedRun | undefined>;
  write(attempt: ExecutedRun): Promise<void>;
}

interface Entry {
  attempt: ExecutedRun;
  /** False until any failures have been seen twice, since a failure on the base excuses the same failure with a patch. */
  isSure: boolean;
}

function failuresOf(attempt: ExecutedRun): string {
  const names = new Outcomes(attempt).failures.map(({ name }) => withoutGenerated(name));
  return names.sort().join('\n');
}

export function createBaseCache(dataDir: string, environment: Environment): BaseCache {
  async function fileOf(): Promise<CacheFile | undefined> {
    const identity = await environment.identify();
    if (identity === undefined) return undefined;
    const key = [FORMAT, identity, environment.trustedTree, environment.limits.testSeconds];
    return cacheFile(dataDir, 'base-results', [...key, await packedReporters()]);
  }

  // The entry needs no validation: gzip's checksum shows that it is what `write` wrote.
  const read = async (): Promise<Entry | undefined> => (await (await fileOf())?.read()) as Entry | undefined;

  async function write(attempt: ExecutedRun): Promise<void> {
    // A crash or a run with no results may not repeat. A timeout goes into the suite's record.
    const file = attempt.kind === 'per-test' && ranToEnd(attempt) ? await fileOf() : undefined;
    if (!file) return;
    const earlier = await read();
    const failures = failuresOf(attempt);
    const entry: Entry = {
      attempt,
      isSure: failures === '' || failures === (earlier && failuresOf(earlier.attempt)),
    };
    await file.write(entry);
  }

  return {
    read: () =>
      read().then(
        (entry) => (entry?.isSure ? entry.attempt : undefined),
        () => undefined,
      ),
    write: (attempt) => write(attempt).catch(() => undefined),
  };
}
