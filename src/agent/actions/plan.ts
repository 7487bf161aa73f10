import { z } from 'zod';
import type { Journal } from '../../events/journal.ts';
import { defineAction, failed, type Action } from '../action.ts';
import { words } from './arguments.ts';

export function planAction(journal: Journal, needsApproval: boolean): Action {
  return defineAction({
    name: 'plan',
    description:
      'Set the checklist that maintainers see, for long work or for approval. Call it beside other actions.',
    schema: z.object({
      steps: z
        .array(z.object({ text: words, done: z.boolean().optional() }))
        .min(1)
        .max(12),
    }),
    async run({ steps }) {
      await journal.append({
        type: 'plan.updated',
        plan: steps.map(({ text, done = false }) => ({ text, done })),
      });
      return needsApproval
        ? { output: 'The plan was posted for approval.', outcome: { kind: 'planned' } }
        : { output: 'Noted.' };
    },
  });
}

/** Makes an action refuse to run. It stays in the list of actions, so that the prompt cache survives the approval. */
export function untilApproved(action: Action): Action {
  const refusal = failed('Not run: this repository wants a plan approved before any edit. Call plan.');
  return { ...action, run: () => Promise.resolve(refusal) };
}
