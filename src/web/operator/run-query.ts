// The filters of the run list and the dashboard, as an address holds them.
import { z } from 'zod';
import { oneLine } from '../../base/text.ts';
import { QUEUE_STATUSES, STATUS_NAMES, statusesUnder, type StatusName } from '../../events/run-status.ts';
import { JUDGEMENTS, type PullState } from '../../events/run-tally.ts';
import type { RunFilter, Subset } from '../../store/run-filter.ts';
import { STATUS_LABELS } from '../view/status.ts';
import { CAUSE_LABELS } from './words.ts';

export const DAY_MS = 86_400_000;
export const SPANS_IN_DAYS = [7, 30, 90, 365];
const MOST_DAYS = 3650;
const MOST_TEXT = 300;
/** Stands in an address for the empty name, since a form sends an empty value for "any". */
export const NO_NAME = '-';

const STATUS_GROUPS = {
  queue: { label: 'in the queue', statuses: QUEUE_STATUSES },
  unfinished: { label: 'under way', statuses: ['working', 'waiting', ...QUEUE_STATUSES] },
  other: { label: 'other endings', statuses: ['answered', 'pushed', 'verified', 'cancelled', 'interrupted'] },
} satisfies Record<string, { label: string; statuses: readonly StatusName[] }>;
export type StateFilter = StatusName | keyof typeof STATUS_GROUPS;

export const PULL_FILTERS = {
  merged: { label: 'Merged', states: ['merged'] },
  closed: { label: 'Closed unmerged', states: ['closed'] },
  decided: { label: 'Merged or closed', states: ['merged', 'closed'] },
  open: { label: 'Still open', states: ['open'] },
} satisfies Record<string, { label: string; states: PullState[] }>;

export const SUBSET_LABELS: Record<Subset, string> = {
  published: 'led to a pull request',
  unsuccessful: 'failed or stayed unverified',
  costed: 'count in the cost per merged PR',
  unpriced: 'used a model with no price',
};

const keysOf = <Key extends string>(record: Record<Key, unknown>): Key[] => Object.keys(record) as Key[];
const text = z
  .string()
  .max(MOST_TEXT)
  .regex(/^[^\0]*$/);
const name = text.transform((value) => (value === NO_NAME ? '' : value));
const number = (pattern: RegExp, most: number) =>
  z
    .string()
    .regex(pattern)
    .transform((digits) => Number(digits.replace('#', '')))
    .pipe(z.number().min(1).max(most));
const day = z.iso.date().regex(/^[12]/);

/** Each description ends the sentence that refuses a value. */
const querySchema = z
  .object({
    q: text.describe(`plain text of at most ${MOST_TEXT} characters`),
    repository: name.describe("a repository's name"),
    issue: number(/^#?\d+$/, 2 ** 31 - 1).describe('the number of an issue or a pull request'),
    cause: z.enum(keysOf(CAUSE_LABELS)).describe('a cause of failure'),
    model: name.describe("a model's name"),
    state: z.enum([...STATUS_NAMES, ...keysOf(STATUS_GROUPS)]).describe("a run's state"),
    days: number(/^\d+$/, MOST_DAYS).describe(`a number of days from 1 to ${MOST_DAYS}`),
    from: day.describe('a date such as 2026-01-31'),
    to: day.describe('a date such as 2026-01-31'),
    pull: z.enum(keysOf(PULL_FILTERS)).describe("a pull request's state"),
    verdict: z.enum(JUDGEMENTS).describe('a verdict to filter by'),
    only: z.enum(keysOf(SUBSET_LABELS)).describe('a kind of run'),
    sort: z.enum(['newest', 'cost']).describe('an order of the list'),
    before: z.uuid().describe("a run's id"),
  })
  .partial();
export type RunQuery = z.infer<typeof querySchema>;
const PARAMETERS = keysOf(querySchema.shape);

/** A value that makes no sense is left out, and `problems` has a sentence for it. */
export function readRunQuery(
  given: URLSearchParams,
  parameters: readonly (keyof RunQuery)[] = PARAMETERS,
): { query: RunQuery; problems: string[] } {
  const problems: string[] = [];
  const entries = parameters.flatMap((key) => {
    const value = given.getAll(key).at(-1)?.trim();
    if (!value) return [];
    const schema = querySchema.shape[key].unwrap();
    const { success, data } = schema.safeParse(value);
    if (!success) problems.push(`“${oneLine(value, 40)}” is not ${schema.description}, so it was ignored.`);
    return success ? [[key, data]] : [];
  });
  const query = Object.fromEntries(entries) as RunQuery;
  if (query.from && query.to && query.from > query.to) [query.from, query.to] = [query.to, query.from];
  return { query, problems };
}

/** The part of an address from its question mark on. */
export function searchOf(query: RunQuery): string {
  const given = PARAMETERS.filter((key) => query[key] !== undefined);
  return `?${new URLSearchParams(given.map((key): [string, string] => [key, String(query[key]) || NO_NAME])).toString()}`;
}

export function stateFilter(state: StateFilter): { label: string; statuses: readonly StatusName[] } {
  if (state in STATUS_GROUPS) return STATUS_GROUPS[state as keyof typeof STATUS_GROUPS];
  return { label: STATUS_LABELS[state as StatusName], statuses: statusesUnder(state as StatusName) };
}

export function runsInState(
  rows: readonly { status: StatusName; runs: number }[],
  state: StateFilter,
): number {
  const { statuses } = stateFilter(state);
  return rows.reduce((sum, { status, runs }) => sum + (statuses.includes(status) ? runs : 0), 0);
}

/** The date in UTC, so many days after another or after today. */
export function dayAfter(days: number, start?: string): string {
  return new Date((start ? Date.parse(start) : Date.now()) + days * DAY_MS).toISOString().slice(0, 10);
}

export function filterOf(query: RunQuery): RunFilter {
  const { q, repository, issue, cause, model, state, days, from, to, pull, verdict, only } = query;
  const firstDay = [from, days && dayAfter(1 - days)].filter(Boolean).sort().at(-1);
  return {
    since: firstDay ? new Date(firstDay) : undefined,
    until: to ? new Date(dayAfter(1, to)) : undefined,
    statuses: state && stateFilter(state).statuses,
    terms: q?.split(/\s+/).flatMap(termsOf),
    pullStates: pull && PULL_FILTERS[pull].states,
    judgement: verdict,
    ...{ repository, issue, cause, model, only },
  };
}

/** People paste what they have: `#12`, `acme/shop#12`, or the address of an issue, a pull request or a run. */
function termsOf(word: string): (string | number)[] {
  const [, repository, digits] =
    /^([\w.-]*\/?[\w.-]*)#(\d{1,9})$/.exec(word) ??
    /^https?:\/\/[^/]+\/([^/]+\/[^/]+)\/(?:issues|pull)\/(\d{1,9})\b/.exec(word) ??
    [];
  if (digits) return [`${repository}#`, Number(digits)];
  return [/\/runs\/([\da-f-]{36})\b/.exec(word)?.[1] ?? word];
}
