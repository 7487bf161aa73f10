import { adopt, seenIn, type RunPulls } from './adoption.ts';
import { applyToRound, beginRound } from './apply-to-round.ts';
import { applyToSelection } from './apply-to-selection.ts';
import { applyOrHoldBack, finishedDesignOf, withEarlyWork } from './early-work.ts';
import { phaseAfter } from './phase.ts';
import type { Proof } from './proof.ts';
import { notesOf, type Issue, type Request, type RunOptions } from './request.ts';
import { beginReview } from './review-state.ts';
import type { Mended } from './review.ts';
import { applyToConversations, attributed } from './roles.ts';
import type { Review, Round } from './round-state.ts';
import type { Submission } from './submission.ts';
import type { LoggedEvent } from './run-event.ts';
import type { Verification } from './verification.ts';

/** What a run's log adds up to. */
export interface Run extends RunPulls {
  repository: string;
  /** The issue as it stood when it was last labelled. */
  issue?: Issue;
  /** What was chosen when the run was last started by a comment. A label chooses nothing. */
  options?: RunOptions;
  inboxPosition: number;
  requests: Request[];
  /** The requests that have been neither served nor dismissed yet. */
  pending: Request[];
  /** The ids of the notes that the model found to ask for nothing. */
  passedOver: string[];
  rounds: Round[];
  /** The proof of the latest head that the run knows of. Follow-ups in older logs have none. */
  proof?: Proof;
  /** What the latest push by someone else has mended. */
  mended?: Mended;
  /** Everything since the programmer was last given its instructions, without the other roles' events. */
  conversation: LoggedEvent[];
  /** The conversation as the round under way found it, which is restored if that round is passed over. */
  conversationBefore?: LoggedEvent[];
}

export function foldRun(events: readonly LoggedEvent[]): Run {
  const run: Run = {
    repository: '',
    inboxPosition: 0,
    requests: [],
    pending: [],
    passedOver: [],
    rounds: [],
    closedPulls: [],
    conversation: [],
  };
  for (const event of events) applyToRun(run, event);
  return run;
}

export function applyToRun(run: Run, logged: LoggedEvent): void {
  const underWay = activeRound(run);
  const event = underWay ? attributed(underWay, logged) : logged;
  switch (event.type) {
    case 'run.started':
      run.repository = event.repository;
      break;
    case 'request.received':
      run.inboxPosition = event.position;
      run.requests.push(event.request);
      run.pending.push(event.request);
      if (event.request.seen && !run.adopted) adopt(run, event.request.seen);
      break;
    case 'request.dismissed':
      take(run, event.requestIds);
      break;
    case 'round.started':
      startRound(run, take(run, event.requestIds), event.continues);
      if (run.options?.backport && !run.pull) run.rounds.at(-1)!.backport ??= { isOver: false };
      run.conversationBefore = [...run.conversation];
      break;
    case 'notes.passed-over':
      passOver(run, event.noteIds);
      break;
    case 'round.ended':
      if (run.rounds.slice(-1).some(countsForNothing)) run.conversation = run.conversationBefore ?? [];
      run.conversationBefore = undefined;
      break;
    case 'conversation.started':
      if (!event.by) run.conversation = [];
      break;
    case 'attempt.restarted':
      run.conversation = [];
      break;
    case 'request.joined':
    case 'message':
      if (event.requestIds) joinRound(run, take(run, event.requestIds));
      break;
    case 'commit.pushed':
      run.proof = proofOfPush(run, event.commit);
      break;
    case 'base.changed':
      run.options = { ...run.options, base: event.branch };
      break;
    case 'push.refused':
      run.isPushRefused = true;
      run.pull = undefined;
      break;
    case 'head.verified':
      if (isVerifyingAnother(run)) break;
      run.proof = event.proof;
      run.mended = event.mended;
      break;
    case 'pull.opened':
      run.pull = event.pull;
      // The rounds and the ledger of a reopened pull request count again.
      if (run.closedPulls.at(-1)?.number === event.pull.number) run.closedPulls.pop();
      break;
    case 'pull.closed':
      if (run.pull) run.closedPulls.push({ ...run.pull, merged: event.merged, commit: event.commit });
      run.pull = undefined;
      // An issue that was fixed on another base is still open, and what is asked there next is new work.
      if (event.merged && !run.options?.backport) run.options = undefined;
      break;
    default:
  }
  if (!event.by) run.conversation.push(event);
  const round = activeRound(run);
  if (!round) return;
  applyToRound(round, event);
  applyToConversations(round, event);
  if (event.type === 'review.started') round.review ??= beginReview(earlierReview(run, round));
  applyOrHoldBack(round, event);
  applyToSelection(run, round, event);
  // A branch for which no pull request could be opened is not published work.
  if (event.type === 'round.concluded' && !run.pull) round.pushed = undefined;
  round.phase = phaseAfter(event, round, run.pull !== undefined);
}

function earlierReview(run: Run, round: Round): Review | undefined {
  return round.isVerification ? undefined : lastReviewed(run)?.round.review;
}

/** The round's review as its roles see it: begun, if it has yet to begin, and with their early work in it. */
export function expectedReview(run: Run, round: Round): Review {
  return withEarlyWork(round, earlierReview(run, round));
}

/** The round under way verifies someone else's pull request, while the run's work is on its own continuation. */
function isVerifyingAnother(run: Run): boolean {
  const round = activeRound(run);
  return Boolean(round?.isVerification && run.pull && run.pull.number !== round.on);
}

