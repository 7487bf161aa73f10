import { z } from 'zod';
import { markedRuleSchema } from '../../events/memory.ts';
import { answerSchema, stopped } from '../../events/outcome.ts';
import { rebuttalSchema } from '../../events/review.ts';
import { claimSchema } from '../../events/verification.ts';
import { defineAction, failed, type Action, type ActionResult } from '../action.ts';
import { REPLY_DISCARDS_WORK } from '../prompts/notices.ts';
import { words } from './arguments.ts';

/** What can happen in a conversation, and so which arguments the model is told of. It holds until the conversation ends. */
export interface Occasion {
  /** Maintainers can comment, and the patch goes to a pull request. */
  hasMaintainers: boolean;
  /** A review may send objections. */
  isReviewed: boolean;
}

const answers = z
  .array(answerSchema)
  .optional()
  .describe('One for each request (R2, R3, …) of a maintainer.');

/** The rules that the model marks. Memory reads them from the logged call, and keeps only a maintainer's own words. */
const rules = z
  .array(markedRuleSchema)
  .optional()
  .describe('Only lasting rules that a maintainer stated for future changes too.');

const submitSchema = z.object({
  summary: words.describe('The cause, then the change, in two to four sentences.'),
  title: z.string().optional().describe('A short commit subject.'),
  leftToDo: z.string().optional().describe('What the issue asks and you left undone. It then stays open.'),
  description: z
    .string()
    .optional()
    .describe("The pull request's text. Only to fill in a template, or when it has become wrong."),
  removes: z
    .array(z.object({ name: words, reason: words }))
    .optional()
    .describe('Obsolete tests that you removed, renamed or skipped, by full name or file.'),
  shows: claimSchema.optional().describe('Proof of a fix of flakiness or speed, which the harness measures.'),
  answers,
  rules,
  rebuttals: z.array(rebuttalSchema).optional().describe("A review's mistaken objections."),
});
export type SubmitArguments = z.output<typeof submitSchema>;

export function submitAction(
  { hasMaintainers, isReviewed }: Occasion,
  onSubmit: (args: SubmitArguments) => Promise<ActionResult>,
): Action {
  return defineAction({
    name: 'submit',
    description: 'Hand in the work tree to be tested and published.',
    schema: submitSchema,
    listed: submitSchema.omit({
      ...(!hasMaintainers && { description: true, answers: true, rules: true }),
      ...(!isReviewed && { rebuttals: true }),
    }),
    concludes: true,
    run: onSubmit,
  });
}

export const askAction = defineAction({
  name: 'ask',
  description:
    'Ask the maintainer, giving options, if the repository cannot settle what is meant. Your work is kept.',
  schema: z.object({ question: words }),
  run: ({ question }) => ({ output: 'The question was posted.', outcome: { kind: 'asked', question } }),
});

const replySchema = z.object({ message: z.string().trim(), answers, rules });
/** A reply changes no test, so its answers name none. */
const listedReplySchema = replySchema.extend({
  answers: z.array(answerSchema.omit({ tests: true, retires: true })).optional(),
});

/** The first reply that would discard edits is refused with a warning. `whenEmpty` handles a reply with no text. */
export function replyAction(
  { hasMaintainers }: Occasion,
  wouldLoseWork: () => boolean,
  whenEmpty: () => Promise<ActionResult | undefined>,
): Action {
  let isWarned = false;
  return defineAction({
    name: 'reply',
    description: 'Finish with a message and no change. Edits are discarded.',
    schema: replySchema,
    listed: hasMaintainers ? listedReplySchema : replySchema.pick({ message: true }),
    async run({ message, answers = [], rules = [] }) {
      if (!message) {
        const result = answers.length + rules.length === 0 ? await whenEmpty() : undefined;
        return result ?? { status: 'faulty', output: 'The message was empty, so nothing was posted.' };
      }
      if (isWarned || !wouldLoseWork())
        return { output: 'The reply was posted.', outcome: { kind: 'replied', message, answers } };
      isWarned = true;
      return failed(REPLY_DISCARDS_WORK);
    },
  });
}

export const giveUpAction = defineAction({
  name: 'give_up',
  description: 'Stop because the task cannot be done here.',
  schema: z.object({
    reason: words,
    needs: z.string().optional().describe('What would unblock it.'),
  }),
  run: ({ reason, needs }) => ({
    output: 'Stopped.',
    outcome: stopped(
      'gave-up',
      reason,
      `${needs?.trim() || 'Add what is missing.'} Then comment \`/agent retry\`.`,
    ),
  }),
});
