// How a round ended, and what to do next, unless a pull request says it all.
import type { Stop } from '../../events/outcome.ts';
import { answeringTestOf } from '../../events/reproducing-round.ts';
import type { Round } from '../../events/round-state.ts';
import type { Run } from '../../events/run-state.ts';
import { conclusionOf } from '../../render/bisection.ts';
import { doubtsOfRound } from '../../render/doubts.ts';
import { forCommandLine } from '../../render/phrases.ts';
import { answerOfTest, questionsFor } from '../../render/reproduction.ts';
import { reviewSummary } from '../../render/review.ts';
import { card, inlineProse, outputBlock, planView, proseBlock } from './blocks.ts';
import { diffView } from './diff.ts';
import { markup, type Content } from './html.ts';
import { doubtsView, proofView } from './proof.ts';

export const STOPS: Record<Stop['cause'], string> = {
  rejected: 'No patch passed the tests',
  doubted: 'The patch is withheld, as it is doubted',
  'gave-up': 'The model gave up',
  limit: 'A limit was reached',
  stuck: 'The model got stuck',
  model: 'The model could not be used',
  setup: 'The project could not be set up',
  configuration: 'The configuration is wrong',
  blocked: 'The work could not go ahead',
  cancelled: 'Stopped',
  publish: 'The patch could not be published',
  crash: 'Fixwright crashed',
  outage: 'A service was not available',
};

/** @param isWithdrawn Someone stopped the run after this round had asked them something. */
export function endingView(run: Run, round: Round, isWithdrawn: boolean): Content {
  const { outcome } = round;
  const isLocal = round.on === null;
  const next = (text: string, locally = forCommandLine(text)): Content => {
    const advice = isLocal ? locally : text;
    return advice && markup`<p class="next"><b>Next:</b> ${inlineProse(advice)}</p>`;
  };
  if (isWithdrawn && (outcome?.kind === 'asked' || outcome?.kind === 'planned'))
    return card(
      'plain',
      'Stopped while it waited for an answer',
      next('Comment `/agent retry` to start again.'),
    );

  switch (outcome?.kind) {
    case 'stopped': {
      const { cause, reason, output, remedy } = outcome;
      const isHeld = cause === 'doubted' || cause === 'publish';
      const isFollowUp = (run.pull ?? run.adopted) && !round.pushed && !round.isVerification;
      return [
        card(cause === 'cancelled' ? 'plain' : cause === 'doubted' ? 'warning' : 'failed', STOPS[cause], [
          proseBlock(reason),
          output && outputBlock(output),
          isFollowUp && proseBlock(`Round ${round.number} left the pull request as it was.`),
          next(remedy),
        ]),
        isHeld ? patchView(round, 'The patch, not published') : !round.isVerification && lastPatch(round),
      ];
    }
    case 'unverified':
      return [
        card('unverified', 'The patch is held back, as it is unverified', [
          next(
            `Comment \`/agent publish\` to ${run.pull ? 'push it as it is' : 'open it as a draft pull request'}, or set \`test\` in \`.github/fixwright.yml\` and comment \`/agent retry\`.`,
            'Judge the patch yourself, or set `test` in `.github/fixwright.yml` and run this again.',
          ),
        ]),
        patchView(round, isLocal ? 'The patch' : 'The patch, not published'),
      ];
    case 'accepted':
      return isLocal && patchView(round, 'The patch');
    case 'asked':
      return card('waiting', 'The model needs an answer to go on', [
        proseBlock(outcome.question),
        next(`Reply on #${round.on}.`, 'Add the answer to the issue, and run this again.'),
      ]);
    case 'planned':
      return card('waiting', 'The plan awaits approval', [
        planView(round.plan),
        next('Comment `/agent approve` to go ahead, or say what to change.'),
      ]);
    case 'replied':
      return card('plain', 'Answered, with no change to the code', proseBlock(outcome.message));
    case 'tested':
      return testView(round, (text) => next(text, ''));
    case 'not-reproduced':
      return [
        card('plain', 'Not reproduced, which does not show that the report is wrong', [
          proseBlock(outcome.tried),
          proseBlock(`To ask the reporter: ${questionsFor(outcome)}`),
          next('Once they have answered, comment `/agent reproduce` again.', ''),
        ]),
        lastPatch(round),
      ];
    case 'verified':
    case 'passed-over':
    case undefined:
      return false;
  }
}

function patchView(round: Round, title: string): Content {
  const submission = round.submissions.at(-1);
  if (!submission) return false;
  const { summary, leftToDo, whole, verification, patch } = submission;
  const judged =
    verification?.verdict === 'unverified' ? verification : (whole?.verification ?? verification);
  return [
    markup`<div class="section"><h2>${title}</h2></div>`,
    proseBlock(summary),
    leftToDo && proseBlock(`Left to do: ${leftToDo}`),
    doubtsView(doubtsOfRound(round)),
    judged && proofView(judged, { remarks: [reviewSummary(round), round.preparation?.substitution] }),
    diffView('Its diff', patch),
  ];
}

function lastPatch({ submissions, isReproducing, pushed }: Round): Content {
  const last = submissions.at(-1);
  const title = isReproducing ? 'The last test' : 'The last patch, not published';
  return last && !pushed && diffView(title, last.patch, { isFolded: true });
}

function testView(round: Round, next: (text: string) => Content): Content {
  const answer = answeringTestOf(round);
  if (!answer) return false;
  const { submission, reproduction } = answer;
  const words = answerOfTest(answer);
  const tone = ({ reproduced: 'answered', 'already-fixed': 'passed' } as Record<string, string>)[
    reproduction.verdict
  ];
  return [
    card(tone ?? 'warning', inlineProse(`${words.claim} on ${words.place}`), [
      proseBlock(reproduction.reason),
      reproduction.output && outputBlock(reproduction.output),
      proseBlock(`The model's account, which is not verified: ${submission.summary}`),
      round.bisection && proseBlock(conclusionOf(round.bisection)),
      next(words.next),
    ]),
    diffView('The test', submission.patch),
  ];
}
