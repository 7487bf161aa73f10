// Brings the repository's written rules and skills to the roles. All are read from the base, so that neither a patch
// nor a pull request can rewrite the rules that it is held to.
import { posix } from 'node:path';
import { failed, type ActionResult } from '../agent/action.ts';
import { isRunningOut } from '../agent/budget.ts';
import { repositoryPath } from '../agent/files/sandbox-files.ts';
import { unlessLost } from '../agent/open-conversation.ts';
import { describeLateGuides } from '../agent/prompts/code-hints.ts';
import { CommittedTexts } from '../agent/prompts/committed-texts.ts';
import { readGuides, readScopedGuides } from '../agent/prompts/guides.ts';
import { describeSkills, findSkills } from '../agent/prompts/skills.ts';
import { fitGuides } from '../agent/small-window.ts';
import { stepsOf } from '../agent/steps.ts';
import { lastSubmission } from '../events/round-state.ts';
import { eventsOf, type Guide, type LoggedEvent } from '../events/run-event.ts';
import type { Run } from '../events/run-state.ts';
import type { Patch } from '../git/repository.ts';
import type { Model } from '../model/model.ts';
import { argumentsOf } from '../render/calls.ts';
import { modelOf, type RoundContext } from './context.ts';
import type { WorkArea } from './work-area.ts';

/** Later rules stay through compaction, so a conversation gets only so many. The critic gets the rest. */
const MOST_LATE_BYTES = 18_000;
/** Files that were only viewed may never be edited, so their rules leave room for those of files that are. */
const MOST_LATE_BYTES_FOR_VIEWS = 6000;
const MOST_RETURNS = 2;

export function rulesCommitOf({ journal, repoState }: RoundContext): string {
  return (repoState.trusted ?? journal.round.preparation?.base ?? repoState.base).commit;
}

export function baseTexts(context: RoundContext): Promise<CommittedTexts> {
  return CommittedTexts.of(context.repoState.repository, rulesCommitOf(context));
}

export async function skillsForBrief(context: RoundContext, model: Model): Promise<string> {
  return describeSkills(await findSkills(await baseTexts(context)), model);
}

function guidesIn(conversation: readonly LoggedEvent[]): Guide[] {
  return conversation.flatMap((event) => ('guides' in event && event.guides) || []);
}

/** The rules that the programmer was given, and any others for the patch's files. Some patches had no programmer. */
export async function guidesForCritic(context: RoundContext): Promise<Guide[]> {
  const { run, round } = context.journal;
  const { files } = lastSubmission(round);
  const told = guidesIn(run.conversation);
  const first =
    told.length > 0 ? told : await readGuides(context.repoState.repository, rulesCommitOf(context), []);
  return [...first, ...(await readScopedGuides(await baseTexts(context), files, first))];
}

function lateBytes({ conversation }: Run): number {
  const late = guidesIn(eventsOf(conversation, 'message'));
  return Buffer.byteLength(late.map(({ text }) => text).join(''));
}

/** The rules for these files that the programmer has not been given. */
async function unreadGuides(context: RoundContext, paths: readonly string[]): Promise<Guide[]> {
  const { run } = context.journal;
  if (paths.length === 0 || lateBytes(run) >= MOST_LATE_BYTES) return [];
  const guides = await readScopedGuides(await baseTexts(context), paths, guidesIn(run.conversation));
  return [...fitGuides(guides, modelOf(context))];
}

/**
 * Holds back a patch to files whose rules the programmer has not seen, because it wrote them with a command or in the
 * same reply. A round that is short of budget goes on instead, and leaves those rules to the critic.
 */
export async function returnForRules(context: RoundContext, patch: Patch): Promise<ActionResult | undefined> {
  const { journal, repoState } = context;
  const returns = eventsOf(journal.run.conversation, 'action.finished').filter(
    ({ tag }) => tag === 'unread-rules',
  );
  if (returns.length >= MOST_RETURNS || isRunningOut(journal.round, repoState.config.limits))
    return undefined;
  const guides = await unreadGuides(context, pathsIn(patch));
  if (guides.length === 0) return undefined;
  const output =
    'Not submitted yet: rules that you have not seen apply to these files. They follow. Check your work against them, and submit again.';
  return { ...failed(output), tag: 'unread-rules' };
}

/**
 * Gives the programmer the rules for the files that its last step viewed, edited or tried to hand in. A model views a
 * file before it edits it, so it then has the rules in time, and may edit and submit in one reply.
 */
export async function tellRules(context: RoundContext, area: WorkArea): Promise<void> {
  const { journal } = context;
  const step = stepsOf(journal.run.conversation).at(-1);
  // After a step that ended the work, the model may only have a comment to read, which needs no sandbox.
  if (!step || !journal.round.preparation || step.results.some(({ outcome }) => outcome)) return;
  const actions = ['edit', 'create', ...(lateBytes(journal.run) < MOST_LATE_BYTES_FOR_VIEWS ? ['view'] : [])];
  const touched = step.replied.reply.calls.flatMap((call, index) => {
    const { path } = argumentsOf(call);
    const isDone = actions.includes(call.name) && step.results[index]?.status === 'done';
    return isDone && typeof path === 'string' ? path : [];
  });
  const wasReturned = step.results.some((result) => result.tag === 'unread-rules');

  async function touchedPaths(): Promise<string[]> {
    if (wasReturned) {
      const capture = await area.use((workspace) => workspace.capture(area.signal));
      if (capture.kind === 'patch') return pathsIn(capture.patch);
    }
    if (!touched.some((path) => posix.isAbsolute(path))) return touched.map((path) => posix.normalize(path));
    const { sandbox } = await area.open();
    return touched.flatMap((path) => repositoryPath(sandbox, path) ?? []);
  }
  const guides = await unreadGuides(context, (await unlessLost(journal, touchedPaths())) ?? []);
  if (guides.length > 0) await journal.append({ type: 'message', text: describeLateGuides(guides), guides });
}

function pathsIn({ changes }: Patch): string[] {
  return changes.map(({ path }) => path);
}
