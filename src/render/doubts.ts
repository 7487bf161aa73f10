// A patch that may be published is doubted while an objection to it stands. That never changes its verdict.
import { backticked, clip, count, oneLine, paragraphs } from '../base/text.ts';
import type { Example, ExampleRun, Mended } from '../events/review.ts';
import type { Proof } from '../events/proof.ts';
import type { Round } from '../events/round-state.ts';
import { commitsOf, type Run } from '../events/run-state.ts';
import {
  groundsOfHead,
  groundsOfPull,
  standingObjections,
  type GroundsForDoubt,
} from '../events/standing-objections.ts';
import { isPublishable, type Verification } from '../events/verification.ts';
import { bullets, code, codeBlock, plain, plainWithCode } from './markdown.ts';

const MOST_SHOWN = 6;
const NAME_CHARACTERS = 160;
/** The doubts that are shown share this, so that a lone example is seldom cut and many leave room for the proof. */
const EVIDENCE_BYTES = 7200;

export interface Doubt {
  kind: 'counterexample' | 'regression' | 'finding' | 'hollow-proof';
  path: string | null;
  /** The doubt in a sentence or two. Backticks set off code. */
  message: string;
  /** What the harness saw, such as a test's failure. It is empty where the message is all there is. */
  evidence: string;
  /** The programmer's reason for leaving the patch as it is. */
  rebuttal: string | null;
}

/** The doubts about a round's last patch. Empty when it is clear, or may not be published anyway. */
export function doubtsOfRound(round: Round): Doubt[] {
  const { verification, whole } = round.submissions.at(-1) ?? {};
  if (!verification || !isPublishable(verification.verdict)) return [];
  return [...reviewDoubts(round), ...hollowProofDoubts(whole?.verification ?? verification)];
}

/** The doubts about the pull request's head. */
export function doubtsOfPull(run: Run): Doubt[] {
  return doubtsFrom(groundsOfPull(run), run.proof?.commit ?? commitsOf(run).at(-1)?.commit);
}

/** The doubts about a head that was verified, which need not be that of the pull request that the run works on. */
export function doubtsOfHead(run: Run, proof: Proof): Doubt[] {
  return proof.commit === run.proof?.commit
    ? doubtsOfPull(run)
    : doubtsFrom(groundsOfHead(run, proof), proof.commit);
}

/** A doubt that was raised on a commit before the head names that commit. */
function doubtsFrom({ reviews, proof }: GroundsForDoubt, head: string | undefined): Doubt[] {
  const fromReviews = reviews.flatMap(({ round, mended, commit }) => {
    const since =
      commit && commit !== head
        ? ` That was at ${commit.slice(0, 7)}, and later commits were not reviewed.`
        : '';
    return reviewDoubts(round, mended).map((doubt) => ({ ...doubt, message: doubt.message + since }));
  });
  return [...fromReviews, ...(proof ? hollowProofDoubts(proof.verification) : [])];
}

export function hollowProofDoubts({ hollowSigns = [] }: Verification): Doubt[] {
  return hollowSigns.map(({ path, message }) => ({
    kind: 'hollow-proof',
    path,
    message,
    evidence: '',
    rebuttal: null,
  }));
}

/** What the test designer and the critic hold against the round's last patch. */
export function reviewDoubts(round: Round, mended?: Mended): Doubt[] {
  const { review, submissions } = round;
  if (!review) return [];
  const standing = standingObjections(round, mended);
  const tree = submissions.at(-1)?.tree;
  const notRunAgain = review.trial?.tree === tree ? '' : ' It was not run again after the last edits.';
  const notReadAgain =
    review.critiques.at(-1)?.tree === tree ? '' : ' The critic has not read the last edits.';

  const counterexamples = standing.counterexamples.map(
    ({ name, file, message, isGuard, rebuttal }): Doubt => {
      const result = isGuard ? 'passes without this change and fails with it' : 'fails';
      return {
        kind: isGuard ? 'regression' : 'counterexample',
        path: file ?? null,
        message: `The independent test ${backticked(name, NAME_CHARACTERS)} ${result}.${notRunAgain}`,
        evidence: gistOf(message),
        rebuttal: rebuttal ?? null,
      };
    },
  );
  const findings = standing.findings.map(({ kind, path, text, example, rebuttal }): Doubt => ({
    kind: kind === 'regression' ? 'regression' : 'finding',
    path: path ?? null,
    message: `A critic objects${path ? `, on ${backticked(path, NAME_CHARACTERS)}` : ''}: ${oneLine(text, 600)}${notReadAgain}`,
    evidence: example ? describeExample(example) : '',
    rebuttal: rebuttal ?? null,
  }));
  return [...counterexamples, ...findings];
}

/** A critic's example as a terminal would show it, with what it printed before and after the patch. */
export function describeExample({ command, before, after, solverInput }: Example): string {
  const result = (when: string, { passes, output }: ExampleRun): string =>
    `${when}, it ${passes ? 'passes' : 'fails'}${output ? `:\n${output}` : '.'}`;
  const origin =
    solverInput && `A solver (CrossHair) found the input ${solverInput}. This runs it without the solver:`;
  return paragraphs(origin, `$ ${command}`, result('Before the change', before), result('With it', after));
}

/** The opening of a doubted pull request, check or comment. Empty when there is no doubt. */
export function doubtNotice(doubts: readonly Doubt[]): string {
  const [only] = doubts;
  if (!only) return '';
  if (doubts.length === 1) return `⚠️ **Doubted.** ${renderDoubt(only, EVIDENCE_BYTES)}`;
  const bytes = Math.floor(EVIDENCE_BYTES / Math.min(doubts.length, MOST_SHOWN));
  const items = doubts.map((doubt) => renderDoubt(doubt, bytes).replace(/\n(?!\n)/g, '\n  '));
  return `⚠️ **Doubted, for ${count(doubts.length, 'reason')}.**\n\n${bullets(items, MOST_SHOWN)}`;
}

function renderDoubt({ message, evidence: seen, rebuttal }: Doubt, bytes: number): string {
  // Markdown ends a line at a lone carriage return too, which would take the rest out of its list item.
  const evidence = seen.replace(/\r\n?/g, '\n');
  const isShort = evidence.length <= 160 && !evidence.includes('\n');
  return paragraphs(
    plainWithCode(message, 1000) + (evidence && isShort ? ` It says ${code(evidence)}.` : ''),
    !isShort && codeBlock(clip(evidence, bytes)),
    rebuttal && `Fixwright disagrees: ${plain(rebuttal, 400)}`,
  );
}

/** A doubt as one line of bare text, for a terminal. */
export function describeDoubt({ message, evidence, rebuttal }: Doubt): string {
  const parts = [
    message,
    evidence && `(${oneLine(clip(evidence, 400), 500)})`,
    rebuttal && `Fixwright disagrees: ${oneLine(rebuttal, 400)}`,
  ];
  return parts.filter(Boolean).join(' ');
}

/** What a failure's message says, without the stack, the source and the runner's own lines around it. */
export function gistOf(message: string): string {
  const start = message.search(/^(?:E {2,}|[\w.]*(?:Error|Exception)\b)/m);
  const [gist = ''] = message.slice(Math.max(0, start)).split(/\n\s*at |\nE +\+|\n\n\S+:\d+: \w+$/);
  return gist
    .replace(/^E {2,}|^(?:=== RUN|--- FAIL).*/gm, '')
    .replace(/^AssertionError(?: \[\w+\])?: /, '')
    .trim();
}
