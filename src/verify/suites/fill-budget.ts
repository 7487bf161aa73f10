// Which test files stand in for a suite that exceeds its limit.
import type { Limits } from '../../config/repo-config.ts';
import type { RankedTest } from '../ranking/rank-tests.ts';
import { sum, type FileEstimate, type SuiteEstimate } from './record/estimate.ts';

const SHARE_OF_SUITE = 0.1;
const LEAST_BUDGET_MS = 20_000;
/** The rest of the limit is for estimates that err, and for a busy machine. */
const SHARE_OF_LIMIT = { usual: 0.5, configured: 0.8 };
/** What loading a file costs beside its tests. */
const FILE_OVERHEAD_MS = 20;

/** The time for the chosen files' tests, without the runner's start. */
export function budgetOf(
  { totalMs, startupMs }: SuiteEstimate,
  limits: Pick<Limits, 'testSeconds' | 'relatedTestSeconds'>,
): number {
  const configuredMs = limits.relatedTestSeconds * 1000;
  const runMs = Math.min(
    configuredMs || Math.max(LEAST_BUDGET_MS, SHARE_OF_SUITE * (startupMs + totalMs)),
    limits.testSeconds * 1000 * (configuredMs ? SHARE_OF_LIMIT.configured : SHARE_OF_LIMIT.usual),
  );
  return Math.max(runMs / 2, runMs - startupMs);
}

/**
 * Takes the required files, and then the others in order for as long as they fit. A file that would take over half of the budget
 * waits until all others with evidence have had their turn. A file with no evidence is taken only if it has been timed.
 */
export function fillBudget(
  ranked: readonly RankedTest[],
  required: readonly string[],
  estimates: ReadonlyMap<string, FileEstimate>,
  budgetMs: number,
): string[] {
  const costOf = (path: string): number => (estimates.get(path)?.durationMs ?? 0) + FILE_OVERHEAD_MS;
  const chosen = new Set(required);
  const others = ranked.filter(({ path }) => !chosen.has(path) && estimates.get(path)?.basis !== 'stuck');
  const tied = others.filter(({ evidence }) => evidence.length > 0);
  const fillers = others.filter(({ path, evidence }) => {
    const estimate = estimates.get(path);
    return evidence.length === 0 && estimate?.basis === 'measured' && estimate.tests > 0;
  });
  // The pull request's own tests may be slow, and must not crowd out all that could show a regression.
  let leftMs = Math.max(budgetMs / 2, budgetMs - sum(chosen, costOf));
  const isLong = ({ path }: RankedTest): boolean => costOf(path) > budgetMs / 2;
  for (const { path } of [...tied.filter((test) => !isLong(test)), ...tied.filter(isLong), ...fillers]) {
    if (costOf(path) > leftMs) continue;
    chosen.add(path);
    leftMs -= costOf(path);
  }
  return [...chosen];
}
