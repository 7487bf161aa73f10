import { posix } from 'node:path';

/** `runner` files decide how tests run. Both they and `test` files are test changes. */
export type Role = 'test' | 'runner' | 'source';

const RUNNER_FILES = [
  /^(conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|\.coveragerc)$/,
  /^(jest|vitest|ava|karma|playwright|cypress)[.-]([\w-]+\.)*(config|conf|setup|workspace|preset)(\.[\w-]+)+$/,
  /^(\.mocharc(\..+)?|mocha\.opts|\.taprc|\.nycrc(\..+)?|\.c8rc(\..+)?|\.rspec|\.env\.test(ing)?)$/,
  /^(setup[-_.]?(tests?|jest)|tests?[-_.]?setup)\.[cm]?[jt]sx?$/i,
  /^(tsconfig\.(test|spec|jest)\.json|nextest\.toml|junit-platform\.properties|testng\.xml|phpunit\.xml(\.dist)?)$/,
  /^(test[-_]requirements|requirements[-_]test(s|ing)?)\.(txt|in)$/,
];

const TEST_CASE_FILES = [
  /^(test_.+|.+_tests?|tests|unittest_.+)\.py$/,
  /[._-](test|spec|e2e|cy)(-d)?\.[cm]?[jt]sx?$/,
  /_(test|spec|unittest)\.(go|rb|rs|exs|dart|c|cc|cpp|sh)$/,
  /^tests\.rs$|\.bats$|Test\.php$/,
];

const TEST_SUPPORT_FILES = [/\.(snap|snapshot|ambr|golden)$/, /^test[-_.]?(utils?|helpers?)\.[cm]?[jt]sx?$/i];

const TEST_DIRECTORY =
  /^(tests|__(tests?|snapshots|mocks|fixtures)__|test[-_]?(data|utils|helpers|fixtures|support)|(unit|integration|e2e|functional)[-_]?tests?)$/i;

/** Products use these names too: django/test, sympy/testing, an API's spec. */
const AMBIGUOUS_DIRECTORY = /^(test|testing|specs?|fixtures|snapshots|mocks|e2e)$/;

function matchesAny(patterns: readonly RegExp[], path: string): boolean {
  const name = posix.basename(path);
  return patterns.some((pattern) => pattern.test(name));
}

/** By its name alone, the file holds test cases. */
export function isNamedLikeTests(path: string): boolean {
  return (
    matchesAny(TEST_CASE_FILES, path) || /(^|\/)src\/test\/.*Test\w*\.(java|kt|groovy|scala)$/.test(path)
  );
}

/**
 * Tells tests from product code. Taking a helper for source could fake a proof, while the opposite can only
 * lose one, so doubt goes to `test`.
 *
 * @param paths Every file on either side of the patch.
 * @param reported Files in which a runner found tests.
 */
export function createRoleFinder(
  paths: ReadonlySet<string>,
  reported: ReadonlySet<string>,
  projectDirectory: string,
): (path: string) => Role {
  const caseFiles = [...paths].filter((path) => reported.has(path) || matchesAny(TEST_CASE_FILES, path));
  const isTop = (directory: string): boolean => directory === '.' || directory === projectDirectory;

  function holdsTests(directory: string): boolean {
    return caseFiles.some((path) => {
      if (!path.startsWith(`${directory}/`)) return false;
      // sympy/testing/tests/ tests the product in sympy/testing/.
      const below = path.slice(directory.length + 1).split('/');
      return !below.slice(0, -1).some((name) => TEST_DIRECTORY.test(name));
    });
  }

  function isTestDirectory(directory: string): boolean {
    const name = posix.basename(directory);
    const parent = posix.dirname(directory);
    if (/(^|\/)src\/main\//.test(directory)) return false;
    if (TEST_DIRECTORY.test(name)) return true;
    if (!AMBIGUOUS_DIRECTORY.test(name)) return false;
    if (holdsTests(directory)) return true;
    if (!isTop(parent) && paths.has(`${parent}/__init__.py`)) return false;
    return !name.startsWith('spec') && (name !== 'testing' || isTop(parent));
  }

  return (path) => {
    if (matchesAny(RUNNER_FILES, path)) return 'runner';
    if (reported.has(path) || matchesAny(TEST_CASE_FILES, path) || matchesAny(TEST_SUPPORT_FILES, path)) {
      return 'test';
    }
    let directory = posix.dirname(path);
    if (isTop(directory) && /^tests?([-_.].*)?\.\w+$/.test(posix.basename(path))) return 'test';
    for (; !isTop(directory); directory = posix.dirname(directory)) {
      if (isTestDirectory(directory)) return 'test';
    }
    return 'source';
  };
}

export function isDocumentation(path: string): boolean {
  return (
    (/\.(md|mdx|markdown|rst|adoc|txt|svg|png|jpe?g|gif|pdf)$/i.test(path) &&
      !/(^|\/)(CMakeLists\.txt$|templates\/)/.test(path)) ||
    // Deeper down, a folder of such a name may be part of the product.
    /^(packages\/[^/]+\/)?(docs?|documentation|examples?|changelog\.d|\.changeset)\//i.test(path) ||
    /(^|\/)(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUTORS|CHANGELOG|CHANGES|NEWS|CODEOWNERS)[^/.]*$/.test(
      path,
    )
  );
}

/** A test could depend on it: it is none of docs, dependency lists, tools' settings and type declarations. */
export function isTestable(path: string): boolean {
  return !isDocumentation(path) && !isDependencyFile(path) && !/(^|\/)\.|\.d\.ts$|\.pyi$/.test(path);
}

/** Manifests and lock files. */
export function isDependencyFile(path: string): boolean {
  return /(^|\/)(package(-lock)?\.json|pnpm-lock\.yaml|[^/]+\.lock|pyproject\.toml|setup\.(py|cfg)|Pipfile|[^/]*requirements[^/]*(\/[^/]+)?\.(txt|in)|go\.(mod|sum)|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?)$/.test(
    path,
  );
}
