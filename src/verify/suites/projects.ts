// The projects of a repository, and which of them its one test command reaches.
import { posix } from 'node:path';
import { groupBy } from '../../base/collections.ts';
import { ECOSYSTEMS } from '../../environment/detect/choose-project.ts';
import { isAuxiliary } from '../../environment/detect/folder.ts';
import { OTHER_LANGUAGES } from '../../environment/detect/other-languages.ts';
import type { Ecosystem } from '../../environment/detect/plan.ts';
import { isManifest, projectFolders } from '../../environment/detect/project-folders.ts';
import type { Recipe } from '../../environment/recipe.ts';
import { classifyPaths, endsLikeTests, foldersOf, isCode, isNamedLikeTests } from '../../git/path-kinds.ts';
import type { Repository } from '../../git/repository.ts';
import { findCommandFiles, type CommandFiles } from '../changes/command-files.ts';
import { filesOf } from '../changes/trees.ts';

type Language = Pick<
  Ecosystem,
  'manifests' | 'manifestPattern' | 'rootOf' | 'isProject' | 'sourceFile' | 'tools'
>;

/** The languages that detection knows, and some that it does not, whose projects can still go untested. */
const LANGUAGES: readonly Language[] = [...ECOSYSTEMS, ...OTHER_LANGUAGES];

/** Programs that start other commands. Those are not followed, so what they test is unknown. */
const OPAQUE = /^(make|just|task|tox|nox|bazel|nx|turbo|lerna|docker|for|find|xargs|pushd)$/;

interface ProjectReach {
  /** The project's folder, with a closing slash. Empty for the top. */
  folder: string;
  /** How a message names the project: by its folder, or at the top, by the folders and files that hold its code. */
  places: string[];
  /** Whether the test command reaches the project. `maybe` means that only a run can tell, as in a workspace. */
  reach: 'yes' | 'maybe' | 'no';
  hasTests: boolean;
}

interface Projects {
  all: ProjectReach[];
  /** The nearest project around the file, of its own language where it has one. */
  holding(path: string): ProjectReach | undefined;
}

