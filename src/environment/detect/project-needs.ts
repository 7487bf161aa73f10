// Which projects use another's code or build, as far as their files tell.
import { posix } from 'node:path';
import { escapeRegExp } from '../../base/text.ts';
import { ownersOf } from '../projects.ts';
import type { ProjectCandidate } from './choose-project.ts';
import { sourcesOf } from './find-projects.ts';
import type { Folder } from './folder.ts';
import { go } from './go.ts';
import { captures, textAt } from './manifest.ts';
import { scriptsOf } from './node-scripts.ts';
import { node } from './node.ts';

const MOST_READ_FILES = 60;
const SETTINGS_FILE =
  /^(package\.json|[jt]sconfig[\w.]*\.json|[\w.]+\.config\.[cm]?[jt]s|angular\.json|pyproject\.toml|setup\.(py|cfg)|Pipfile|[\w-]*requirements[\w/-]*\.txt|go\.mod|Cargo\.toml|Gemfile|composer\.json|settings\.gradle(\.kts)?|pom\.xml|CMakeLists\.txt|[\w.]+\.csproj)$/;
const PATH_UPWARDS = /(?<![\w./])(\.\.(?:\/[\w.@-]*)*)(?![\w.])/g;
const IMPORT_UPWARDS = /(?:from |require\(|import[( ]|require_relative |#include )["'](\.\.\/[^"'\n]*)/g;
const LIKELY_EMBEDDER = /embed|asset|static|front|dist|web|ui\b|server|main\.go/i;

/** The folders of the projects that this one names, by path or by package name. */
export async function findUsedFolders(
  project: ProjectCandidate,
  all: readonly ProjectCandidate[],
): Promise<string[]> {
  const { folder } = project;
  const top = folder.selfAndAncestors().at(-1) ?? folder;
  const settings = await settingsOf(folder);
  const paths = captures(settings, PATH_UPWARDS).map((path) => folder.pathOf(path));
  paths.push(
    ...captures(settings, /(?:file:|link:|=> |-e |path *= *")((?:\.\/)?\w[\w./-]*)/g).map((path) =>
      folder.pathOf(path),
    ),
  );
  const shallowestFirst = sourcesOf(project).sort((a, b) => a.split('/').length - b.split('/').length);
  for (const file of shallowestFirst.slice(0, MOST_READ_FILES)) {
    const imports = captures(await top.text(file), IMPORT_UPWARDS);
    paths.push(...imports.map((path) => posix.join(posix.dirname(file), path)));
  }
  const homes = all.map((other) => ({ directory: other.folder.path }));
  const used = paths
    .filter((path) => !path.startsWith('..'))
    .flatMap((path) => ownersOf(homes, path).map(({ directory }) => directory));

  for (const other of all.filter(({ ecosystem }) => ecosystem === project.ecosystem)) {
    const name = await packageNameOf(other.folder);
    const asDependency = name && new RegExp(`(^|["'])${escapeRegExp(name)}(["'\\[<>=~ ]|$)`, 'm');
    if (asDependency && asDependency.test(settings)) used.push(other.folder.path);
  }
  return used.filter((path) => path !== folder.path);
}

/** The Node projects that build files which this Go project embeds, and which are not committed. */
export async function findEmbeddedBuilds(
  project: ProjectCandidate,
  all: readonly ProjectCandidate[],
): Promise<ProjectCandidate[]> {
  const builders: ProjectCandidate[] = [];
  if (project.ecosystem !== go) return builders;
  for (const other of all.filter(({ ecosystem }) => ecosystem === node)) {
    if (scriptsOf(await other.folder.parse('package.json', 'json')).has('build')) builders.push(other);
  }
  if (builders.length === 0) return builders;

  const embedded = new Set<ProjectCandidate>();
  for (const target of await findMissingEmbeds(project)) {
    const nearestFirst = builders.toSorted((a, b) => b.folder.path.length - a.folder.path.length);
    const naming = [];
    for (const builder of nearestFirst) {
      const path = posix.relative(`/${builder.folder.path}`, `/${target}`);
      if (path.startsWith('../') && (await settingsOf(builder.folder)).includes(path)) naming.push(builder);
    }
    const around = nearestFirst.find(
      ({ folder }) => folder.path === '' || target.startsWith(`${folder.path}/`),
    );
    const builder = naming[0] ?? around;
    if (builder) embedded.add(builder);
  }
  return [...embedded];
}

/** The paths of `//go:embed` lines, from the top, under which the repository has nothing but placeholders. */
async function findMissingEmbeds(project: ProjectCandidate): Promise<string[]> {
  const top = project.folder.selfAndAncestors().at(-1) ?? project.folder;
  const files = sourcesOf(project)
    .filter((file) => !file.endsWith('_test.go'))
    .sort((a, b) => a.split('/').length - b.split('/').length)
    .sort((a, b) => Number(LIKELY_EMBEDDER.test(b)) - Number(LIKELY_EMBEDDER.test(a)));
  const targets = [];
  for (const file of files.slice(0, MOST_READ_FILES)) {
    const patterns = captures(await top.text(file), /^\s*\/\/go:embed (.+)/gm).flatMap((line) =>
      line.trim().split(/\s+/),
    );
    for (const pattern of patterns) {
      targets.push(posix.join(posix.dirname(file), pattern.replace(/^"?(all:)?|\/?[^/]*\*.*|"$/g, '')));
    }
  }
  const isCommitted = (target: string): boolean =>
    top.has(target) || top.open(target).files.some((file) => !/(^|\/)(\.|README)[^/]*$/.test(file));
  return targets.filter((target) => !isCommitted(target));
}

async function settingsOf(folder: Folder): Promise<string> {
  const files = folder.files.filter((file) => SETTINGS_FILE.test(file));
  return (await Promise.all(files.map((file) => folder.text(file)))).join('\n');
}

async function packageNameOf(folder: Folder): Promise<string | undefined> {
  const pyproject = await folder.parse('pyproject.toml', 'toml');
  return (
    textAt(await folder.parse('package.json', 'json'), 'name') ??
    textAt(pyproject, 'project', 'name') ??
    textAt(pyproject, 'tool', 'poetry', 'name')
  );
}
