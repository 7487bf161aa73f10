import { blocksSandboxes } from '../base/errors.ts';
import { count, joinLines } from '../base/text.ts';
import type { Limits } from '../config/repo-config.ts';
import type { Journal } from '../events/journal.ts';
import type { Call, ModelReply } from '../events/model-reply.ts';
import { stopped, type Outcome, type Postponed, type Stop } from '../events/outcome.ts';
import { eventsOf } from '../events/run-event.ts';
import type { ActionSpec, Message, Model, ModelResult } from '../model/model.ts';
import { leastTokens } from '../model/usage.ts';
import { SandboxLostError } from '../sandbox/sandbox.ts';
import {
  failed,
  listedActions,
  type Action,
  type ActionResult,
  type Area,
  type StepCheck,
  type WorkHistory,
} from './action.ts';
import { deadlineOf, isRunningOut, limitReached, outOfTime } from './budget.ts';
import { compact, nearsWindow } from './compaction.ts';
import { askWithImages, fitImages, withinImageLimit } from './images.ts';
import * as notices from './prompts/notices.ts';
import { fitActions, fitOutput } from './small-window.ts';
import { completeNotingWaits } from './model-waits.ts';
import { correctCourse } from './stuck.ts';

const NO_TIME_LEFT = 'Not run: the time limit has been reached.';
const OUT_OF_TIME = 'Killed: the time limit has been reached.';

export interface Loop {
  journal: Journal;
  model: Model;
  actions: readonly Action[];
  limits: Limits;
  signal: AbortSignal;
  /** Where the actions run. A role without a sandbox has none. */
  area?: Area;
  /** The past of the work tree. A role that leaves no work behind has none. */
  history?: WorkHistory;
  /** A limit narrower than the round's. */
  bound?: () => Stop | undefined;
  /** Puts whatever has arrived from outside into the conversation. */
  beforeStep?: () => Promise<void>;
  /** Asked before each request to the model, so that nothing is spent past an operator's cap. */
  beforeReply?: () => Promise<Postponed | undefined>;
  /** Gets ready for a reply's actions. A reply is dropped when its conversation has been replaced meanwhile. */
  beforeActing?: (reply: ModelReply) => Promise<'act' | 'drop' | Postponed>;
  /** Called as the last action returns. May start work, such as a checkpoint, that overlaps the model's next answer. */
  afterStep?: () => void;
  onProgress: (line: string) => void;
}

/**
 * Thought, action, observation, until an action or a limit ends it. Carries on from wherever the log stands.
 * `unstarted` is a reply in the log none of whose calls has begun.
 */
export async function runLoop(loop: Loop, unstarted?: ModelReply): Promise<Outcome | Postponed> {
  for (let given = unstarted; ; given = undefined) {
    loop.signal.throwIfAborted();
    const reply = given ?? (await nextReply(loop));
    if ('kind' in reply) return reply;
    const readiness = (await loop.beforeActing?.(reply)) ?? 'act';
    if (readiness === 'drop') continue;
    if (readiness !== 'act') return readiness;
    const outcome = await act(loop, reply);
    if (outcome) return outcome;
    await advise(loop, reply);
  }
}

async function nextReply(loop: Loop): Promise<ModelReply | Stop | Postponed> {
  const { journal, limits } = loop;
  // While sandboxes cannot be had, each try would pay for a step that cannot be carried out.
  if (blocksSandboxes(journal.round.outage?.service)) await loop.area?.open();
  await loop.beforeStep?.();
  const stop =
    limitReached(journal.round, limits) ?? loop.bound?.() ?? (await correctCourse(journal, loop.history));
  return stop ?? (await loop.beforeReply?.()) ?? askModel(loop);
}

async function askModel(loop: Loop): Promise<ModelReply | Stop> {
  const { journal, model } = loop;
  const actions = (): readonly ActionSpec[] => fitActions(listedActions(loop.actions), model);
  await fitImages(journal, model);
  while (nearsWindow(journal.conversation, model.contextTokens, actions())) {
    const compaction = await compact(journal, loop.history);
    if (!compaction) break;
    await journal.append(compaction);
  }

  const startedMs = Date.now();
  const deadline = deadlineOf(journal.round, loop.limits);
  const [start] = eventsOf(journal.conversation, 'conversation.started');
  const ask = async (messages: Message[]): Promise<ModelResult | Stop> => {
    const prompt = { instructions: start?.instructions ?? '', messages, actions: actions() };
    try {
      return (
        overflowOf(prompt, model) ??
        (await completeNotingWaits(loop, {
          ...prompt,
          cacheKey: `fixwright-${start?.at}`,
          signal: AbortSignal.any([loop.signal, deadline]),
        }))
      );
    } catch (error) {
      if (loop.signal.aborted || !deadline.aborted) throw error;
      loop.area?.interrupt();
      return outOfTime(loop.limits);
    }
  };
  for (;;) {
    const result = await askWithImages(journal, ask);
    switch (result.kind) {
      case 'stopped':
        return result;
      case 'failed':
        return stopped('model', `The model could not be used: ${result.message}`, result.remedy);
      case 'reply':
        await journal.append({
          type: 'model.replied',
          role: journal.role,
          reply: result.reply,
          durationMs: Date.now() - startedMs,
        });
        return result.reply;
      case 'overflow': {
        const compaction = await compact(journal, loop.history);
        if (!compaction)
          return stopped(
            'model',
            `The task does not fit the model's context window: ${result.message}`,
            notices.LARGER_WINDOW,
          );
        await journal.append(compaction);
      }
    }
  }
}

