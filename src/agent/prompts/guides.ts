// What a repository has written down for those who change it.
import { posix } from 'node:path';
import { decodeText } from '../../base/decode-text.ts';
import { head } from '../../base/text.ts';
import type { Guide } from '../../events/run-event.ts';
import type { Repository, TreeEntry } from '../../git/repository.ts';
import { foldersAbove } from '../../worktree/work-tree.ts';
import { withLf } from '../files/text-file.ts';
import { withoutInvisible } from './invisible.ts';
import { visibleText } from './untrusted.ts';

export const GUIDE_BYTES = 6000;
/** A contributing guide gets less room, since it is mostly about things that the model does not do. */
const CONTRIBUTING_BYTES = 1500;
const LARGEST_FILE_BYTES = 256 * 1024;
const READ_BYTES = 32 * 1024;
const LEAST_BYTES = 200;
const MOST_FILES = 12;
const MOST_LINKS = 8;
const SYMLINK = '120000';

const FOR_AGENTS = ['agents.md', 'claude.md', '.claude/claude.md'];
const CONTRIBUTING = ['', '.github/', 'docs/', 'doc/'].flatMap((folder) =>
  ['.md', '.rst', '.adoc', '.txt', ''].map((extension) => `${folder}contributing${extension}`),
);
/** Headings, the most useful kind first. */
const ABOUT_CODE = [
  /\b(style|convention|lint|formatting|change ?log|release note|coding)/i,
  /\btest/i,
  /\b(pull request|patch|guideline)/i,
];

/**
 * The guides of the top folder and of those on the way to `focus` (paths of files, or of folders with a final
 * slash), within `GUIDE_BYTES`. They are read from git's objects, so no link or import can lead out of the commit.
 */
export async function readGuides(
  repository: Repository,
  commit: string,
  focus: readonly string[],
): Promise<Guide[]> {
  const entries = await repository.listFiles(commit);
  const tree = new Map(entries.map((entry) => [entry.path, entry]));
  const spelled = new Map(entries.map(({ path }) => [path.toLowerCase(), path]));
  const folders = [...new Set(['', ...focus.flatMap(foldersAbove)])];
  const named = (names: readonly string[]): string[] =>
    folders.flatMap((folder) => names.flatMap((name) => spelled.get(folder.toLowerCase() + name) ?? []));

  const read = async (paths: string[], followsImports: boolean): Promise<Omit<Guide, 'isCut'>[]> => {
    const found = new Map<string, Omit<Guide, 'isCut'>>();
    for (const path of paths.values()) {
      if (found.size >= MOST_FILES) break;
      const entry = await resolve(repository, tree, path);
      if (!entry || found.has(entry.id) || entry.sizeBytes > LARGEST_FILE_BYTES) continue;
      const raw = head(withLf(decodeText(await repository.readBlob(entry.id))), READ_BYTES);
      if (raw.includes('\0')) continue;
      const text = /\.(rst|adoc)$/i.test(entry.path) ? withoutInvisible(raw).trim() : visibleText(raw);
      found.set(entry.id, { path: entry.path, text });
      if (followsImports) paths.push(...importsOf(entry.path, text).slice(0, MOST_FILES));
    }
    // A file that only imports another says nothing itself.
    return [...found.values()].filter(({ text }) => /(^|\s)[^@\s]/.test(text));
  };

  const forAgents = await read(named(FOR_AGENTS), true);
  if (forAgents.length > 0) return share(forAgents, GUIDE_BYTES);
  const contributing = (await read(named(CONTRIBUTING), false)).slice(-1);
  return contributing.map(({ path, text }) => {
    if (Buffer.byteLength(text) <= CONTRIBUTING_BYTES) return { path, text, isCut: false };
    return { path, text: wholeLines(sectionsAboutCode(text) || text, CONTRIBUTING_BYTES), isCut: true };
  });
}

async function resolve(
  repository: Repository,
  tree: ReadonlyMap<string, TreeEntry>,
  start: string,
): Promise<TreeEntry | undefined> {
  let path = start;
  for (let hops = 0; hops < MOST_LINKS; hops += 1) {
    const entry = [...foldersAbove(path).map((folder) => folder.slice(0, -1)), path]
      .map((part) => tree.get(part))
      .find(Boolean);
    if (entry?.mode !== SYMLINK)
      return entry?.path === path && entry.mode.startsWith('100') ? entry : undefined;
    if (entry.sizeBytes > 4096) return undefined;
    const target = (await repository.readBlob(entry.id)).toString();
    if (posix.isAbsolute(target)) return undefined;
    path = posix.join(posix.dirname(entry.path), target, path.slice(entry.path.length));
  }
  return undefined;
}

/** Claude's `@path` imports, which do not count inside code. A mention of a person names no file, and drops out. */
function importsOf(path: string, text: string): string[] {
  const prose = text.replace(/^(```|~~~)[^]*?(^\1|$(?![^]))|`[^`\n]*`/gm, '');
  return [...prose.matchAll(/(?<=^|\s)@([\w.][\w./-]*\w)/g)].map(([, target = '']) =>
    posix.join(posix.dirname(path), target),
  );
}

/** Short guides are kept whole, and the long ones share what is left, so that none crowds out the others. */
function share(guides: readonly Omit<Guide, 'isCut'>[], bytes: number): Guide[] {
  const sizes = guides.map(({ text }) => Buffer.byteLength(text)).sort((a, b) => a - b);
  let room = bytes;
  let most = 0;
  sizes.forEach((size, index) => {
    most = Math.min(size, Math.floor(room / (sizes.length - index)));
    room -= most;
  });
  return guides.map(({ path, text }) => {
    const isCut = Buffer.byteLength(text) > most;
    return { path, text: isCut ? wholeLines(text, most) : text, isCut };
  });
}

function wholeLines(text: string, bytes: number): string {
  const start = head(text, bytes);
  const end = start.lastIndexOf('\n');
  return (start !== text && end > LEAST_BYTES ? start.slice(0, end) : start).trimEnd();
}

function sectionsAboutCode(text: string): string {
  const sections = text.split(/^(?=#{1,6} |=+ |.+\n(?:={3,}|-{3,}|~{3,}|\^{3,})$)/m);
  const chosen = ABOUT_CODE.flatMap((topic) =>
    sections.filter((section) => topic.test(section.split('\n', 1)[0] ?? '')),
  );
  return [...new Set(chosen)].join('');
}
