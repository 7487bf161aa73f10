import type { StatusName } from '../events/run-status.ts';
import type { RunState, RunSummary } from '../events/run-summary.ts';
import type { Judgement, PullState, RunTally } from '../events/run-tally.ts';
import type { Sql } from './database.ts';
import { FilteredSql, SUBSETS, type RunFilter } from './run-filter.ts';
import { summarizer } from './summarize.ts';

export interface RunSpend {
  usd: number;
  /** Those of the replies whose price is unknown, which `usd` leaves out. */
  unpricedTokens: number;
}

export interface ListedRun extends RunSpend {
  id: string;
  repository: string;
  issueNumber: number;
  title: string;
  startedAt: Date;
  /** Empty until a worker has taken the run up. It has no tally while an older version's awaits being made again. */
  summary: RunSummary & { tally?: RunTally };
}

export interface Sums extends RunSpend {
  runs: number;
  merged: number;
  closed: number;
}

export interface StatusSums extends Sums {
  status: StatusName;
  /** How many of the runs have been deleted. */
  deleted: number;
}

export interface Figures extends Sums {
  /** The runs that are no longer queued or working. */
  ended: number;
  /** Those of them that failed, in a follow-up too, or stayed unverified. */
  unsuccessful: number;
  /** The runs that led to a pull request. */
  published: number;
  roundsToMerge: number | null;
  usdPerMerge: number | null;
  medianMsToPull: number | null;
}

/** A null `period` or `model` stands for all of them. */
export type Slice = { period: string | null; model: string | null };

export interface Statistics {
  figures: (Slice & Figures)[];
  states: (Slice & { state: RunState; status: StatusName; runs: number })[];
  failures: (Slice & { cause: string; rounds: number; runs: number })[];
}

export interface PullCount {
  judgement: Judgement;
  state: PullState;
  pulls: number;
}

export type RunOrder = 'newest' | 'cost';

type Totals = Record<'rounds' | 'steps' | 'inputTokens' | 'cachedTokens' | 'outputTokens' | 'usd', number>;

/**
 * One row a run, derived from its log, so that lists and figures need not read logs. The row of a deleted run stays
 * without its names: it counts in every figure, and is in no list.
 */
export interface Summaries {
  /** Folds the events that have been appended since the last call. Concurrent calls share one pass. */
  catchUp(): Promise<void>;
  /** Lists runs, by default newest first. `before` is the id of the last run on the previous page. */
  list(filter: RunFilter & { order?: RunOrder; before?: string; limit: number }): Promise<ListedRun[]>;
  byStatus(filter: RunFilter): Promise<StatusSums[]>;
  /** The repositories and models that runs in the list have, in order. */
  names(): Promise<Record<'repositories' | 'models', string[]>>;
  /** The runs' figures in all and by model. With `period`, also by day or week in UTC. */
  statistics(filter: RunFilter & { period?: 'day' | 'week' }): Promise<Statistics>;
  /** The costliest first. */
  byRepository(filter: RunFilter): Promise<({ repository: string } & Figures)[]>;
  pulls(filter: RunFilter): Promise<PullCount[]>;
  /** For each day from `since` to today, the figures of the runs that started in the seven days up to it. */
  weekTo(filter: RunFilter & { since: Date }): Promise<Statistics['figures']>;
  totals(): Promise<Totals>;
}

const SIX_DAYS_MS = 6 * 86_400_000;
/** A zone given by name would be looked up again for each row. */
const STARTED_UTC = `(started_at AT TIME ZONE INTERVAL '0')`;
const IS_DELETED = `body = '{}'`;
const ORDER_KEYS: Record<RunOrder, string[]> = {
  newest: ['started_at', 'run_id'],
  cost: ['priced_usd', 'unpriced_tokens', 'started_at', 'run_id'],
};
const SUMS = `count(*)::integer AS runs, coalesce(sum(priced_usd), 0) AS usd,
  coalesce(sum(unpriced_tokens), 0) AS "unpricedTokens",
  coalesce(sum(merged), 0)::integer AS merged, coalesce(sum(closed), 0)::integer AS closed`;
const FIGURES = `${SUMS}, (count(*) FILTER (WHERE state NOT IN ('queued', 'working')))::integer AS ended,
  (count(*) FILTER (WHERE ${SUBSETS.unsuccessful}))::integer AS unsuccessful,
  (count(*) FILTER (WHERE ${SUBSETS.published}))::integer AS published,
  sum(rounds_to_merge)::float8 / nullif(sum(merged), 0) AS "roundsToMerge",
  sum(fix_usd) FILTER (WHERE ${SUBSETS.costed}) / nullif(sum(merged) FILTER (WHERE ${SUBSETS.costed}), 0) AS "usdPerMerge",
  percentile_cont(0.5) WITHIN GROUP (ORDER BY ms_to_pull) AS "medianMsToPull"`;

