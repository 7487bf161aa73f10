import type { LoggedEvent } from '../events/run-event.ts';
import { describeCall } from './calls.ts';
import { count, oneLine } from './text.ts';

/** An event as lines for a terminal or the operator's log. Most events give none. */
export function narrate(event: LoggedEvent): string[] {
  switch (event.type) {
    case 'round.started':
      return ['Starting a round'];
    case 'round.resumed':
      return ['Resuming the round from its log'];
    case 'request.dismissed':
      return [`No round for ${event.requestIds.join(', ')}: ${event.reason}`];
    case 'conversation.started':
      return event.role === 'setup'
        ? ['The detected commands do not work; the model is looking for others']
        : [];
    case 'round.prepared': {
      const { image, warm, commands, notes } = event.preparation;
      return [
        `Ready on ${image}${warm ? ' (cached)' : ''}; tests: ${commands.test ?? 'none found'}`,
        ...notes,
      ];
    }
    case 'model.replied': {
      const { text, reasoning, calls } = event.reply;
      const thought = oneLine(text || reasoning, 160);
      return [...(thought ? [thought] : []), ...calls.map((call) => `  > ${describeCall(call)}`)];
    }
    case 'action.finished':
      return event.status === 'done' ? [] : [`  ! ${oneLine(event.output, 160)}`];
    case 'network.refused':
      return [`  ! Refused: ${event.hosts.join(', ')}`];
    case 'patch.submitted':
      return [`Verifying a patch to ${count(event.submission.files.length, 'file')}`];
    case 'patch.verified':
      return [`Verdict: ${event.verification.verdict}`];
    case 'work.moved':
      return [`Someone pushed; carrying the work onto ${event.start.commit.slice(0, 7)}`];
    case 'round.concluded':
      return event.outcome.kind === 'stopped' ? [`Stopped: ${oneLine(event.outcome.reason, 300)}`] : [];
    case 'commit.pushed':
      return [`Pushed ${event.commit.slice(0, 7)} to ${event.branch}`];
    case 'pull.opened':
      return [`Pull request: ${event.pull.url}`];
    case 'pull.closed':
      return [`The pull request was ${event.merged ? 'merged' : 'closed'}`];
    default:
      return [];
  }
}
