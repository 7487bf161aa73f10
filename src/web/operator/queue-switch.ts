import { count } from '../../base/text.ts';
import { QUEUE_STATUSES, type StatusName } from '../../events/run-status.ts';
import type { UnsettledRun } from '../../store/run-statuses.ts';
import type { Operator } from '../access.ts';
import { markup, time, type Content, type Html } from '../view/html.ts';
import { STATUS_LABELS } from '../view/status.ts';
import { searchOf, type StateFilter } from './run-query.ts';
import { whole } from './words.ts';

/** What the workers have in hand, why any run waits, and the button that pauses or resumes them. */
export function queueSwitch(
  root: string,
  unsettled: readonly UnsettledRun[],
  pausedSince: Date | undefined,
  { csrf }: Operator,
): Html {
  const having = (...names: StatusName[]) => unsettled.filter(({ status }) => names.includes(status.name));
  const link = (state: StateFilter, runs: number, label: string): Content =>
    runs > 0 ? markup`<a href="${root}runs${searchOf({ state })}">${label}</a>` : label;
  const [working, waiting] = [having('working').length, having(...QUEUE_STATUSES).length];
  const reasons = (['outage', 'retrying', 'capped'] as const).flatMap((name) => {
    const runs = having(name);
    const causes = [...new Set(runs.flatMap(({ status }) => status.cause ?? []))].join(', ');
    const label =
      name === 'outage'
        ? `waiting for ${causes}`
        : STATUS_LABELS[name] + (name === 'retrying' && causes ? ` (${causes})` : '');
    return runs.length > 0 ? [link(name, runs.length, `${whole(runs.length)} ${label}`)] : [];
  });

  const state = pausedSince
    ? markup`<b>Paused</b> since ${time(pausedSince)}: no new round starts.`
    : markup`<b>Running.</b>`;
  const button = pausedSince
    ? markup`<button class="primary" name="do" value="resume">Resume</button>`
    : markup`<button name="do" value="pause">Pause new work</button>`;
  const tone = pausedSince
    ? 'is-waiting'
    : having('outage', 'retrying').length > 0
      ? 'is-warning'
      : 'is-plain';
  return markup`<form method="post" class="card queue ${tone}"><input type="hidden" name="csrf" value="${csrf}">
<span role="status">${state} ${link('working', working, `${count(working, 'run')} working`)}, ${link('queue', waiting, `${count(waiting, 'run')} in the queue`)}${reasons.map((reason, index) => markup`${index === 0 ? ': ' : ', '}${reason}`)}.</span>${button}</form>`;
}
