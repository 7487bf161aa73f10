import { stateOf, type RunState, type RunSummary } from '../../events/run-summary.ts';
import { costOf } from '../../report/spending.ts';
import { elapsed } from './blocks.ts';
import { badge, facts, markup, outwardLink, type Content, type Html } from './html.ts';
import { page } from './page.ts';
import type { Timeline } from './timeline.ts';

export const STATE_NAMES: Record<RunState, string> = {
  merged: 'merged',
  open: 'PR open',
  closed: 'PR closed',
  failed: 'failed',
  unverified: 'unverified',
  answered: 'answered',
  cancelled: 'cancelled',
  waiting: 'waiting',
  working: 'working',
  queued: 'queued',
};

/** What only the operator gets. */
export interface Extras {
  navigation?: Content;
  controls?: Content;
}

export function stateBadge(summary: RunSummary): Html {
  const state = stateOf(summary);
  // `solve` makes a patch and opens nothing.
  return badge(state, state === 'open' && !summary.pull ? 'patch ready' : STATE_NAMES[state]);
}

export function runPage(
  timeline: Timeline,
  { navigation, controls, isFile }: Extras & { isFile: boolean },
): Html {
  const body = markup`${navigation}<main>${header(timeline, controls)}
<ol id="timeline" ${!isFile && markup`data-live`}>${timeline.entriesAfter(0)}</ol>
<footer id="end" class="muted"><span id="connection" role="status"></span> <a href="#run">Back to the top</a>
<span class="keys"> · <kbd>j</kbd> and <kbd>k</kbd> move, <kbd>o</kbd> unfolds</span></footer></main>`;
  return page(timeline.summary.issue?.title ?? 'Run', body, { isFile });
}

/** What a live page swaps in, element by element. */
export function runUpdate(timeline: Timeline, afterSeq: number, { controls }: Extras): Html {
  return markup`${header(timeline, controls)}<ol>${timeline.entriesAfter(afterSeq)}</ol>`;
}

function header({ summary, proofSeq }: Timeline, controls: Content): Html {
  const { repository, issue, pull, model, rounds, steps, usage, activeMs, seq } = summary;
  const links = [
    outwardLink(issue?.url, `${repository}${issue?.number ? `#${issue.number}` : ''}`),
    pull && outwardLink(pull.url, `Pull request #${pull.number}`),
    proofSeq && markup`<a href="#e${proofSeq}">Proof</a>`,
    markup`<a href="#end">Latest</a>`,
  ];
  return markup`<header id="run" data-seq="${seq}" data-state="${stateOf(summary)}">
<h1>${issue?.title ?? 'Waiting for a worker'}</h1><p class="links">${stateBadge(summary)}${links.map((link) => link && markup`<span>${link}</span>`)}</p>
${facts([
  ['Model', model],
  ['Rounds', rounds],
  ['Steps', steps],
  ['Cost', costOf(usage)],
  ['Time', elapsed(activeMs)],
])}${controls}</header>`;
}
