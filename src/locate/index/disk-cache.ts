// The cache is synchronous, since thousands of small reads are quickest that way in the indexing process.
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { crc32 } from 'node:zlib';
import { replaceFile } from '../../base/leftovers.ts';
import { INDEX_VERSION } from './blob-index.ts';
import { indexDirectory } from './cache-directory.ts';

const MAX_BYTES = 2 * 1024 ** 3;
const MAX_IDLE_MS = 30 * 24 * 3_600_000;
const PRUNE_EVERY_MS = 3_600_000;
const BLOCK_BYTES = 4096;

/**
 * One repository's entries, a file each. An entry is renamed into place and carries a checksum, so writers need no
 * lock and a damaged entry is a miss. So is one that could not be written: the cache only saves time.
 */
export class DiskCache {
  isReadOnly = false;
  readonly #root: string;
  readonly #directory: string;
  readonly #maxBytes: number;
  readonly #used = new Set<string>();
  #writtenBytes = 0;

  constructor(dataDir: string, repositoryKey: string, maxBytes = MAX_BYTES) {
    this.#directory = indexDirectory(dataDir, repositoryKey);
    this.#root = dirname(this.#directory);
    this.#maxBytes = maxBytes;
    attempt(() => fs.mkdirSync(this.#directory, { recursive: true, mode: 0o700 }));
    attempt(() => fs.utimesSync(this.#directory, new Date(), new Date()));
  }

  read<T>(name: string): T | undefined {
    return attempt(() => {
      const bytes = fs.readFileSync(this.keep(name));
      const body = bytes.subarray(4);
      return bytes.readUInt32LE() === crc32(body, crc32(name)) ? (deserialize(body) as T) : undefined;
    });
  }

  has(name: string): boolean {
    return fs.existsSync(this.keep(name));
  }

  write(name: string, value: unknown): void {
    if (this.isReadOnly) return;
    const bytes = Buffer.concat([Buffer.alloc(4), serialize(value)]);
    bytes.writeUInt32LE(crc32(bytes.subarray(4), crc32(name)));
    const file = this.keep(name);
    attempt(() => {
      replaceFile(file, bytes);
      this.#writtenBytes += bytes.length + BLOCK_BYTES;
    });
  }

  /** Spares the entry from `prune`, and returns its file. */
  keep(name: string): string {
    const file = `${this.#directory}/${name}.${INDEX_VERSION}`;
    this.#used.add(file);
    return file;
  }

  /** Drops idle repositories, then the oldest entries of the least recently used, until all of them fit. */
  prune(): void {
    if (this.#writtenBytes === 0) return;
    const marker = join(this.#root, 'pruned');
    const isDue = Date.now() - (statOf(marker)?.mtimeMs ?? 0) > PRUNE_EVERY_MS;
    // The marker grows by a byte for each thousandth of the limit that any process has written since.
    const share = Math.ceil((1000 * this.#writtenBytes) / this.#maxBytes);
    if (!isDue && (statOf(marker)?.size ?? 0) + share < 100) {
      attempt(() => fs.appendFileSync(marker, '.'.repeat(share)));
      return;
    }
    attempt(() => fs.writeFileSync(marker, ''));
    let room = this.#maxBytes;
    for (const { path, stats } of newestFirst(this.#root).filter(({ stats }) => stats.isDirectory())) {
      if (path !== this.#directory && (room <= 0 || Date.now() - stats.mtimeMs > MAX_IDLE_MS)) {
        attempt(() => fs.rmSync(path, { recursive: true, force: true }));
      } else room = this.#trim(path, room);
    }
  }

  #trim(directory: string, room: number): number {
    const isUsed = ({ path }: { path: string }): number => Number(this.#used.has(path));
    for (const entry of newestFirst(directory).sort((a, b) => isUsed(b) - isUsed(a))) {
      room -= Math.ceil(entry.stats.size / BLOCK_BYTES) * BLOCK_BYTES;
      if (room < 0 && !isUsed(entry)) attempt(() => fs.rmSync(entry.path, { force: true }));
    }
    return room;
  }
}

function newestFirst(directory: string): { path: string; stats: fs.Stats }[] {
  return (attempt(() => fs.readdirSync(directory)) ?? [])
    .flatMap((name) => {
      const path = `${directory}/${name}`;
      const stats = statOf(path);
      return stats ? [{ path, stats }] : [];
    })
    .sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs);
}

function statOf(path: string): fs.Stats | undefined {
  return attempt(() => fs.statSync(path));
}

function attempt<T>(task: () => T): T | undefined {
  try {
    return task();
  } catch {
    return undefined;
  }
}
