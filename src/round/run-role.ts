import type { Action } from '../agent/action.ts';
import { isRunningOut, limitReached } from '../agent/budget.ts';
import { answerInterruptedCalls } from '../agent/open-conversation.ts';
import { RESTORED } from '../agent/prompts/notices.ts';
import { LAST_STEP } from '../agent/prompts/roles.ts';
import { faultyRepliesInARow } from '../agent/stuck.ts';
import { messageOf } from '../base/errors.ts';
import { oneLine } from '../base/text.ts';
import type { Journal } from '../events/journal.ts';
import { stopped, type Outcome, type Postponed, type Stop } from '../events/outcome.ts';
import type { Role } from '../events/review.ts';
import { addUsage, NO_USAGE } from '../events/round-state.ts';
import { eventsOf, type EventOf, type LoggedEvent } from '../events/run-event.ts';
import type { Model } from '../model/model.ts';
import { ROLE_NAMES } from '../render/phrases.ts';
import { contextOfRole, type RoundContext } from './context.ts';
import { converse } from './converse.ts';
import { isLastChance, rethrowIfFatal } from './faults.ts';
import { preparedBase } from './prepare/prepare.ts';
import type { WorkArea } from './work-area.ts';

const MOST_FAULTY_REPLIES = 2;
/** The programmer waits out an outage for minutes. A finished patch should not wait so long for another role. */
const MOST_WAITS = 3;
const LONGEST_WAIT_MS = 60_000;

const NO_BUDGET = 'had no budget left';
const NO_ANSWER = 'got no answer from the model';
const FAILED = 'could not be run';

export type RoleBrief = Pick<EventOf<'message'>, 'text' | 'tag'>;

/** A role beside the programmer: the test designer, the critic, the judge or the reflection. */
export interface RoleDefinition {
  role: Role;
  instructions: string;
  model: Model;
  mostSteps: number;
  /** The event that holds the role's result. One of its actions appends it, and ends the loop. */
  result: LoggedEvent['type'];
  /** The verdict, for a role that began without it, if it has to be told now. Its result then has to follow that. */
  verdictNews?(conversation: readonly LoggedEvent[]): string | undefined;
  /** Gives what the role works with, in its own context. It is not called for a role that will not ask the model again. */
  equip(context: RoundContext): {
    brief: () => Promise<RoleBrief>;
    actions: Action[];
    area?: WorkArea;
    /** The role changes files, so they are checkpointed after each step. */
    writes?: boolean;
  };
}

/**
 * Runs a role to its end, from wherever the log stands. However the role fails, the failure is only recorded. A role
 * that is run early is left open if it has yet to hear the verdict, or met a fault, which sharing the model or the engine
 * may have caused. The review takes it up again.
 */
export async function runRole(
  roundContext: RoundContext,
  definition: RoleDefinition,
): Promise<Postponed | undefined> {
  const { role, model } = definition;
  const context = contextOfRole(roundContext, role);
  const { journal } = context;
  const isEarly = journal.round.early[role] !== undefined;
  const own = (): LoggedEvent[] => journal.conversation;
  const hasResult = (events = own()): boolean => events.some(({ type }) => type === definition.result);

  if (hasResult()) await tellVerdict(journal, definition);
  const ending = hasResult(sinceVerdict(own()))
    ? undefined
    : await takeSteps(context, definition).catch((error: unknown) => {
        rethrowIfFatal(error, context);
        context.onProgress(`The ${ROLE_NAMES[role]} failed: ${oneLine(messageOf(error), 300)}`);
        return FAILED;
      });
  if (typeof ending === 'object') return ending;
  const mayFareBetter = !hasResult() && (ending === FAILED || ending === NO_ANSWER);
  if (isEarly && (mayFareBetter || definition.verdictNews)) return undefined;

  const replies = eventsOf(own(), 'model.replied');
  const isReviewModel = model === context.resources.model?.reviewer;
  await journal.append({
    type: 'role.ended',
    role,
    unfinished: hasResult() ? undefined : ending,
    model: isReviewModel && replies.length > 0 ? model.name : undefined,
    steps: replies.length,
    usage: replies.map(({ reply }) => reply.usage).reduce(addUsage, NO_USAGE),
    durationMs: timeOfSteps(own()),
  });
  return undefined;
}

async function tellVerdict(journal: Journal, definition: RoleDefinition): Promise<void> {
  const { conversation } = journal;
  const text = conversation.some(isVerdictNews) ? undefined : definition.verdictNews?.(conversation);
  if (!text) return;
  await answerInterruptedCalls(journal);
  await journal.append({ type: 'message', text, tag: 'verdict' });
}

