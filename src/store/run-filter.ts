// Which runs a list or a figure is about. Both get their SQL here, so a figure's list holds exactly its runs.
import type { StatusName } from '../events/run-status.ts';
import type { RunState } from '../events/run-summary.ts';
import { JUDGEMENTS, PULL_STATES, type Judgement, type PullState } from '../events/run-tally.ts';
import type { UnsettledRun } from './run-statuses.ts';

/** The runs that a figure rests on, where no other filter names them. */
export const SUBSETS = {
  published: 'ms_to_pull IS NOT NULL',
  unsuccessful: `status IN ('failed', 'follow-up-failed', 'unverified')`,
  // Runs that may yet be merged would make the latest days always look dear.
  costed: `fix_usd IS NOT NULL AND (merged > 0 OR state NOT IN ('queued', 'working', 'waiting', 'open'))`,
  unpriced: 'unpriced_tokens > 0',
};
export type Subset = keyof typeof SUBSETS;

/** A run must meet all that is given. */
export interface RunFilter {
  /** The run started at or after `since`, and before `until`. */
  since?: Date;
  until?: Date;
  /** By the log alone, unlike `statuses`. */
  state?: RunState;
  statuses?: readonly StatusName[];
  /** Selects nothing. These statuses take the place of the stored ones, which know nothing of the queue. */
  unsettled?: readonly UnsettledRun[];
  repository?: string;
  /** The number of the run's issue, or of one of its pull requests. */
  issue?: number;
  model?: string;
  /** Any of its rounds failed for this. */
  cause?: string;
  /** A text is part of the repository, number or title, or is the run's id. A number is as `issue`. */
  terms?: readonly (string | number)[];
  /** One and the same pull request meets both. */
  pullStates?: readonly PullState[];
  judgement?: Judgement;
  only?: Subset;
}

/** The parts of one statement on the table `summaries`, and its parameters. */
export class FilteredSql {
  readonly values: unknown[] = [];
  readonly #filter: RunFilter;
  #status: string | undefined;

  constructor(filter: RunFilter) {
    this.#filter = filter;
  }

  bind(value: unknown, type = 'text'): string {
    return `$${this.values.push(value)}::${type}`;
  }

  /** A run's status as its page gives it. */
  status(): string {
    const { unsettled = [] } = this.#filter;
    if (unsettled.length === 0) return 'status';
    const names = Object.fromEntries(unsettled.map(({ runId, status }) => [runId, status.name]));
    return (this.#status ??= `coalesce(${this.bind(JSON.stringify(names))}::jsonb ->> run_id, status)`);
  }

  where(): string {
    const { since, until, state, statuses, repository, issue, model, cause, terms = [], only } = this.#filter;
    const hasNumber = (number: number): string => `${this.bind(number, 'integer')} = ANY (numbers)`;
    const hasText = (text: string): string => `(strpos(search, ${text}) > 0 OR run_id = ${text})`;
    const conditions = [
      since && `started_at >= ${this.bind(since.toISOString(), 'timestamptz')}`,
      until && `started_at < ${this.bind(until.toISOString(), 'timestamptz')}`,
      state && `state = ${this.bind(state)}`,
      statuses && `${this.status()} = ANY (${this.bind(statuses, 'text[]')})`,
      repository !== undefined && `lower(repository) = lower(${this.bind(repository)})`,
      issue !== undefined && hasNumber(issue),
      model !== undefined && `model = ${this.bind(model)}`,
      cause && `${this.bind(cause)} = ANY (failures)`,
      ...terms.map((term) =>
        typeof term === 'number' ? hasNumber(term) : hasText(this.bind(term.toLowerCase())),
      ),
      this.#hasPull(),
      only && SUBSETS[only],
    ];
    return conditions.filter(Boolean).join(' AND ') || 'true';
  }

  #hasPull(): string | undefined {
    const { pullStates, judgement } = this.#filter;
    if (!pullStates && !judgement) return undefined;
    const pairs = (judgement ? [judgement] : JUDGEMENTS).flatMap((each) =>
      (pullStates ?? PULL_STATES).map((state) => `${each} ${state}`),
    );
    return `pulls && ${this.bind(pairs, 'text[]')}`;
  }
}
