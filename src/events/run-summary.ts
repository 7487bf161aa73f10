import type { Service } from '../base/errors.ts';
import { ADVANCES } from './apply-to-round.ts';
import type { Usage } from './model-reply.ts';
import type { Outcome } from './outcome.ts';
import { asksForWork, type Request } from './request.ts';
import { addUsage, NO_USAGE } from './round-state.ts';
import { endsIdleTime } from './run-event.ts';
import type { ShownEvent } from './shown-event.ts';

/** Raise it with any change to the fold below: stored summaries are then made again from the logs. */
export const SUMMARY_VERSION = 6;

export const RUN_STATES = [
  'merged',
  'open',
  'closed',
  'failed',
  'unverified',
  'answered',
  'pushed',
  'verified',
  'cancelled',
  'waiting',
  'working',
  'queued',
] as const;
export type RunState = (typeof RUN_STATES)[number];

/** The few facts of a run that lists and figures need. It is plain JSON, so a stored one can be folded further. */
export interface RunSummary {
  seq: number;
  repository: string;
  issue?: { number: number | null; title: string; url: string | null };
  startedAt?: string;
  labelledAt?: string;
  updatedAt?: string;
  /** The one that the run began with. */
  model?: string;
  /** The operator's review model, once it has played a role. */
  reviewModel?: string;
  rounds: number;
  steps: number;
  usage: Usage;
  activeMs: number;
  /** The run is about someone else's pull request, which is its `issue` and never counts as one of the App's. */
  isAdopted?: boolean;
  /** The latest news of that pull request, by GitHub's clock. It has no `fate` while it is open. */
  adopted?: { at: string; fate?: 'merged' | 'closed' };
  /** More than verification has been asked for. The run's state is then that of its work. */
  hasWork?: boolean;
  /** No test could judge the head that was last verified. */
  isHeadUnverified?: boolean;
  isHeadRejected?: boolean;
  /** Tells apart the runs that carry one pull request to several branches. */
  backportTo?: string;
  /** The requests for work that no round has taken yet. */
  queued: string[];
  isWorking: boolean;
  /** What the round under way is waiting for. */
  outage?: Service;
  /** How the last round or pull request ended. */
  ending?: RunState | 'accepted';
  /** The ending is a verification's, and not that of any work. */
  isEndingOfHead?: boolean;
  /** The ending that stands again if the round under way is passed over. */
  endingBefore?: RunSummary['ending'];
  /** The cause of each round that failed. */
  failures: string[];
  pull?: { number: number; url: string; isOpen: boolean };
  hasPushed: boolean;
  msToPull?: number;
  merged: number;
  closedUnmerged: number[];
  /** Over the pull requests that were merged. */
  roundsToMerge: number;
  roundsAtLastMerge: number;
}

export function emptySummary(): RunSummary {
  return {
    seq: 0,
    repository: '',
    rounds: 0,
    steps: 0,
    usage: NO_USAGE,
    activeMs: 0,
    queued: [],
    isWorking: false,
    failures: [],
    hasPushed: false,
    merged: 0,
    closedUnmerged: [],
    roundsToMerge: 0,
    roundsAtLastMerge: 0,
  };
}

export function stateOf({ isWorking, queued, ending, pull, seq, isAdopted }: RunSummary): RunState {
  if (isWorking) return 'working';
  if (queued.length > 0 || seq <= 1) return 'queued';
  if (pull?.isOpen && ending !== 'waiting') return 'open';
  if (ending === 'accepted') return isAdopted ? 'pushed' : 'open';
  return ending ?? 'cancelled';
}

export function runTitle({ issue, backportTo }: RunSummary): string | undefined {
  return issue && (backportTo ? `Backport to ${backportTo}: ${issue.title}` : issue.title);
}

