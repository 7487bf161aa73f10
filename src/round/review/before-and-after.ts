// Runs one command on the code before the patch and on the code with it, so that the critic can compare behaviour.
import { z } from 'zod';
import { defineAction, type Action } from '../../agent/action.ts';
import { processText } from '../../agent/actions/arguments.ts';
import { describeCommandResult } from '../../agent/actions/bash.ts';
import { deadlineOf, remainingMs } from '../../agent/budget.ts';
import { messageOf } from '../../base/errors.ts';
import { oneLine, tail } from '../../base/text.ts';
import type { Example, ExampleRun } from '../../events/review.ts';
import { startOf } from '../../events/round-state.ts';
import { diffBaseOf } from '../../git/merge.ts';
import type { CommandResult } from '../../sandbox/sandbox.ts';
import type { Workspace } from '../../worktree/workspace.ts';
import type { RoundContext } from '../context.ts';
import { rethrowIfFatal } from '../faults.ts';
import { preparedBase } from '../prepare/prepare.ts';
import { submittedPatch } from '../submitted-patch.ts';
import { WorkArea } from '../work-area.ts';

/** An example is shown in the pull request, so only the end of its output is kept. */
const EXAMPLE_OUTPUT_BYTES = 400;

type Side = 'before' | 'after';

/** A sandbox on one side of the round's last patch. It opens on first use, and nothing in it is kept. */
export function throwawayArea(context: RoundContext, side: Side): WorkArea {
  const { journal, repoState, signal } = context;
  async function open(): Promise<Workspace> {
    const commit = diffBaseOf(startOf(journal.round));
    const tree = side === 'after' ? (await submittedPatch(context)).tree : undefined;
    const { environment } = await preparedBase(context);
    return environment.open({ commit, tree }, signal);
  }
  return new WorkArea({ open, limits: repoState.config.limits, signal });
}

/** Each side gets a new sandbox, so that nothing which the critic did earlier can change the result. */
async function runOn(context: RoundContext, side: Side, command: string): Promise<CommandResult> {
  const { limits } = context.repoState.config;
  const area = throwawayArea(context, side);
  const deadline = deadlineOf(context.journal.round, limits);
  deadline.addEventListener('abort', () => area.interrupt());
  const timeoutMs = limits.commandSeconds * 1000;
  try {
    return await area.use(({ sandbox }) => sandbox.run(command, { timeoutMs, signal: area.signal }));
  } finally {
    await area.close();
  }
}

export function compareAction(context: RoundContext): Action {
  const { commandSeconds } = context.repoState.config.limits;
  return defineAction({
    name: 'compare',
    description:
      'Run one command in two fresh checkouts, before the patch and with it, and see both outputs. ' +
      'Give a whole program in a heredoc that prints the results of the changed functions and their callers on many inputs.',
    schema: z.object({ command: processText }),
    async run({ command }) {
      const before = describeCommandResult(await runOn(context, 'before', command), commandSeconds);
      const after = describeCommandResult(await runOn(context, 'after', command), commandSeconds);
      if (before === after) return { output: `The same before and after:\n${after}` };
      return { output: `Before the patch:\n${before}\n\nWith the patch:\n${after}` };
    },
  });
}

/** Runs a critic's example on both sides. Without time or a sandbox for that, its finding has to do without it. */
export async function replayExample(
  context: RoundContext,
  command: string,
): Promise<Example | 'passes' | 'not-run'> {
  if (remainingMs(context.journal.round, context.repoState.config.limits) <= 0) return 'not-run';
  try {
    const after = toExampleRun(await runOn(context, 'after', command));
    if (after.passes) return 'passes';
    return { command, before: toExampleRun(await runOn(context, 'before', command)), after };
  } catch (error) {
    rethrowIfFatal(error, context);
    context.onProgress(`The critic's example could not be run: ${oneLine(messageOf(error), 300)}`);
    return 'not-run';
  }
}

function toExampleRun({ ending, exitCode, output }: CommandResult): ExampleRun {
  const note = ending === 'exited' ? '' : `[${ending}]`;
  const shown = `${tail(output.trim(), EXAMPLE_OUTPUT_BYTES)}\n${note}`.trim();
  return { passes: ending === 'exited' && exitCode === 0, output: shown };
}
