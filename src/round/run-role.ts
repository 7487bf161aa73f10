import type { Action } from '../agent/action.ts';
import { isRunningOut, limitReached } from '../agent/budget.ts';
import { RESTORED } from '../agent/prompts/notices.ts';
import { LAST_STEP } from '../agent/prompts/roles.ts';
import { faultyRepliesInARow } from '../agent/stuck.ts';
import { messageOf } from '../base/errors.ts';
import { oneLine } from '../base/text.ts';
import { stopped, type Outcome, type Postponed, type Stop } from '../events/outcome.ts';
import type { Role } from '../events/review.ts';
import { addUsage, NO_USAGE } from '../events/round-state.ts';
import { endsIdleTime, eventsOf, type LoggedEvent } from '../events/run-event.ts';
import type { Model } from '../model/model.ts';
import { ROLE_NAMES } from '../render/phrases.ts';
import type { RoundContext } from './context.ts';
import { converse } from './converse.ts';
import { isLastChance, rethrowIfFatal } from './faults.ts';
import { preparedBase } from './prepare/prepare.ts';
import type { WorkArea } from './work-area.ts';

const MOST_FAULTY_REPLIES = 2;
/** The programmer waits out an outage for minutes. A finished patch should not wait so long for another role. */
const MOST_WAITS = 3;
const LONGEST_WAIT_MS = 60_000;

const NO_BUDGET = 'had no budget left';

/** A role beside the programmer: the test designer, the critic, the judge or the reflection. */
export interface RoleDefinition {
  role: Role;
  instructions: string;
  model: Model;
  mostSteps: number;
  /** The event that holds the role's result. One of its actions appends it, and ends the loop. */
  result: LoggedEvent['type'];
  /** Gives what the role works with. It is not called for a role that will not ask the model again. */
  equip(): {
    brief: () => Promise<string>;
    actions: Action[];
    area?: WorkArea;
    /** The role changes files, so they are checkpointed after each step. */
    writes?: boolean;
  };
}

/** Runs a role to its end, from wherever the log stands. However the role fails, the failure is only recorded. */
export async function runRole(
  context: RoundContext,
  definition: RoleDefinition,
): Promise<Postponed | undefined> {
  const { journal } = context;
  const { role, model } = definition;
  const own = (): LoggedEvent[] => (journal.round.role === role ? journal.run.conversation : []);
  const hasResult = (): boolean => own().some(({ type }) => type === definition.result);

  const ending = hasResult()
    ? undefined
    : await takeSteps(context, definition, own).catch((error: unknown) => {
        rethrowIfFatal(error, context);
        context.onProgress(`The ${ROLE_NAMES[role]} failed: ${oneLine(messageOf(error), 300)}`);
        return 'could not be run';
      });
  if (typeof ending === 'object') return ending;

  const replies = eventsOf(own(), 'model.replied');
  const isReviewModel = model === context.resources.model?.reviewer;
  await journal.append({
    type: 'role.ended',
    role,
    unfinished: hasResult() ? undefined : ending,
    model: isReviewModel && replies.length > 0 ? model.name : undefined,
    steps: replies.length,
    usage: replies.map(({ reply }) => reply.usage).reduce(addUsage, NO_USAGE),
    durationMs: activeMs(own()),
  });
  return undefined;
}

/** Roles leave the last tenth of the budget to the programmer, whom a maintainer may yet ask for more. */
export function hasBudget({ journal, repoState }: RoundContext): boolean {
  return !isRunningOut(journal.round, repoState.config.limits);
}

/** Returns what to say should the role have no result, in words that follow the role's name. */
async function takeSteps(
  context: RoundContext,
  definition: RoleDefinition,
  own: () => LoggedEvent[],
): Promise<string | Postponed> {
  const { journal, repoState, onProgress } = context;
  const { limits } = repoState.config;
  const { role, instructions, mostSteps } = definition;
  const steps = (): number => eventsOf(own(), 'model.replied').length;
  const bound = (): Stop | undefined => {
    if (!hasBudget(context)) return stopped('limit', NO_BUDGET, '');
    if (faultyRepliesInARow(own()) >= MOST_FAULTY_REPLIES) return stopped('stuck', 'gave no valid reply', '');
    return steps() >= mostSteps ? stopped('stuck', 'ran out of steps', '') : undefined;
  };
  const ended = eventsOf(own(), 'action.finished').find(({ outcome }) => outcome)?.outcome ?? bound();
  if (ended) return describe(ended);
  if (isLastChance(context)) return 'was interrupted';

  const { brief, actions, area, writes } = definition.equip();
  try {
    // Setting up again must not count as the role's time, nor come after a reply has been paid for.
    if (writes) await preparedBase(context);
    const outcome = await converse(context, {
      role,
      instructions,
      brief: async () => ({ text: `${await brief()}\n\nBudget: ${mostSteps} steps.` }),
      resumeNotice: () => (writes && steps() > 0 ? RESTORED : undefined),
      model: withFewWaits(definition.model),
      actions,
      area,
      limits,
      bound,
      async beforeStep() {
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
  return outcome.cause === 'gave-up' ? 'gave up' : 'got no answer from the model';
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

function activeMs(events: readonly LoggedEvent[]): number {
  const gaps = events.map((event, index) =>
    endsIdleTime(event) ? 0 : Date.parse(event.at) - Date.parse(events[index - 1]?.at ?? event.at),
  );
  return gaps.reduce((sum, gapMs) => sum + gapMs, 0);
}
