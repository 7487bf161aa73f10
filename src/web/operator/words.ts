// What the operator's pages call causes, pull requests and amounts.
import { count } from '../../base/text.ts';
import type { Stop } from '../../events/outcome.ts';
import type { Judgement } from '../../events/run-tally.ts';
import { dollars } from '../../render/spending.ts';
import type { RunSpend } from '../../store/summaries.ts';
import { STOPS } from '../view/ending.ts';

export type RoundFailure = Exclude<Stop['cause'], 'cancelled'> | 'unverified';

/** A run's page has the same words for a stop. A cancelled round is no failure. */
export const CAUSE_LABELS = Object.fromEntries([
  ...Object.entries(STOPS).filter(([cause]) => cause !== 'cancelled'),
  ['unverified', 'No test could judge the patch'],
]) as Record<RoundFailure, string>;

export const JUDGEMENT_LABELS: Record<Judgement, string> = {
  clear: 'Clear',
  doubted: 'Doubted',
  unproven: 'Unverified or rejected',
  unknown: 'Not recorded',
};

export function causeLabel(cause: string): string {
  return CAUSE_LABELS[cause as RoundFailure] ?? cause;
}

/** A run that ended before its sandbox was ready names no model. */
export function modelLabel(model: string): string {
  return model || 'no model';
}

/** A deleted run's figures are kept without its repository. */
export function repositoryLabel(repository: string): string {
  return repository || 'deleted or unnamed';
}

export const whole = (number: number): string => number.toLocaleString('en-US');
export const wholePercent = (rate: number): string => `${Math.round(rate * 100)}%`;

export function money(usd: number): string {
  return usd < 1000 ? dollars(usd) : usd.toLocaleString('en-US', { style: 'currency', currency: 'USD' });
}

export function tokensText(amount: number): string {
  if (amount < 1e6) return count(amount, 'token');
  return `${amount.toLocaleString('en-US', { notation: 'compact', maximumFractionDigits: 1 })} tokens`;
}

export function spentText({ usd, unpricedTokens }: RunSpend): string {
  if (unpricedTokens === 0) return money(usd);
  return `${usd > 0 ? `${money(usd)} and ` : ''}${tokensText(unpricedTokens)} with no price`;
}
