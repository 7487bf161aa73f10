import { cpp } from './cpp/cpp.ts';
import { dotnet } from './dotnet/dotnet.ts';
import { isAuxiliary, type Folder } from './folder.ts';
import { go } from './go.ts';
import { gradle, maven } from './java.ts';
import { unique } from './manifest.ts';
import { node } from './node.ts';
import { findOtherProject, type OtherProject } from './other-languages.ts';
import { php } from './php/php.ts';
import type { Ecosystem } from './plan.ts';
import { python } from './python.ts';
import { isManifest, projectFolders } from './project-folders.ts';
import { ruby } from './ruby/ruby.ts';
import { rust } from './rust.ts';

/** When two projects score the same, the earlier ecosystem wins. */
export const ECOSYSTEMS: readonly Ecosystem[] = [
  go,
  rust,
  maven,
  gradle,
  python,
  ruby,
  php,
  dotnet,
  node,
  cpp,
];

/** Tests in these languages run on the default image, even with no manifest. */
const NEED_NO_MANIFEST = [python, node];
const MAX_DEPTH = 3;
const MAX_FOLDERS = 40;
/** A project much smaller than the largest is not what the repository is about. */
const MIN_SHARE = 0.2;

export interface ProjectCandidate {
  ecosystem: Ecosystem;
  folder: Folder;
}

/** The projects in or below `start`, likeliest first. */
export function rankProjects(
  start: Folder,
  options: { descend: boolean; configured: string },
): ProjectCandidate[] {
  const found = ECOSYSTEMS.flatMap((ecosystem) =>
    foldersOf(ecosystem, start, options.descend).map((path) => {
      const folder = start.open(path);
      return { ecosystem, folder, score: scoreOf(ecosystem, folder) * (path === '.' ? 2 : 1) };
    }),
  ).sort((a, b) => b.score - a.score);
  const unknown = findOtherProject(start);
  const isMinor = (candidate: ProjectCandidate): boolean =>
    found.some((other) => serves(candidate, other)) ||
    (unknown !== undefined && servesUnknown(candidate, unknown));
  const scored = found.filter(
    (candidate) => candidate.ecosystem.tools.test(options.configured) || !isMinor(candidate),
  );
  // A configured command says which language matters.
  const named = scored.filter(({ ecosystem }) => ecosystem.tools.test(options.configured));
  const candidates = named.length > 0 ? named : scored;
  return candidates.filter(({ score }) => score >= MIN_SHARE * (candidates[0]?.score ?? 0));
}

function foldersOf(ecosystem: Ecosystem, start: Folder, descend: boolean): string[] {
  const depthOf = (file: string): number => file.split('/').length - 1;
  const manifests = start.files
    .filter((file) => isManifest(ecosystem, file))
    .filter(
      (file) =>
        depthOf(file) <= MAX_DEPTH &&
        !isAuxiliary(file) &&
        !/(^|\/)(tests?|deps|extern(al)?|3rd_?party)\//.test(file),
    )
    .sort((a, b) => depthOf(a) - depthOf(b));
  const folders = projectFolders(ecosystem, manifests, start.files).filter((path) => descend || path === '.');
  const covers = (file: string): boolean =>
    folders.some((path) => path === '.' || file.startsWith(`${path}/`));
  const hasLooseTests =
    NEED_NO_MANIFEST.includes(ecosystem) &&
    start.files.some((file) => ecosystem.testFile.test(file) && !isAuxiliary(file) && !covers(file));
  return unique(hasLooseTests ? [...folders, '.'] : folders).slice(0, MAX_FOLDERS);
}

/**
 * Whether the candidate only serves another project in its folder: a few scripts with no manifest, or a package.json
 * with no tests that bundles an application's assets. Python beside Node is left to the ranking.
 */
function serves({ ecosystem, folder }: ProjectCandidate, other: ProjectCandidate): boolean {
  if (folder.path !== other.folder.path || NEED_NO_MANIFEST.includes(other.ecosystem)) return false;
  if (isLoose(ecosystem, folder))
    return sourcesIn(ecosystem, folder).length < sourcesIn(other.ecosystem, other.folder).length;
  return ecosystem === node && !hasTests(node, folder) && hasTests(other.ecosystem, folder);
}

/** Scripts and assets inside a project of a language that detection cannot set up do not stand for the repository. */
function servesUnknown({ ecosystem, folder }: ProjectCandidate, { sourceCount }: OtherProject): boolean {
  const isSmaller = sourcesIn(ecosystem, folder).length <= sourceCount;
  return isLoose(ecosystem, folder)
    ? isSmaller
    : !hasTests(ecosystem, folder) && (isSmaller || ecosystem === node);
}

function isLoose(ecosystem: Ecosystem, folder: Folder): boolean {
  return NEED_NO_MANIFEST.includes(ecosystem) && !ecosystem.manifests.some((file) => folder.has(file));
}

function sourcesIn(ecosystem: Ecosystem, folder: Folder): string[] {
  return folder.files.filter((file) => ecosystem.sourceFile.test(file) && !isAuxiliary(file));
}

function hasTests(ecosystem: Ecosystem, folder: Folder): boolean {
  return sourcesIn(ecosystem, folder).some((file) => ecosystem.testFile.test(file));
}

function scoreOf(ecosystem: Ecosystem, folder: Folder): number {
  const size = sourcesIn(ecosystem, folder).length + 1;
  return size * (hasTests(ecosystem, folder) ? 3 : 1) * (isLoose(ecosystem, folder) ? 0.25 : 1);
}
