// C and C++, built by CMake, Meson or Make. Their reporters are in assets/reporters/cpp.
import { foldersOf } from '../../../git/path-kinds.ts';
import { isAuxiliary, type Folder } from '../folder.ts';
import { MAKEFILES } from '../make-targets.ts';
import { unique } from '../manifest.ts';
import type { Ecosystem, ProjectContext, ProjectPlan } from '../plan.ts';
import { isVendored } from './build-files.ts';
import { planCmake } from './cmake.ts';
import { frameworkNeeds } from './frameworks.ts';
import { planMake, planTestMakefile } from './make.ts';
import { planMeson } from './meson.ts';
import { parseCtest, parseMake, parseMeson, parseProgramOutput } from './report.ts';

const MANIFESTS = ['CMakeLists.txt', 'meson.build', ...MAKEFILES, 'configure.ac'];
const SOURCE_FILE = /\.([ch](pp|xx)?|cc|hh)$/;
const TEST_FILE =
  /(^|\/)((unit[_-]?)?tests?\/.*|(unit_?)?tests?([_-][^/]*)?|[^/]*[_.-](unit)?tests?)\.(c|cc|cpp|cxx)$/i;

/** A package of another language, and its tests. C inside such a package is mostly built and tested through it. */
const HOST_PACKAGES = [
  { manifests: ['setup.py', 'pyproject.toml'], tests: /(^|\/)(test_[^/]*|[^/]*_test|tests)\.py$/ },
  { manifests: ['package.json'], tests: /(^|\/)tests?\/.*\.[cm]?[jt]s$|(^|[./])(test|spec)\.[cm]?[jt]s$/ },
  { manifests: ['Cargo.toml'], tests: /\.rs$/ },
  { manifests: ['go.mod'], tests: /_test\.go$/ },
  { manifests: ['Gemfile'], tests: /(^|\/)(test_[^/]*|[^/]*_(test|spec))\.rb$/ },
  { manifests: ['pom.xml', 'build.gradle', 'build.gradle.kts'], tests: /(^|\/)src\/test\// },
];

export const cpp: Ecosystem = {
  manifests: MANIFESTS,
  isProject,
  sourceFile: SOURCE_FILE,
  testFile: TEST_FILE,
  // Make is left out, since it starts the tests of every language.
  tools: /\b(cmake|ctest|meson|ninja) /,
  // The build configures again, so setup need not follow CMakeLists.txt.
  dependencyGlobs: ['**/*.cmake', '**/subprojects/*.wrap'],
  // The build uses GCC, and these take minutes to install.
  unusedPackages:
    /^(clang(-format|-tidy|-tools)?|llvm|lld|tcc|libc\+\+(abi)?-dev|lcov|gcovr|cppcheck|texlive.*|software-properties-common)$/,
  reporter: {
    parsers: { ctest: parseCtest, meson: parseMeson, make: parseMake },
    parseOutput: parseProgramOutput,
    runnersWithoutFiles: ['ctest', 'meson', 'c'],
  },
  plan,
};

function isProject(folder: string, paths: ReadonlySet<string>): boolean {
  if (isVendored(folder)) return false;
  const has = (place: string, names: readonly string[]): boolean =>
    names.some((name) => paths.has(place + name));
  const above = folder === '' ? [] : [...foldersOf(folder.slice(0, -1)).map((each) => `${each}/`), ''];
  // A build file below another of its kind is a part of that build. A Makefile above may only start other builds.
  const own = MANIFESTS.find((name) => has(folder, [name])) ?? '';
  const parents = MAKEFILES.includes(own) ? MANIFESTS : [own];
  if (above.some((place) => has(place, parents))) return false;

  const below = (place: string, pattern: RegExp): string[] =>
    [...paths].filter(
      (path) => path.startsWith(place) && pattern.test(path) && !isVendored(path) && !isAuxiliary(path),
    );
  if (below(folder, SOURCE_FILE).length === 0) return false;
  const ownTests = below(folder, TEST_FILE).length;
  return !HOST_PACKAGES.some(({ manifests, tests }) =>
    [folder, ...above].some(
      (place) => has(place, manifests) && below(place, tests).length >= Math.max(1, ownTests),
    ),
  );
}

/** Whether the folder is a C or C++ project with tests, though perhaps only their folder has a build file. */
export function holdsCTests(folder: Folder): boolean {
  return testsIn(folder).length > 0 && isProject('', new Set(folder.files));
}

function testsIn(folder: Folder): string[] {
  return folder.files.filter((file) => TEST_FILE.test(file) && !isVendored(file) && !isAuxiliary(file));
}

async function plan(project: ProjectContext): Promise<ProjectPlan> {
  const tests = testsIn(project.folder);
  const { optionalPackages = [], env, ...chosen } = await planBuild(project, tests.length > 0);
  const needs = await frameworkNeeds(project.folder, tests);
  return {
    ...chosen,
    optionalPackages: unique([...optionalPackages, ...needs.packages]),
    env: { ...env, ...needs.env },
  };
}

/** A project may have several build systems. The first that knows the tests is taken. */
async function planBuild(project: ProjectContext, hasTests: boolean): Promise<ProjectPlan> {
  const { folder } = project;
  const cmake = await planCmake(project);
  const plans = [cmake, await planMeson(folder), await planMake(folder)];
  const tested = plans.find((each) => each?.commands.test);
  if (tested) return tested;
  const byMakefile = cmake?.makesPrograms && hasTests ? undefined : await planTestMakefile(folder);
  if (byMakefile) return byMakefile;
  if (cmake && hasTests) return { ...cmake, commands: { ...cmake.commands, ...cmake.programs } };
  return plans.find(Boolean) ?? { commands: {} };
}
