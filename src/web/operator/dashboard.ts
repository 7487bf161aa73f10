import { count } from '../../base/text.ts';
import type { UnsettledRun } from '../../store/run-statuses.ts';
import type { Figures, Slice, Statistics, Summaries } from '../../store/summaries.ts';
import { fold } from '../view/blocks.ts';
import { facts, markup, type Html } from '../view/html.ts';
import {
  causeShares,
  figureTable,
  shareLines,
  shareList,
  stateShares,
  type FigureRow,
} from './breakdowns.ts';
import { lineChart, stackedChart } from './charts.ts';
import {
  countLink,
  FAILURE_RATE,
  listAddress,
  measureLink,
  MEASURES,
  spentLink,
  trendBadge,
} from './measures.ts';
import { noRunsYet } from './run-list.ts';
import {
  dayAfter,
  filterOf,
  runsInState,
  searchOf,
  SPANS_IN_DAYS,
  stateFilter,
  type RunQuery,
  type StateFilter,
} from './run-query.ts';
import { verdictSection } from './verdicts.ts';
import { causeLabel, modelLabel, repositoryLabel, whole, type RoundFailure } from './words.ts';

export const DASHBOARD_PARAMETERS = ['days', 'repository', 'model'] as const;
const DEFAULT_DAYS = 30;
/** A chart has at most as many series as the style sheet has colours. */
const MOST_SERIES = 6;
const UNFOLDED_REPOSITORIES = 10;
const ALL: Slice = { period: null, model: null };

/** Each status is in exactly one of these, so that a bar is as high as its period has runs. */
const OUTCOME_SERIES: StateFilter[] = [
  'merged',
  'open',
  'closed',
  'other',
  'unverified',
  'failed',
  'unfinished',
];

type Scope = RunQuery & { days: number };

interface Period {
  /** Its first day, as the statistics name it. */
  name: string;
  /** Selects its runs. The first week is cut to the span. */
  scope: RunQuery & { from: string };
}

export async function dashboard(
  summaries: Summaries,
  { days = DEFAULT_DAYS, repository, model }: RunQuery,
  unsettled: readonly UnsettledRun[],
): Promise<Html> {
  const scope = { days, repository, model };
  const filter = { ...filterOf(scope), unsettled };
  const unit = days > DEFAULT_DAYS ? 'week' : 'day';
  const statistics = await summaries.statistics({ ...filter, period: unit });
  const overall = statistics.figures.find(isIn(ALL));
  if (!overall?.runs) {
    const [any] = await summaries.list({ limit: 1 });
    const none = markup`<div class="empty"><h2>No runs in the last ${count(days, 'day')}</h2><p>Choose a longer period, or see <a href="../runs">all runs</a>.</p></div>`;
    return markup`${heading(scope)}${any ? none : noRunsYet('../')}`;
  }
  const [weeks, repositories, pulls] = await Promise.all([
    summaries.weekTo({ ...filter, since: new Date(dayAfter(-Math.max(7, unit === 'day' ? days - 1 : 0))) }),
    summaries.byRepository(filter),
    summaries.pulls(filter),
  ]);

  const periods = periodsOf(scope, unit);
  const states = stateShares(statistics.states.filter(isIn(ALL)), scope);
  const causes = causeShares(statistics.failures.filter(isIn(ALL)), scope);
  const hasFailedFollowUp = states.some(({ query }) => query.state === 'follow-up-failed');
  const narrowed = (by: RunQuery, label: string, figures: Figures): FigureRow => ({
    name: markup`<a href="${searchOf({ ...scope, ...by })}">${label}</a>`,
    figures,
    scope: { ...scope, ...by },
  });
  const repositoryRows = repositories.map((row) =>
    narrowed({ repository: row.repository }, repositoryLabel(row.repository), row),
  );
  const folded = repositoryRows.splice(UNFOLDED_REPOSITORIES);
  const modelRows = byModel(statistics).map((row) =>
    narrowed({ model: row.model }, modelLabel(row.model), row),
  );

  return markup`${heading(scope)}<div class="tiles">${headline(overall, scope)}</div>
<h2>The last seven days</h2>${lastWeek(weeks, scope)}
<div class="pair">${shareList('Where runs stand', states, hasFailedFollowUp && 'A run whose follow-up failed counts as failed too, though its pull request is open.')}
${shareList('Why runs failed', causes, causes.length > 0 ? 'A run counts under each cause that stopped one of its rounds, even if it recovered.' : 'No round has failed.')}</div>
${verdictSection(pulls, scope)}
<h2>Spend by repository</h2>${figureTable('By repository', ['Repository'], repositoryRows)}
${folded.length > 0 && fold(count(folded.length, 'more repository', 'more repositories'), figureTable('More repositories', ['Repository'], folded))}
<h2>By model</h2>${figureTable('By model', ['Model'], modelRows)}
<h2>Over time</h2><div class="charts">${outcomeCharts(statistics, periods)}${measureCharts(statistics, periods, unit === 'day' ? weeks : undefined)}</div>
${fold(`The figures by ${unit}`, periodTable(statistics, periods, unit))}
<p class="muted">A run counts in the ${unit} (UTC) in which it started, with all that it has cost since.${unit === 'day' && ' A point on a line covers the seven days up to it.'} The cost per merged PR leaves out runs that may yet be merged, reproductions, other people's pull requests, and models with no price.</p>`;
}

