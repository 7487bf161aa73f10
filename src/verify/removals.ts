import type { Removal } from '../events/verification.ts';
import type { Outcomes } from './outcomes.ts';
import { isInScope } from './reports/report.ts';

export interface Allowances {
  /** Tests of requirements that a maintainer has since replaced. They may be removed, though not left failing. */
  retired?: readonly string[];
  /** What the submission says that it removes, renames or skips: tests, or files or groups of them. */
  removals?: readonly Removal[];
  /** Tests of standing requirements, which only a maintainer can retire. */
  guarded?: readonly string[];
}

/** Whether a test that passed before may now be absent: `retired`, the declared removal, or undefined. */
export function excuseFor(
  name: string,
  after: Outcomes,
  { retired = [], removals = [], guarded = [] }: Allowances,
): Removal | 'retired' | undefined {
  // A test that fails, or whose file does not load, was broken rather than removed.
  if (after.statusOf(name) === 'failed' || after.faultOver(name)) return undefined;
  if (retired.includes(name) && after.statusOf(name) === 'missing') return 'retired';
  if (guarded.includes(name)) return undefined;
  const declared = removals.find(
    (removal) => removal.name && (isInScope(name, removal.name) || name.startsWith(`${removal.name}[`)),
  );
  return declared?.reason.trim() ? { name, reason: declared.reason } : undefined;
}
