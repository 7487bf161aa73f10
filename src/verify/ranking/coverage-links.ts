// What recorded coverage says of each test file and a change.
import type { ChangedFile } from './changed-code.ts';
import type { RecordedCoverage } from './coverage.ts';

export interface CoverageLinks {
  /** From 0 to 1: how rarely entered the rarest changed function that it enters is. 0 if it enters none. */
  entry: number;
  /** From 0 to 1: how much of a changed file it exercises, beside the test file that exercises most. */
  breadth: number;
  /** The record knows every changed function, and this test file entered none of them. */
  isRuledOut: boolean;
}

/** Only the test files that the record knows are in the result. */
export function linkByCoverage(
  { testFiles, functions }: RecordedCoverage,
  changed: readonly ChangedFile[],
): Map<string, CoverageLinks> {
  const links = testFiles.map(() => ({ entry: 0, breadth: 0 }));
  let knowsAll = true;
  for (const { path, symbols } of changed) {
    const own = functions.filter(([file]) => file === path);
    const entered = own.filter(([, name]) => symbols.includes(name));
    knowsAll &&= symbols.length > 0 && entered.length === symbols.length;
    for (const [, , entrants] of entered) {
      for (const link of entrants.flatMap((entrant) => links[entrant] ?? []))
        link.entry = Math.max(link.entry, 1 / Math.sqrt(entrants.length));
    }
    // A function that most test files enter on their way to something else counts for little.
    const sums = testFiles.map(() => 0);
    for (const [, , entrants] of own) {
      for (const entrant of entrants) sums[entrant] = (sums[entrant] ?? 0) + 1 / Math.sqrt(entrants.length);
    }
    const most = sums.reduce((a, b) => Math.max(a, b), Number.MIN_VALUE);
    for (const [at, link] of links.entries()) link.breadth = Math.max(link.breadth, (sums[at] ?? 0) / most);
  }
  return new Map(
    links.map((link, at) => [testFiles[at] ?? '', { ...link, isRuledOut: knowsAll && link.entry === 0 }]),
  );
}
