// Whole logs, one for each way that a run can stand, for what lists and counts runs.
import type { RunEvent } from '../../../src/events/run-event.ts';
import { closing, failing, opening, publishing, step, verifying } from './logs.ts';

export interface Subject {
  title: string;
  repository?: string;
  model?: string;
  /** Null for a model with no price. */
  usd?: number | null;
  reproduce?: boolean;
}

/** From the label to the end of the round's one step. */
export function begun({ title, repository = 'acme/shop', model, usd = 1, reproduce }: Subject): RunEvent[] {
  const events = opening(title, model).map((event): RunEvent => {
    if (event.type === 'run.started') return { ...event, repository };
    if (event.type !== 'request.received' || event.request.kind !== 'issue' || !reproduce) return event;
    return { ...event, request: { ...event.request, options: { reproduce } } };
  });
  return [...events, ...paying(usd)];
}

export const paying = (usd: number | null): RunEvent[] => step('', 'bash', { command: 'true' }, '', usd);

/** As `publishing`, with a critic's finding that stands. */
export function publishingDoubted(): RunEvent[] {
  const findings = [{ kind: 'symptom' as const, text: 'Refunds still lose a cent.' }];
  return publishing().toSpliced(
    2,
    0,
    { type: 'review.started' },
    { type: 'patch.criticized', critique: { tree: 't', findings } },
  );
}

export const nextRound = (): RunEvent => ({ type: 'round.started', requestIds: [] });

export const reproduced: RunEvent[] = [
  { type: 'round.concluded', outcome: { kind: 'tested' } },
  { type: 'round.ended' },
];

/** The verification of someone else's pull request, with a review that costs this much. */
export function othersPull(title: string, usd: number): RunEvent[] {
  const seen = {
    number: 2,
    url: 'url',
    title,
    author: 'bob',
    branch: 'b',
    base: 'main',
    commit: 'c',
    canPush: true,
  };
  const events = verifying('proven').map((event) =>
    event.type === 'request.received' ? { ...event, request: { ...event.request, seen } } : event,
  );
  return [
    { type: 'run.started', format: 1, repository: 'acme/shop' },
    ...events.toSpliced(2, 0, ...paying(usd)),
  ];
}

/** The usual ends of a run that has `begun`. */
export const ENDINGS = {
  merged: [...publishing(), closing(true)],
  closed: [...publishing(), closing(false)],
  open: publishing(),
  doubtedMerged: [...publishingDoubted(), closing(true)],
  doubtedClosed: [...publishingDoubted(), closing(false)],
  doubtedOpen: publishingDoubted(),
  failedFollowUp: [...publishing(), nextRound(), ...failing('limit')],
  unverified: [{ type: 'round.concluded', outcome: { kind: 'unverified' } }, { type: 'round.ended' }],
} satisfies Record<string, RunEvent[]>;
