import { clip, oneLine, paragraphs } from '../base/text.ts';
import type { Journal } from '../events/journal.ts';
import { stopped, type Stop } from '../events/outcome.ts';
import type { LoggedEvent } from '../events/run-event.ts';
import type { WorkHistory } from './action.ts';
import { unlessLost } from './open-conversation.ts';
import { askForReflection, rolledBack } from './prompts/notices.ts';
import { isFaulty, recentSteps, type Step } from './steps.ts';
import { findTroubles, type Trouble } from './trouble.ts';

const MOST_FAULTY_REPLIES = 8;
/** How far back trouble and corrections count; far enough for all three remedies on a cycle of three. */
const WINDOW_STEPS = 30;

export function faultyRepliesInARow(conversation: readonly LoggedEvent[]): number {
  const steps = recentSteps(conversation, WINDOW_STEPS);
  return steps.length - 1 - steps.findLastIndex((step) => !isFaulty(step));
}

/** Where the loop is going nowhere: first asks for a reflection, then rolls back, and then gives the stop. */
export async function correctCourse(
  journal: Journal,
  history: WorkHistory | undefined,
): Promise<Stop | undefined> {
  const { conversation } = journal;
  if (faultyRepliesInARow(conversation) >= MOST_FAULTY_REPLIES) {
    return explainFaults(recentSteps(conversation, MOST_FAULTY_REPLIES));
  }
  // A worker that resumes may find the correction already made.
  const latest = conversation.findLast(({ type }) => type === 'loop.corrected' || type === 'model.replied');
  if (latest?.type !== 'model.replied') return undefined;

  if (!assess(conversation).trouble) return undefined;
  // The last step may have been a way out.
  await unlessLost(journal, history?.settle());
  const { steps, corrected, trouble } = assess(conversation);
  if (!trouble) return undefined;
  const { description } = trouble;
  // Trouble that began after the last correction is new trouble, unless corrections keep coming.
  const persists = corrected && (trouble.steps[0]?.replied.seq ?? 0) < corrected.replied.seq;
  const given = steps.filter(({ correction }) => correction).length;

  if (!persists && given < 2) {
    const text = askForReflection(description);
    await journal.append({ type: 'loop.corrected', remedy: 'reflect', trouble: description, text });
  } else if (corrected?.correction?.remedy !== 'roll-back') {
    const fromSeq = trouble.onset?.replied.seq ?? Infinity;
    const text = rolledBack(description, (await unlessLost(journal, history?.rollBack(fromSeq))) ?? []);
    await journal.append({ type: 'loop.corrected', remedy: 'roll-back', trouble: description, text });
  } else return diagnose(trouble, steps);
  return undefined;
}

function explainFaults(steps: readonly Step[]): Stop {
  const cutOff = steps.filter(({ replied }) => replied.reply.cutOff).length;
  const advice = [
    'Check that `FIXWRIGHT_MODEL` supports function calling and that its server has it switched on; where it does not, set `FIXWRIGHT_MODEL_CALLS=text`.',
    cutOff > 0 && "Allow longer replies, in `FIXWRIGHT_OUTPUT_TOKENS` and the server's window.",
    'Then comment `/agent retry`.',
  ];
  return stopped(
    'model',
    `The model gave ${steps.length} replies in a row with no valid action${cutOff > 0 ? `, ${cutOff} of them cut off` : ''}.`,
    advice.filter(Boolean).join(' '),
  );
}

function assess(conversation: readonly LoggedEvent[]): {
  steps: Step[];
  corrected?: Step;
  trouble?: Trouble;
} {
  const steps = recentSteps(conversation, WINDOW_STEPS);
  const corrected = steps.findLast(({ correction }) => correction);
  return { steps, corrected, trouble: findTroubles(steps).find((found) => needsRemedy(found, corrected)) };
}

function needsRemedy({ steps, patience }: Trouble, corrected: Step | undefined): boolean {
  const since = steps.filter(({ replied }) => replied.seq >= (corrected?.replied.seq ?? 0));
  return steps.length >= patience.first && since.length >= patience.again;
}

function diagnose({ description, steps: troubled }: Trouble, steps: readonly Step[]): Stop {
  const reflection = steps.findLast(({ correction }) => correction?.remedy === 'reflect')?.replied.reply;
  const thought = oneLine(reflection?.text || reflection?.reasoning || '', 600);
  return stopped(
    'stuck',
    paragraphs(
      `I was stuck: I ${description}, and two corrections did not help.`,
      thought && `My best account of it: ${thought}`,
    ),
    'Comment `/agent retry` with a hint about where to look.',
    clip(troubled.at(-1)?.results.at(-1)?.output ?? '', 2000),
  );
}
