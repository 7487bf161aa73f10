// What a path says about its file. This is the product's only classifier of test paths.
import { posix } from 'node:path';

/** `runner` files decide how tests run. Both they and `test` files are test changes. */
export type PathRole = 'test' | 'runner' | 'source';

const RUNNER_FILES = [
  /^(conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|\.coveragerc|(site|user)customize\.py)$/,
  /^(jest|vitest|ava|karma|playwright|cypress)[.-]([\w-]+\.)*(config|conf|setup|workspace|preset)(\.[\w-]+)+$/,
  /^(\.mocharc(\..+)?|mocha\.opts|\.taprc|\.nycrc(\..+)?|\.c8rc(\..+)?|\.rspec|\.proverc|\.env\.test(ing)?)$/,
  /^(setup[-_.]?(tests?|jest)|tests?[-_.]?setup)\.[cm]?[jt]sx?$/i,
  /^(tsconfig\.(test|spec|jest)\.json|nextest\.toml|junit-platform\.properties|testng\.xml|phpunit(\.dist)?\.xml(\.dist)?)$/,
  /^(test[-_]requirements|requirements[-_]test(s|ing)?)\.(txt|in)$|\.runsettings$/,
];

/** Names that a language or a runner reserves for tests. */
const RESERVED_CASE_FILE =
  /\.(test|spec|e2e|cy)(-d)?\.([cm]?[jt]sx?|py|rb|sh|lua|c|cc|cpp)$|_test\.go$|_SUITE\.erl$|\.(t|bats|feature|phpt|tftest\.hcl)$|^tests\.rs$/;
/** Names that a product's module may have too, such as ab_test.py or SpeedTest.cs. */
const SUFFIXED_CASE_FILE = /[_-](tests?|spec|unittest|e2e|tb)(-d)?\.\w+$|[a-z\d](Tests?|IT|Spec)\.\w+$/;
const PREFIXED_CASE_FILE =
  /^(unit)?test_.+\.\w+$|^test-.+\.(c|cc|cpp|sh|R|el)$|^Test[A-Z]\w*\.(java|kt|groovy|scala)$|^tests\.py$|^tests?\.[cm]?[jt]sx?$/;

const SNAPSHOT_FILE = /\.(snap|snapshot|ambr|golden|expected)$|\.(approved|verified)\.\w+$/;
const HELPER_NAME =
  /^_?((tests?|testing|spec)[-_.]?(utils?|utilities|helpers?|support|lib|common|base|tools|kit|fixtures?|data)|conftest[-_]\w+)(\.\w+)?$/i;
/** At a project's top, files of these names serve its tests. Deeper down they may well be product code. */
const TOP_TEST_FILE = /^(tests?([-_.].*)?|testing|fixtures|mocks|fakes)\.\w+$/;

const TEST_FOLDERS = [
  /^(tests|__(tests?|snapshots|mocks|fixtures)__|test[-_]?(data|suite|cases|fixtures|resources)|step_definitions)$/i,
  /^(unit|integ(ration)?|e2e|functional|acceptance|system|smoke|regression|android|ui)[-_]?tests?$/i,
  // .NET's test projects.
  /^.+\.(\w*Tests?|Specs|tests?)$/,
];
/** Gradle's, sbt's and Maven's source sets for tests, as in src/commonTest/kotlin. */
const TEST_SOURCE_SET = /(^|\/)src\/(it|test[A-Z]\w*|[a-z]\w*Test([A-Z]\w*)?)$/;
const SOURCE_SET_CONTENT = ['java', 'kotlin', 'scala', 'groovy', 'resources', '../main', '../commonMain'];
/** Products use these names too: django/test, sympy/testing, an API's spec. */
const AMBIGUOUS_FOLDER =
  /^([tT]est|testing|[sS]pecs?|x?t|fixtures|snapshots|mocks|e2e|cypress|goldens?|expected)$/;

