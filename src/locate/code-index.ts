// Questions about a repository at one commit. All the work is done in one shared child process.
import { resolve } from 'node:path';
import { isObjectId, type Repository } from '../git/repository.ts';
import type { ChangedNames, ChangeLinks } from './index/change-links.ts';
import type { References, SymbolDefinition } from './index/names.ts';
import { askIndexer } from './process/indexer.ts';
import type { IssueText } from './rank/clues.ts';
import type { RankedFile } from './rank/rank.ts';

export type { ChangeLinks } from './index/change-links.ts';
export { sharedDepth } from './index/graph.ts';
export { topicOf } from './index/test-links.ts';
export type { IssueText } from './rank/clues.ts';
export type { RankedFile } from './rank/rank.ts';

interface Abortable {
  /** Rejects the call at once. What has been parsed stays in the cache. */
  signal?: AbortSignal;
}

interface Limited extends Abortable {
  limit?: number;
}

/** A call rejects if git fails or the indexing process dies; the next call starts afresh. */
export interface CodeIndex {
  /** Builds the index ahead of the first question, which would otherwise do so. */
  prepare(options?: Abortable): Promise<void>;
  /** The `limit` (10) likeliest files, best first, each with its best symbols and nearest tests. */
  rank(issue: IssueText, options?: Limited): Promise<RankedFile[]>;
  /** A line for each main directory, in `maxChars` (2000). Those that hold the `focus` paths are preferred. */
  map(options?: Abortable & { maxChars?: number; focus?: readonly string[] }): Promise<string>;
  /** For `name`, `Class.name` or `module.name`; source before tests. Files with no grammar define nothing. */
  definitions(name: string, options?: Abortable): Promise<SymbolDefinition[]>;
  /**
   * The lines that have the name's last part as an identifier (as a word, where there is no grammar), its
   * definitions included, in up to `limit` (20) files. Source comes first, and there the files that import it.
   */
  references(name: string, options?: Limited): Promise<References>;
  /** What ties each of `paths` to a change: imports, shared commits and names. */
  linksTo(change: ChangedNames, paths: readonly string[], options?: Abortable): Promise<ChangeLinks[]>;
}

/** Opening does no work, and needs no closing. `commit` is a full id, and no later commit is ever read. */
export function openCodeIndex(source: {
  repository: Repository;
  commit: string;
  /** Without it, the index is kept in memory only. */
  dataDir?: string;
  /** The cache on disk is read, and nothing is added to it. */
  isUntrusted?: boolean;
}): CodeIndex {
  const { repository, commit, isUntrusted } = source;
  if (!isObjectId(commit)) throw new Error(`An index needs a commit's full id, not "${commit}".`);
  const place = {
    dataDir: source.dataDir && resolve(source.dataDir),
    key: repository.key,
    commit,
    isUntrusted,
  };
  return {
    prepare: ({ signal } = {}) => askIndexer('prepare', [place], { repository, signal }),
    rank: ({ title, body }, { limit = 10, signal } = {}) =>
      askIndexer('rank', [place, { title, body }, limit], { repository, signal }),
    map: ({ maxChars = 2000, focus = [], signal } = {}) =>
      askIndexer('map', [place, maxChars, focus], { repository, signal }),
    definitions: (name, { signal } = {}) => askIndexer('definitions', [place, name], { repository, signal }),
    references: (name, { limit = 20, signal } = {}) =>
      askIndexer('references', [place, name, limit], { repository, signal }),
    linksTo: (change, paths, { signal } = {}) =>
      askIndexer('linksTo', [place, change, paths], { repository, signal }),
  };
}