function proofOfPush(run: Run, commit: string): Proof | undefined {
  const { submissions = [], start, preparation } = activeRound(run) ?? {};
  const { verification, whole } = submissions.at(-1) ?? {};
  const conditions = { commit, sandbox: preparation?.sandbox, substitution: preparation?.substitution };
  if (whole) return { ...whole, ...conditions };
  // The first commit and a merge are verified against the base, so their own verification is of the whole.
  const base = start?.merge?.commit ?? (run.pull || run.adopted ? undefined : start?.commit);
  return base && verification ? { base, verification, ...conditions } : undefined;
}

function take(run: Run, ids: readonly string[]): Request[] {
  run.pending = run.pending.filter(({ id }) => !ids.includes(id));
  return run.requests.filter(({ id }) => ids.includes(id));
}

function startRound(run: Run, requests: Request[], continues: number | undefined): void {
  const isLabel = (request: Request) => request.kind === 'issue';
  // A retry may follow a label that was stopped before it got a round.
  const label = requests.findLast(isLabel) ?? (run.issue ? undefined : run.requests.findLast(isLabel));
  if (label) {
    run.issue = label.issue;
    run.options = optionsAfter(run, optionsIn(requests.includes(label) ? requests : [label]));
  }
  const seen = seenIn(requests);
  if (seen) adopt(run, seen);
  run.issue = seen?.text ?? run.issue;
  const on = requests.at(-1)?.on ?? null;
  const isReproducing = run.pull ? undefined : run.options?.reproduce;
  const fields = {
    number: run.rounds.length + 1,
    series: run.closedPulls.length,
    on,
    requests,
    isReproducing,
    early: finishedDesignOf(run.rounds.at(-1)),
  };
  run.rounds.push(
    beginRound(
      fields,
      run.rounds.find(({ number }) => number === continues),
    ),
  );
}

/** What these requests choose together. A label that joins a comment's round takes none of its choices back. */
function optionsIn(requests: readonly Request[]): RunOptions | undefined {
  return requests
    .filter((request) => request.kind === 'issue')
    .reduce<RunOptions | undefined>(
      (earlier, { options }) => (earlier ? { ...earlier, reproduce: undefined, ...options } : options),
      undefined,
    );
}

/**
 * The base, the model and the budget stay until a comment names another, or the pull request is merged. A label goes
 * back to the repository's own, but an open pull request keeps its base whatever starts a round.
 */
function optionsAfter(run: Run, given: RunOptions | undefined): RunOptions | undefined {
  const { base, model, usd } = run.options ?? {};
  if (run.pull) return { ...run.options, ...given, base };
  return given && { base, model, usd, ...given };
}

function joinRound(run: Run, requests: Request[]): void {
  const round = activeRound(run);
  const added = requests.filter((request) => !round?.givenRequests.includes(request));
  round?.requests.push(...added);
  round?.givenRequests.push(...added);
}

function passOver(run: Run, noteIds: readonly string[]): void {
  run.passedOver.push(...noteIds);
  const round = activeRound(run);
  if (round) round.requests = round.requests.filter((request) => !isPassedOver(run, request));
}

/** The request holds only comments that the model may pass over. */
export function mayAskNothing(request: Request): boolean {
  return request.kind === 'feedback' && request.notes.every((note) => note.mayAskNothing);
}

export function isPassedOver({ passedOver }: Run, request: Request): boolean {
  return mayAskNothing(request) && notesOf(request).every(({ id }) => passedOver.includes(id));
}

export function activeRound(run: Run): Round | undefined {
  const last = run.rounds.at(-1);
  return last?.ended ? undefined : last;
}

function countsForNothing({ outcome, isVerification }: Round): boolean {
  return isVerification || outcome?.kind === 'passed-over';
}

/** The rounds of work on the open pull request, or on the next one. One that was passed over or only verifies is none. */
export function currentRounds(run: Run): Round[] {
  return run.rounds.filter((round) => round.series === run.closedPulls.length && !countsForNothing(round));
}

/** The round's patch is one more commit on a pull request, and not a whole change. */
export function isFollowUpPatch(run: Run): boolean {
  return Boolean(run.pull ?? run.adopted) && !activeRound(run)?.isVerification;
}

/** The latest verification of this commit that came with a review, and was not stopped in it. */
export function reviewOfHead(run: Run, commit: string | undefined): Round | undefined {
  return run.rounds.findLast(
    ({ outcome, review, proof }) => outcome?.kind === 'verified' && review && proof?.commit === commit,
  );
}

/** How many rounds of the open pull request have called the model. */
export function roundsSpent(run: Run): number {
  return currentRounds(run).filter(({ steps, ended }) => ended && steps > 0).length;
}

export interface RoundCommit {
  round: Round;
  commit: string;
  submission: Submission;
  verification: Verification;
}

/** The commits that the run has put on its open pull request's branch, oldest first. */
export function commitsOf(run: Run): RoundCommit[] {
  return currentRounds(run).flatMap((round) => {
    const submission = round.submissions.at(-1);
    if (!round.pushed || !submission?.verification) return [];
    return [{ round, commit: round.pushed.commit, submission, verification: submission.verification }];
  });
}

/** What someone else's push has mended of the latest review's objections. */
export function mendedSinceReview(run: Run): Mended | undefined {
  return run.mended?.reviewed === lastReviewed(run)?.commit ? run.mended : undefined;
}

/** The latest commit that was reviewed. Its review has taken over whatever stood against the commits before it. */
export function lastReviewed(run: Run): RoundCommit | undefined {
  return commitsOf(run).findLast(({ round }) => round.review);
}
