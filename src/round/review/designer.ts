import { z } from 'zod';
import { defineAction, failed, type Action } from '../../agent/action.ts';
import { words } from '../../agent/actions/arguments.ts';
import { bashAction } from '../../agent/actions/bash.ts';
import { editingActions, lookUpActions } from '../../agent/actions/sets.ts';
import { designerBrief } from '../../agent/prompts/review.ts';
import { DESIGNER_INSTRUCTIONS, NO_TEST_FAILS } from '../../agent/prompts/roles.ts';
import { count } from '../../base/text.ts';
import type { Journal } from '../../events/journal.ts';
import type { Postponed } from '../../events/outcome.ts';
import { pack } from '../../events/packed-text.ts';
import { startOf } from '../../events/round-state.ts';
import { eventsOf } from '../../events/run-event.ts';
import type { Workspace } from '../../worktree/workspace.ts';
import { reviewModelOf, type RoundContext } from '../context.ts';
import { heldTexts } from '../held-texts.ts';
import { preparedBase } from '../prepare/prepare.ts';
import { runRole, type RoleBrief } from '../run-role.ts';
import { WorkArea } from '../work-area.ts';
import { CodeHintFinder } from '../work/code-hints.ts';
import { tryOnBase } from './independent-tests.ts';

const MOST_STEPS = 10;
/** The index may have to be loaded again, or built, where a patch comes from elsewhere. Waiting costs less than searching. */
const RANKING_WAIT_MS = 120_000;

/** Has tests written from the issue alone, in a sandbox that has never held the patch. */
export function designTests(context: RoundContext): Promise<Postponed | undefined> {
  return runRole(context, {
    role: 'designer',
    instructions: DESIGNER_INSTRUCTIONS,
    model: reviewModelOf(context),
    mostSteps: MOST_STEPS,
    result: 'tests.designed',
    equip(context) {
      const { journal, repoState, signal } = context;
      const open = (): Promise<Workspace> => openCheckout(context);
      const area = new WorkArea({ open, journal, limits: repoState.config.limits, signal });
      const tools = [...lookUpActions(area, heldTexts(context)), bashAction(area), ...editingActions(area)];
      const actions = [...tools, handInAction(context, area), nothingToTestAction(journal)];
      return { brief: () => brief(context), actions, area, writes: true };
    },
  });
}

async function openCheckout(context: RoundContext): Promise<Workspace> {
  const { journal, signal } = context;
  const { environment } = await preparedBase(context);
  const checkpoints = eventsOf(journal.conversation, 'checkpoint');
  return environment.open({ commit: startOf(journal.round).commit, checkpoints }, signal);
}

async function brief(context: RoundContext): Promise<RoleBrief> {
  const { run, round } = context.journal;
  const { repository, recipe } = (await preparedBase(context)).environment;
  const paths = (await repository.listFiles(startOf(round).commit)).map(({ path }) => path);
  const hintFinder = new CodeHintFinder(context, reviewModelOf(context));
  const ranking = await hintFinder.rankWithin(RANKING_WAIT_MS).finally(() => hintFinder.stop());
  return { text: designerBrief(run, { paths, recipe, ranking }) };
}

function handInAction(context: RoundContext, area: WorkArea): Action {
  const { journal } = context;
  return defineAction({
    name: 'hand_in',
    description: 'Hand in the tests in your work tree. The harness runs them on it, and then on the fix.',
    schema: z.object({}),
    concludes: true,
    async run() {
      const capture = await area.handIn();
      if (capture.kind === 'refused')
        return failed(capture.refusals.map(({ path, reason }) => `${path}: ${reason}`).join('\n'));

      const design = await tryOnBase(context, capture.patch);
      const { failing, unloaded, guards = [] } = design;
      const results = eventsOf(journal.conversation, 'action.finished');
      if (failing.length + unloaded.length === 0 && !results.some(({ tag }) => tag === 'no-test-fails'))
        return { ...failed(NO_TEST_FAILS), tag: 'no-test-fails' };
      await journal.append({ type: 'tests.designed', design });
      const output = `Kept ${count(failing.length, 'failing test')} and ${count(guards.length, 'guard')}${unloaded.length > 0 ? ', and the tests that do not load yet' : ''}.`;
      return { output, outcome: { kind: 'accepted' } };
    },
  });
}

/** For the designer, giving up is a result like any other: some changes have no effect that a test could show. */
function nothingToTestAction(journal: Journal): Action {
  return defineAction({
    name: 'give_up',
    description: 'Finish without tests, because no test can show what was asked.',
    schema: z.object({ reason: words }),
    async run({ reason }) {
      const design = { patch: pack(''), failing: [], unloaded: [], nothingToTest: reason };
      await journal.append({ type: 'tests.designed', design });
      return { output: 'Noted.', outcome: { kind: 'accepted' } };
    },
  });
}