/** Some servers cut an opening that is too long instead of refusing it. Later requests are kept short by compaction. */
function overflowOf(
  prompt: Parameters<typeof leastTokens>[0],
  { contextTokens }: Model,
): ModelResult | undefined {
  if (!contextTokens || prompt.messages.some(({ role }) => role === 'assistant')) return undefined;
  const tokens = leastTokens(prompt);
  if (tokens <= contextTokens) return undefined;
  return {
    kind: 'overflow',
    message: `it takes over ${count(tokens, 'token')}, and the window holds ${count(contextTokens, 'token')}.`,
  };
}

async function act(loop: Loop, reply: ModelReply): Promise<Outcome | undefined> {
  let outcome: Outcome | undefined;
  let troubled = false;
  const checks = new Map<string, StepCheck>();
  const deadline = deadlineOf(loop.journal.round, loop.limits);
  for (const call of reply.calls) {
    const startedMs = Date.now();
    const result: ActionResult = outcome
      ? failed(notices.AFTER_THE_END)
      : withinImageLimit(await perform(loop, call, { reply, troubled, deadline }), loop.journal.round);
    if (result.check && !checks.has(result.check.subject)) checks.set(result.check.subject, result.check);
    const isLast = call === reply.calls.at(-1);
    const goesOn = !outcome && !result.outcome && !deadline.aborted;
    const warnings = isLast && goesOn ? await warningsOf([...checks.values()]) : [];
    if (isLast) loop.afterStep?.();
    const { status = 'done' } = result;
    await loop.journal.append({
      type: 'action.finished',
      callId: call.id,
      output: joinLines(fitOutput(result, loop.model), ...warnings),
      image: result.image,
      status,
      tag: result.tag,
      outcome: result.outcome,
      durationMs: Date.now() - startedMs,
    });
    outcome ??= result.outcome;
    troubled ||= status !== 'done';
  }
  return outcome ?? (deadline.aborted ? outOfTime(loop.limits) : undefined);
}

async function warningsOf(checks: readonly StepCheck[]): Promise<(string | undefined)[]> {
  try {
    return await Promise.all(checks.map((check) => check.warning()));
  } catch (error) {
    // The model has been told of a lost sandbox already, or will be by its next action.
    if (error instanceof SandboxLostError) return [];
    throw error;
  }
}

interface StepSoFar {
  reply: ModelReply;
  /** An earlier action of the reply has failed. */
  troubled: boolean;
  deadline: AbortSignal;
}

async function perform(
  loop: Loop,
  call: Call,
  { reply, troubled, deadline }: StepSoFar,
): Promise<ActionResult> {
  if (deadline.aborted) return failed(NO_TIME_LEFT);
  const action = loop.actions.find(({ spec }) => spec.name === call.name);
  if (!action)
    return {
      status: 'faulty',
      output: notices.unknownAction(
        call.name,
        listedActions(loop.actions).map(({ name }) => name),
      ),
    };
  if (reply.cutOff && call === reply.calls.at(-1)) return { status: 'faulty', output: notices.CUT_OFF };
  if (action.concludes && troubled) return failed(notices.AFTER_A_FAILURE);
  const interrupt = (): void => loop.area?.interrupt();
  // Work that was handed in on time is judged to the end, which costs no more steps.
  if (!action.concludes) deadline.addEventListener('abort', interrupt);
  try {
    return await action.run(call.arguments);
  } catch (error) {
    if (deadline.aborted && !action.concludes && !loop.signal.aborted) return failed(OUT_OF_TIME);
    if (error instanceof SandboxLostError) return failed(notices.SANDBOX_LOST);
    throw error;
  } finally {
    deadline.removeEventListener('abort', interrupt);
  }
}

/** Tells the model what it cannot see from its results. */
async function advise({ journal, limits }: Loop, reply: ModelReply): Promise<void> {
  const tell = (text: string): Promise<void> => journal.append({ type: 'message', text });
  if (reply.calls.length === 0) await tell(notices.noAction(reply));
  else if (reply.text.includes('<tool_call>')) await tell(notices.TEXT_IS_NOT_RUN);
  const warned = (): boolean =>
    eventsOf(journal.round.events, 'message').some(({ tag }) => tag === 'running-out');
  // Another role is stopped instead, and must not use up the programmer's one warning.
  if (!journal.role && isRunningOut(journal.round, limits) && !warned())
    await journal.append({ type: 'message', text: notices.RUNNING_OUT, tag: 'running-out' });
}