/** @param tests What a run of the command reported, which settles what its text leaves open. */
export async function findProjects(
  repository: Pick<Repository, 'listFiles' | 'readBlob'>,
  tree: string,
  recipe: Pick<Recipe, 'commands' | 'directory' | 'env'>,
  tests: readonly { file?: string }[] = [],
): Promise<Projects> {
  const files = await filesOf(repository, tree);
  const { steps } = await findCommandFiles(recipe, files);
  const paths = [...files.paths].filter((path) => !isAuxiliary(path));
  const { roleOf, isDoubtful } = classifyPaths(files.paths, new Set(), recipe.directory);
  const holdsCases = (path: string): boolean =>
    isNamedLikeTests(path) && !(isDoubtful(path) && endsLikeTests(path));
  const around = (path: string): string[] => [...foldersOf(path).map((folder) => `${folder}/`), ''];
  // CTest and Meson run scripts of any language that lie beside their build files.
  const isInNativeBuild = (path: string): boolean =>
    steps.some(({ words }) => /^(ctest|meson)$/.test(words[0] ?? '')) &&
    around(path)
      .slice(0, -1)
      .some((at) => files.paths.has(`${at}CMakeLists.txt`) || files.paths.has(`${at}meson.build`));
  const projects: (ProjectReach & { language: Language })[] = [];

  for (const language of LANGUAGES) {
    const manifests = paths.filter((path) => isManifest(language, path) && roleOf(path) !== 'test');
    const homes = new Set(
      projectFolders(language, manifests, paths).map((at) => (at === '.' ? '' : `${at}/`)),
    );
    const hasManifest = (path: string): boolean =>
      LANGUAGES.some(
        ({ sourceFile, manifests: names }) =>
          sourceFile.test(path) &&
          around(path).some((at) => names.some((name) => files.paths.has(at + name))),
      );
    const sources = paths.filter((path) => language.sourceFile.test(path));
    const members = groupBy(sources, (path) => {
      // Code with no manifest above it belongs to its top-level folder, unless that folder only holds tests.
      const top = around(path).at(-2) ?? '';
      const loose = roleOf(`${top}file`) === 'test' ? '' : top;
      return around(path).find((at) => homes.has(at)) ?? (hasManifest(path) ? undefined : loose);
    });
    for (const [folder, code] of members) {
      const hasTests = code.some(
        (path) => holdsCases(path) || (roleOf(path) === 'test' && !isDoubtful(path)),
      );
      const places = folder ? [folder] : [...new Set(code.map((path) => around(path).at(-2) ?? path))];
      const reach =
        homes.has(folder) || !code.every(isInNativeBuild) ? reachOf(folder, language, steps) : 'maybe';
      // A manifest at the top may serve only tools, and loose code is a project only if it has tests.
      const isProject = code.some(holdsCases) || (homes.has(folder) && (folder !== '' || reach !== 'no'));
      if (isProject) projects.push({ folder, places, reach, hasTests, language });
    }
  }
  // A repository's only project counts as reached by any command that runs inside it.
  const [first] = projects;
  if (projects.length === 1 && first && `${recipe.directory}/`.startsWith(first.folder)) first.reach = 'yes';

  function holding(path: string): ProjectReach | undefined {
    const enclosing = projects
      .filter(({ folder }) => path.startsWith(folder))
      .sort(
        (a, b) => b.folder.length - a.folder.length || Number(a.reach === 'no') - Number(b.reach === 'no'),
      );
    const own = enclosing.find(({ language }) => language.sourceFile.test(path));
    return own ?? enclosing.find(({ folder }) => folder !== '' || !isCode(path));
  }

  const reached = new Set([...new Set(tests.flatMap(({ file }) => file ?? []))].map(holding));
  const knowsEveryFile = tests.length > 0 && tests.every(({ file }) => file) && !reached.has(undefined);
  for (const project of projects) {
    if (reached.has(project)) project.reach = 'yes';
    // In `a && b`, a failure of `a` keeps even a command that names a project from reaching it.
    else if (knowsEveryFile && project.hasTests) project.reach = 'no';
  }
  return { all: projects, holding };
}

function reachOf(folder: string, language: Language, steps: CommandFiles['steps']): ProjectReach['reach'] {
  const uses = (words: readonly string[], { tools }: Language): boolean => tools.test(`${words.join(' ')} `);
  if (!steps.some(({ words }) => LANGUAGES.some((each) => uses(words, each)))) return 'maybe';
  const isOpaque = ({ words }: CommandFiles['steps'][number]): boolean =>
    words.some((word) => OPAQUE.test(word)) || /^cd .*[$~]|^cd -$/.test(words.join(' '));
  let reach: ProjectReach['reach'] = steps.some(isOpaque) ? 'maybe' : 'no';
  for (const { cwd, words } of steps) {
    const at = cwd === '.' ? '' : `${cwd}/`;
    const isNamed = folder !== '' && words.some((word) => `${posix.join(cwd, word)}/`.startsWith(folder));
    if (!uses(words, language)) {
      if (isNamed && !at.startsWith(folder)) reach = 'maybe';
    } else if (at === folder || isNamed) return 'yes';
    else if (folder.startsWith(at) || at.startsWith(folder)) reach = 'maybe';
  }
  return reach;
}

/** Where the projects are that the test command does not reach. */
export function unreachedPlaces({ all }: Projects): string[] {
  const unreached = all.filter(({ reach }) => reach === 'no');
  const shared = new Set(
    all.filter((project) => !unreached.includes(project)).flatMap(({ places }) => places),
  );
  return [...new Set(unreached.flatMap(({ places }) => places))].filter((place) => !shared.has(place)).sort();
}
