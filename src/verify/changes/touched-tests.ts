// Which tests of a test file an edit can affect. It reads indentation, so that it serves any language. In doubt, all.
import { diffLines } from 'diff';
import type { TestResult } from '../suites/reports/report.ts';
import { splitName } from '../verdict/identity/name-parts.ts';
import { IMPORT, keepsMeaningOfNames } from './imported-names.ts';
import type { TestChange } from './split-patch.ts';

/** A file with more edited lines than this is not compared, and all its tests count as touched. */
const MOST_EDITED_LINES = 2000;
const BLANK_OR_COMMENT = /^\s*($|#( |$)|\/\/|\/\*|\* |\*\/)/;
const CLOSER = /^\s*[)\]}]/;
const DECORATOR = /^\s*(@|#\[)/;
const DEFINITION = /\b(?:def|class|func|function|fn|fun|void)\s+(\w+)|^(?:(?:const|let|var) )?(\w+)\s*=/;
const TITLED_CALL = /\b(?:it|test|describe|context|suite|specify)(?:\.\w+)*\(\s*(['"`])(.*?)\1/;
/** What a runner applies to every test, though no test names it. */
const IMPLICIT = /autouse|\b(set_?up|tear_?down|pytest_|pytestmark|load_tests|TestMain|init\b)/i;

/**
 * The tests whose own text the change edits, or whose class, group or file it edits outside any one test.
 *
 * @param tests Those of this file, with and without the change. A test may be listed twice.
 */
export function findTouchedTests(change: TestChange, tests: readonly TestResult[]): TestResult[] {
  const { beforeText, afterText } = change;
  const parts = diffLines(beforeText, afterText, { maxEditLength: MOST_EDITED_LINES });
  if (!parts || change.isNew) return [...tests];
  const edited = { before: [] as number[], after: [] as number[] };
  const next = { before: 0, after: 0 };
  for (const { added, removed, count } of parts) {
    for (let line = 0; line < count; line += 1) {
      if (removed) edited.before.push(next.before);
      if (added) edited.after.push(next.after);
      if (!added) next.before += 1;
      if (!removed) next.after += 1;
    }
  }

  const titles = new Set(tests.flatMap(titlesOf));
  const [oldLines, newLines] = [beforeText.split('\n'), afterText.split('\n')];
  const oldNames = new Set(beforeText.match(/\w+/g));
  if (!keepsMeaningOfNames(beforeText, afterText)) return [...tests];
  const touched = new Set<string>();

  /** False when the line belongs to no test or group, and may matter to any. */
  function place(lines: readonly string[], at: number, isHarmless: (top: string) => boolean): boolean {
    if (BLANK_OR_COMMENT.test(lines[at] ?? '')) return true;
    const heads = headsAround(lines, at);
    const title = heads.map(declaredIn).find((declared) => titles.has(declared));
    if (title !== undefined) touched.add(title);
    return title !== undefined || (!IMPLICIT.test(lines[at] ?? '') && isHarmless(heads.at(-1) ?? ''));
  }
  const isUnusedByOldTests = (top: string): boolean =>
    IMPORT.test(top) || (declaredIn(top) !== '' && !oldNames.has(declaredIn(top)) && !IMPLICIT.test(top));

  const isPlaced =
    edited.after.every((at) => place(newLines, at, isUnusedByOldTests)) &&
    edited.before.every((at) => place(oldLines, at, (top) => IMPORT.test(top)));
  return tests.filter((test) => !isPlaced || titlesOf(test).some((title) => touched.has(title)));
}

/** The names of a test's classes and groups and its own, without parameters. */
function titlesOf(test: TestResult): string[] {
  const { title } = splitName(test);
  const identifiers = /^[\w.:]+(?=$|[[/(])/.exec(title.replace(/ #\d+$/, ''))?.[0].split(/::|\./) ?? [];
  return [...title.replace(/ #\d+$/, '').split(' › '), ...identifiers].filter(Boolean);
}

function declaredIn(line: string): string {
  const [, defined, assigned] = DEFINITION.exec(line) ?? [];
  return TITLED_CALL.exec(line)?.[2] ?? defined ?? assigned ?? '';
}

/** The line that opens the statement at `at`, and those that open the blocks around it, the innermost first. */
function headsAround(lines: readonly string[], at: number): string[] {
  const heads: string[] = [];
  let limit = Infinity;
  for (let index = at; index >= 0 && limit > 0; index -= 1) {
    const line = lines[index] ?? '';
    const depth = line.search(/\S/);
    if (BLANK_OR_COMMENT.test(line) || depth >= limit) continue;
    if (CLOSER.test(line)) {
      limit = depth + 1;
      continue;
    }
    const isDecorated = (later: string): boolean =>
      later.search(/\S/) === depth && ![DECORATOR, CLOSER, BLANK_OR_COMMENT].some((kind) => kind.test(later));
    heads.push(DECORATOR.test(line) ? (lines.slice(index).find(isDecorated) ?? line) : line);
    limit = depth;
  }
  return heads;
}
