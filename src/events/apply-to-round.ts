// How a round begins, and how each event changes it.
import type { Outcome } from './outcome.ts';
import { addUsage, NO_USAGE, publishedEdit, type Round } from './round-state.ts';
import { endsIdleTime, type LoggedEvent } from './run-event.ts';

/** These show that an outage is over. */
export const ADVANCES: ReadonlySet<string> = new Set<LoggedEvent['type']>([
  'round.prepared',
  'model.replied',
  'patch.verified',
  'reproduction.checked',
  'commit.tested',
  'tests.tried',
  'candidates.tried',
  'round.concluded',
  'commit.created',
  'commit.pushed',
  'pull.opened',
]);

export function beginRound(
  fields: Pick<Round, 'number' | 'series' | 'on' | 'requests' | 'isReproducing' | 'early'>,
  continued: Round | undefined,
): Round {
  const inherited = continued?.requests ?? [];
  // Comments may ask for nothing, so the model reads them before anything is prepared.
  const isOnlyComments = fields.requests.every(
    (request) => request.kind === 'feedback' || inherited.includes(request),
  );
  return {
    ...fields,
    phase: isOnlyComments ? 'work' : 'prepare',
    isVerification: fields.requests.some(({ kind }) => kind === 'verify'),
    continues: continued !== undefined,
    givenRequests: [...fields.requests],
    inherited,
    events: [],
    conversations: {},
    repair: continued?.repair,
    preparation: continued?.preparation,
    start: continued?.start,
    carried: continued?.carried,
    backport: continued?.backport,
    earlierTest: continued?.earlierTest,
    checkpoints: [...(continued?.checkpoints ?? [])],
    plan: continued?.plan ?? [],
    submissions: continued?.submissions.slice(-1) ?? [],
    refusedHosts: [],
    pullEdit: continued && !publishedEdit(continued) ? continued.pullEdit : undefined,
    review: structuredClone(continued?.review),
    failure: continued?.retry && continued.failure,
    retry: continued?.retry,
    discardedSubmissions: 0,
    selection: continued?.selection?.chosen && continued.selection,
    steps: 0,
    usage: NO_USAGE,
    activeMs: 0,
    ended: false,
  };
}

export function applyToRound(round: Round, event: LoggedEvent): void {
  const previous = round.events.at(-1);
  if (previous && !endsIdleTime(event)) round.activeMs += Date.parse(event.at) - Date.parse(previous.at);
  round.events.push(event);
  if (ADVANCES.has(event.type)) round.outage = undefined;

  switch (event.type) {
    case 'round.waiting':
      round.outage = { service: event.service, since: round.outage?.since ?? event.at };
      break;
    case 'setup.progressed':
      round.setupStage = event.stage;
      break;
    case 'recipe.repaired':
      round.repair = event.repair;
      break;
    case 'round.prepared':
      round.preparation = event.preparation;
      round.start = event.start;
      if (event.earlierTest) round.carried = round.earlierTest = event.earlierTest;
      break;
    case 'model.replied':
      round.steps += 1;
      round.usage = addUsage(round.usage, event.reply.usage);
      break;
    case 'pull.edited': {
      const { title = round.pullEdit?.title, description = round.pullEdit?.description } = event.edit;
      round.pullEdit = { title, description };
      break;
    }
    case 'plan.updated':
      round.plan = event.plan;
      break;
    case 'checkpoint':
      // A role's checkpoints are of its own work tree.
      if (!event.by) round.checkpoints.push(event);
      break;
    case 'network.refused':
      round.refusedHosts = [...new Set([...round.refusedHosts, ...event.hosts])];
      break;
    case 'patch.submitted':
      round.submissions.push({ ...event.submission, requests: [...round.requests] });
      round.createdCommit = undefined;
      if (round.pullEdit && event.submission.description) round.pullEdit = { title: round.pullEdit.title };
      break;
    case 'patch.verified': {
      const submission = round.submissions.pop();
      const { verification, whole } = event;
      if (submission) round.submissions.push({ ...submission, verification, whole });
      break;
    }
    case 'reproduction.checked': {
      const submission = round.submissions.pop();
      if (submission) round.submissions.push({ ...submission, reproduction: event.reproduction });
      break;
    }
    case 'history.searched':
      round.bisection = event.bisection;
      break;
    case 'head.verified':
      round.proof = event.proof;
      break;
    case 'work.moved':
      round.earlierTest = undefined;
      round.preparation = event.preparation ?? round.preparation;
      round.start = event.start;
      round.carried = event.patch;
      round.checkpoints = [];
      round.outcome = round.createdCommit = round.pushed = undefined;
      round.submissions = round.submissions.map((submission) => ({ ...submission, isOutdated: true }));
      break;
    case 'backport.applied':
      round.backport = { applied: event.applied, isOver: false };
      round.carried = event.applied.patch;
      round.start &&= { ...round.start, conflicts: event.applied.conflicts };
      break;
    case 'backport.handed-over':
      round.backport &&= { ...round.backport, isOver: true };
      break;
    case 'base.renamed':
      round.preparation &&= {
        ...round.preparation,
        base: { ...round.preparation.base, branch: event.branch },
      };
      break;
    case 'round.concluded':
      round.outcome = event.outcome;
      round.backport &&= { ...round.backport, isOver: true };
      break;
    case 'round.reopened':
      round.outcome = undefined;
      break;
    case 'commit.created':
      round.createdCommit = event.commit;
      break;
    case 'commit.pushed':
      round.pushed = { commit: event.commit, branch: event.branch };
      break;
    case 'round.ended':
      round.ended = true;
      break;
    default:
  }
  applyToAttempt(round, event);
}

/** Keeps track of how the programmer's attempt ended. */
function applyToAttempt(round: Round, event: LoggedEvent): void {
  switch (event.type) {
    case 'conversation.started':
      round.isRepairingSetup = event.role === 'setup';
      break;
    case 'action.finished':
      if (round.isRepairingSetup) applyToSetupSearch(round, event.outcome);
      else if (!event.by) round.workResult ??= event.outcome;
      break;
    case 'review.started':
      round.workResult = { kind: 'accepted' };
      break;
    case 'revision.ended':
      if (event.dropped) round.workResult = { kind: 'accepted' };
      break;
    case 'attempt.failed':
      round.workResult = round.failure = event.failure;
      break;
    case 'attempt.restarted':
      // An earlier candidate's patch is in the selection, and nothing that the next one is told may depend on it.
      if (event.candidate) round.submissions = [];
      else round.retry = { lesson: event.text, model: event.model };
      round.discardedSubmissions = round.submissions.length;
      round.pullEdit = undefined;
      round.workResult = undefined;
      round.carried = round.earlierTest ?? round.backport?.applied?.patch;
      round.checkpoints = [];
      // A plan that was approved binds the second attempt too.
      if (!round.requests.some(({ kind }) => kind === 'approve')) round.plan = [];
      break;
    case 'revision.requested':
    case 'round.concluded':
    case 'round.reopened':
    case 'work.moved':
      round.workResult = undefined;
      break;
    default:
  }
}

function applyToSetupSearch(round: Round, outcome: Outcome | undefined): void {
  if (!outcome || outcome.kind === 'accepted') return;
  round.isSetupSearchOver = true;
  if (outcome.kind === 'stopped') round.setupDiagnosis = outcome;
}
