// Signs that the loop is going nowhere.
import { describeCall } from '../report/calls.ts';
import { code } from '../report/markdown.ts';
import { isFaulty, type Step } from './steps.ts';

/** A step that sleeps this long is waiting for something, and may do so until a limit ends it. */
const WAITING_MS = 5000;
const WAITS = /\b(sleep|wait)\b/;
const FAILED_COMMAND = /\[(exit code [1-9]\d*|timed out after .*|killed: .*)\]$/;

export interface Trouble {
  /** Follows "I" or "You". */
  description: string;
  /** The steps that show it, oldest first. */
  steps: Step[];
  /** How many such steps are trouble at first, and how many more after a correction. */
  patience: { first: number; again: number };
}

/** What the last step is part of, whether or not it has gone on long enough to matter. */
export function findTroubles(steps: readonly Step[]): Trouble[] {
  const last = steps.at(-1);
  if (!last || isFaulty(last)) return [];
  const isWaiting = last.replied.reply.calls.some(
    (call) => call.name === 'bash' && WAITS.test(call.arguments),
  );
  if (isWaiting && last.results.some(({ durationMs }) => durationMs >= WAITING_MS)) return [];
  const repetition = findRepetition(steps, last);
  // Brief sleeps are polling too, but they are the model's money.
  if (isWaiting) return [{ ...repetition, patience: { first: 12, again: 6 } }];
  return [repetition, findOscillation(steps), findErrors(steps)];
}

function isSame(a: Step, b: Step): boolean {
  const [calls, others] = [a.replied.reply.calls, b.replied.reply.calls];
  return (
    calls.length === others.length &&
    calls.every(
      ({ name, arguments: args }, index) =>
        name === others[index]?.name &&
        args === others[index].arguments &&
        a.results[index]?.output === b.results[index]?.output,
    )
  );
}

function findRepetition(steps: readonly Step[], last: Step): Trouble {
  // Running the same tests after each new edit is progress, so a step seen only once ends the count.
  const isNovel = (step: Step): boolean =>
    !isFaulty(step) && !steps.some((other) => other !== step && isSame(step, other));
  const same = steps.slice(steps.findLastIndex(isNovel) + 1).filter((step) => isSame(step, last));
  const calls = last.replied.reply.calls.map((call) => code(describeCall(call))).join(', ');
  return {
    description: `repeated ${calls} ${same.length} times with the same result`,
    steps: same,
    patience: { first: 3, again: 2 },
  };
}

/** The files keep coming back to one state, or one edit keeps being made, and so undone in between. */
function findOscillation(steps: readonly Step[]): Trouble {
  const changing = steps.filter(({ checkpoint }) => checkpoint && !checkpoint.undoes);
  const latest = changing.at(-1);
  const edits = ({ replied, results }: Step): string[] =>
    replied.reply.calls.flatMap(({ name, arguments: args }, index) =>
      ['edit', 'insert', 'replace_lines', 'create'].includes(name) && results[index]?.status === 'done'
        ? [args]
        : [],
    );
  const isEcho = (step: Step): boolean =>
    step.checkpoint?.delta === latest?.checkpoint?.delta ||
    (latest !== undefined && edits(step).length > 0 && edits(step).join() === edits(latest).join());
  const echoes = changing.filter(isEcho);
  return {
    description: `changed the files back and forth, making the same change ${echoes.length} times`,
    steps: echoes,
    patience: { first: 3, again: 2 },
  };
}

/** A step that changes files may be progress even though its tests still fail. */
function findErrors(steps: readonly Step[]): Trouble {
  const isError = ({ results, checkpoint }: Step): boolean =>
    !checkpoint && results.every(({ status, output }) => status !== 'done' || FAILED_COMMAND.test(output));
  const errors = steps.slice(steps.findLastIndex((step) => !isError(step)) + 1);
  return {
    description: `got nothing but errors for ${errors.length} steps in a row`,
    steps: errors,
    patience: { first: 6, again: 5 },
  };
}
