import { posix } from 'node:path';
import { messageOf } from '../config/errors.ts';
import { parseTreeEntry } from './bare-repository.ts';
import { fieldsOf } from './git-process.ts';
import { type Repository, SUBMODULE_MODE, type TreeEntry } from './repository.ts';
import type { SubmoduleSource } from './submodules.ts';

const MAX_SUBMODULE_DEPTH = 5;

/** A tree as a sandbox holds it: each submodule is replaced by its files, so that an edit there shows. */
export interface Layout {
  tree: string;
  /** Without sizes. */
  files: TreeEntry[];
  /** Every folder that the repository tracks, submodules included. */
  folders: Set<string>;
  submodules: string[];
  notes: string[];
}

export interface LayoutOptions {
  repository: Repository;
  /** Submodule URLs are read from this commit alone. */
  trustedCommit: string;
  /** Without it, submodules are empty folders. */
  source?: SubmoduleSource;
  signal?: AbortSignal;
}

/** `tree` must be a tree's id. */
export async function layOut(tree: string, options: LayoutOptions): Promise<Layout> {
  const { repository, trustedCommit, source } = options;
  const entries = await listEntries(repository, tree);
  const layout: Layout = { tree, files: [], folders: new Set(), submodules: [], notes: [] };

  async function add(listed: TreeEntry[], at: Position): Promise<void> {
    const links = listed.filter(({ mode }) => mode === SUBMODULE_MODE);
    for (const entry of listed) {
      if (entry.mode !== SUBMODULE_MODE) layout.files.push({ ...entry, path: at.prefix + entry.path });
    }
    const urls = links.length > 0 && at.source ? await readUrls(repository, at.treeish) : undefined;
    for (const link of links) {
      const path = at.prefix + link.path;
      layout.submodules.push(path);
      if (!at.source) continue;
      try {
        if (at.depth >= MAX_SUBMODULE_DEPTH) throw new Error('it is nested too deeply');
        const submodule = { path: link.path, url: urls?.get(link.path), commit: link.id };
        const opened = await at.source.open(submodule, options.signal);
        const treeish = await copyTree(opened.repository, link.id, repository);
        const inside = { prefix: `${path}/`, treeish, source: opened.nested, depth: at.depth + 1 };
        await add(await listEntries(repository, treeish), inside);
      } catch (error) {
        options.signal?.throwIfAborted();
        layout.notes.push(`The submodule ${path} is left empty: ${messageOf(error).replace(/\.$/, '')}.`);
      }
    }
  }

  await add(entries, { prefix: '', treeish: trustedCommit, source, depth: 0 });
  for (const { path } of layout.files) addFolder(layout.folders, posix.dirname(path));
  for (const path of layout.submodules) addFolder(layout.folders, path);
  if (layout.submodules.length === 0) return layout;

  const grafts = layout.files.filter(({ path }) =>
    layout.submodules.some((top) => path.startsWith(`${top}/`)),
  );
  const grafted = await repository.withChanges(tree, [
    ...layout.submodules.map((path) => ({ path, after: null })),
    ...grafts.map((file) => ({ path: file.path, after: file })),
  ]);
  return { ...layout, tree: grafted };
}

interface Position {
  prefix: string;
  /** Holds the `.gitmodules` for this level. */
  treeish: string;
  source: SubmoduleSource | undefined;
  depth: number;
}

/** Faster than `listFiles`, which opens every blob for its size. */
async function listEntries(repository: Repository, tree: string): Promise<TreeEntry[]> {
  return fieldsOf((await repository.git(['ls-tree', '-r', '-z', tree])).stdout).map(parseTreeEntry);
}

function addFolder(folders: Set<string>, folder: string): void {
  for (let at = folder; at !== '.' && !folders.has(at); at = posix.dirname(at)) folders.add(at);
}

async function readUrls(repository: Repository, treeish: string): Promise<Map<string, string | undefined>> {
  const args = ['config', '-z', '--no-includes', '--blob', `${treeish}:.gitmodules`, '--list'];
  const { stdout } = await repository.git(args, { allowExit: [1, 128] });
  const settings = new Map(
    fieldsOf(stdout).map((field) => field.split('\n', 2) as [string, string | undefined]),
  );
  const urls = new Map<string, string | undefined>();
  for (const [key, path = ''] of settings) {
    if (key.endsWith('.path')) urls.set(path.replace(/\/$/, ''), settings.get(key.replace(/path$/, 'url')));
  }
  return urls;
}

async function copyTree(from: Repository, commit: string, to: Repository): Promise<string> {
  const tree = await from.treeOf(commit);
  if ((await to.git(['cat-file', '-e', tree], { allowExit: [1] })).exitCode === 0) return tree;
  const pack = await from.git(['pack-objects', '--quiet', '--revs', '--stdout'], { input: `${tree}\n` });
  await to.git(['index-pack', '--stdin'], { input: pack.stdout });
  return tree;
}
