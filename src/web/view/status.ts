import type { RunStatus, StatusName } from '../../events/run-status.ts';
import type { RunSummary } from '../../events/run-summary.ts';
import { badge, type Html } from './html.ts';

export const STATUS_LABELS: Record<StatusName, string> = {
  merged: 'merged',
  open: 'PR open',
  closed: 'PR closed',
  failed: 'failed',
  'follow-up-failed': 'follow-up failed',
  unverified: 'unverified',
  answered: 'answered',
  pushed: 'pushed to PR',
  verified: 'PR verified',
  cancelled: 'cancelled',
  interrupted: 'interrupted',
  waiting: 'waiting for a maintainer',
  working: 'working',
  queued: 'queued',
  paused: 'paused',
  capped: 'at a daily cap',
  outage: 'waiting for a service',
  retrying: 'waiting to try again',
};

export function statusLabel({ name, cause = '' }: RunStatus, summary: RunSummary): string {
  if (name === 'outage') return `waiting for ${cause.startsWith('space ') ? 'disk space' : cause}`;
  if (name === 'interrupted' && cause) return cause;
  if (name === 'retrying' && cause) return `${cause}; will retry`;
  if (cause === 'doubted') return name === 'failed' ? 'patch withheld' : 'follow-up withheld';
  if (name === 'verified' || name === 'pushed') {
    const label = name === 'verified' && summary.isHeadRejected ? 'PR rejected' : STATUS_LABELS[name];
    return summary.adopted?.fate ? `${label}, then ${summary.adopted.fate}` : label;
  }
  // `solve` makes a patch and opens nothing.
  return name === 'open' && !summary.pull ? 'patch ready' : STATUS_LABELS[name];
}

export function statusBadge(status: RunStatus, summary: RunSummary): Html {
  const isRejected = status.name === 'verified' && summary.isHeadRejected;
  return badge(
    isRejected ? 'rejected' : status.cause === 'doubted' ? 'warning' : status.name,
    statusLabel(status, summary),
  );
}
