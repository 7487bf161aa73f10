// How much of a suite ran, for a verdict that only a part of it gave.
import type { TestScope } from '../../events/verification.ts';
import type { RankedTest } from '../ranking/rank-tests.ts';
import type { Outcomes } from './outcomes.ts';
import { sum, type SuiteEstimate } from './record/estimate.ts';

export function relatedScopeOf(
  files: readonly string[],
  after: Outcomes,
  { ranked, estimate }: { ranked: readonly RankedTest[]; estimate: SuiteEstimate },
): TestScope {
  // A runner may run more than it was asked to, as Go runs whole packages.
  const ran = new Set([...files, ...after.files]);
  const leftOut = [...estimate.files].filter(([path]) => !ran.has(path)).map(([, file]) => file);
  const isCounted = leftOut.filter(({ basis }) => basis === 'measured').length >= leftOut.length / 2;
  const importers = ranked.filter(({ evidence }) => evidence.includes('imports'));
  return {
    kind: 'related',
    files: [...files],
    testsRun: after.tests.length,
    filesLeftOut: leftOut.length,
    ...(isCounted && { testsLeftOut: Math.round(sum(leftOut, ({ tests }) => tests)) }),
    // A run that was cut short may not have reached them.
    ...(after.ranToEnd && {
      importers: { all: importers.length, leftOut: importers.filter(({ path }) => !ran.has(path)).length },
    }),
  };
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
