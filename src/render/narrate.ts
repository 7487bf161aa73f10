import { count, oneLine } from '../base/text.ts';
import { isRole, type Role } from '../events/review.ts';
import type { LoggedEvent } from '../events/run-event.ts';
import { describeApplied } from './backport.ts';
import { describeCommitTest } from './bisection.ts';
import { describeCall } from './calls.ts';
import { describeCrossTests, describeEnding, describeStart } from './candidates.ts';
import {
  earlyWorkDropped,
  preparationNotes,
  ROLE_NAMES,
  ROLE_OPENINGS,
  imagesWithheld,
  roleSpending,
  trialCounts,
  whyMoved,
} from './phrases.ts';
import { describeReading } from './references.ts';

/** An event as lines for a terminal or the operator's log. Most events give none. */
export function narrate(event: LoggedEvent): string[] {
  switch (event.type) {
    case 'round.started':
      return ['Starting a round'];
    case 'round.resumed':
      return event.isWaiting ? [] : ['Resuming the round from its log'];
    case 'round.waiting':
      return [
        `Waiting for ${event.service}, which is not available. The round goes on by itself once it is.`,
      ];
    case 'request.dismissed':
      return [`No round for ${event.requestIds.join(', ')}: ${event.reason}`];
    case 'conversation.started':
      if (isRole(event.role)) return [ROLE_OPENINGS[event.role]];
      return event.role === 'setup'
        ? ['The detected commands do not work; the model is looking for others']
        : [];
    case 'round.prepared': {
      const { image, warm, commands } = event.preparation;
      return [
        `Ready on ${image}${warm ? ' (cached)' : ''}; tests: ${commands.test ?? 'none found'}`,
        ...preparationNotes(event.preparation),
      ];
    }
    case 'model.replied': {
      const { text, reasoning, calls } = event.reply;
      const thought = oneLine(text || reasoning, 160);
      const label = labelOf(event.role);
      return [
        ...(thought ? [label + thought] : []),
        ...calls.map((call) => `  > ${label}${describeCall(call)}`),
      ];
    }
    case 'role.ended':
      return [`End of the ${roleSpending(event)}`];
    case 'early.ended':
      return event.isKept ? [] : [earlyWorkDropped(event.role)];
    case 'tests.tried':
      return [`Independent tests: ${trialCounts(event.trial)}`];
    case 'solver.searched': {
      const { found } = event.search;
      return found ? [`  ! The solver found ${found.id}: ${oneLine(found.input, 160)}`] : [];
    }
    case 'patch.criticized':
      return event.critique.findings.map(({ kind, text }) => `  ! ${kind}: ${oneLine(text, 160)}`);
    case 'revision.requested':
      return ["Sending the review's objections back for one revision"];
    case 'revision.ended':
      return event.dropped ? [`The revision ${event.dropped}; keeping the earlier patch`] : [];
    case 'attempt.failed':
      return [`The attempt failed: ${oneLine(event.failure.reason, 300)}`];
    case 'attempt.restarted':
      if (event.candidate) return [describeStart(event.candidate)];
      return [`Second attempt, from a clean tree, on ${event.model}: ${oneLine(event.text, 300)}`];
    case 'candidate.ended':
      return [describeEnding(event.candidate, event.outcome)];
    case 'candidates.tried':
      return describeCrossTests(event);
    case 'candidates.judged':
      return [`The judge prefers candidate ${event.candidate}: ${oneLine(event.reason, 300)}`];
    case 'candidate.chosen':
      return [`Going on with candidate ${event.candidate}`];
    case 'action.finished':
      return event.status === 'done' ? [] : [`  ! ${labelOf(event.by)}${oneLine(event.output, 160)}`];
    case 'loop.corrected':
      return [
        `  ! ${labelOf(event.by)}The model has ${event.trouble}: ${event.remedy === 'reflect' ? 'asking it to reflect' : 'rolling back'}`,
      ];
    case 'references.read':
      return describeReading(event.references);
    case 'images.withheld':
      return [`  ! ${imagesWithheld(event)}${event.reason ? `: ${event.reason}` : ''}`];
    case 'notes.passed-over':
      return [`The model found no request in ${count(event.noteIds.length, 'comment')}`];
    case 'network.refused':
      return [`  ! Refused: ${event.hosts.join(', ')}`];
    case 'patch.submitted':
      if (event.submission.past) return [`Running the test in ${event.submission.files.join(', ')}`];
      return [`Verifying a patch to ${count(event.submission.files.length, 'file')}`];
    case 'patch.verified':
      return [`Verdict: ${event.verification.verdict}`];
    case 'reproduction.checked':
      return [`Verdict on the test: ${event.reproduction.verdict}`];
    case 'commit.tested':
      return [describeCommitTest(event.test)];
    case 'work.moved':
      return [`${whyMoved(event)}; carrying the work onto ${event.start.commit.slice(0, 7)}`];
    case 'backport.applied':
      return [describeApplied(event.applied)];
    case 'backport.handed-over':
      return ['The model takes the backport up'];
    case 'base.changed':
      return [`The base is now ${event.branch ?? 'the default branch'}`];
    case 'round.concluded':
      return event.outcome.kind === 'stopped' ? [`Stopped: ${oneLine(event.outcome.reason, 300)}`] : [];
    case 'commit.pushed':
      return [`Pushed ${event.commit.slice(0, 7)} to ${event.branch}`];
    case 'push.refused':
      return [`GitHub refused a commit on ${event.branch}; opening a pull request with its commits`];
    case 'head.verified':
      return [`Verdict on the head ${event.proof.commit.slice(0, 7)}: ${event.proof.verification.verdict}`];
    case 'pull.opened':
      return [`Pull request: ${event.pull.url}`];
    case 'pull.closed':
      return [`The pull request was ${event.merged ? 'merged' : 'closed'}`];
    case 'run.started':
    case 'request.received':
    case 'request.joined':
    case 'setup.progressed':
    case 'recipe.repaired':
    case 'message':
    case 'context.compacted':
    case 'pull.edited':
    case 'plan.updated':
    case 'checkpoint':
    case 'base.renamed':
    case 'history.searched':
    case 'round.reopened':
    case 'early.started':
    case 'review.started':
    case 'tests.designed':
    case 'lesson.drawn':
    case 'commit.created':
    case 'round.ended':
      return [];
  }
}

function labelOf(role: Role | undefined): string {
  return role ? `[${ROLE_NAMES[role]}] ` : '';
}
