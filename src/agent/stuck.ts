import { stopped, type Stop } from '../events/outcome.ts';
import type { EventOf, LoggedEvent } from '../events/run-event.ts';
import { describeCall } from '../report/calls.ts';
import { code } from '../report/markdown.ts';

const MOST_FAULTY_REPLIES = 8;
export const REPEATS_BEFORE_WARNING = 3;
const MOST_REPEATS = 7;
/** How far back a step counts as a repeat; far enough to catch a cycle of three. */
const WINDOW_STEPS = 21;
/** A step that sleeps this long is waiting for something, which is not being stuck. */
const WAITING_MS = 5000;

interface Step {
  reply: EventOf<'model.replied'>['reply'];
  results: EventOf<'action.finished'>[];
}

/** The latest steps since a maintainer or a review last spoke, newest first. */
function recentSteps(conversation: readonly LoggedEvent[]): Step[] {
  const steps: Step[] = [];
  let results: Step['results'] = [];
  for (let index = conversation.length - 1; index >= 0 && steps.length < WINDOW_STEPS; index -= 1) {
    const event = conversation[index];
    if ((event?.type === 'message' && event.requestIds) || event?.type === 'revision.requested') break;
    if (event?.type === 'action.finished') results.unshift(event);
    if (event?.type !== 'model.replied') continue;
    steps.push({ reply: event.reply, results });
    results = [];
  }
  return steps;
}

const isFaulty = ({ results }: Step): boolean => results.every(({ status }) => status === 'faulty');

function isSame(a: Step, b: Step): boolean {
  return (
    a.reply.calls.length === b.reply.calls.length &&
    a.reply.calls.every(({ name, arguments: args }, index) => {
      const other = b.reply.calls[index];
      return (
        name === other?.name &&
        args === other.arguments &&
        a.results[index]?.output === b.results[index]?.output
      );
    })
  );
}

/** How often the last step has come up with the same result, without a new step in between. */
export function repeatsOfLastStep(conversation: readonly LoggedEvent[]): number {
  const steps = recentSteps(conversation);
  const [last] = steps;
  if (!last || isFaulty(last)) return 0;
  const sleeps = last.reply.calls.some((call) => /\bsleep\b/.test(call.arguments));
  if (sleeps && last.results.some(({ durationMs }) => durationMs >= WAITING_MS)) return 0;
  // Running the same tests after each new edit is progress, so a step seen only once ends the count.
  const novel = steps.findIndex((step) => !steps.some((other) => other !== step && isSame(step, other)));
  return steps.slice(0, novel < 0 ? undefined : novel).filter((step) => isSame(step, last)).length;
}

export function faultyRepliesInARow(conversation: readonly LoggedEvent[]): number {
  const steps = recentSteps(conversation);
  const sound = steps.findIndex((step) => !isFaulty(step));
  return sound < 0 ? steps.length : sound;
}

export function stuck(conversation: readonly LoggedEvent[]): Stop | undefined {
  if (faultyRepliesInARow(conversation) >= MOST_FAULTY_REPLIES) {
    return stopped(
      'model',
      `The model gave ${MOST_FAULTY_REPLIES} replies in a row with no valid action.`,
      'Check that `FIXWRIGHT_MODEL` supports function calling and that its server has it switched on, then comment `/agent retry`.',
    );
  }
  if (repeatsOfLastStep(conversation) < MOST_REPEATS) return undefined;
  const calls = recentSteps(conversation)[0]?.reply.calls.map((call) => code(describeCall(call))) ?? [];
  return stopped(
    'stuck',
    `I was stuck: I repeated ${calls.join(', ')} ${MOST_REPEATS} times with the same result.`,
    'Comment `/agent retry` with a hint about where to look.',
  );
}
