// The dashboard's lists and tables, which split the runs by state, cause, repository, model and period.
import { STATUS_NAMES } from '../../events/run-status.ts';
import type { Figures, Statistics } from '../../store/summaries.ts';
import { htmlTable, markup, type Content, type Html } from '../view/html.ts';
import {
  countLink,
  FAILURE_RATE,
  listAddress,
  measureLink,
  MEASURES,
  runsLink,
  spentLink,
} from './measures.ts';
import { runsInState, stateFilter, type RunQuery } from './run-query.ts';
import { causeLabel, whole, type RoundFailure } from './words.ts';

export interface RunShare {
  label: string;
  /** The class that gives its colour. */
  colour: string;
  runs: number;
  query: RunQuery;
}

export interface FigureRow {
  name: Content;
  figures: Figures | undefined;
  /** Selects the runs that the figures are of. */
  scope: RunQuery;
  more?: Content[];
}

export function stateShares(states: Statistics['states'], scope: RunQuery): RunShare[] {
  return STATUS_NAMES.map((state) => ({
    label: stateFilter(state).label,
    colour: `is-${state}`,
    runs: runsInState(states, state),
    query: { ...scope, state },
  })).filter(({ runs }) => runs > 0);
}

export function causeShares(failures: Statistics['failures'], scope: RunQuery): RunShare[] {
  return failures.map(({ cause, runs }) => ({
    label: causeLabel(cause),
    colour: 'is-failed',
    runs,
    query: { ...scope, cause: cause as RoundFailure },
  }));
}

/** The bars are drawn as SVG, because the page's policy allows no inline style. */
export function shareList(title: string, shares: readonly RunShare[], note: Content): Html {
  const most = Math.max(...shares.map(({ runs }) => runs));
  const items = shares.map(
    ({ label, colour, runs, query }) =>
      markup`<li><a href="${listAddress(query)}"><span>${label}</span> <b>${whole(runs)}</b><svg aria-hidden="true"><rect class="${colour}" rx="2" height="100%" width="${Math.max(1, Math.round((100 * runs) / most))}%"/></svg></a></li>`,
  );
  return markup`<section><h2>${title}</h2>${items.length > 0 && markup`<ul class="shares" aria-label="${title}">${items}</ul>`}${note && markup`<p class="muted">${note}</p>`}</section>`;
}

export function shareLines(shares: readonly RunShare[]): Content {
  return shares.map(({ label, runs, query }) => markup`<div>${label}: ${runsLink(query, whole(runs))}</div>`);
}

export function figureTable(
  label: string,
  [first = '', ...more]: readonly string[],
  rows: readonly FigureRow[],
): Html {
  const measures = [FAILURE_RATE, ...MEASURES];
  const cells = rows.map(({ name, figures, scope, more = [] }) => [
    name,
    figures ? spentLink(figures, scope) : markup`<span class="none">–</span>`,
    countLink(scope, figures?.runs ?? 0),
    ...measures.map((measure) => measureLink(measure, figures, scope)),
    ...more,
  ]);
  const heads = [first, 'Spent', 'Runs', ...measures.map(({ title }) => title), ...more];
  return markup`<div class="numbers figures">${htmlTable(label, heads, cells)}</div>`;
}
