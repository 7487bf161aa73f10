// The verifier's caches on disk. Each entry is one compressed JSON file, which is replaced whole.
import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { writeAtomically } from '../../base/leftovers.ts';

const DAY_MS = 24 * 3_600_000;
const MOST_BYTES = 256 * 1024 * 1024;

/** The folders in the data directory. A lifetime counts from the last write. */
const CACHES = {
  // Results also depend on the date and on hosts that the tests reach, so they expire soon.
  'base-results': { mostEntries: 200, lifetimeMs: 3 * DAY_MS },
  'suite-records': { mostEntries: 2000, lifetimeMs: 90 * DAY_MS },
};

type CacheName = keyof typeof CACHES;

/** Losing an entry costs only time, so neither method throws. */
export interface CacheFile {
  /** Undefined if the entry is missing, expired or damaged. */
  read(): Promise<unknown>;
  write(value: unknown): Promise<void>;
}

export function cacheFile(dataDir: string, cache: CacheName, key: readonly unknown[]): CacheFile {
  const directory = join(dataDir, cache);
  const path = join(directory, `${createHash('sha256').update(JSON.stringify(key)).digest('hex')}.json.gz`);

  async function read(): Promise<unknown> {
    if (Date.now() - (await stat(path)).mtimeMs > CACHES[cache].lifetimeMs) return undefined;
    return JSON.parse((await promisify(gunzip)(await readFile(path))).toString());
  }

  async function write(value: unknown): Promise<void> {
    await mkdir(directory, { recursive: true, mode: 0o700 });
    await writeAtomically(path, [await promisify(gzip)(JSON.stringify(value))]);
    await prune(dataDir, cache);
  }

  return { read: () => read().catch(() => undefined), write: (value) => write(value).catch(() => undefined) };
}

/** Removes the entries that have expired, and the oldest of a cache that is too large. */
export async function pruneVerifierCaches(dataDir: string): Promise<void> {
  for (const cache of Object.keys(CACHES)) await prune(dataDir, cache as CacheName);
}

async function prune(dataDir: string, cache: CacheName): Promise<void> {
  const { mostEntries, lifetimeMs } = CACHES[cache];
  const names = await readdir(join(dataDir, cache)).catch(() => []);
  // Another worker may be renaming or removing any of them.
  const found = await Promise.all(
    names
      .map((name) => join(dataDir, cache, name))
      .map((path) =>
        stat(path).then(
          ({ mtimeMs, size }) => [{ path, mtimeMs, size }],
          () => [],
        ),
      ),
  );
  const newestFirst = found.flat().sort((a, b) => b.mtimeMs - a.mtimeMs);
  let bytes = 0;
  for (const [index, { path, mtimeMs, size }] of newestFirst.entries()) {
    bytes += size;
    if (index >= mostEntries || bytes > MOST_BYTES || Date.now() - mtimeMs > lifetimeMs)
      await rm(path, { force: true });
  }
}
