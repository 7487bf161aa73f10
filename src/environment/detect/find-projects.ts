// Which folders of a repository are projects of their own, with tests that no other project's command runs.
import { posix } from 'node:path';
import picomatch from 'picomatch';
import { endsLikeTests, isNamedLikeTests } from '../../git/path-kinds.ts';
import { ECOSYSTEMS, type ProjectCandidate } from './choose-project.ts';
import { cpp } from './cpp/cpp.ts';
import { isAuxiliary, type Folder } from './folder.ts';
import { go } from './go.ts';
import { textsAt, unique } from './manifest.ts';
import { declaresWorkspaces } from './node-manager.ts';
import { callsTestRunner, commandsOfScript, scriptsOf } from './node-scripts.ts';
import { namesSharedTest } from './node-suite.ts';
import { node } from './node.ts';
import { php, PHPUNIT_SETTINGS } from './php/php.ts';
import type { Ecosystem } from './plan.ts';
import { isManifest, projectFolders } from './project-folders.ts';
import { python, WEAK_MANIFESTS } from './python.ts';
import { ruby } from './ruby/ruby.ts';
import { holdRustTests, rust, RUST_BINDINGS } from './rust.ts';

const MAX_DEPTH = 3;
/** Beside a language of this many times its size in the same folder, a language may be only tooling or glue. */
const LARGEST_RATIO = 5;
const SAMPLED_FILES = 20;

