import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { diffArrays } from 'diff';
import { parse as parseToml, stringify as stringifyToml } from 'smol-toml';

/** Copies the test-related parts of `from` into `onto`. Returns `onto` itself when those parts are the same. */
export type CopyTestPart = (onto: string, from: string) => string;

type Table = Record<string, unknown>;

const PACKAGE_KEYS = ['jest', 'mocha', 'ava', 'tap', 'vitest', 'c8', 'nyc'];
const PYPROJECT_TOOLS = ['pytest', 'tox', 'coverage'];
const SETUP_SECTION = /^\[(tool:pytest|pytest|tox:tox|testenv|coverage:)/;

/** Test settings that cannot be lifted out of their file. When they change, the whole file counts as a test change. */
const EMBEDDED_SETTINGS: [name: RegExp, settings: RegExp][] = [
  [
    /^pom\.xml$/,
    /<artifactId>maven-(surefire|failsafe)-plugin[\s\S]*?<\/plugin>|<(skipTests|argLine|maven\.test\.).*/g,
  ],
  [/^build\.gradle(\.kts)?$/, /^([ \t]*)(tasks\.[^\n{]*)?\b[tT]est\b[^\n{]*\{(.*\}|[\s\S]*?^\1\})/gm],
  [/^vite\.config\.[cm]?[jt]s$/, /^([ \t]*)test\s*:[\s\S]*?^\1\}|\btest\s*:.*/gm],
  [/^Cargo\.toml$/, /^\[+(test|profile\.test|dev-dependencies)\b.*(\n(?!\[).*)*/gm],
];

/** How to separate a file that holds both product and test settings. Undefined for any other file. */
export function testPartCopierFor(path: string, testScripts: ReadonlySet<string>): CopyTestPart | undefined {
  const name = posix.basename(path);
  if (name === 'package.json') return orWhole((onto, from) => copyPackageSettings(onto, from, testScripts));
  if (name === 'pyproject.toml') return orWhole(copyPyprojectSettings);
  if (name === 'setup.cfg') return copySetupCfgSettings;
  if (name === 'CMakeLists.txt' || name === 'meson.build') return copyTestStatements;
  const settings = EMBEDDED_SETTINGS.find(([pattern]) => pattern.test(name))?.[1];
  if (!settings) return undefined;
  return (onto, from) => (isDeepStrictEqual(onto.match(settings), from.match(settings)) ? onto : from);
}

/** A file that does not parse may hide anything, so all of it counts as a test change. */
function orWhole(copyTestPart: CopyTestPart): CopyTestPart {
  return (onto, from) => {
    try {
      return copyTestPart(onto, from);
    } catch {
      return from;
    }
  };
}

function tableOf(value: unknown): Table {
  return typeof value === 'object' && value !== null ? (value as Table) : {};
}

/** Copies these keys, and returns whether any differed. */
function copyKeys(onto: Table, from: Table, keys: readonly string[]): boolean {
  const differing = keys.filter((key) => !isDeepStrictEqual(onto[key], from[key]));
  for (const key of differing) {
    if (key in from) onto[key] = from[key];
    else delete onto[key];
  }
  return differing.length > 0;
}

function copyPackageSettings(onto: string, from: string, testScripts: ReadonlySet<string>): string {
  const parse = (text: string): Table => tableOf(JSON.parse(text.trim() || '{}'));
  const target = parse(onto);
  const source = parse(from);
  const scripts = tableOf(target.scripts);
  const names = Object.keys({ ...scripts, ...tableOf(source.scripts) }).filter(
    (name) => testScripts.has(name) || /^(pre|post)?test\b/.test(name),
  );
  const changed = [copyKeys(target, source, PACKAGE_KEYS), copyKeys(scripts, tableOf(source.scripts), names)];
  if (!changed.includes(true)) return onto;
  if (Object.keys(scripts).length > 0) target.scripts = scripts;
  return isDeepStrictEqual(target, source) ? from : `${JSON.stringify(target, null, 2)}\n`;
}

function copyPyprojectSettings(onto: string, from: string): string {
  const parse = (text: string): Table => parseToml(text, { integersAsBigInt: true });
  const target = parse(onto);
  const source = parse(from);
  const tools = tableOf(target.tool);
  if (!copyKeys(tools, tableOf(source.tool), PYPROJECT_TOOLS)) return onto;
  const withTestPart = stringifyToml({ ...target, tool: tools }, { numbersAsFloat: true });
  return isDeepStrictEqual(parse(withTestPart), source) ? from : `${withTestPart}\n`;
}

function copySetupCfgSettings(onto: string, from: string): string {
  const sections = (text: string, forTests: boolean): string[] =>
    text
      .split(/^(?=\[)/m)
      .filter((section) => section.trim() && SETUP_SECTION.test(section) === forTests)
      .map((section) => section.trimEnd());
  if (isDeepStrictEqual(sections(onto, true), sections(from, true))) return onto;
  if (isDeepStrictEqual(sections(onto, false), sections(from, false))) return from;
  return `${[...sections(onto, false), ...sections(from, true)].join('\n\n')}\n`;
}

const ABOUT_TESTS = /(?<![A-Za-z])(g|c|unit)?test|[a-z]Test|(?<![A-Z])(G|C)?TEST|Catch|catch_/;

/**
 * A new C test runs only once the build names it. So this copies the changed statements of CMake or Meson that
 * mention tests. If that would leave a block open, nothing is copied.
 */
function copyTestStatements(onto: string, from: string): string {
  const parts = diffArrays(statementsOf(onto), statementsOf(from));
  const statements = parts.flatMap(({ value, added, removed }) => {
    if (!added && !removed) return value;
    const isAboutTests = (statement: string): boolean => ABOUT_TESTS.test(statement.replace(/#.*/g, ''));
    const staysWithTests = (statement: string): boolean =>
      isAboutTests(statement) || /^\s*(#.*\s*|(else|end)(if|foreach)?\b[^]*)?$/i.test(statement);
    const isWhollyTests = value.some(isAboutTests) && value.every(staysWithTests);
    return value.filter((statement) => (isWhollyTests || isAboutTests(statement)) === added);
  });
  const openBlocks = (all: readonly string[]): number =>
    all.filter((each) => /^\s*(if|foreach)\b/i.test(each)).length -
    all.filter((each) => /^\s*end(if|foreach)\b/i.test(each)).length;
  if (isDeepStrictEqual(statements, statementsOf(onto)) || openBlocks(statements) !== 0) return onto;
  return isDeepStrictEqual(statements, statementsOf(from)) ? from : `${statements.join('\n')}\n`;
}

/** The file's lines, with those joined that share brackets. */
function statementsOf(text: string): string[] {
  const statements: string[] = [];
  let depth = 0;
  for (const line of text.trimEnd().split('\n')) {
    statements.push(depth > 0 ? `${statements.pop()}\n${line}` : line);
    const code = line.replace(/"[^"]*"|'[^']*'|#.*/g, '');
    depth += code.split(/[([]/).length - code.split(/[)\]]/).length;
  }
  return statements;
}

const RUST_TEST_CODE =
  /#!?\[(cfg(_attr)?\([^\]]*\btest\b|(\w+::)*(rs)?test\b|test_case\b)|cfg!\([^)]*\btest\b/;

/**
 * Cuts a Rust file at its closing `#[cfg(test)] mod`. Undefined when it has test code anywhere else, or other
 * code after that module.
 */
export function splitRust(text: string): { product: string; tests: string } | undefined {
  const start = text.search(/^#\[cfg\(test\)\]\s*(pub(\(\w+\))? )?mod \w+ *[{;]/m);
  const product = start < 0 ? text : text.slice(0, start);
  const tests = text.slice(product.length);
  const isOneModule = !/^\}[^]*\S/m.test(tests) && !/^[^{]*;[^]*\S/.test(tests);
  return isOneModule && !RUST_TEST_CODE.test(product) ? { product, tests } : undefined;
}
