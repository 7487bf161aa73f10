// Which of a suite's tests a run is to make, and how the reporters are told.
import { count } from '../../base/text.ts';
import { splitName } from '../verdict/identity/name-parts.ts';
import type { TestResult } from './reports/report.ts';

export type NamedTest = Pick<TestResult, 'name' | 'file' | 'inline'>;

/** Paths are from the repository's top. A runner that cannot be narrowed so far runs more. */
export interface TestSelection {
  /** The only test files to run. */
  files?: readonly string[];
  /** The only tests of those files to run. */
  tests?: readonly NamedTest[];
  /** Test files to leave out. */
  except?: readonly string[];
}

/** Runners take the names as one pattern or argument, whose length is limited. */
const MOST_NAMED_TESTS = 200;
const MOST_FILES_OF_SHORT_RUN = 5;

/** The tests by name where the reporters can be given their names, and otherwise their whole files. */
export function selectTests(tests: readonly NamedTest[]): TestSelection & { files: string[] } {
  const files = [...new Set(tests.flatMap(({ file }) => file ?? []))].sort();
  const byName = new Map(tests.map(({ name, file, inline }) => [name, { name, file, inline }]));
  const canBeNamed = byName.size <= MOST_NAMED_TESTS && tests.every(({ name }) => !/[\t\n\r\0]/.test(name));
  if (!canBeNamed) return { files };
  return { files, tests: [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1)) };
}

/** Whether the run may go before longer ones that wait for a CPU. */
export function isShort({ files, tests }: TestSelection): boolean {
  return tests !== undefined || (files?.length ?? Infinity) <= MOST_FILES_OF_SHORT_RUN;
}

/** A test's name within its file, without the number that tells equal names apart. */
function titleInFile(test: NamedTest): string {
  return splitName(test).title.replace(/ #\d+$/, '');
}

/** For progress lines. Empty for the whole suite. */
export function describeSelection({ files, tests = [] }: TestSelection): string {
  const [first] = tests;
  if (first) return tests.length === 1 ? titleInFile(first) || first.name : count(tests.length, 'test');
  return files ? count(files.length, 'test file') : '';
}

/** The contents of the files that `assets/reporters/activate.sh` describes, by name. */
export function selectionFiles({ files, tests, except }: TestSelection, top: string): [string, string][] {
  const lines = {
    selection: files?.map((path) => `${top}/${path}`),
    tests: tests?.map((test) => [titleInFile(test), test.name, `${top}/${test.file ?? ''}`].join('\t')),
    excluded: except?.map((path) => `${top}/${path}`),
  };
  return Object.entries(lines).flatMap(([name, own]): [string, string][] =>
    own?.length ? [[name, `${own.join('\n')}\n`]] : [],
  );
}
