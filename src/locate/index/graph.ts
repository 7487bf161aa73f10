// Which files a file depends on, by its imports and by the names that it uses.
import { posix } from 'node:path';
import { blobDetailsOf } from './blob-index.ts';
import { perSnapshot, type IndexedFile, type IndexSnapshot, addTo } from './snapshot.ts';

const MAX_DEFINERS = 3;
const EXTENSION = /(\.d)?\.[^./]+$/;
const PACKAGE_FILE = /\/(__init__|index|mod|lib)$/;

/** How an import would name the file: no extension, and a package's own file goes by its directory. */
export function modulePathOf(path: string): string {
  return `/${path}`.replace(EXTENSION, '').replace(PACKAGE_FILE, '');
}

/** Whether the file stands for its directory, and so is likely to re-export other files' names. */
export function isPackageFile(path: string): boolean {
  return PACKAGE_FILE.test(`/${path}`.replace(EXTENSION, ''));
}

/** A Go import names a directory. */
const importedAs = ({ path, format }: IndexedFile): string =>
  format === 'go' ? posix.dirname(`/${path}`) : modulePathOf(path);

const modulesByLastPart = perSnapshot(({ files }) => {
  const modules = new Map<string, { module: string; file: IndexedFile }[]>();
  for (const file of files) {
    if (file.format === 'prose' || file.format === 'data' || file.format === 'binary') continue;
    if (file.path.endsWith('_test.go')) continue;
    const module = importedAs(file);
    addTo(modules, posix.basename(module), { module, file });
  }
  return modules;
});

/** The files whose module path ends in these parts, which begin with a slash. */
export function modulesEndingIn(snapshot: IndexSnapshot, ending: string): IndexedFile[] {
  const named = modulesByLastPart(snapshot).get(posix.basename(ending)) ?? [];
  return named.filter(({ module }) => module.endsWith(ending)).map(({ file }) => file);
}

const candidatesByImport = perSnapshot(() => new Map<string, IndexedFile[]>());

function resolve(snapshot: IndexSnapshot, from: IndexedFile, specifier: string): IndexedFile[] {
  const wanted = specifier.replace(/^[@~]\//, '');
  if (from.format === 'go') {
    const named = modulesByLastPart(snapshot).get(posix.basename(wanted)) ?? [];
    return named.filter(({ module }) => wanted.endsWith(module)).map(({ file }) => file);
  }
  const isRelative = wanted.startsWith('.');
  // Most files import the same few modules.
  const key = `${from.format}\0${isRelative ? posix.dirname(from.path) : ''}\0${wanted}`;
  const known = candidatesByImport(snapshot);
  const found = known.get(key) ?? candidatesFor(snapshot, from, wanted, isRelative);
  known.set(key, found);
  return found.length > 1 ? nearest(from, found) : found;
}

function candidatesFor(
  snapshot: IndexSnapshot,
  from: IndexedFile,
  wanted: string,
  isRelative: boolean,
): IndexedFile[] {
  const path = posix.join('/', isRelative ? posix.dirname(from.path) : '', wanted).replace(/\/$/, '');
  // The last part may be something in the module, where the language writes it so.
  const mayNameMember = ['python', 'rust', 'java', 'php'].includes(from.format);
  for (const module of [path, modulePathOf(path.slice(1)), ...(mayNameMember ? [posix.dirname(path)] : [])]) {
    const found = modulesEndingIn(snapshot, module).filter(
      (file) => !isRelative || importedAs(file) === module,
    );
    if (found.length > 0) return found;
  }
  return [];
}

/** How many directories two paths share, from the top. */
export function sharedDepth(a: string, b: string): number {
  const left = a.split('/').slice(0, -1);
  const right = b.split('/').slice(0, -1);
  const differing = left.findIndex((name, at) => name !== right[at]);
  return differing < 0 ? left.length : differing;
}

function nearest(from: IndexedFile, files: IndexedFile[]): IndexedFile[] {
  const best = files.reduce((most, { path }) => Math.max(most, sharedDepth(from.path, path)), 0);
  return files.filter(({ path }) => sharedDepth(from.path, path) === best).slice(0, MAX_DEFINERS);
}

const importsByFile = perSnapshot(() => new Map<IndexedFile, IndexedFile[]>());

/** The repository's own files among those that `file` imports. */
export function importedBy(snapshot: IndexSnapshot, file: IndexedFile): IndexedFile[] {
  const known = importsByFile(snapshot);
  const imported = known.get(file) ?? [
    ...new Set(blobDetailsOf(file.index).imports.flatMap((specifier) => resolve(snapshot, file, specifier))),
  ];
  known.set(file, imported);
  return imported;
}

const definersByName = perSnapshot(({ sources }) => {
  const definers = new Map<number, IndexedFile[]>();
  for (const file of sources) {
    for (const name of file.index.definedNames) addTo(definers, name, file);
  }
  return definers;
});

/** The source files that define a `name` term; none if there are too many to tell which is meant. */
export function definersOf(snapshot: IndexSnapshot, name: number): IndexedFile[] {
  const definers = definersByName(snapshot).get(name) ?? [];
  return definers.length <= MAX_DEFINERS ? definers : [];
}

/** The other source files that define the names which one unit of a file uses. */
export function referencesFrom(snapshot: IndexSnapshot, file: IndexedFile, unit: number): IndexedFile[] {
  const { terms, units } = file.index;
  const found: IndexedFile[] = [];
  for (let at = units.indexOf(unit); at >= 0; at = units.indexOf(unit, at + 1)) {
    const definers = definersOf(snapshot, terms[at] ?? 0);
    if (!definers.includes(file)) found.push(...definers);
  }
  return found;
}