function heading(scope: Scope): Html {
  const { days, repository, model } = scope;
  const spans = [...new Set([...SPANS_IN_DAYS, days])].sort((a, b) => a - b);
  const names = [
    repository !== undefined && repositoryLabel(repository),
    model !== undefined && modelLabel(model),
  ].filter(Boolean);
  return markup`<div class="title"><h1>Dashboard${names.length > 0 && `: ${names.join(', ')}`}</h1>
<nav class="filters" aria-label="Span">${spans.map((span) => markup`<a href="${searchOf({ ...scope, days: span })}"${span === days && markup` aria-current="true"`}>${count(span, 'day')}</a>`)}
${repository !== undefined && markup`<a href="${searchOf({ days, model })}">all repositories</a>`}${model !== undefined && markup`<a href="${searchOf({ days, repository })}">all models</a>`}</nav></div>`;
}

function headline(overall: Figures, scope: Scope): Html {
  return facts([
    ['Runs', countLink(scope, overall.runs)],
    ['Spent', spentLink(overall, scope)],
    ...MEASURES.map((measure) => {
      const note = measure.of(overall) === null ? measure.missing : measure.note?.(overall);
      return [measure.title, markup`${measureLink(measure, overall, scope)} <small>${note}</small>`] as const;
    }),
  ]);
}

function lastWeek(weeks: Statistics['figures'], scope: Scope): Html {
  const [today, weekAgo] = [dayAfter(0), dayAfter(-7)];
  const [now, before] = [today, weekAgo].map((period) => weeks.find(isIn({ period, model: null })));
  return facts(
    [FAILURE_RATE, ...MEASURES].map((measure) => [
      measure.title,
      markup`${measureLink(measure, now, weekTo(today, scope))} ${trendBadge(measure, now, before)}<small>the week before: ${measureLink(measure, before, weekTo(weekAgo, scope))}</small>`,
    ]),
  );
}

function outcomeCharts({ states, failures }: Statistics, periods: readonly Period[]): Html[] {
  const frame = { periods: periods.map(({ scope }) => scope.from), format: whole };
  const inPeriods = <Row extends Slice>(rows: readonly Row[]): Row[][] =>
    periods.map(({ name }) => rows.filter(isIn({ period: name, model: null })));
  const links = (query: RunQuery): string[] =>
    periods.map(({ scope }) => listAddress({ ...scope, ...query }));
  const [statesIn, failuresIn] = [inPeriods(states), inPeriods(failures)];
  return [
    stackedChart({
      ...frame,
      title: 'Runs by outcome',
      series: OUTCOME_SERIES.map((state) => ({
        name: stateFilter(state).label,
        colour: `is-${state}`,
        values: statesIn.map((rows) => runsInState(rows, state) || null),
        links: links({ state }),
      })),
    }),
    stackedChart({
      ...frame,
      title: 'Commonest causes of failure',
      series: failures
        .filter(isIn(ALL))
        .slice(0, MOST_SERIES)
        .map(({ cause }, index) => ({
          name: causeLabel(cause),
          colour: `series-${index}`,
          values: failuresIn.map((rows) => rows.find((row) => row.cause === cause)?.runs ?? null),
          links: links({ cause: cause as RoundFailure }),
        })),
    }),
  ];
}

/** One day's few runs swing too widely to show a trend, so a chart by day is drawn from `weeks`. */
function measureCharts(
  statistics: Statistics,
  periods: readonly Period[],
  weeks?: Statistics['figures'],
): Html[] {
  const models = byModel(statistics).slice(0, MOST_SERIES);
  return MEASURES.map(({ title, of, runs, format, isRate }) => {
    const series = models.map(({ model }, index) => ({
      name: modelLabel(model),
      colour: `series-${index}`,
      values: periods.map(({ name }) => {
        const row = (weeks ?? statistics.figures).find(isIn({ period: name, model }));
        return row ? of(row) : null;
      }),
      links: periods.map(({ name, scope }) =>
        listAddress({ ...(weeks ? weekTo(name, scope) : scope), ...runs, model }),
      ),
    }));
    return lineChart(
      { title, periods: periods.map(({ scope }) => scope.from), format, series },
      isRate ? 1 : undefined,
    );
  });
}

function periodTable(
  { figures, states, failures }: Statistics,
  periods: readonly Period[],
  unit: string,
): Html {
  const rows = periods.toReversed().flatMap(({ name, scope }) => {
    const isOwn = isIn({ period: name, model: null });
    const own = figures.find(isOwn);
    if (!own) return [];
    const shares = [stateShares(states.filter(isOwn), scope), causeShares(failures.filter(isOwn), scope)];
    return { name: scope.from, figures: own, scope, more: shares.map(shareLines) };
  });
  return figureTable(`By ${unit}`, ['From', 'Outcomes', 'Causes of failure'], rows);
}

function byModel({ figures }: Statistics): (Figures & { model: string })[] {
  return figures.flatMap(({ period, model, ...row }) =>
    period === null && model !== null ? { ...row, model } : [],
  );
}

function isIn({ period, model }: Slice): (row: Slice) => boolean {
  return (row) => row.period === period && row.model === model;
}

function weekTo(to: string, { repository, model }: RunQuery): RunQuery {
  return { repository, model, from: dayAfter(-6, to), to };
}

/** Oldest first. A week starts on Monday, as PostgreSQL's does. */
function periodsOf({ days, ...scope }: Scope, unit: 'day' | 'week'): Period[] {
  const [first, today] = [dayAfter(1 - days), dayAfter(0)];
  const length = unit === 'week' ? 7 : 1;
  const periods = [];
  const start = dayAfter(-((new Date(first).getUTCDay() + 6) % length), first);
  for (let name = start; name <= today; name = dayAfter(length, name))
    periods.push({
      name,
      scope: { ...scope, from: name < first ? first : name, to: dayAfter(length - 1, name) },
    });
  return periods;
}
