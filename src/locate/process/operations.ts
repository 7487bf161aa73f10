// What the indexing process does for its parent.
import { LRUCache } from 'lru-cache';
import { KeyedLock } from '../../base/serial-queue.ts';
import type { Git } from '../index/blobs.ts';
import { linkToChange, type ChangedNames, type ChangeLinks } from '../index/change-links.ts';
import { DiskCache } from '../index/disk-cache.ts';
import { findDefinitions, findReferences, type References, type SymbolDefinition } from '../index/names.ts';
import { renderMap } from '../index/repository-map.ts';
import { loadSnapshot, type IndexSnapshot } from '../index/snapshot.ts';
import type { IssueText } from '../rank/clues.ts';
import { rankFiles, type RankedFile } from '../rank/rank.ts';
import { factsOf, type SourceFacts } from '../syntax/source-facts.ts';

const MAX_HELD_BYTES = 400 * 1024 ** 2;

export interface Context {
  git: Git;
  signal: AbortSignal;
}

export interface IndexLocation {
  dataDir: string | undefined;
  key: string;
  commit: string;
  isUntrusted?: boolean;
}

const held = new LRUCache<string, { repository: string; snapshot: IndexSnapshot; isUntrusted?: boolean }>({
  max: 16,
  maxSize: MAX_HELD_BYTES,
  // An index that is too large by itself displaces all the others.
  sizeCalculation: ({ snapshot }) => Math.min(MAX_HELD_BYTES, approximateBytes(snapshot)),
});
const loading = new KeyedLock();

function approximateBytes({ files }: IndexSnapshot): number {
  return files.reduce((sum, { index }) => sum + 7 * index.terms.length + index.details.length + 2000, 1);
}

async function open(
  { git, signal }: Context,
  { dataDir, key, commit, isUntrusted }: IndexLocation,
): Promise<IndexSnapshot> {
  const repository = `${dataDir ?? ''}\0${key}`;
  const find = (): IndexSnapshot | undefined => {
    const entry = held.get(`${repository}\0${commit}`);
    // A trusted caller loads it again, which stores it.
    return entry?.isUntrusted && !isUntrusted ? undefined : entry?.snapshot;
  };
  // One load at a time for a repository, so that the second finds what the first has parsed.
  return (
    find() ??
    loading.run(repository, signal, async () => {
      const found = find();
      if (found) return found;
      const earlier = [...held.values()].find((entry) => entry.repository === repository)?.snapshot;
      const cache = dataDir === undefined ? undefined : new DiskCache(dataDir, key);
      if (cache) cache.isReadOnly = Boolean(isUntrusted);
      const snapshot = await loadSnapshot({ git, commit, cache, earlier, signal });
      held.set(`${repository}\0${commit}`, { repository, snapshot, isUntrusted });
      return snapshot;
    })
  );
}

export const operations = {
  async prepare(context: Context, place: IndexLocation): Promise<void> {
    await open(context, place);
  },
  async rank(context: Context, place: IndexLocation, issue: IssueText, limit: number): Promise<RankedFile[]> {
    return rankFiles(await open(context, place), issue, limit);
  },
  async map(
    context: Context,
    place: IndexLocation,
    maxChars: number,
    focus: readonly string[],
  ): Promise<string> {
    return renderMap(await open(context, place), maxChars, focus);
  },
  async definitions(context: Context, place: IndexLocation, name: string): Promise<SymbolDefinition[]> {
    return findDefinitions(await open(context, place), name);
  },
  async references(context: Context, place: IndexLocation, name: string, limit: number): Promise<References> {
    return findReferences(await open(context, place), name, { ...context, limit });
  },
  async linksTo(
    context: Context,
    place: IndexLocation,
    change: ChangedNames,
    paths: readonly string[],
  ): Promise<ChangeLinks[]> {
    return linkToChange(await open(context, place), change, paths);
  },
  readSource(_: Context, path: string, text: string): Promise<SourceFacts | undefined> {
    return factsOf(path, text);
  },
  usage(): Promise<NodeJS.ResourceUsage> {
    return Promise.resolve(process.resourceUsage());
  },
};

export type Operations = typeof operations;

/** What the parent calls in the indexing process. `id` numbers a request. */
export interface IndexerFunctions {
  run(id: number, operation: keyof Operations, args: unknown[]): Promise<unknown>;
  abort(id: number): void;
}

/** What the indexing process calls in its parent. */
export interface IndexerParent {
  git(id: number, ...command: Parameters<Git>): Promise<Buffer>;
}