export function summariesOn(sql: Sql): Summaries {
  const catchUp = summarizer(sql);
  let pass: Promise<void> | undefined;
  function select<Row>(filter: RunFilter, statement: (runs: FilteredSql) => string): Promise<Row[]> {
    const runs = new FilteredSql(filter);
    return sql.query(statement(runs), runs.values);
  }

  return {
    catchUp: () => (pass ??= catchUp().finally(() => (pass = undefined))),

    async list({ order = 'newest', before, limit, ...filter }) {
      const keys = ORDER_KEYS[order].join(', ');
      const rows = await select<Omit<ListedRun, 'summary'> & { body: string }>(
        filter,
        (runs) =>
          `SELECT run_id AS id, repository, numbers[1] AS "issueNumber", title, started_at AS "startedAt", body,
             priced_usd AS usd, unpriced_tokens AS "unpricedTokens"
           FROM fixwright.summaries WHERE ${runs.where()} AND NOT ${IS_DELETED}
             ${before ? `AND (${keys}) < (SELECT ${keys} FROM fixwright.summaries WHERE run_id = ${runs.bind(before)})` : ''}
           ORDER BY ${ORDER_KEYS[order].join(' DESC, ')} DESC LIMIT ${runs.bind(limit, 'integer')}`,
      );
      return rows.map(({ body, ...run }) => ({ ...run, summary: JSON.parse(body) as ListedRun['summary'] }));
    },

    byStatus: (filter) =>
      select(
        filter,
        (runs) =>
          `SELECT ${runs.status()} AS status, ${SUMS}, (count(*) FILTER (WHERE ${IS_DELETED}))::integer AS deleted
           FROM fixwright.summaries WHERE ${runs.where()} GROUP BY 1`,
      ),

    async names() {
      const rows = await sql.query<Record<'repository' | 'model', string>>(
        `SELECT DISTINCT repository, model FROM fixwright.summaries WHERE NOT ${IS_DELETED}`,
      );
      const all = (column: 'repository' | 'model'): string[] =>
        [...new Set(rows.map((row) => row[column]))].sort((a, b) => a.localeCompare(b, 'en'));
      return { repositories: all('repository'), models: all('model') };
    },

    async statistics({ period, ...filter }) {
      const slice = period ? `to_char(period, 'YYYY-MM-DD') AS period, model` : 'NULL AS period, model';
      const slices = period ? 'CUBE (s.period, model)' : 'CUBE (model)';
      const chosen = (runs: FilteredSql): string =>
        `(SELECT *, date_trunc(${runs.bind(period ?? 'day')}, ${STARTED_UTC}) AS period
          FROM fixwright.summaries WHERE ${runs.where()}) s`;
      return {
        figures: await select(
          filter,
          (runs) =>
            `SELECT ${slice}, ${FIGURES} FROM ${chosen(runs)} GROUP BY ${slices} ORDER BY runs DESC, model`,
        ),
        states: await select(
          filter,
          (runs) =>
            `SELECT ${slice}, state, ${runs.status()} AS status, count(*)::integer AS runs
             FROM ${chosen(runs)} GROUP BY 3, 4, ${slices}`,
        ),
        failures: await select(
          filter,
          (runs) =>
            `SELECT ${slice}, cause, count(*)::integer AS rounds,
               (count(*) FILTER (WHERE array_position(failures, cause) = place))::integer AS runs
             FROM ${chosen(runs)}, unnest(failures) WITH ORDINALITY AS failed (cause, place) WHERE failures <> '{}'
             GROUP BY cause, ${slices} ORDER BY runs DESC, cause`,
        ),
      };
    },

    byRepository: (filter) =>
      select(
        filter,
        (runs) =>
          `SELECT min(repository) AS repository, ${FIGURES} FROM fixwright.summaries WHERE ${runs.where()}
           GROUP BY lower(summaries.repository) ORDER BY usd DESC, "unpricedTokens" DESC, runs DESC, repository`,
      ),

    pulls: (filter) =>
      select(
        filter,
        (runs) =>
          `SELECT split_part(pull, ' ', 1) AS judgement, split_part(pull, ' ', 2) AS state, count(*)::integer AS pulls
           FROM (SELECT unnest(pulls) AS pull FROM fixwright.summaries WHERE ${runs.where()}) AS each GROUP BY pull`,
      ),

    weekTo: ({ since, ...filter }) =>
      select(
        { ...filter, since: new Date(since.getTime() - SIX_DAYS_MS) },
        (runs) =>
          `SELECT to_char(day, 'YYYY-MM-DD') AS period, model, ${FIGURES}
           FROM fixwright.summaries, generate_series(0, 6) later,
             LATERAL (SELECT ${STARTED_UTC}::date + later AS day) days
           WHERE ${runs.where()}
             AND day BETWEEN ${runs.bind(since.toISOString().slice(0, 10))}::date AND (now() AT TIME ZONE 'UTC')::date
           GROUP BY day, CUBE (model)`,
      ),

    async totals() {
      const [totals] = await sql.query<Totals>(
        `SELECT coalesce(sum(rounds), 0)::float8 AS rounds, coalesce(sum(steps), 0)::float8 AS steps,
           coalesce(sum(input_tokens), 0) AS "inputTokens", coalesce(sum(cached_tokens), 0) AS "cachedTokens",
           coalesce(sum(output_tokens), 0) AS "outputTokens", coalesce(sum(usd), 0) AS usd FROM fixwright.summaries`,
      );
      return totals!;
    },
  };
}