const CODE_FILE =
  /\.(py[ixw]?|pxd|[cm]?[jt]sx?|vue|svelte|astro|go|rs|java|kts?|scala|groovy|gradle|clj[sc]?|swift|dart|[cf]s|vb|php|rb|rake|p[lm]|t|lua|[rR]|jl|exs?|[eh]rl|hs|mli?|el|zig|nim|[ch](pp|xx)?|cc|hh|cu|mm?|[fF](90)?|s?v|sol|(ba|z)?sh|bats|ps1|tf)$/;

function matchesAny(patterns: readonly RegExp[], name: string): boolean {
  return patterns.some((pattern) => pattern.test(name));
}

/** A program, as opposed to data, prose or settings. */
export function isCode(path: string): boolean {
  return CODE_FILE.test(path);
}

/** By its name alone, the file holds test cases, as opposed to their helpers and fixtures. */
export function isNamedLikeTests(path: string): boolean {
  const name = posix.basename(path);
  if (RESERVED_CASE_FILE.test(name)) return true;
  return (
    isCode(name) &&
    // Go and Elixir run tests from no other files than `_test.go` and `.exs`, so pod_spec.go holds none.
    !/\.(go|ex)$/.test(name) &&
    !/(^|\/)src\/main\//.test(path) &&
    matchesAny([SUFFIXED_CASE_FILE, PREFIXED_CASE_FILE], name)
  );
}

/** The name merely ends as a test's would, like ab_test.py. */
export function endsLikeTests(path: string): boolean {
  const name = posix.basename(path);
  return SUFFIXED_CASE_FILE.test(name) && !matchesAny([RESERVED_CASE_FILE, PREFIXED_CASE_FILE], name);
}

export interface PathRoles {
  roleOf: (path: string) => PathRole;
  /** Whether the path is a `test` only by a name that products use too. A caller that can read it should check. */
  isDoubtful: (path: string) => boolean;
}

/**
 * Tells tests from product code. Taking a helper for source could fake a proof, while the opposite can only
 * lose one, so doubt goes to `test`.
 *
 * @param paths Every file of the repository; for a patch, on either side.
 * @param reported Files in which a runner found tests.
 */
