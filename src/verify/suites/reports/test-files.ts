// JUnit XML, TAP and some runners seldom say which file a test is in, so it is looked up in the tree that ran.
import { posix } from 'node:path';
import { ECOSYSTEMS } from '../../../environment/detect/choose-project.ts';
import { classifyPaths, isCode } from '../../../git/path-kinds.ts';
import type { Repository } from '../../../git/repository.ts';
import { declaresTests } from '../../changes/mentions.ts';
import { filesOf, grepFiles } from '../../changes/trees.ts';
import type { ExecutedRun } from '../executed-run.ts';
import { NAME_SEPARATOR, type Fault, type TestResult } from './report.ts';

const GENERIC_FORMATS = ['junit', 'tap'];
const RUNNERS_WITHOUT_FILES = [
  ...GENERIC_FORMATS,
  ...ECOSYSTEMS.flatMap(({ reporter }) => reporter?.runnersWithoutFiles ?? []),
];
/** The most files that are read to see which tests they hold. */
const MOST_SEARCHED_FILES = 200;
/** A cheap first filter for `declaresTests`. */
const MAY_DECLARE_TESTS = String.raw`@[A-Za-z]*Test|\[(Fact|Theory|Test)|TEST[A-Z_]*\(|@test|Test2?::|not ok|(it|test)\(|def test`;

/** GoogleTest's `Suite.Name`, which an instantiation may surround. */
const MACRO_TEST = /(?:^| › |\/)(\w+\.\w+)(?:\/\w+)?$/;

/** Gives each result its file, where exactly one file fits. */
export async function tieToFiles(
  results: ExecutedRun,
  repository: Repository,
  tree: string,
): Promise<ExecutedRun> {
  if (results.kind !== 'per-test') return results;
  if (!results.runners.every((runner) => RUNNERS_WITHOUT_FILES.includes(runner))) return results;
  const files = await filesOf(repository, tree);
  const { roleOf } = classifyPaths(files.paths);
  const isTest = (path: string): boolean => roleOf(path) === 'test';
  const byEnding = indexBy([...files.paths].filter(isCode), endingsOf);

  // A name of one word is a title in JUnit XML and TAP, and a program for the other runners.
  const namesPrograms = !results.runners.some((runner) => GENERIC_FORMATS.includes(runner));

  function byName({ name, file }: TestResult | Fault): string | undefined {
    // The runner may have started in a folder below the project's.
    const [owner = ''] = name.split(NAME_SEPARATOR);
    if (file !== undefined)
      return files.paths.has(file) ? file : only(byEnding.get(spacedWords(posix.basename(file))));
    if (owner === name && !/[./]/.test(name) && !namesPrograms) return undefined;
    const className = owner.replace(/[$+].*/, '');
    const keys = [className, className.split(/[.\\]/).at(-1) ?? ''].map(spacedWords);
    return keys.map((key) => only(byEnding.get(key)?.filter(isTest))).find(Boolean);
  }

  async function indexContents(): Promise<Map<string, string[]>> {
    const found = await grepFiles(repository, tree, ['-E', '-e', MAY_DECLARE_TESTS], { immutable: true });

    const candidates = new Set([...found, ...[...files.paths].filter(isTest)]);
    const texts = new Map<string, string>();
    // Rust files are skipped: their unit tests sit in the product's files, which must not be taken for tests.
    for (const path of [...candidates].filter((each) => isCode(each) && !each.endsWith('.rs'))) {
      if (texts.size >= MOST_SEARCHED_FILES) break;
      texts.set(path, await files.read(path));
    }
    const holders = [...texts.keys()].filter((path) => isTest(path) || declaresTests(texts.get(path) ?? ''));
    return indexBy(holders, (path) => titlesIn(texts.get(path) ?? ''));
  }

  const all = [...results.tests, ...results.faults];
  const byTitle =
    all.every(byName) && !all.some(({ name }) => MACRO_TEST.test(name)) ? undefined : await indexContents();
  function tie<R extends TestResult | Fault>(result: R): R {
    const titles = result.name.replace(/ #\d+$/, '').split(NAME_SEPARATOR);
    const className = /(\w+)(\$.*)?$/.exec(titles[0] ?? '')?.[1];
    const keys = [`class ${className}`, ...titles.toReversed()];
    // A C++ test's name starts with its program, which may be built from many files.
    const declaring = only(byTitle?.get(`macro ${MACRO_TEST.exec(result.name)?.[1]}`));
    return {
      ...result,
      file: declaring ?? byName(result) ?? keys.map((key) => only(byTitle?.get(key))).find(Boolean),
    };
  }
  return { ...results, tests: results.tests.map(tie), faults: results.faults.map(tie) };
}

/** Runners write t/calc.t as `t.calc_t` and demo/CalcTest.kt as `demo.CalcTest`, so only the words count. */
function spacedWords(text: string): string {
  return text
    .split(/[\W_]+/)
    .filter(Boolean)
    .join(' ');
}

/** Each way to name a file by the end of its path, with and without its extension. */
function endingsOf(path: string): string[] {
  const endings = path.split('/').map((_, depth, parts) => parts.slice(depth).join('/'));
  return endings.flatMap((ending) => [ending, ending.replace(/\.\w+$/, '')]).map(spacedWords);
}

/** The classes and tests that a file defines, and the strings that it holds, without the number of a printed TAP line. */
function titlesIn(text: string): string[] {
  const macros = [...text.matchAll(/\bTEST(?:_[FP])?\(\s*(\w+),\s*(\w+)/g)].map(
    ([, suite, name]) => `macro ${suite}.${name}`,
  );
  const others = [...text.matchAll(/\b(?:class|object) (\w+)|"([^"\n]+)"|'([^'\n]+)'/g)].map(
    ([, name, double, single]) =>
      name ? `class ${name}` : (double ?? single ?? '').replace(/^(not )?ok \S+ (- )?|\\n$/g, ''),
  );
  return [...macros, ...others];
}

function indexBy(paths: readonly string[], keysOf: (path: string) => string[]): Map<string, string[]> {
  const index = new Map<string, string[]>();
  for (const path of paths) {
    for (const key of new Set(keysOf(path))) {
      const holders = index.get(key) ?? [];
      holders.push(path);
      index.set(key, holders);
    }
  }
  return index;
}

function only(paths: readonly string[] | undefined): string | undefined {
  return paths?.length === 1 ? paths[0] : undefined;
}
