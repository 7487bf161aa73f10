import { firstFew, paragraphs } from '../../base/text.ts';
import type { ModelReply } from '../../events/model-reply.ts';
import type { MoveCause, Plan, Start } from '../../events/run-event.ts';
import type { Warning } from '../../events/verification.ts';
import { whyMoved } from '../../render/phrases.ts';

const NO_ACTION =
  'Your reply called no action, so nothing happened. Call one through the function-calling interface. To finish, call one of those that end the work.';

export const TEXT_IS_NOT_RUN =
  'Code or a call in your text was not run or saved. Use bash to run a command, and edit or create to change a file. A call must be complete JSON, at the end of the reply.';

export const CUT_OFF =
  'Your reply was cut off at the output limit, so its last action did not run. Think more briefly, and write large files in several parts.';

export const AFTER_THE_END = 'Not run: an earlier action of this reply ended the work.';

export const AFTER_A_FAILURE = 'Not run, because an earlier action of this reply failed. Look at that first.';

export const INTERRUPTED =
  'The worker was interrupted before this action returned. It has not been run again.';

const WHAT_IS_LOST =
  "The repository's files are as they were at the last checkpoint. Your latest edits may be missing, and so are running processes, " +
  'packages that you installed and files outside the repository. Check `git status` and `git diff` before you go on.';

export const RESTORED = `You are in a new sandbox. ${WHAT_IS_LOST}`;

export const STARTED_AFRESH = 'You are in a new sandbox. Nothing that you installed or changed is there.';

export const CONTINUED =
  'You are in a new sandbox. Your edits are there; running processes, packages that you installed and files outside the repository are not.';

export const SANDBOX_LOST = `The sandbox died, so this action did not finish. It has been replaced. ${WHAT_IS_LOST}`;

export const RUNNING_OUT =
  'Less than a tenth of your budget is left. Finish now: hand in what works, or give up and say what you found.';

export const LARGER_WINDOW =
  "Set `FIXWRIGHT_CONTEXT_TOKENS` to the server's window if it is small, so that the prompt is shortened to suit. Failing that, use a larger window or shorten the issue. Then comment `/agent retry`.";

export const PLAN_FIRST =
  'This repository wants a plan approved before any edit. Investigate, then call plan; that pauses your work until a maintainer answers. Changes to files made before then are discarded.';

export const PLAN_APPROVED = 'The plan is approved. Carry it out.';

export const ARRIVED_BEFORE_PUBLISHING =
  'Nothing has been published yet, because more arrived from the maintainers. Your edits are still in the work tree. Take it into account, then submit again.';

export const SUBMIT_AGAIN = 'Check that it still works, and submit again.';

export const REPLY_DISCARDS_WORK =
  'Not posted: this would discard your edits. To answer and keep them, finish the work and submit, with your answer in `answers`. To discard them, reply again.';

export const NO_FAILING_TEST =
  'Nothing regressed, but no test fails without your change, so it is not proven. Add a test that fails before the fix and passes after it, and submit again. ' +
  'If no test can show this change, as with a refactoring, submit again as it is.';

export function noAction({ text, cutOff, callError }: ModelReply): string {
  if (callError)
    return `Your call was malformed, so nothing ran. Make it again. The server said: ${callError}`;
  return paragraphs(
    cutOff ? CUT_OFF : NO_ACTION,
    /```|<tool_call>|"arguments"/.test(text) && TEXT_IS_NOT_RUN,
  );
}

export function staticErrors(errors: readonly string[]): string {
  return paragraphs(
    "The repository's own checks passed, or failed less, before your change.",
    ...errors,
    'Mend these and submit again. If they must stay, say why in your summary and submit again as it is.',
  );
}

export function scratchFiles(warnings: readonly Warning[]): string {
  const paths = warnings.filter(({ kind }) => kind === 'scratch-file').map(({ path }) => path);
  return paths.length > 0 ? `Unless they belong in the repository, first remove: ${paths.join(', ')}` : '';
}

export function formatted(paths: readonly string[]): string {
  return `The repository's formatter was run on ${paths.join(', ')} for this submission. Your work tree is as you left it.`;
}

/** Actions of earlier releases, which a resumed conversation may hold, and what does their work now. */
const SUCCESSORS = new Map([
  ['outline', 'definition or search'],
  ['references', 'search'],
  ['insert', 'edit'],
  ['replace_lines', 'edit'],
  ['rollback', 'edit, or git in bash'],
]);

export function unknownAction(name: string, known: readonly string[]): string {
  const successor = SUCCESSORS.get(name);
  const advice = successor ? ` Nothing ran: use ${successor}.` : '';
  return `There is no action named ${JSON.stringify(name)}.${advice} The actions are: ${known.join(', ')}.`;
}

export function refusedHosts(hosts: readonly string[], allowed: readonly string[]): string {
  const others =
    allowed.length > 0 ? `Only ${allowed.join(', ')} can be reached.` : 'No host can be reached.';
  return `The sandbox refused connections to ${hosts.slice(0, 10).join(', ')}. ${others} There is no way around this.`;
}

export function compactionNotice(kept: {
  steps: string;
  firstKept: number;
  plan: Plan;
  diff: string;
  ruledOut: string;
}): string {
  const { steps, firstKept, plan, diff, ruledOut } = kept;
  return paragraphs(
    `Your history was shortened to fit the context window. It goes on below from step ${firstKept}. Your edits are still in the work tree.`,
    steps && `Earlier steps:\n${steps}`,
    ruledOut && `What has not worked:\n${ruledOut}`,
    diff && `Your changes so far:\n${diff}`,
    plan.length > 0 &&
      `Your plan:\n${plan.map(({ text, done }) => `- [${done ? 'x' : ' '}] ${text}`).join('\n')}`,
  );
}

export function conflictsIn(paths: readonly string[]): string {
  return `These files are in conflict, with markers in the work tree where the conflict is in their text:\n${paths.join('\n')}\nResolve each so that both sides keep working, run the tests, and submit.`;
}

export function workMoved(move: { cause?: MoveCause; start: Start }, problem: string): string {
  return paragraphs(
    `${whyMoved(move)} while you worked, so nothing was published. You are now in a new sandbox on ${move.start.commit}, with your changes carried over. Keep what was done there. A file that was deleted there is gone with your changes to it: bring back nothing that was removed.`,
    problem,
  );
}

const MOST_PATHS = 20;

const REFLECT =
  'Before your next action, write down what went wrong, two other explanations that fit what you have seen, and which of them you will test next. Then do that.';

export function askForReflection(trouble: string): string {
  return `You have ${trouble}. ${REFLECT}`;
}

export function rolledBack(trouble: string, paths: readonly string[]): string {
  return paragraphs(
    `You have ${trouble}, and will be stopped if this goes on.`,
    paths.length > 0 &&
      `The files are back as they were before it began. Restored: ${firstFew(paths, MOST_PATHS)}.`,
    'Take another approach, or give up and say what is in the way.',
  );
}
