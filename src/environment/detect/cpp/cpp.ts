// C and C++, built by CMake, Meson or Make. Their reporters are in assets/reporters/cpp.
import { foldersOf } from '../../../git/path-kinds.ts';
import { isAuxiliary } from '../folder.ts';
import { MAKEFILES } from '../make-targets.ts';
import type { Ecosystem, ProjectContext, ProjectPlan } from '../plan.ts';
import { isVendored } from './build-files.ts';
import { planCmake, withTestPrograms } from './cmake.ts';
import { planMake } from './make.ts';
import { planMeson } from './meson.ts';
import { parseCtest, parseMake, parseMeson, parseProgramOutput } from './report.ts';

const MANIFESTS = ['CMakeLists.txt', 'meson.build', ...MAKEFILES, 'configure.ac'];
const SOURCE_FILE = /\.([ch](pp|xx)?|cc|hh)$/;
const TEST_FILE = /(^|\/)((unit_?)?tests?\/.*|tests?([_-][^/]*)?|[^/]*[_.-](unit)?tests?)\.(c|cc|cpp|cxx)$/i;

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

/** A project may have several build systems. The first that knows the tests is taken. */
async function plan(project: ProjectContext): Promise<ProjectPlan> {
  const { folder } = project;
  const plans = [await planCmake(project), await planMeson(folder), await planMake(folder)];
  const tested = plans.find((each) => each?.commands.test);
  if (tested) return tested;
  const [cmake] = plans;
  if (cmake && folder.files.some((file) => TEST_FILE.test(file) && !isVendored(file)))
    return withTestPrograms(cmake, folder);
  return plans.find(Boolean) ?? { commands: {} };
}