export function applyToSummary(summary: RunSummary, event: ShownEvent): void {
  if (summary.isWorking && summary.updatedAt && !endsIdleTime(event))
    summary.activeMs += Date.parse(event.at) - Date.parse(summary.updatedAt);
  summary.seq = event.seq;
  summary.startedAt ??= event.at;
  summary.updatedAt = event.at;
  if ('requestIds' in event) summary.queued = summary.queued.filter((id) => !event.requestIds?.includes(id));
  // A stage of setup takes minutes. If the service fails again meanwhile, the run's job says so.
  if (ADVANCES.has(event.type) || ['setup.progressed', 'round.ended'].includes(event.type))
    summary.outage = undefined;

  switch (event.type) {
    case 'run.started':
      summary.repository = event.repository;
      break;
    case 'request.received':
      receive(summary, event.request);
      break;
    case 'round.started':
      summary.rounds += 1;
      summary.isWorking = true;
      summary.endingBefore = summary.ending;
      summary.ending = undefined;
      break;
    case 'round.waiting':
      summary.outage = event.service;
      break;
    case 'round.prepared':
      summary.model ??= event.preparation.model;
      break;
    case 'role.ended':
      summary.reviewModel ??= event.model;
      break;
    case 'model.replied':
      summary.steps += 1;
      summary.usage = addUsage(summary.usage, event.reply.usage);
      break;
    case 'head.verified':
      summary.isHeadUnverified = event.proof.verification.verdict === 'unverified';
      summary.isHeadRejected = event.proof.verification.verdict === 'rejected';
      break;
    case 'round.concluded':
      if (event.outcome.kind === 'passed-over' || event.outcome.kind === 'verified') {
        summary.ending = summary.endingBefore;
        if (event.outcome.kind === 'verified' && !outlastsVerification(summary)) {
          summary.ending = summary.isHeadUnverified ? 'unverified' : 'verified';
          summary.isEndingOfHead = true;
        }
        // It is none of the rounds that a merge took.
        summary.roundsAtLastMerge += 1;
        break;
      }
      summary.ending = endingOf(event.outcome);
      summary.isEndingOfHead = false;
      if (summary.ending === 'failed' || summary.ending === 'unverified')
        summary.failures.push(event.outcome.kind === 'stopped' ? event.outcome.cause : 'unverified');
      break;
    case 'round.ended':
      summary.isWorking = false;
      break;
    case 'commit.pushed':
      summary.hasPushed = true;
      break;
    case 'pull.opened':
      if (event.pull.number === summary.issue?.number) break;
      summary.pull = { number: event.pull.number, url: event.pull.url, isOpen: true };
      // It may have been reopened.
      summary.closedUnmerged = summary.closedUnmerged.filter((number) => number !== event.pull.number);
      if (summary.hasPushed && summary.labelledAt)
        summary.msToPull ??= Math.max(0, Date.parse(event.at) - Date.parse(summary.labelledAt));
      break;
    case 'pull.closed':
      close(summary, event.merged);
      break;
    default:
  }
}

/** What the run's work came to says more than a later verification does, unless it came to nothing. */
function outlastsVerification({ hasWork, ending, isEndingOfHead }: RunSummary): boolean {
  return Boolean(hasWork && ending) && !isEndingOfHead && ending !== 'failed' && ending !== 'cancelled';
}

function receive(summary: RunSummary, request: Request): void {
  if (asksForWork(request)) summary.hasWork = true;
  if (request.seen) {
    const { number, title, url } = request.seen;
    summary.issue = { number, title, url };
    summary.isAdopted = true;
  }
  followAdopted(summary, request);
  if (request.kind === 'issue') {
    const { number, title, url } = request.issue;
    summary.issue = { number, title, url };
    summary.labelledAt = request.at;
    if (request.options?.backport) summary.backportTo = request.options.base ?? 'the default branch';
  }
  if (request.kind === 'stop' && summary.ending === 'waiting') summary.ending = 'cancelled';
  if (['issue', 'feedback', 'retry', 'approve', 'publish', 'verify'].includes(request.kind))
    summary.queued.push(request.id);
}

/** A closing may be delivered after the reopening. A merge cannot be undone. */
function followAdopted(summary: RunSummary, request: Request): void {
  const { adopted, isAdopted, issue } = summary;
  const isClosing = request.kind === 'pull-closed' && isAdopted && request.on === issue?.number;
  if (adopted?.fate === 'merged' || !(isClosing || request.seen)) return;
  const fate = isClosing ? (request.merged ? 'merged' : 'closed') : undefined;
  const isOutdated = adopted && Date.parse(request.at) < Date.parse(adopted.at);
  if (fate === 'merged' || !isOutdated) summary.adopted = { at: request.at, fate };
}

function close(summary: RunSummary, merged: boolean): void {
  if (!summary.pull?.isOpen) return;
  summary.pull.isOpen = false;
  summary.ending = merged ? 'merged' : 'closed';
  summary.isEndingOfHead = false;
  if (merged) {
    summary.merged += 1;
    summary.roundsToMerge += summary.rounds - summary.roundsAtLastMerge;
    summary.roundsAtLastMerge = summary.rounds;
  } else {
    summary.closedUnmerged.push(summary.pull.number);
  }
}

function endingOf(outcome: Exclude<Outcome, { kind: 'passed-over' }>): RunSummary['ending'] {
  if (outcome.kind === 'stopped') return outcome.cause === 'cancelled' ? 'cancelled' : 'failed';
  if (outcome.kind === 'asked' || outcome.kind === 'planned') return 'waiting';
  return outcome.kind === 'accepted' || outcome.kind === 'unverified' ? outcome.kind : 'answered';
}
