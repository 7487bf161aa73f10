import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { writeAtomically } from '../../base/leftovers.ts';
import type { Environment } from '../../environment/environment.ts';
import { withoutGenerated } from '../verdict/identity/name-parts.ts';
import { Outcomes } from './outcomes.ts';
import { packedReporters } from './reporters.ts';
import { ranToEnd } from './suite-run.ts';
import type { ExecutedRun } from './executed-run.ts';

/** The cache's format, which is part of every key. Raise it when `ExecutedRun` or a parser changes. */
const FORMAT = 2;
const MOST_ENTRIES = 200;
/** Entries expire, because results also depend on the date and on hosts that the tests reach. */
const LIFETIME_MS = 3 * 24 * 3600 * 1000;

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
  if (attempt.ending !== 'exited') return attempt.ending;
  const names = new Outcomes(attempt).failures.map(({ name }) => withoutGenerated(name));
  return names.sort().join('\n');
}

export function createBaseCache(dataDir: string, environment: Environment): BaseCache {
  const directory = join(dataDir, 'base-results');

  async function fileOf(): Promise<string | undefined> {
    const identity = await environment.identify();
    if (identity === undefined) return undefined;
    const key = [FORMAT, identity, environment.trustedTree, environment.limits.testSeconds];
    const hash = createHash('sha256').update(JSON.stringify([...key, await packedReporters()]));
    return join(directory, `${hash.digest('hex')}.json.gz`);
  }

  async function read(): Promise<Entry | undefined> {
    const file = await fileOf();
    if (!file || Date.now() - (await stat(file)).mtimeMs > LIFETIME_MS) return undefined;
    // The entry needs no validation: gzip's checksum shows that it is what `write` wrote.
    return JSON.parse((await promisify(gunzip)(await readFile(file))).toString()) as Entry;
  }

  async function write(attempt: ExecutedRun): Promise<void> {
    // Only results that will repeat are kept. A timeout will; a crash or a run with no results may not.
    const lasts = attempt.kind === 'per-test' && (ranToEnd(attempt) || attempt.ending === 'timed-out');
    const file = lasts ? await fileOf() : undefined;
    if (!file) return;
    const earlier = await read().catch(() => undefined);
    const failures = failuresOf(attempt);
    const entry: Entry = {
      attempt,
      isSure: failures === '' || failures === (earlier && failuresOf(earlier.attempt)),
    };
    await mkdir(directory, { recursive: true, mode: 0o700 });
    await writeAtomically(file, [await promisify(gzip)(JSON.stringify(entry))]);
    await prune(directory);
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

async function prune(directory: string): Promise<void> {
  const files = await Promise.all(
    (await readdir(directory))
      .map((name) => join(directory, name))
      .map(async (path) => ({ path, writtenMs: (await stat(path)).mtimeMs })),
  );
  const surplus = files.sort((a, b) => b.writtenMs - a.writtenMs).slice(MOST_ENTRIES);
  await Promise.all(surplus.map(({ path }) => rm(path, { force: true })));
}