/** Folders that serve a project, beyond those that `isAuxiliary` knows. */
const SERVING_FOLDER =
  /(^|\/)(_*tests?_*|spec|testing|e2e([_-]\w+)?|\w+[_-](tests?|e2e|examples?|demos?|docs|templates?)|(example|sample|template)[_-][\w-]+|cypress|playwright|fuzz|templates?|starters?|playgrounds?|tutorials?|documentation|scripts?|hack|deps|extern(al)?|static|\{\{[^/]*)\//i;
/** These names are also those of an application's front end, which is then installed by itself. */
const FRONT_END_FOLDER = /(^|\/)(website|static)\/(?=package\.json$)/;
const ENTERS_FOLDER_OR_IS_PLACEHOLDER = /\bcd |--(prefix|cwd|dir)\b| -C |^(echo|exit) /m;
const LOCK_FILE = /^(package-lock\.json|pnpm-lock\.yaml|(yarn|bun|uv|poetry|Pipfile)\.lockb?)$/;

interface FoundProject extends ProjectCandidate {
  /** Its code, from the repository's top, without that of the projects inside it. */
  sources: string[];
  /** Whether its command runs the tests of its language in the folders inside it, as a workspace's does. */
  runsInner: boolean;
}

/** Every folder with a manifest that is no example or fixture, the shallowest first. */
export function findManifestFolders(top: Folder): ProjectCandidate[] {
  const isFrontEnd = (file: string): boolean =>
    FRONT_END_FOLDER.test(file) &&
    isProjectFile(file.replace(FRONT_END_FOLDER, '$1')) &&
    hasLockFile(top.open(posix.dirname(file)));
  const files = top.files
    .filter((file) => depthOf(file) <= MAX_DEPTH && (isProjectFile(file) || isFrontEnd(file)))
    .sort((a, b) => depthOf(a) - depthOf(b));
  return ECOSYSTEMS.flatMap((ecosystem) => {
    const folders: Folder[] = [];
    const manifests = files.filter((file) => isManifest(ecosystem, file));
    for (const path of projectFolders(ecosystem, manifests, top.files)) {
      const folder = top.open(path);
      const isWeak =
        ecosystem === python &&
        python.manifests.every((name) => WEAK_MANIFESTS.includes(name) || !folder.has(name));
      if (!isWeak || !folders.some((outer) => isInside(folder, outer))) folders.push(folder);
    }
    return folders.map((folder) => ({ ecosystem, folder }));
  }).sort((a, b) => depthOf(a.folder.pathOf('file')) - depthOf(b.folder.pathOf('file')));
}

/** The folders that hold tests of their own, the largest first. A workspace counts as one. */
export async function findTestedFolders(top: Folder): Promise<FoundProject[]> {
  const withManifest = findManifestFolders(top);
  const candidates = [...withManifest, ...findLoosePython(top, withManifest)];
  const found: FoundProject[] = [];
  for (const candidate of candidates) {
    const inner = candidates.filter(
      ({ ecosystem, folder }) => ecosystem === candidate.ecosystem && isInside(folder, candidate.folder),
    );
    const own = { ...candidate, sources: sourcesOf(candidate, inner), runsInner: false };
    const project = (await runsInnerFolders(own, inner))
      ? { ...candidate, sources: sourcesOf(candidate), runsInner: true }
      : own;
    if ((await holdsTests(project)) && !(await isPartOfAny(project, found))) found.push(project);
  }
  const isDwarfed = ({ folder, sources }: FoundProject): boolean =>
    found.some(
      (other) => other.folder.path === folder.path && other.sources.length > LARGEST_RATIO * sources.length,
    );
  const kept = [];
  for (const project of found) if (!isDwarfed(project) || (await declaresSuite(project))) kept.push(project);
  return kept.sort((a, b) => b.sources.length - a.sources.length);
}

/** Whether the manifest shows that the tests are meant to run by themselves, however little code they cover. */
async function declaresSuite({ ecosystem, folder }: FoundProject): Promise<boolean> {
  if (ecosystem === cpp) return false;
  if (ecosystem === rust) return !RUST_BINDINGS.test(await folder.text('Cargo.toml'));
  if (ecosystem !== node) return ecosystem.manifests.some((file) => folder.has(file));
  const scripts = scriptsOf(await folder.parse('package.json', 'json'));
  return [...scripts.keys()].some(
    (name) => name.startsWith('test') && commandsOfScript(scripts, name).some(callsTestRunner),
  );
}

export function sourcesOf(
  { ecosystem, folder }: ProjectCandidate,
  inner: readonly ProjectCandidate[] = [],
): string[] {
  return folder.files
    .filter((file) => ecosystem.sourceFile.test(file) && !isAuxiliary(file))
    .map((file) => folder.pathOf(file))
    .filter((path) => !inner.some((other) => path.startsWith(`${other.folder.path}/`)));
}

/** Python needs no manifest. Its code and tests in one top-level folder that holds nothing else are a project too. */
function findLoosePython(top: Folder, known: readonly ProjectCandidate[]): ProjectCandidate[] {
  const isClaimed = (file: string): boolean =>
    known.some(({ ecosystem, folder }) =>
      folder.path === '' ? ecosystem === python : file.startsWith(`${folder.path}/`),
    );
  const loose = top.files.filter(
    (file) => python.sourceFile.test(file) && !isAuxiliary(file) && !isClaimed(file),
  );
  const homeOf = (file: string): string => (file.includes('/') ? file.replace(/\/.*/s, '') : '');
  const code = loose.filter((file) => isProjectFile(file) && !isNamedLikeTests(file));
  const homes = unique(loose.filter(isNamedLikeTests).map(homeOf)).map((home) =>
    // The tests of a package, and those in tests/, import from the top.
    code.some((file) => homeOf(file) === home) && !top.has(`${home}/__init__.py`) ? home : '',
  );
  const hasTopProject = known.some(({ folder }) => folder.path === '');
  if (code.length === 0) return [];
  const paths = homes.includes('') && !hasTopProject ? [''] : unique(homes).filter(Boolean);
  return paths.map((path) => ({ ecosystem: python, folder: top.open(path || '.') }));
}

async function runsInnerFolders(project: FoundProject, inner: readonly ProjectCandidate[]): Promise<boolean> {
  const { ecosystem, folder } = project;
  if (ecosystem === go) return folder.has('go.work');
  if (ecosystem !== node) return ![python, ruby, php].includes(ecosystem);
  if (await declaresWorkspaces(folder)) return true;
  // Nothing at the top installs a package that has a lock file of its own.
  for (const { folder: place } of inner) {
    if (hasLockFile(place) && scriptsOf(await place.parse('package.json', 'json')).has('test')) return false;
  }
  // With no tests of its own, the script is there for those inside. One that only enters their folders installs none.
  const scripts = scriptsOf(await folder.parse('package.json', 'json'));
  const script = commandsOfScript(scripts, 'test').join('\n');
  return script !== '' && !ENTERS_FOLDER_OR_IS_PLACEHOLDER.test(script) && !(await holdsTests(project));
}

async function holdsTests({ ecosystem, folder, sources }: FoundProject): Promise<boolean> {
  const tests = sources
    .map((path) => posix.relative(`/${folder.path}`, `/${path}`))
    .filter((file) => ecosystem.testFile.test(file));
  if (ecosystem === node && tests.length === 0) {
    const script = commandsOfScript(scriptsOf(await folder.parse('package.json', 'json')), 'test').join(' ');
    return namesSharedTest(folder, script);
  }
  // A script such as generate_tests.py only ends like a test.
  if (ecosystem === python && tests.every((file) => endsLikeTests(file) && !/(^|\/)tests?\//.test(file))) {
    const texts = await Promise.all(tests.slice(0, SAMPLED_FILES).map((file) => folder.text(file)));
    return texts.some((text) => /\bdef test|TestCase\b/.test(text));
  }
  return ecosystem === rust ? holdRustTests(folder, tests) : tests.length > 0;
}

/** Whether a project of the same language, in this folder or around it, is the one to run these tests. */
async function isPartOfAny(project: FoundProject, found: readonly FoundProject[]): Promise<boolean> {
  const { ecosystem, folder, sources } = project;
  const isSameLanguage = (other: Ecosystem): boolean =>
    other === ecosystem || sources.every((path) => other.sourceFile.test(path));
  for (const outer of found.filter((other) => isSameLanguage(other.ecosystem))) {
    if (outer.folder.path === folder.path) return true;
    if (isInside(folder, outer.folder) && !(await standsAlone(project, outer))) return true;
  }
  return false;
}

/** A project inside another of its language stands alone only if it is installed and tested by itself. */
async function standsAlone({ ecosystem, folder }: FoundProject, outer: FoundProject): Promise<boolean> {
  if (ecosystem === go) return !outer.runsInner;
  if (ecosystem === python)
    return hasLockFile(folder) || folder.has('pyproject.toml') || folder.has('setup.py');
  // The parts of a framework have manifests too, for their release, while the top installs and tests them all.
  if (ecosystem === ruby) return folder.has('Gemfile');
  if (ecosystem === php)
    return folder.has('composer.lock') || !outer.folder.files.some((file) => PHPUNIT_SETTINGS.includes(file));
  if (ecosystem !== node || !scriptsOf(await folder.parse('package.json', 'json')).has('test')) return false;
  if (!outer.runsInner) return true;
  const members = await workspaceGlobsOf(outer.folder);
  const path = posix.relative(`/${outer.folder.path}`, `/${folder.path}`);
  return hasLockFile(folder) && members.length > 0 && !picomatch.isMatch(path, members);
}

async function workspaceGlobsOf(folder: Folder): Promise<string[]> {
  const manifest = await folder.parse('package.json', 'json');
  const globs = [
    ...textsAt(manifest, 'workspaces'),
    ...textsAt(manifest, 'workspaces', 'packages'),
    ...textsAt(await folder.parse('pnpm-workspace.yaml', 'yaml'), 'packages'),
  ];
  return globs
    .filter((glob) => /^[^!]/.test(glob))
    .map((glob) => posix.join(glob, '.').replace(/(?<=.)\/$/, ''));
}

function hasLockFile(folder: Folder): boolean {
  return folder.files.some((file) => LOCK_FILE.test(file));
}

function isProjectFile(file: string): boolean {
  return !isAuxiliary(file) && !SERVING_FOLDER.test(file);
}

function isInside(folder: Folder, outer: Folder): boolean {
  return folder.path !== outer.path && (outer.path === '' || folder.path.startsWith(`${outer.path}/`));
}

function depthOf(file: string): number {
  return file.split('/').length - 1;
}
