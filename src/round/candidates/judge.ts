import { z } from 'zod';
import { defineAction, failed, type Action } from '../../agent/action.ts';
import { words } from '../../agent/actions/arguments.ts';
import { lookUpActions } from '../../agent/actions/sets.ts';
import { judgeBrief, JUDGE_INSTRUCTIONS } from '../../agent/prompts/judge.ts';
import type { Journal } from '../../events/journal.ts';
import type { Postponed } from '../../events/outcome.ts';
import { distinctCandidates, type Selection } from '../../events/selection.ts';
import { reviewModelOf, type RoundContext } from '../context.ts';
import { heldTexts } from '../held-texts.ts';
import { throwawayArea } from '../review/before-and-after.ts';
import { runRole } from '../run-role.ts';

const MOST_STEPS = 4;

/** Has a model that wrote none of the candidates choose among them. It can read the repository as it was before. */
export function judge(context: RoundContext, selection: Selection): Promise<Postponed | undefined> {
  return runRole(context, {
    role: 'judge',
    instructions: JUDGE_INSTRUCTIONS,
    model: reviewModelOf(context),
    mostSteps: MOST_STEPS,
    result: 'candidates.judged',
    equip(context) {
      const { journal } = context;
      const area = throwawayArea(context, 'before');
      return {
        brief: () => Promise.resolve({ text: judgeBrief(journal.run, journal.round, selection) }),
        actions: [...lookUpActions(area, heldTexts(context)), judgeAction(journal)],
        area,
      };
    },
  });
}

function judgeAction(journal: Journal): Action {
  const numbers = distinctCandidates(journal.round).map(({ number }) => number);
  return defineAction({
    name: 'judge',
    description: 'Finish by choosing one candidate.',
    schema: z.object({
      reason: words.describe('What sets it apart, in one or two sentences. The pull request shows this.'),
      candidate: z.number().describe("The best candidate's number."),
    }),
    async run({ candidate, reason }) {
      if (!numbers.includes(candidate)) return failed(`Choose one of the candidates ${numbers.join(', ')}.`);
      await journal.append({ type: 'candidates.judged', candidate, reason });
      return { output: 'Noted.', outcome: { kind: 'accepted' } };
    },
  });
}
