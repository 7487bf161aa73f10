// The dashboard's figures: how each is worked out and written, and which runs it counts.
import type { Figures } from '../../store/summaries.ts';
import { elapsed } from '../view/blocks.ts';
import { badge, markup, type Content, type Html } from '../view/html.ts';
import { searchOf, type RunQuery } from './run-query.ts';
import { money, wholePercent, tokensText, whole } from './words.ts';

/** A week is called better or worse only with this many cases in both. */
const LEAST_CASES = 5;
/**
 * The least change that counts. A rate must move by points, or one failure in a hundred after none would count. Other
 * figures must move by a share of their earlier value.
 */
const LEAST_CHANGE = { rate: 0.1, share: 0.2 };

export interface Measure {
  title: string;
  of: (figures: Figures) => number | null;
  /** How many runs or pull requests it rests on. */
  cases: (figures: Figures) => number;
  /** The filter that finds them. */
  runs: RunQuery;
  format: (value: number) => string;
  /** A few words under the figure at the top of the page. */
  note?: (figures: Figures) => string;
  /** In their place, when there is no figure. */
  missing?: string;
  isRate?: boolean;
  moreIsBetter?: boolean;
}

export const MEASURES: Measure[] = [
  {
    title: 'Merge rate',
    of: ({ merged, closed }) => (merged + closed > 0 ? merged / (merged + closed) : null),
    cases: ({ merged, closed }) => merged + closed,
    runs: { pull: 'decided' },
    format: wholePercent,
    note: ({ merged, closed }) => `${whole(merged)} merged, ${whole(closed)} closed`,
    missing: 'none merged or closed',
    isRate: true,
    moreIsBetter: true,
  },
  {
    title: 'Rounds to merge',
    of: ({ roundsToMerge }) => roundsToMerge,
    cases: ({ merged }) => merged,
    runs: { pull: 'merged' },
    format: (rounds) => rounds.toFixed(1),
    note: () => 'on average',
    missing: 'none merged',
  },
  {
    title: 'Cost per merged PR',
    of: ({ usdPerMerge }) => usdPerMerge,
    cases: ({ merged }) => merged,
    runs: { only: 'costed' },
    format: money,
    note: () => 'failures included',
    missing: 'none merged at a known price',
  },
  {
    title: 'Time to PR',
    of: ({ medianMsToPull }) => medianMsToPull,
    cases: ({ published }) => published,
    runs: { only: 'published' },
    format(ms: number): string {
      if (ms < 60_000) return elapsed(ms);
      return ms < 6_000_000 ? `${(ms / 60_000).toFixed(1)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
    },
    note: ({ published }) => `median of ${whole(published)}`,
    missing: 'none opened',
  },
];

export const FAILURE_RATE: Measure = {
  title: 'Failed or unverified',
  of: ({ unsuccessful, ended }) => (ended > 0 ? unsuccessful / ended : null),
  cases: ({ ended }) => ended,
  runs: { only: 'unsuccessful' },
  format: wholePercent,
  isRate: true,
};

/** The address of the list of these runs, from the dashboard. */
export function listAddress(query: RunQuery): string {
  return `../runs${searchOf(query)}`;
}

export function runsLink(query: RunQuery, label: Content): Html {
  return markup`<a href="${listAddress(query)}">${label}</a>`;
}

export function countLink(query: RunQuery, amount: number): Content {
  return amount > 0 ? runsLink(query, whole(amount)) : markup`<span class="none">0</span>`;
}

/** `scope` selects the runs that `figures` are of. */
export function measureLink(measure: Measure, figures: Figures | undefined, scope: RunQuery): Html {
  const value = figures ? measure.of(figures) : null;
  return value === null
    ? markup`<span class="none">–</span>`
    : runsLink({ ...scope, ...measure.runs }, measure.format(value));
}

/** Tokens stand in for the dollars of a model with no price. */
export function spentLink({ usd, unpricedTokens }: Figures, scope: RunQuery): Html {
  const priced = runsLink({ ...scope, sort: 'cost' }, money(usd));
  if (unpricedTokens === 0) return priced;
  const unpriced = runsLink({ ...scope, only: 'unpriced', sort: 'cost' }, tokensText(unpricedTokens));
  return usd > 0
    ? markup`${priced} <small>and ${unpriced} with no price</small>`
    : markup`${unpriced} <small>with no price</small>`;
}

export function trendBadge(measure: Measure, now: Figures | undefined, before: Figures | undefined): Content {
  if (!now || !before || Math.min(measure.cases(now), measure.cases(before)) < LEAST_CASES) return '';
  const [value, earlier] = [measure.of(now), measure.of(before)];
  if (value === null || earlier === null || value === earlier) return '';
  const least = measure.isRate ? LEAST_CHANGE.rate : LEAST_CHANGE.share * earlier;
  // The difference is rounded, because 0.6 - 0.5 is just under 0.1.
  if (Number(Math.abs(value - earlier).toFixed(9)) < least) return '';
  return value > earlier === Boolean(measure.moreIsBetter)
    ? badge('passed', 'better')
    : badge('failed', 'worse');
}
