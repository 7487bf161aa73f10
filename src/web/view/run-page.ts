import { statusOf, type RunStatus } from '../../events/run-status.ts';
import { runTitle } from '../../events/run-summary.ts';
import { costOf } from '../../render/spending.ts';
import type { Wait } from '../../store/store.ts';
import { activityView } from './activity.ts';
import { elapsed } from './blocks.ts';
import { facts, markup, outwardLink, type Content, type Html } from './html.ts';
import { htmlPage } from './page.ts';
import { statusBadge } from './status.ts';
import type { Timeline } from './timeline.ts';

/** What a run's header shows besides its log. */
interface Extras {
  /** A file has no queue to ask, so it gives none. */
  status?: RunStatus;
  wait?: Wait;
  /** Only the operator gets these. */
  controls?: Content;
}

export function runPage(
  timeline: Timeline,
  {
    navigation,
    notice,
    isFile,
    ...extras
  }: Extras & { navigation?: Content; notice?: Content; isFile: boolean },
): Html {
  const body = markup`${navigation}<p id="connection" role="alert"></p><main>${notice}${header(timeline, extras, isFile)}${timeline.outcome.section().html}
<div class="section"><h2>Timeline</h2><a href="#end">Jump to the latest</a></div>
<ol id="timeline" ${!isFile && markup`data-live`}>${timeline.entriesAfter(0)}</ol>
<footer id="end" class="muted"><a href="#run">Back to the top</a>
<span class="keys"> · <kbd>j</kbd> and <kbd>k</kbd> move, <kbd>o</kbd> unfolds</span></footer></main>`;
  return htmlPage(runTitle(timeline.summary) ?? 'Run', body, { isFile });
}

/** Identifies the status and the wait that a live page shows. The page sends it back, since they change with no event. */
export function waitKey({ name, cause = '' }: RunStatus, wait: Wait | undefined): string {
  const detail = wait?.kind === 'cap' ? Date.parse(wait.hold.until) : wait?.place;
  return `${name}-${cause.replace(/\W/g, '')}-${detail ?? ''}`;
}

/** What a live page swaps in, element by element. `shown` is what it has already. */
export function runUpdate(
  timeline: Timeline,
  shown: { seq: number; outcome?: string },
  extras: Extras,
): Html {
  const { html, version } = timeline.outcome.section();
  return markup`${header(timeline, extras, false)}${version !== shown.outcome && html}<ol>${timeline.entriesAfter(shown.seq)}</ol>`;
}

function header(
  { summary, outcome }: Timeline,
  { controls, wait, status = statusOf(summary, { kind: 'none' }) }: Extras,
  isFile: boolean,
): Html {
  const { repository, issue, model, reviewModel, rounds, steps, usage, activeMs, seq } = summary;
  const subject = outwardLink(issue?.url, `${repository}${issue?.number ? `#${issue.number}` : ''}`);
  return markup`<header id="run" data-seq="${seq}" data-state="${status.name}" data-wait="${waitKey(status, wait)}">
${controls}<h1>${runTitle(summary) ?? (status.name === 'interrupted' ? 'A run that has not begun' : 'Waiting for a worker')}</h1>
<p class="links"><span class="state">${statusBadge(status, summary)}</span><span>${subject}</span></p>
${facts([
  ['Model', model],
  ['Review model', reviewModel],
  ['Rounds', rounds],
  ['Steps', steps],
  ['Cost', costOf(usage)],
  ['Time', elapsed(activeMs)],
])}<div id="activity" role="status">${activityView(outcome.run, status, { wait, isFile })}</div></header>`;
}
