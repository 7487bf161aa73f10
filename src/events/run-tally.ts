// What the dashboard adds up of a run, beyond its summary. Raise `SUMMARY_VERSION` with any change to this fold.
import { ownPull } from './adoption.ts';
import type { Run } from './run-state.ts';
import type { RunSummary } from './run-summary.ts';
import type { ShownEvent } from './shown-event.ts';
import { isPullDoubted } from './standing-objections.ts';
import { isPublishable } from './verification.ts';

/**
 * What the App said of a pull request's latest head. `unproven`: its verdict is `unverified` or `rejected`. `unknown`:
 * the log is damaged, or was deleted before this was counted.
 */
export const JUDGEMENTS = ['clear', 'doubted', 'unproven', 'unknown'] as const;
export type Judgement = (typeof JUDGEMENTS)[number];

export const PULL_STATES = ['merged', 'closed', 'open'] as const;
export type PullState = (typeof PULL_STATES)[number];

/** It is plain JSON, so a stored one can be folded further. */
export interface RunTally {
  /** Unlike the summary's cost, this keeps the priced replies of a run that also has unpriced ones. */
  usd: number;
  unpricedTokens: number;
  /** The cost of the rounds that did more than reproduce. Absent if there were none, and null if a price is unknown. */
  fixUsd?: number | null;
  /** Each request that starts work on the issue, and whether it asks only for a reproduction. */
  starts: { id: string; reproduces: boolean }[];
  isReproducing: boolean;
  /** The App's own pull requests. */
  pulls: { number: number; state: PullState; judgement: Judgement }[];
}

export function emptyTally(): RunTally {
  return { usd: 0, unpricedTokens: 0, starts: [], isReproducing: false, pulls: [] };
}

/** `summary` has had the event applied already. */
export function applyToTally(tally: RunTally, event: ShownEvent, summary: RunSummary): void {
  const { pull } = summary;
  const counted = tally.pulls.find(({ number }) => number === pull?.number);
  switch (event.type) {
    case 'request.received':
      if (event.request.kind === 'issue')
        tally.starts.push({ id: event.request.id, reproduces: Boolean(event.request.options?.reproduce) });
      break;
    case 'round.started': {
      // A retry may follow a start that was stopped before it got a round.
      const start = tally.starts.findLast(({ id }) => summary.rounds === 1 || event.requestIds.includes(id));
      tally.isReproducing = !pull?.isOpen && (start?.reproduces ?? tally.isReproducing);
      if (!tally.isReproducing && tally.fixUsd === undefined) tally.fixUsd = 0;
      break;
    }
    case 'model.replied': {
      const { usd, inputTokens, outputTokens } = event.reply.usage;
      if (usd === null) tally.unpricedTokens += inputTokens + outputTokens;
      else tally.usd += usd;
      if (!tally.isReproducing && tally.fixUsd !== null)
        tally.fixUsd = usd === null ? null : (tally.fixUsd ?? 0) + usd;
      break;
    }
    case 'pull.opened':
      if (counted && pull?.isOpen) counted.state = 'open';
      else if (pull?.isOpen) tally.pulls.push({ number: pull.number, state: 'open', judgement: 'unknown' });
      break;
    case 'pull.closed':
      if (counted?.state === 'open') counted.state = event.merged ? 'merged' : 'closed';
      break;
    default:
  }
}

/** What was spent on the way to pull requests of the App's own, or null where that is nothing or unknown. */
export function fixCostOf({ fixUsd, pulls }: RunTally, { isAdopted }: RunSummary): number | null {
  return isAdopted && pulls.length === 0 ? null : (fixUsd ?? null);
}

/** After such an event, `judgePull` is due. It needs the whole log, so it is called after no other. */
export function changesJudgement(event: ShownEvent): boolean {
  return (
    ['commit.pushed', 'pull.opened', 'head.verified'].includes(event.type) ||
    (event.type === 'round.concluded' && event.outcome.kind === 'verified')
  );
}

export function judgePull({ pulls }: RunTally, run: Run): void {
  const pull = pulls.find(({ number }) => number === ownPull(run)?.number);
  if (!pull) return;
  const isUnproven = run.proof && !isPublishable(run.proof.verification.verdict);
  pull.judgement = isUnproven ? 'unproven' : isPullDoubted(run) ? 'doubted' : 'clear';
}