export function classifyPaths(
  paths: ReadonlySet<string>,
  reported: ReadonlySet<string> = new Set(),
  projectDirectory = '',
): PathRoles {
  const isTop = (folder: string): boolean => folder === '.' || folder === projectDirectory;
  const folders = new Set<string>();
  const holdingTests = new Set<string>();
  for (const path of paths) {
    let holds = reported.has(path) || isNamedLikeTests(path);
    for (const folder of foldersOf(path)) {
      folders.add(folder);
      if (holds) holdingTests.add(folder);
      // sympy/testing/tests/ tests the product in sympy/testing/.
      holds &&= !matchesAny(TEST_FOLDERS, posix.basename(folder));
    }
  }

  function isTestFolder(folder: string): boolean {
    const name = posix.basename(folder);
    if (matchesAny(TEST_FOLDERS, name)) return true;
    if (TEST_SOURCE_SET.test(folder) && SOURCE_SET_CONTENT.some((at) => folders.has(posix.join(folder, at))))
      return true;
    return AMBIGUOUS_FOLDER.test(name) && holdingTests.has(folder);
  }

  function mayBeTestFolder(folder: string): boolean {
    const name = posix.basename(folder);
    const parent = posix.dirname(folder);
    if (HELPER_NAME.test(name) || /^[A-Z]\w+Tests$/.test(name)) return true;
    if (!AMBIGUOUS_FOLDER.test(name) || /^(specs?|x?t)$/i.test(name)) return false;
    return isTop(parent) || (name !== 'testing' && !paths.has(`${parent}/__init__.py`));
  }

  function classify(path: string): PathRole | 'doubtful' {
    const name = posix.basename(path);
    if (matchesAny(RUNNER_FILES, name)) return 'runner';
    if (reported.has(path) || RESERVED_CASE_FILE.test(name) || SNAPSHOT_FILE.test(name)) return 'test';
    // Below src/main, folders are the product's packages.
    const around = foldersOf(path).filter(
      (folder) => !`${projectDirectory}/`.startsWith(`${folder}/`) && !/(^|\/)src\/main\//.test(folder),
    );
    if (around.some(isTestFolder)) return 'test';
    if (/(^|\/)src\/main\//.test(path)) return 'source';
    const isNamedSo =
      isNamedLikeTests(path) ||
      (HELPER_NAME.test(name) && name.includes('.')) ||
      (isTop(posix.dirname(path)) && TOP_TEST_FILE.test(name));
    if (isNamedSo && (isCode(path) || !isDocumentation(path))) return 'doubtful';
    return around.some(mayBeTestFolder) ? 'doubtful' : 'source';
  }

  return {
    roleOf(path) {
      const role = classify(path);
      return role === 'doubtful' ? 'test' : role;
    },
    isDoubtful: (path) => classify(path) === 'doubtful',
  };
}

/** The folders that hold a path, the nearest first, without the top. */
export function foldersOf(path: string): string[] {
  const folders = [];
  for (let end = path.lastIndexOf('/'); end > 0; end = path.lastIndexOf('/', end - 1)) {
    folders.push(path.slice(0, end));
  }
  return folders;
}

export function isDocumentation(path: string): boolean {
  if (isDependencyFile(path)) return false;
  return (
    (/\.(md|mdx|markdown|rst|adoc|rdoc|pod|svg|png|jpe?g|gif|pdf)$/i.test(path) &&
      !/(^|\/)templates\//.test(path)) ||
    // Deeper down, a folder of such a name may be part of the product.
    /^(packages\/[^/]+\/)?(docs?|documentation|examples?|changelog\.d|\.changeset)\//i.test(path) ||
    /(^|\/)(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUT(ORS|ING)|CHANGELOG|CHANGES|Changes|HISTORY|NEWS|NOTES|INSTALL|TODO|CODEOWNERS)[^/.]*(\.txt)?$/.test(
      path,
    ) ||
    /(^|\/)(readme|licen[cs]e|changelog|changes|notes)\.txt$/i.test(path)
  );
}

/** Whether a test could depend on the file. Docs, dependency lists, tools' settings and type declarations are out. */
export function isTestable(path: string): boolean {
  return !isDocumentation(path) && !isDependencyFile(path) && !/(^|\/)\.|\.d\.ts$|\.pyi$/.test(path);
}

/** Whether a change to the file is worth asking a test for. A style sheet may be loaded by tests, but none shows its effect. */
export function canBeShownByTest(path: string): boolean {
  return isTestable(path) && !/\.(css|s[ac]ss|less|styl)$/i.test(path);
}

const DEPENDENCY_FILES = [
  /(^|\/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|[^/]+\.lockb?|composer\.json|pubspec\.yaml)$/,
  /(^|\/)(pyproject\.toml|setup\.(py|cfg)|Pipfile|environment[^/]*\.ya?ml|runtime\.txt)$/,
  /(^|\/)([^/]*requirements[^/]*|reqs)(\/[^/]+)?\.(txt|in|pip)$/,
  // Under docs/, a page of this name is about the product's constraints.
  /^(?!docs?\/)(.*\/)?[^/]*constraints[^/]*\.(txt|in)$/,
  /(^|\/)(go\.(mod|sum|work)|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?|libs\.versions\.toml|build\.sbt)$/,
  /(^|\/)(Gemfile|[^/]+\.(gemspec|(cs|fs|vb)proj)|mix\.exs|cpanfile|conanfile\.(txt|py)|vcpkg\.json|Package\.swift)$/,
];

/** Manifests and lock files. */
export function isDependencyFile(path: string): boolean {
  return matchesAny(DEPENDENCY_FILES, path);
}