function isVerdictNews(event: LoggedEvent): boolean {
  return event.type === 'message' && event.tag === 'verdict';
}

function sinceVerdict(conversation: LoggedEvent[]): LoggedEvent[] {
  return conversation.slice(conversation.findIndex(isVerdictNews) + 1);
}

/** Roles leave the last tenth of the budget to the programmer, whom a maintainer may yet ask for more. */
export function hasBudget({ journal, repoState }: RoundContext): boolean {
  return !isRunningOut(journal.round, repoState.config.limits);
}

/** Returns what to say should the role have no result, in words that follow the role's name. */
async function takeSteps(context: RoundContext, definition: RoleDefinition): Promise<string | Postponed> {
  const { journal, repoState, onProgress } = context;
  const { limits } = repoState.config;
  const { role, instructions, mostSteps } = definition;
  const own = (): LoggedEvent[] => journal.conversation;
  const steps = (): number => eventsOf(own(), 'model.replied').length;
  const bound = (): Stop | undefined => {
    if (!hasBudget(context)) return stopped('limit', NO_BUDGET, '');
    if (faultyRepliesInARow(own()) >= MOST_FAULTY_REPLIES) return stopped('stuck', 'gave no valid reply', '');
    // News of the verdict always gets one reply.
    const isOut = steps() >= mostSteps && eventsOf(sinceVerdict(own()), 'model.replied').length > 0;
    return isOut ? stopped('stuck', 'ran out of steps', '') : undefined;
  };
  const ended =
    eventsOf(sinceVerdict(own()), 'action.finished').find(({ outcome }) => outcome)?.outcome ?? bound();
  if (ended) return describe(ended);
  if (isLastChance(context)) return 'was interrupted';

  const { brief, actions, area, writes } = definition.equip(context);
  try {
    // Setting up again must not count as the role's time, nor come after a reply has been paid for.
    if (writes) await preparedBase(context);
    const outcome = await converse(context, {
      role,
      instructions,
      async brief() {
        const { text, tag } = await brief();
        return { text: `${text}\n\nBudget: ${mostSteps} steps.`, tag };
      },
      resumeNotice: () => (writes && steps() > 0 ? RESTORED : undefined),
      model: withFewWaits(definition.model),
      actions,
      area,
      limits,
      bound,
      async beforeStep() {
        await tellVerdict(journal, definition);
        const isTold = eventsOf(own(), 'message').some(({ tag }) => tag === 'last-step');
        if (steps() === mostSteps - 1 && !isTold)
          await journal.append({ type: 'message', text: LAST_STEP, tag: 'last-step' });
      },
      afterStep: () => writes && area?.startCheckpoint(),
    });
    if (outcome.kind === 'postponed') return outcome;
    if (outcome.kind === 'stopped' && outcome.cause === 'model') onProgress(oneLine(outcome.reason, 300));
    return limitReached(journal.round, limits) ? NO_BUDGET : describe(outcome);
  } finally {
    await area?.close();
  }
}

function describe(outcome: Outcome): string {
  if (outcome.kind !== 'stopped') return 'gave no result';
  if (outcome.cause === 'stuck') return outcome.remedy ? 'was stuck' : outcome.reason;
  if (outcome.cause === 'limit') return NO_BUDGET;
  return outcome.cause === 'gave-up' ? 'gave up' : NO_ANSWER;
}

function withFewWaits(model: Model): Model {
  return {
    ...model,
    async complete(request) {
      const givingUp = new AbortController();
      let waits = 0;
      const onWait = (reason: string, waitMs: number): void => {
        waits += 1;
        if (waits > MOST_WAITS || waitMs > LONGEST_WAIT_MS) givingUp.abort(reason);
        else request.onWait?.(reason, waitMs);
      };
      const signal = AbortSignal.any([request.signal, givingUp.signal]);
      return model.complete({ ...request, signal, onWait }).catch((error: unknown) => {
        if (request.signal.aborted || !givingUp.signal.aborted) throw error;
        return { kind: 'failed', message: String(givingUp.signal.reason), remedy: '', outage: {} };
      });
    },
  };
}

/** Between its steps a role may wait for the suite, for budget or for a worker, and none of that is its own time. */
function timeOfSteps(conversation: readonly LoggedEvent[]): number {
  const timed = [...eventsOf(conversation, 'model.replied'), ...eventsOf(conversation, 'action.finished')];
  return timed.reduce((sum, { durationMs }) => sum + durationMs, 0);
}
