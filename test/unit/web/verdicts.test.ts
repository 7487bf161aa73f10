import type { RunEvent } from '../../../src/events/run-event.ts';
import { emptyTally, judgePull } from '../../../src/events/run-tally.ts';
import { doubtsOfPull } from '../../../src/render/doubts.ts';
import { compareVerdicts } from '../../../src/web/operator/verdicts.ts';
import { commitId, feedback, roundOf, runOf, verificationOf } from '../../support/logs.ts';

function reviewed(round: RunEvent[], ...kinds: ('symptom' | 'minor')[]): RunEvent[] {
  const critique = { tree: 'tree', findings: kinds.map((kind) => ({ kind, text: 'It is wrong.' })) };
  const at = round.findIndex(({ type }) => type === 'round.concluded');
  return round.toSpliced(at, 0, { type: 'review.started' }, { type: 'patch.criticized', critique });
}
const followUp = roundOf({ request: feedback('more', 'More'), from: commitId('1'), commit: commitId('2') });
const pushed = (findings: Parameters<typeof verificationOf>[0]): RunEvent => ({
  type: 'head.verified',
  proof: { base: commitId('0'), commit: commitId('3'), verification: verificationOf(findings) },
});
const hollowSigns = [{ kind: 'lint' as const, path: null, message: 'It asserts nothing.' }];

test.each<[string, string, RunEvent[]]>([
  ['no review', 'clear', roundOf({})],
  ['a minor finding', 'clear', reviewed(roundOf({}), 'minor')],
  ['a finding about behaviour', 'doubted', reviewed(roundOf({}), 'symptom')],
  ['one that no later review has closed', 'doubted', [...reviewed(roundOf({}), 'symptom'), ...followUp]],
  [
    'one that a later review has closed',
    'clear',
    [...reviewed(roundOf({}), 'symptom'), ...reviewed(followUp)],
  ],
  ['a hollow proof', 'doubted', [...roundOf({}), pushed({ hollowSigns })]],
  ['a head that fails its tests', 'unproven', [...roundOf({}), pushed({ verdict: 'rejected' })]],
])('a pull request with %s counts as %s, as its description says', (_name, judgement, events) => {
  const run = runOf(...events);
  const tally = emptyTally();
  tally.pulls.push({ number: 2, state: 'open', judgement: 'unknown' });
  judgePull(tally, run);
  expect(tally.pulls[0]?.judgement).toBe(judgement);
  expect(doubtsOfPull(run).length > 0).toBe(judgement === 'doubted');
});

test.each([
  [[40, 0], [0, 4], /^Too few to compare: 40 clear and 4 doubted/],
  [[4, 1], [2, 3], /may be chance\.$/],
  [[90, 10], [5, 15], /^Clear pull requests are merged more often/],
  [[5, 15], [90, 10], /^Doubted pull requests are merged more often/],
])('merged and closed of %j against %j support only %s', (clear, doubted, sentence) => {
  const pulls = ([merged = 0, closed = 0]: number[]) => ({ merged, closed, open: 0 });
  expect(compareVerdicts(pulls(clear), pulls(doubted))).toMatch(sentence);
});
