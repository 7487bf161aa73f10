// The answer of a round that only reproduces an issue.
import { clip, count, firstFew, paragraphs } from '../base/text.ts';
import type { Outcome } from '../events/outcome.ts';
import { unpack } from '../events/packed-text.ts';
import { answeringTestOf, type AnsweringTest } from '../events/reproducing-round.ts';
import type { Round } from '../events/round-state.ts';
import { currentRounds, type Run } from '../events/run-state.ts';
import type { Submission } from '../events/submission.ts';
import type { Verification } from '../events/verification.ts';
import { commitTestsOf, describeBisection, shortId } from './bisection.ts';
import {
  answerText,
  bullets,
  code,
  codeBlock,
  exactCodeBlock,
  folded,
  plainWithCode,
  prose,
} from './markdown.ts';

type NotReproduced = Extract<Outcome, { kind: 'not-reproduced' }>;

/** A test that is longer than this is folded. */
const SHORT_TEST_LINES = 60;

/** What to ask where the model had no questions of its own. */
const USUAL_QUESTIONS =
  'Which version, on which platform? What is the smallest input that shows it, and what is its full output?';

export function questionsFor({ questions = USUAL_QUESTIONS }: NotReproduced): string {
  return questions;
}

/** Why the commit that the issue hints at was not looked for. */
export function whyNotSearched({ round, submission: { past }, reproduction }: AnsweringTest): string {
  if (round.bisection || !past || (!past.usedToWork && past.versions.length === 0)) return '';
  return reproduction.failure
    ? 'The history was not searched to the end: the search failed, or `limits.bisectSeconds` is 0.'
    : 'The history was not searched, since the test is not confirmed.';
}

export function whyNotReproducing(pull: number): string {
  return `My pull request #${pull} is open for this issue, and its description says which tests fail without the change. To reproduce the issue afresh, close it and comment \`/agent reproduce\` again.`;
}

export function reproductionProgress(round: Round): string {
  const last = round.submissions.at(-1);
  if (round.phase === 'verify') return 'Running the test in a clean sandbox…';
  if (round.phase !== 'bisect') return 'Trying to reproduce it…';
  const change = last?.reproduction?.verdict === 'already-fixed' ? 'fixed' : 'broke';
  return `Looking for the commit that ${change} it (${commitTestsOf(round).length} tested so far)…`;
}

export function renderTested(round: Round): string {
  const answer = answeringTestOf(round);
  if (!answer) return '';
  const { submission, reproduction } = answer;
  const { verdict, reason, output } = reproduction;
  const { mark, claim, place, next } = answerOfTest(answer);
  const [found, ...open] = (round.bisection ? describeBisection(round, round.bisection) : []).map((line) =>
    plainWithCode(line, 800),
  );
  return paragraphs(
    `${mark} **${claim}** on ${place}. ${plainWithCode(reason, 2000)}`,
    output && codeBlock(clip(output, 4000)),
    `**${verdict === 'already-fixed' ? 'What I read in the code' : 'Likely cause'}** (not verified): ${prose(clip(submission.summary, 4000))}`,
    found && `**History:** ${found}`,
    bullets(open),
    whyNotSearched(answer),
    testBlock(submission, 'The test'),
    `**Next:** ${next}`,
  );
}

export function answerOfTest({
  round,
  reproduction,
}: AnsweringTest): Record<'mark' | 'claim' | 'place' | 'next', string> {
  const place = placeOf(round);
  if (reproduction.verdict === 'reproduced') {
    return {
      mark: '🐞',
      claim: 'Reproduced',
      place,
      next: 'Comment `/agent fix` to have me fix it, starting from this test. I have opened no pull request.',
    };
  }
  if (reproduction.verdict === 'already-fixed') {
    return {
      mark: '✅',
      claim: 'Already fixed',
      place,
      next: 'If this is the failure that was reported, the issue can be closed. Comment `/agent fix` for a pull request that adds the test.',
    };
  }
  return {
    mark: '⚠️',
    claim: 'I have a test, but could not confirm it',
    place,
    next: 'Judge the test yourself. `/agent fix` starts from it, and `/agent retry` with a hint tries again.',
  };
}

/** `steps` is the harness's own account of what the model did. */
export function renderNotReproduced(round: Round, outcome: NotReproduced, steps: string): string {
  const last = round.submissions.at(-1);
  const output = last?.reproduction?.output;
  return paragraphs(
    `❔ **Not reproduced**${round.preparation ? ` on ${placeOf(round)}` : ''}. That does not show that the report is wrong.`,
    answerText(clip(outcome.tried, 6000)),
    steps,
    last && testBlock(last, 'The last test', true),
    output && folded('Its output', codeBlock(clip(output, 4000))),
    '**To ask the reporter**',
    answerText(clip(questionsFor(outcome), 4000)),
    '**Next:** Once they have answered, comment `/agent reproduce` again.',
  );
}

/** Says so where the fix that followed a reproduction is not proven by that test, since the model may have changed it. */
export function unusedReproduction(run: Run, { failToPass }: Verification): string {
  const { verdict, failure } = currentRounds(run).map(answeringTestOf).findLast(Boolean)?.reproduction ?? {};
  const unused = verdict === 'reproduced' && failure?.tests.filter((name) => !failToPass.includes(name));
  if (!unused || unused.length === 0) return '';
  return `⚠️ The proof does not include ${firstFew(unused, 3, { show: (name) => code(name) })}, which reproduced the issue.`;
}

function placeOf({ preparation, start }: Round): string {
  return `${code(preparation?.base.branch ?? '')} at ${shortId(start?.commit ?? '')}`;
}

function testBlock({ files, patch }: Submission, title: string, isAside = false): string {
  if (files.length === 0) return '';
  const diff = clip(unpack(patch), 24_000);
  const block = exactCodeBlock(diff, 'diff');
  return isAside || diff.split('\n').length > SHORT_TEST_LINES
    ? folded(`${title} (${count(files.length, 'file')})`, block)
    : paragraphs(`**${title}**`, block);
}
