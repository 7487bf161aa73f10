// How much of a suite ran, for a verdict that only a part of it gave.
import type { TestScope } from '../../events/verification.ts';
import type { RankedTest } from '../ranking/rank-tests.ts';
import { testFilesHolding } from './file-results.ts';
import type { Outcomes } from './outcomes.ts';
import { sum, type SuiteEstimate } from './record/estimate.ts';

export function relatedScopeOf(
  chosen: readonly string[],
  after: Outcomes,
  { ranked, estimate }: { ranked: readonly RankedTest[]; estimate: SuiteEstimate },
): TestScope {
  const { unloaded, withoutTests } = silentFilesOf(chosen, after);
  const files = chosen.filter((path) => !withoutTests.has(path));
  // A runner may run more than it was asked to, as Go runs whole packages. But unittest names the file of a test's
  // class, which a chosen file may have imported without the rest.
  const namesClassFiles = after.run.kind === 'per-test' && after.run.runners.includes('unittest');
  const tried = new Set([...chosen, ...(namesClassFiles ? [] : after.files)]);
  const leftOut = [...estimate.files].filter(([path]) => !tried.has(path)).map(([, file]) => file);
  const isCounted = leftOut.filter(({ basis }) => basis === 'measured').length >= leftOut.length / 2;
  const importers = ranked.filter(
    ({ path, evidence }) => evidence.includes('imports') && !withoutTests.has(path),
  );
  const missed = importers.filter(({ path }) => !tried.has(path) || unloaded.has(path));
  return {
    kind: 'related',
    files,
    testsRun: after.tests.length,
    filesLeftOut: leftOut.length,
    ...(isCounted && { testsLeftOut: Math.round(sum(leftOut, ({ tests }) => tests)) }),
    // A run that was cut short may not have reached them, and one that names no test shows nothing of them.
    ...(after.ranToEnd &&
      after.tests.length > 0 && { importers: { all: importers.length, leftOut: missed.length } }),
  };
}

/**
 * The chosen files that reported no test. One that did not fail to load holds none that the test command runs: it is a
 * helper, the patch deletes it, or the command does not look there.
 */
function silentFilesOf(
  chosen: readonly string[],
  after: Outcomes,
): { unloaded: Set<string>; withoutTests: Set<string> } {
  const reported = new Set(after.files);
  const silent = chosen.filter((path) => !reported.has(path));
  const faulty = after.faults.map(({ file, scope }) => file ?? testFilesHolding([scope], chosen)[0]);
  // A fault that names no file, as of a package that does not build, may have stopped any of them.
  const unloaded = new Set(silent.filter((path) => faulty.includes(path) || faulty.includes(undefined)));
  const isTold = after.ranToEnd && after.tests.length > 0 && after.tests.every(({ file }) => file);
  return { unloaded, withoutTests: new Set(isTold ? silent.filter((path) => !unloaded.has(path)) : []) };
}

/** Several projects' scopes as one. A figure that any of them lacks is left out. */
export function combineScopes(scopes: readonly TestScope[]): TestScope | undefined {
  const [first] = scopes;
  if (!first) return undefined;
  const total = (figureOf: (scope: TestScope) => number | undefined): number | undefined =>
    scopes.every((scope) => figureOf(scope) !== undefined)
      ? sum(scopes, (scope) => figureOf(scope) ?? 0)
      : undefined;
  const all = total(({ importers }) => importers?.all);
  return {
    kind: first.kind,
    files: scopes.flatMap(({ files }) => files),
    testsRun: total(({ testsRun }) => testsRun),
    filesLeftOut: total(({ filesLeftOut }) => filesLeftOut),
    testsLeftOut: total(({ testsLeftOut }) => testsLeftOut),
    importers:
      all === undefined ? undefined : { all, leftOut: total(({ importers }) => importers?.leftOut) ?? 0 },
  };
}
