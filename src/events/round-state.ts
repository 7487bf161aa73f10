// What is known of a round. apply-to-round.ts folds events into it.
import type { Service } from '../base/errors.ts';
import type { Backport } from './backport.ts';
import type { Usage } from './model-reply.ts';
import type { Outcome, Stop } from './outcome.ts';
import type { Proof } from './proof.ts';
import type { Bisection } from './reproduction.ts';
import type { Request } from './request.ts';
import type { Critique, Design, Finding, MistakenTest, Objections, Rebuttal, Role, Trial } from './review.ts';
import type {
  EventOf,
  LoggedEvent,
  Plan,
  Preparation,
  PullEdit,
  Repair,
  SetupStage,
  Start,
} from './run-event.ts';
import type { Selection } from './selection.ts';
import type { Submission } from './submission.ts';

export interface Revision extends Objections {
  /** The verified patch that was sent back, and that is published if nothing better comes. */
  earlier: Submission;
  /** The number of the event that asked for the revision. */
  seq: number;
  rebuttals: Rebuttal[];
  ended: boolean;
  /** Why the earlier patch was kept. */
  dropped?: string;
  /** What the programmer said in place of a revision. */
  remark?: string;
}

/** What the independent roles have made of a round's patch so far. */
export interface Review {
  /** The roles that have ended, in order. `unfinished` says why one gave no result. */
  played: { role: Role; unfinished?: string }[];
  /** The designer's tests, with the commit that they were written on and the number of their event. */
  design?: Design & { commit: string; seq: number };
  /** The latest run of the designer's tests. A follow-up starts with the design and the run of the commit before. */
  trial?: Trial;
  mistakenTests: MistakenTest[];
  /** What stood against the commit before this one. It stands until the critic has read the follow-up. */
  earlierFindings: Finding[];
  critiques: Critique[];
  /** The critic's latest search found that the solver could not be installed. */
  lacksSolver?: boolean;
  revision?: Revision;
}

/** What a role has done ahead of the review, which has yet to keep it or drop it. */
export interface EarlyWork {
  basis: string;
  results: LoggedEvent[];
}

/** What a round has to do next. phase.ts works it out, and docs/development/tour.md has the diagram. */
export type Phase =
  | 'backport'
  | 'prepare'
  | 'work'
  | 'verify'
  | 'choose'
  | 'reflect'
  | 'review'
  | 'bisect'
  | 'examine'
  | 'publish'
  | 'report'
  | 'ended';

export interface Round {
  /** Counts from 1 within the run. */
  number: number;
  /** How many of the run's pull requests had been closed when the round began. */
  series: number;
  continues: boolean;
  /** The round shows whether the issue is real, and fixes nothing. */
  isReproducing?: boolean;
  /** The issue or pull request where the round reports. */
  on: number | null;
  /** What the round serves. Comments that turned out to ask for nothing are left out. */
  requests: Request[];
  /** All that the round was given, passed-over comments included, since those keep their numbers in the ledger. */
  givenRequests: Request[];
  /** The requests that the round took over from the round that it continues. */
  inherited: Request[];
  events: LoggedEvent[];
  phase: Phase;
  /** The round only verifies the head of the pull request that it is `on`. It is no part of the run's work. */
  isVerification: boolean;
  /** The proof of the head that the round verified, or that it found on someone else's pull request. */
  proof?: Proof;

  /** The model is looking for commands that work, in place of the programmer. */
  isRepairingSetup?: boolean;
  /** The model gave the search up, or used all of its trials. */
  isSetupSearchOver?: boolean;
  /** What the model said when it gave the search up. */
  setupDiagnosis?: Stop;
  setupStage?: SetupStage;
  repair?: Repair;
  preparation?: Preparation;
  start?: Start;
  /** The work tree is `start`, then this packed diff, then the checkpoints. */
  carried?: string;
  /** The reproduction that each attempt starts from, as a packed diff. */
  earlierTest?: string;
  /** Set when the round carries a merged pull request to its base. */
  backport?: Backport;
  checkpoints: EventOf<'checkpoint'>[];
  plan: Plan;
  submissions: Submission[];
  refusedHosts: string[];
  /** Read it through `publishedEdit`. */
  pullEdit?: PullEdit;

  /** How the programmer finished. A review or a second attempt may follow, so this is not yet the round's `outcome`. */
  workResult?: Outcome;
  /** The conversations that are under way beside the programmer's. */
  conversations: Partial<Record<Role, LoggedEvent[]>>;
  /** In an older log, the role to which the events without `by` belong for now. */
  unmarkedRole?: Role;
  early: Partial<Record<Role, EarlyWork>>;
  review?: Review;
  /** How the first attempt failed, where a second was considered. */
  failure?: Stop;
  /** The second attempt, once it has begun. */
  retry?: { lesson: string; model: string };
  /** How many of the submissions are the failed first attempt's. */
  discardedSubmissions: number;
  /** The choice among several candidates, from when the first has ended. */
  selection?: Selection;
  bisection?: Bisection;

  /** What the round is waiting for, from the first failure until its work next advances. */
  outage?: { service: Service; since: string };

  steps: number;
  usage: Usage;
  activeMs: number;

  /** What the round has concluded. `accepted` means that its patch is to be published. */
  outcome?: Outcome;
  /** The commit that was made for the last submission. It may be on no branch yet. */
  createdCommit?: string;
  pushed?: { commit: string; branch: string };
  /** The outcome has been reported, and nothing is left to do. */
  ended: boolean;
}

export const NO_USAGE: Usage = { inputTokens: 0, cachedTokens: 0, outputTokens: 0, estimated: false, usd: 0 };

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    cachedTokens: a.cachedTokens + b.cachedTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    estimated: a.estimated || b.estimated,
    usd: a.usd === null || b.usd === null ? null : a.usd + b.usd,
  };
}

/** The commit that the round's patch applies to. Only a prepared round has one. */
export function startOf(round: Round): Start {
  if (!round.start) throw new Error('The round has not been prepared.');
  return round.start;
}

/** The round's edit of the pull request's title or description, unless the work that it came with was not published. */
export function publishedEdit({ pullEdit, pushed, outcome }: Round): PullEdit | undefined {
  return pushed || outcome?.kind === 'replied' ? pullEdit : undefined;
}

export function lastSubmission(round: Round): Submission {
  const submission = round.submissions.at(-1);
  if (!submission) throw new Error('The round has no patch.');
  return submission;
}

export function attemptSubmissions({ submissions, discardedSubmissions }: Round): Submission[] {
  return submissions.slice(discardedSubmissions);
}

/** The requests that the round was given itself, without those that it inherited. */
export function ownRequests({ requests, inherited }: Round): Request[] {
  return requests.filter((request) => !inherited.includes(request));
}

/** The event told the model of a request, and the model has not passed it over. */
export function bringsRequest({ requests }: Round, event: LoggedEvent): boolean {
  return event.type === 'message' && requests.some(({ id }) => event.requestIds?.includes(id));
}

/** The events of the present attempt or revision, each of which has its own allowance of rejections. */
export function attemptEvents({ events }: Round): LoggedEvent[] {
  const openings = [
    'backport.handed-over',
    'attempt.restarted',
    'candidate.chosen',
    'revision.requested',
    'revision.ended',
  ];
  return events.slice(events.findLastIndex(({ type }) => openings.includes(type)) + 1);
}
