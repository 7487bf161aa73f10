import { oneLine, paragraphs } from '../base/text.ts';
import { seenIn } from '../events/adoption.ts';
import { openRevision } from '../events/review-state.ts';
import { roleSchema, type Role } from '../events/review.ts';
import { awaitedRole } from '../events/roles.ts';
import type { Round } from '../events/round-state.ts';
import { eventsOf, type SetupStage } from '../events/run-event.ts';
import { code, prose } from './markdown.ts';
import { ROLE_OPENINGS, roleSpending } from './phrases.ts';
import { reproductionProgress } from './reproduction.ts';
import { spendingOf } from './spending.ts';
import { renderVerificationProgress } from './verification-comment.ts';

const SETUP_STAGES: Record<SetupStage, string> = {
  image: 'pulling and building its image',
  setup: 'installing the dependencies',
  tests: 'checking that the tests run',
};

/** A round's one comment while it is under way. */
export function renderProgress(round: Round, chosen: readonly string[] = []): string {
  if (round.isVerification) return renderVerificationProgress(round);
  const howToSteer = seenIn(round.requests) ? 'Mention me' : 'Comment';
  const facts = [
    chosen.length > 0 && `Working ${chosen.join(', ')}`,
    round.steps > 0 && spendingByRole(round),
  ];
  return paragraphs(
    `⏳ **${progressHeadline(round)}**`,
    meanwhile(round),
    checklist(round),
    `<sub>${[...facts.filter(Boolean), `${howToSteer} to steer, or \`/agent stop\` to stop.`].join(' · ')}</sub>`,
  );
}

/** What the roles that work early are doing. */
function meanwhile({ early, conversations, phase }: Round): string {
  const isAtWork = (role: Role): boolean => {
    if (role === 'critic' && phase !== 'verify') return false;
    const conversation = early[role] && conversations[role];
    return Boolean(conversation && !eventsOf(conversation, 'action.finished').some(({ outcome }) => outcome));
  };
  return roleSchema.options
    .filter(isAtWork)
    .map((role) => `${ROLE_OPENINGS[role]}.`)
    .join(' ');
}

function spendingByRole(round: Round): string {
  const roles = eventsOf(round.events, 'role.ended').map(roleSpending);
  return `${spendingOf([round])}${roles.length > 0 ? ` (${roles.join('; ')})` : ''}`;
}

export function progressHeadline(round: Round): string {
  const last = round.submissions.at(-1);
  if (round.outage)
    return `Waiting for ${round.outage.service}, which is not available. I will go on by myself once it is.`;
  if (round.outcome?.kind === 'accepted') return 'Publishing…';
  if (round.isRepairingSetup) return 'Looking for a way to build the project…';
  if (!round.preparation) {
    if (round.setupStage) return `Preparing the sandbox: ${SETUP_STAGES[round.setupStage]}…`;
    const isReading = round.steps === 0 && round.requests.every(({ kind }) => kind === 'feedback');
    return isReading ? 'Reading your comment…' : 'Preparing the sandbox…';
  }
  if (round.isReproducing) return reproductionProgress(round);
  const role = awaitedRole(round);
  if (role) return `${ROLE_OPENINGS[role]}…`;
  if (round.phase === 'choose') return 'Comparing the candidates…';
  if (last && !last.verification) return 'Verifying the patch in a clean sandbox…';
  if (openRevision(round)) return 'Revising the patch after an independent review…';
  if (round.review && round.workResult) return 'Running independent tests on the patch…';
  if (round.retry) return 'Making a second attempt…';
  const { selection } = round;
  if (selection && !selection.chosen)
    return `Working on candidate ${selection.candidates.length + 1} of ${selection.wanted}…`;
  const failure = round.requests.find((request) => request.kind === 'ci-failure');
  if (failure) return `Looking into the failure of ${code(failure.check.name)}…`;
  if (round.backport) return 'Adapting the change to the branch…';
  return round.start?.merge ? 'Resolving the conflict with the base branch…' : 'Working on it…';
}

export function checklist({ plan }: Round): string {
  return plan
    .slice(0, 20)
    .map(({ text, done }) => `- [${done ? 'x' : ' '}] ${prose(oneLine(text, 200))}`)
    .join('\n');
}
