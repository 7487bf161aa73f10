// The merge rate of clear against doubted pull requests.
import { wilson } from '../../base/statistics.ts';
import { count } from '../../base/text.ts';
import { JUDGEMENTS, PULL_STATES, type Judgement, type PullState } from '../../events/run-tally.ts';
import type { PullCount } from '../../store/summaries.ts';
import { htmlTable, markup, type Html } from '../view/html.ts';
import { countLink, runsLink } from './measures.ts';
import type { RunQuery } from './run-query.ts';
import { JUDGEMENT_LABELS, wholePercent, whole } from './words.ts';

/** With fewer merged or closed pull requests than this on either side, no comparison is drawn. */
const LEAST_DECIDED = 5;

type Pulls = Record<PullState, number>;

export function verdictSection(counts: readonly PullCount[], scope: RunQuery): Html {
  const heading = markup`<h2>Clear against doubted pull requests</h2>`;
  if (counts.length === 0)
    return markup`${heading}<p class="muted">None of these runs has opened a pull request.</p>`;
  const pullsOf = (judgement: Judgement): Pulls => {
    const of = (state: PullState): number =>
      counts.find((row) => row.judgement === judgement && row.state === state)?.pulls ?? 0;
    return { merged: of('merged'), closed: of('closed'), open: of('open') };
  };
  const rows = JUDGEMENTS.filter(
    (verdict) =>
      verdict === 'clear' || verdict === 'doubted' || counts.some(({ judgement }) => judgement === verdict),
  ).map((verdict) => {
    const pulls = pullsOf(verdict);
    const decided = pulls.merged + pulls.closed;
    const { low, high } = wilson(pulls.merged, decided);
    return [
      JUDGEMENT_LABELS[verdict],
      decided === 0
        ? markup`<span class="none">–</span>`
        : markup`${runsLink({ ...scope, verdict, pull: 'decided' }, wholePercent(pulls.merged / decided))} <small>likely ${Math.round(low * 100)}–${wholePercent(high)}</small>`,
      ...PULL_STATES.map((pull) => countLink({ ...scope, verdict, pull }, pulls[pull])),
    ];
  });
  return markup`${heading}<p>${compareVerdicts(pullsOf('clear'), pullsOf('doubted'))}</p>
<div class="numbers verdicts">${htmlTable('By verdict', ['Verdict', 'Merge rate', 'Merged', 'Closed', 'Still open'], rows)}</div>
<p class="muted">A pull request is doubted if an objection stood against its last commit. “Likely” is the 95% interval. People see the doubts before they decide, so this shows what they did, and not whether a doubt was right.</p>`;
}

export function compareVerdicts(clear: Pulls, doubted: Pulls): string {
  const decided = ({ merged, closed }: Pulls): number => merged + closed;
  const open = clear.open + doubted.open;
  const leftOut =
    open > 0
      ? ` The rates leave out ${count(open, 'pull request that is', 'pull requests that are')} still open.`
      : '';
  if (Math.min(decided(clear), decided(doubted)) < LEAST_DECIDED)
    return `Too few to compare: ${whole(decided(clear))} clear and ${whole(decided(doubted))} doubted have been merged or closed, and it takes ${LEAST_DECIDED} of each.${leftOut}`;
  const [ofClear, ofDoubted] = [
    wilson(clear.merged, decided(clear)),
    wilson(doubted.merged, decided(doubted)),
  ];
  if (ofClear.low > ofDoubted.high)
    return `Clear pull requests are merged more often than doubted ones.${leftOut}`;
  if (ofDoubted.low > ofClear.high)
    return `Doubted pull requests are merged more often than clear ones.${leftOut}`;
  return `The likely ranges overlap, so any difference may be chance.${leftOut}`;
}
