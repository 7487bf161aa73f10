import { randomUUID } from 'node:crypto';
import { stateOf, type RunSummary } from '../../events/run-summary.ts';
import type { Operator } from '../access.ts';
import { markup, type Html } from './html.ts';

export type OperatorCommand = 'stop' | 'retry';

export function commandsFor(summary: RunSummary): OperatorCommand[] {
  if (['working', 'queued', 'waiting'].includes(stateOf(summary))) return ['stop'];
  return summary.issue && ['failed', 'cancelled', 'unverified'].includes(summary.ending ?? 'cancelled')
    ? ['retry']
    : [];
}

/** A command is about the round that its page showed, so it is out of date once this number has changed. */
export function roundsEnded({ rounds, isWorking }: RunSummary): number {
  return rounds - Number(isWorking);
}

/**
 * Each button keeps its place whether or not it applies, so that a live update never puts another under the pointer.
 * `once` makes a form that is sent twice count once.
 */
export function runControls(
  summary: RunSummary,
  { key, operator, isSent }: { key: string; operator: Operator; isSent: boolean },
): Html {
  const offered = isSent ? [] : commandsFor(summary);
  const button = (command: OperatorCommand, label: string): Html =>
    markup`<button name="do" value="${command}" ${offered.includes(command) ? markup`class="primary"` : markup`disabled`}>${label}</button>`;
  return markup`<form method="post" class="controls"><input type="hidden" name="csrf" value="${operator.csrf}"><input type="hidden" name="once" value="${randomUUID()}"><input type="hidden" name="ended" value="${roundsEnded(summary)}">
${button('stop', 'Stop')}${button('retry', 'Retry')}<button type="button" popovertarget="revoke">Revoke link…</button><a href="?key=${key}">Link to share</a>
<div id="revoke" popover role="dialog" aria-labelledby="revoke-title"><h2 id="revoke-title">Revoke this run's link?</h2>
<p>Every link to this page that has been posted on GitHub or shared will stop working. That cannot be undone.</p>
<p class="controls"><button type="button" popovertarget="revoke" popovertargetaction="hide">Cancel</button><button class="danger" name="do" value="revoke">Revoke the link</button></p></div>
<span class="muted" role="status">${isSent && 'Sent. It takes effect when a worker reads it.'}</span></form>`;
}
