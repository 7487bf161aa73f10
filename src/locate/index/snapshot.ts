import { setImmediate } from 'node:timers/promises';
import { classifyPaths } from '../../git/path-kinds.ts';
import { emptyIndex, indexBlob, type BlobIndex } from './blob-index.ts';
import { readBlobs, type Git } from './blobs.ts';
import type { DiskCache } from './disk-cache.ts';
import { formatOf, fileKindOf, type Format, type FileKind } from './file-kinds.ts';
import { readHistory, type PastCommit } from './history.ts';

const SLICE_MS = 20;

export interface IndexedFile {
  path: string;
  blob: string;
  format: Format;
  role: FileKind;
  index: BlobIndex;
}

/** A repository at one commit. */
export interface IndexSnapshot {
  /** In git's order. Links and submodules are left out. */
  files: IndexedFile[];
  /** The files whose role is `source`. */
  sources: IndexedFile[];
  byPath: Map<string, IndexedFile>;
  history: PastCommit[];
}

export interface SnapshotSource {
  git: Git;
  commit: string;
  cache?: DiskCache;
  /** Another commit of the same repository, whose blobs need not be read again. */
  earlier?: IndexSnapshot;
  signal: AbortSignal;
}

type Entry = Pick<IndexedFile, 'path' | 'blob' | 'format'>;

const nameOf = ({ blob, format }: Entry): string => `${blob}.${format}`;

export async function loadSnapshot(source: SnapshotSource): Promise<IndexSnapshot> {
  const entries = await listEntries(source);
  const [indexes, history] = await Promise.all([loadIndexes(entries, source), loadHistory(source)]);
  source.signal.throwIfAborted();
  source.cache?.prune();
  const roles = classifyPaths(new Set(entries.map(({ path }) => path)));
  const unread = emptyIndex();
  const files = entries.map((entry): IndexedFile => {
    const index = indexes.get(nameOf(entry)) ?? unread;
    const role = index.isDerived ? 'derived' : fileKindOf(entry.path, entry.format, roles);
    return { path: entry.path, blob: entry.blob, format: entry.format, index, role };
  });
  const sources = files.filter(({ role }) => role === 'source');
  return { files, sources, byPath: new Map(files.map((file) => [file.path, file])), history };
}

/** Memoizes a function of a snapshot. */
export function perSnapshot<T>(make: (snapshot: IndexSnapshot) => T): (snapshot: IndexSnapshot) => T {
  const made = new WeakMap<IndexSnapshot, T>();
  return (snapshot) => {
    if (!made.has(snapshot)) made.set(snapshot, make(snapshot));
    return made.get(snapshot) as T;
  };
}

export function addTo<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  if (!lists.get(key)?.push(value)) lists.set(key, [value]);
}

/** Returns a function to await between pieces of long work, so that other requests and an abort get their turn. */
export function createPause(signal: AbortSignal): () => Promise<void> {
  let since = performance.now();
  return async () => {
    if (performance.now() - since > SLICE_MS) {
      await setImmediate();
      since = performance.now();
    }
    signal.throwIfAborted();
  };
}

async function listEntries({ git, commit }: SnapshotSource): Promise<Entry[]> {
  const listing = await git(['ls-tree', '-r', '-z', commit], { immutable: true });
  return [...listing.toString().matchAll(/(\d+) \w+ (\w+)\t([^\0]+)\0/g)]
    .filter(([, mode]) => mode?.startsWith('100'))
    .map(([, , blob = '', path = '']) => ({ path, blob, format: formatOf(path) }));
}

async function loadIndexes(entries: Entry[], source: SnapshotSource): Promise<Map<string, BlobIndex>> {
  const { git, cache, earlier, signal } = source;
  const pause = createPause(signal);
  const indexes = new Map(earlier?.files.map((file) => [nameOf(file), file.index]));
  const missing = new Map<string, Entry[]>();
  for (const entry of entries.filter(({ format }) => format !== 'binary')) {
    const held = indexes.get(nameOf(entry));
    // What was parsed for an untrusted commit is not on disk yet, and would be missed after a restart.
    if (held && cache && !cache.has(nameOf(entry))) cache.write(nameOf(entry), held);
    const index = held ?? cache?.read<BlobIndex>(nameOf(entry));
    if (index) indexes.set(nameOf(entry), index);
    else addTo(missing, entry.blob, entry);
    await pause();
  }
  for await (const [blob, bytes] of readBlobs(git, missing.keys())) {
    for (const entry of missing.get(blob) ?? []) {
      if (indexes.has(nameOf(entry))) continue;
      const index = await indexBlob(entry.path, entry.format, bytes);
      indexes.set(nameOf(entry), index);
      cache?.write(nameOf(entry), index);
      await pause();
    }
  }
  return indexes;
}

async function loadHistory({ git, commit, cache }: SnapshotSource): Promise<PastCommit[]> {
  const name = `${commit}.history`;
  const kept = cache?.read<PastCommit[]>(name);
  if (kept) return kept;
  // A partial clone may lack the trees of earlier commits. Ranking then does without them.
  const history = await readHistory(git, commit).catch(() => undefined);
  if (history) cache?.write(name, history);
  return history ?? [];
}
