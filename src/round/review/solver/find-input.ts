// The critic's action that asks the solver for an input. The solver only advises: an input counts once it is replayed.
import { z } from 'zod';
import { defineAction, failed, type Action, type WorkspaceAccess } from '../../../agent/action.ts';
import { countArgument, processText } from '../../../agent/actions/arguments.ts';
import {
  FIND_INPUT_CODE,
  FIND_INPUT_DESCRIPTION,
  FIND_INPUT_GOAL,
  inputNotReplayed,
  inputNotRun,
  inputReplayed,
  noInputFound,
  notPureEnough,
  searchAdvice,
  solverFailed,
  solverUnavailable,
} from '../../../agent/prompts/solver.ts';
import { lastSubmission, startOf } from '../../../events/round-state.ts';
import { eventsOf } from '../../../events/run-event.ts';
import type { Run } from '../../../events/run-state.ts';
import type { FoundInput, SolverSearch } from '../../../events/solver.ts';
import { diffBaseOf } from '../../../git/merge.ts';
import { canBeShownByTest, isCode, isNamedLikeTests } from '../../../git/path-kinds.ts';
import type { RoundContext } from '../../context.ts';
import { preparedBase } from '../../prepare/prepare.ts';
import { replayExample } from '../before-and-after.ts';
import { askCrossHair, type SolverAnswer, type SolverRequest } from './crosshair.ts';
import { confirmsInput, replayCommand } from './replay.ts';

const USUAL_SECONDS = 20;
/** The code is part of the example that a maintainer reads. */
const MOST_CODE_CHARACTERS = 2500;

/** What the critic is told, and what the log keeps. */
interface Conclusion extends SolverSearch {
  output: string;
}

/** The changed source files that the critic is to search over. There are none while the setting is off. */
function searchedFiles({ journal, repoState }: RoundContext): string[] {
  if (!repoState.config.solver) return [];
  const { files } = lastSubmission(journal.round);
  return files.filter((path) => isCode(path) && canBeShownByTest(path) && !isNamedLikeTests(path));
}

function pythonFiles(context: RoundContext): string[] {
  return searchedFiles(context).filter((path) => path.endsWith('.py'));
}

/** What the setting adds to the critic's brief. */
export async function solverBrief(context: RoundContext): Promise<string> {
  if (searchedFiles(context).length === 0) return '';
  const { commands, directory } = (await preparedBase(context)).environment.recipe;
  const testCommand = `${commands.test}${directory ? ` (in ${directory})` : ''}`;
  return searchAdvice({ hasSolver: pythonFiles(context).length > 0, testCommand });
}

/** What the setting adds to the critic's actions. */
export function solverActions(context: RoundContext, area: WorkspaceAccess): Action[] {
  const changed = pythonFiles(context);
  if (changed.length === 0) return [];
  const { commandSeconds } = area.limits;
  const usualSeconds = Math.min(USUAL_SECONDS, commandSeconds);
  const action = defineAction({
    name: 'find_input',
    description: FIND_INPUT_DESCRIPTION,
    schema: z.object({
      goal: z.enum(['contract', 'difference']).describe(FIND_INPUT_GOAL),
      code: processText.max(MOST_CODE_CHARACTERS).describe(FIND_INPUT_CODE),
      seconds: countArgument.describe(`Time limit. Default ${usualSeconds}, at most ${commandSeconds}.`),
    }),
    async run({ goal, code, seconds }) {
      const request: SolverRequest = {
        goal,
        code,
        changed,
        seconds: Math.min(seconds || usualSeconds, commandSeconds),
        baseFiles: goal === 'difference' ? await readBaseFiles(context, changed) : {},
      };
      const answer =
        failedInstallation(context) ??
        (await area.use((workspace) => askCrossHair(workspace, request, area.signal)));
      const { output, ...search } = await conclude(context, request, answer);
      await context.journal.append({ type: 'solver.searched', search });
      return ['faulty', 'failed', 'unavailable'].includes(search.outcome) ? failed(output) : { output };
    },
  });
  return [action];
}

/**
 * The command that a finding's example stands for: itself, or the replay of the solver's input that it names.
 * A name such as S9 that no input has stands for none.
 */
export function exampleCommand(
  run: Run,
  example: string | undefined,
): { command?: string; solverInput?: string } {
  const text = example?.trim() ?? '';
  const found = foundInputs(run).find(({ id, command }) => text === id || text === command);
  if (found) return { command: found.command, solverInput: found.input };
  return /^S\d+$/.test(text) ? {} : { command: example };
}

function foundInputs({ rounds }: Run): FoundInput[] {
  const events = rounds.flatMap((round) => eventsOf(round.events, 'solver.searched'));
  return events.flatMap(({ search }) => search.found ?? []);
}

/** An installation can take minutes to fail, so one reading tries it only once. */
function failedInstallation({ journal }: RoundContext): SolverAnswer | undefined {
  const last = eventsOf(journal.conversation, 'solver.searched').at(-1)?.search;
  return last?.outcome === 'unavailable' ? { outcome: 'unavailable', reason: last.reason ?? '' } : undefined;
}

async function readBaseFiles(
  { journal, repoState }: RoundContext,
  paths: readonly string[],
): Promise<Record<string, string>> {
  const commit = diffBaseOf(startOf(journal.round));
  const files: Record<string, string> = {};
  for (const path of paths) {
    const content = await repoState.repository.readFile(commit, path);
    if (content) files[path] = content.toString('base64');
  }
  return files;
}

async function conclude(
  context: RoundContext,
  request: SolverRequest,
  answer: SolverAnswer,
): Promise<Conclusion> {
  switch (answer.outcome) {
    case 'found':
      return replayInput(context, request, answer);
    case 'nothing':
      return { outcome: 'nothing', output: noInputFound(answer) };
    case 'impure':
      return { outcome: 'impure', output: notPureEnough(answer.effect) };
    case 'faulty':
      return { outcome: 'faulty', output: answer.reason };
    case 'failed':
      return { outcome: 'failed', output: solverFailed(answer.reason) };
    case 'unavailable':
      return { outcome: 'unavailable', reason: answer.reason, output: solverUnavailable(answer.reason) };
  }
}

async function replayInput(
  context: RoundContext,
  { goal, code }: SolverRequest,
  { input, seen, before }: Extract<SolverAnswer, { outcome: 'found' }>,
): Promise<Conclusion> {
  const { directory } = (await preparedBase(context)).environment.recipe;
  const command = replayCommand({ goal, code, input, before, directory });
  const example = await replayExample(context, command);
  if (example === 'not-run') return { outcome: 'not-replayed', output: inputNotRun(input) };
  if (example === 'passes' || !confirmsInput(goal, example))
    return { outcome: 'not-replayed', output: inputNotReplayed(input) };

  const id = `S${foundInputs(context.journal.run).length + 1}`;
  const output = inputReplayed({ id, input, seen, passesBefore: example.before.passes });
  return { outcome: 'replayed', found: { id, input, command }, output };
}
