import { posix } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import type { Fault, Report, TestResult } from './report.ts';

export interface MergedReports {
  runners: string[];
  /** Names are unique, and the same in every sandbox. */
  tests: TestResult[];
  faults: Fault[];
  /** Some runner spreads its tests over several processes. */
  hasWorkers?: boolean;
  /** Every runner reached its own end. */
  complete: boolean;
}

/** The sandbox's absolute paths, which differ from run to run. */
interface SandboxPaths {
  work: string;
  project: string;
  home: string;
  harness: string;
}

export function withoutSandboxPaths(text: string, paths: SandboxPaths): string {
  return stripVTControlCharacters(text)
    .replaceAll('\0', '')
    .replaceAll(`file://${paths.work}`, paths.work)
    .replace(pathPattern(paths.harness, ''), '<harness>')
    .replace(pathPattern(paths.project, '/'), '')
    .replace(pathPattern(paths.work, '/'), '')
    .replace(pathPattern(paths.work, '\\b'), '.')
    .replace(pathPattern(paths.home, '\\b'), '~')
    .replace(/\p{Surrogate}/gu, '\uFFFD');
}

/** Matches only at the start of a path: `/work` is not in `src/work/`. */
function pathPattern(path: string, suffix: string): RegExp {
  return new RegExp(`(?<![\\w./])${path.replace(/[^\w/]/g, '\\$&')}${suffix}`, 'g');
}

export function mergeReports(reports: readonly Report[], paths: SandboxPaths): MergedReports {
  const stableName = (name: string): string =>
    withoutSandboxPaths(name, paths).replace(/(?<= at )0x[0-9a-f]{6,}/g, '0x…');
  const normalize = <T extends TestResult | Fault>(item: T): T => ({
    ...item,
    name: stableName(item.name),
    file: item.file && posix.relative(paths.work, posix.resolve(paths.project, item.file)),
    message: item.message && withoutSandboxPaths(item.message, paths),
  });

  const faults = new Map<string, Fault>();
  for (const fault of reports.flatMap((report) => report.faults).map(normalize)) {
    if (!faults.has(fault.name)) faults.set(fault.name, { ...fault, scope: stableName(fault.scope) });
  }
  const tests = reports
    .flatMap((report) => report.tests)
    .map(normalize)
    .map((test) =>
      test.subtests ? { ...test, subtests: numberDuplicates(test.subtests.map(normalize)) } : test,
    )
    // A file that counts as one test has not passed if it also broke.
    .filter((test) => !faults.has(test.name));
  return {
    runners: [...new Set(reports.map((report) => report.runner))],
    tests: numberDuplicates(tests),
    faults: [...faults.values()],
    ...(reports.some((report) => report.hasWorkers) && { hasWorkers: true }),
    complete: reports.every((report) => report.complete),
  };
}

/** Numbers tests of the same name. They are sorted by file first, since files may finish in any order. */
function numberDuplicates(tests: readonly TestResult[]): TestResult[] {
  const counts = new Map<string, number>();
  const taken = new Set(tests.map((test) => test.name));
  return tests
    .toSorted((a, b) => (a.file ?? '').localeCompare(b.file ?? '', 'en'))
    .map((test) => {
      let count = (counts.get(test.name) ?? 0) + 1;
      while (count > 1 && taken.has(`${test.name} #${count}`)) count += 1;
      counts.set(test.name, count);
      if (count === 1) return test;
      taken.add(`${test.name} #${count}`);
      return { ...test, name: `${test.name} #${count}` };
    });
}
