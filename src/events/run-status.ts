// What every page calls a run. `RunState` is the coarser word of /metrics, which knows only the log.
import type { Service } from '../base/errors.ts';
import { stateOf, type RunState, type RunSummary } from './run-summary.ts';

/** A run with one of these waits in the queue, and goes on by itself. */
export const QUEUE_STATUSES = ['queued', 'paused', 'capped', 'outage', 'retrying'] as const;

export const STATUS_NAMES = [
  'merged',
  'open',
  'closed',
  'failed',
  'follow-up-failed',
  'unverified',
  'answered',
  'pushed',
  'verified',
  'cancelled',
  'interrupted',
  'waiting',
  'working',
  ...QUEUE_STATUSES,
] as const;
export type StatusName = (typeof STATUS_NAMES)[number];

export interface RunStatus {
  name: StatusName;
  /** A failure's cause as `RunSummary.failures` has it, the service that is away, a cap's scope, or GitHub's refusal. */
  cause?: string;
}

const NO_ACCESS = 'no access to the repository';

/** Why an attempt at a job threw. It holds no message, which might name private hosts. */
export interface JobFault {
  service?: Service;
  gitHubStatus?: number;
}

/** What the queue has for a run. `none` is also right for the log of a `solve`, which nothing will continue. */
export type RunJob =
  | { kind: 'active' | 'none' | 'queued' | 'paused' }
  | { kind: 'capped'; scope: string }
  | { kind: 'failed'; fault: JobFault };

/** Without `job`, this is the status by the log alone, which changes only with an event and so may be stored. */
export function statusOf(summary: RunSummary, job: RunJob = { kind: 'active' }): RunStatus {
  const state = stateOf(summary);
  if (job.kind === 'failed') {
    const { service, gitHubStatus } = job.fault;
    if (service) return { name: 'outage', cause: service };
    return { name: 'retrying', ...(gitHubStatus && { cause: `GitHub answered ${gitHubStatus}` }) };
  }
  // A job of a run at rest only looks at something, such as a push to the base.
  if (state !== 'working' && state !== 'queued') return restingStatus(summary, state);
  if (job.kind === 'paused') return { name: 'paused' };
  if (job.kind === 'capped') return { name: 'capped', cause: job.scope };
  if (job.kind === 'none' && summary.seq > 0)
    // Only an App that has lost the repository leaves the queue while it waits for GitHub.
    return { name: 'interrupted', ...(summary.outage === 'GitHub' && { cause: NO_ACCESS }) };
  if (summary.outage) return { name: 'outage', cause: summary.outage };
  return { name: job.kind === 'queued' ? 'queued' : state };
}

function restingStatus({ ending, failures, isEndingOfHead }: RunSummary, state: RunState): RunStatus {
  const cause = failures.at(-1);
  // A head that no test could judge is no failure of the run's.
  if (ending !== 'failed' && (ending !== 'unverified' || isEndingOfHead)) return { name: state };
  if (state === 'open') return { name: 'follow-up-failed', cause };
  return ending === 'failed' ? { name: 'failed', cause } : { name: 'unverified' };
}

/** The statuses that a filter by this one finds. Whoever looks for failures wants failed follow-ups too. */
export function statusesUnder(name: StatusName): StatusName[] {
  return name === 'failed' ? [name, 'follow-up-failed'] : [name];
}
