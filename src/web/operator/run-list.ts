import { count } from '../../base/text.ts';
import { STATUS_NAMES, statusOf, type RunStatus } from '../../events/run-status.ts';
import type { UnsettledRun } from '../../store/run-statuses.ts';
import type { ListedRun, StatusSums, Summaries, Sums } from '../../store/summaries.ts';
import { elapsed } from '../view/blocks.ts';
import { markup, time, type Content, type Html } from '../view/html.ts';
import { statusBadge } from '../view/status.ts';
import { filterForm } from './filter-form.ts';
import { filterOf, runsInState, searchOf, stateFilter, SUBSET_LABELS, type RunQuery } from './run-query.ts';
import { causeLabel, spentText, whole } from './words.ts';

const RUNS_A_PAGE = 50;

export function noRunsYet(root: string): Html {
  return markup`<div class="empty"><h2>No runs yet</h2><p>Install the App on a repository, and add its label to an issue. <a href="${root}setup">Set-up</a> shows whether all is ready.</p></div>`;
}

export async function runList(
  summaries: Summaries,
  { before, ...query }: RunQuery,
  unsettled: readonly UnsettledRun[],
): Promise<Html> {
  const filter = { ...filterOf(query), unsettled };
  const [runs, byStatus, names] = await Promise.all([
    summaries.list({ ...filter, order: query.sort, before, limit: RUNS_A_PAGE + 1 }),
    summaries.byStatus({ ...filter, statuses: undefined }),
    summaries.names(),
  ]);
  const isFiltered = Object.keys(query).some((key) => key !== 'sort');
  if (!isFiltered && byStatus.length === 0) return markup`<h1>Runs</h1>${noRunsYet('')}`;

  const shown = runs.slice(0, RUNS_A_PAGE);
  const statuses = new Map(unsettled.map(({ runId, status }) => [runId, status]));
  const rows = shown.map((run) => row(run, statuses.get(run.id) ?? statusOf(run.summary), query));
  const found = byStatus.filter(({ status }) => filter.statuses?.includes(status) ?? true);
  const pages = [
    before && markup`<a href="${searchOf(query)}">First page</a>`,
    runs.length > shown.length &&
      markup`<a rel="next" href="${searchOf({ ...query, before: shown.at(-1)?.id })}">${query.sort === 'cost' ? 'Cheaper' : 'Older'} runs</a>`,
  ];
  const nothing = before ? 'There are no more runs' : 'No run matches';
  return markup`<h1>Runs</h1>${filterForm(query, names)}${stateLinks(byStatus, query)}
<div class="found"><p>${describe(found, query)}</p>${isFiltered && markup`<a href="runs">Clear filters</a>`}</div>
${rows.length > 0 ? markup`<ol class="runs">${rows}</ol>` : markup`<div class="empty"><h2>${nothing}</h2>${isFiltered && markup`<p>Try fewer words or filters.</p>`}</div>`}
${pages.some(Boolean) && markup`<nav class="pages" aria-label="Pages">${pages}</nav>`}`;
}

/** The states that have runs under the other filters. */
function stateLinks(byStatus: readonly StatusSums[], query: RunQuery): Html {
  const states = new Set([undefined, ...STATUS_NAMES, query.state]);
  const links = [...states].map((state) => {
    const runs = state ? runsInState(byStatus, state) : sumOf(byStatus, 'runs');
    if (state && state !== query.state && runs === 0) return '';
    return markup`<a href="${searchOf({ ...query, state })}"${state === query.state && markup` aria-current="true"`}>${state ? stateFilter(state).label : 'all'} <small>${whole(runs)}</small></a>`;
  });
  return markup`<nav class="filters" aria-label="State">${links}</nav>`;
}

/** The same sums as on the dashboard, so that a figure can be checked against the list that it leads to. */
function describe(found: readonly StatusSums[], { only }: RunQuery): Content {
  const [runs, deleted] = [sumOf(found, 'runs'), sumOf(found, 'deleted')];
  const [merged, closed] = [sumOf(found, 'merged'), sumOf(found, 'closed')];
  const parts = [
    runs > 0 && spentText({ usd: sumOf(found, 'usd'), unpricedTokens: sumOf(found, 'unpricedTokens') }),
    merged + closed > 0 && `${count(merged, 'PR')} merged, ${whole(closed)} closed`,
    deleted > 0 && `${count(deleted, 'run')} deleted for age, and so not listed`,
  ];
  return markup`<b>${count(runs, 'run')}</b>${only && ` that ${SUBSET_LABELS[only]}`}<span class="muted">${parts.map((part) => part && ` · ${part}`)}</span>`;
}

function sumOf(rows: readonly StatusSums[], key: keyof Sums | 'deleted'): number {
  return rows.reduce((sum, row) => sum + row[key], 0);
}

function row(run: ListedRun, status: RunStatus, query: RunQuery): Html {
  const { id, repository, issueNumber, title, startedAt, summary } = run;
  const { model, rounds, activeMs, pull, failures, tally } = summary;
  const details = [
    markup`${repository && markup`<a href="${searchOf({ ...query, repository })}">${repository}</a>`}#${issueNumber}`,
    pull && `PR #${pull.number}`,
    time(startedAt),
    ...(rounds > 0 ? [model, count(rounds, 'round'), spentText(run), elapsed(activeMs)] : []),
  ];
  const hasFailed = status.name === 'failed' || status.name === 'follow-up-failed';
  const cause = hasFailed ? status.cause : undefined;
  // A run that has since recovered would otherwise seem not to belong under a cause.
  const earlier = query.cause && query.cause !== cause && failures.includes(query.cause) && query.cause;
  const isDoubted =
    pull && tally?.pulls.find(({ number }) => number === pull.number)?.judgement === 'doubted';
  return markup`<li><div class="head"><a href="runs/${id}">${title || `Issue ${issueNumber}`}</a><span class="marks">${isDoubted && markup`<span class="doubted">doubted</span>`}${statusBadge(status, summary)}</span></div>
${cause && markup`<p class="cause">${causeLabel(cause)}</p>`}${earlier && status.name !== earlier && markup`<p class="muted">In an earlier round: ${causeLabel(earlier)}</p>`}
<p class="muted details">${details.map((detail) => detail && markup`<span>${detail}</span> `)}</p></li>`;
}
