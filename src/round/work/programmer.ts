import { unansweredCalls } from '../../agent/conversation.ts';
import { openConversation } from '../../agent/open-conversation.ts';
import { REDACTED } from '../../base/redact.ts';
import type { Journal } from '../../events/journal.ts';
import type { ModelReply } from '../../events/model-reply.ts';
import type { Outcome, Postponed, Stop } from '../../events/outcome.ts';
import { unpack } from '../../events/packed-text.ts';
import { awaitsReading, needsSandbox } from '../../events/reading.ts';
import { programmersEvents } from '../../events/roles.ts';
import { startOf } from '../../events/round-state.ts';
import { eventsOf } from '../../events/run-event.ts';
import { checkoutOf, diffBaseOf } from '../../git/merge.ts';
import type { Workspace } from '../../worktree/workspace.ts';
import { modelOf, type RoundContext } from '../context.ts';
import { converse } from '../converse.ts';
import { isWaitedOut, recordOutage } from '../faults.ts';
import { prepare, preparedBase } from '../prepare/prepare.ts';
import { forReproducing } from '../reproduce/actions.ts';
import { passedJustNow } from '../verify/submit.ts';
import { WorkArea } from '../work-area.ts';
import { needsApproval, programmersActions } from './actions.ts';
import { Briefing } from './briefing.ts';
import { workHistoryOf } from './work-history.ts';

/**
 * Lets the model work on the round's requests, from the beginning or from wherever the log stands. Where it has
 * only comments to respond to, the environment and the sandbox wait for the first action that needs them.
 *
 * @param bound A limit narrower than the round's.
 */
export async function runProgrammer(
  context: RoundContext,
  bound?: () => Stop | undefined,
): Promise<Outcome | Postponed> {
  const { journal, repoState, signal } = context;
  const { round } = journal;
  const area = programmersArea(context);
  const briefing = new Briefing(context, area);
  const baseTests = testBaseMeanwhile(context);
  let isReady = false;

  async function getReady(): Promise<Postponed | undefined> {
    const postponed = round.preparation ? undefined : await prepare(context);
    if (postponed) return postponed;
    const { environment } = await preparedBase(context);
    // From a cached image of the default branch little can fail, so the sandbox starts while the model reads.
    const opening = area.open();
    if (!environment.warm || repoState.head) await opening;
    isReady = true;
    return undefined;
  }

  async function beforeActing(reply: ModelReply): Promise<'act' | 'drop' | Postponed> {
    if (!needsSandbox(reply)) return 'act';
    signal.throwIfAborted();
    const postponed = isReady ? undefined : await getReady();
    if (postponed) return postponed;
    if (round.isRepairingSetup) {
      // Setup failed, and the model looked for working commands in a conversation that replaced this one.
      await openConversation(journal, briefing.opening);
      return 'drop';
    }
    // The first action meets any other failure again.
    await area.open().catch((error: unknown) => {
      if (isWaitedOut(error, context)) throw error;
    });
    return 'act';
  }

  /** A reply that found no sandbox is carried out after the outage, and so is not paid for twice. */
  async function keepReply(error: unknown): Promise<never> {
    throw isWaitedOut(error, context) ? await recordOutage(error, context, true) : error;
  }

  try {
    const unstarted = unstartedReply(journal);
    const postponed = unstarted || awaitsReading(round) ? undefined : await getReady();
    if (postponed) return postponed;
    const actions = programmersActions(context, area);
    const result = await converse(context, {
      ...briefing.opening,
      unstarted,
      model: modelOf(context),
      actions: round.isReproducing ? forReproducing(actions, context, area) : actions,
      limits: repoState.config.limits,
      bound,
      area: { open: async () => round.preparation && area.open(), interrupt: () => area.interrupt() },
      history: workHistoryOf(area, journal),
      beforeStep: () => briefing.tellNews(),
      beforeActing: (reply) => beforeActing(reply).catch(keepReply),
      afterStep: () => {
        if (needsApproval(context) || !isReady) return;
        area.startCheckpoint();
        // A reproduction in a new file is judged without the rest of the suite.
        if (!round.isReproducing) baseTests.start();
      },
    });
    // A patch that passed, and was sent back only for a test or a lint fix, is not lost to a limit or a model's outage.
    const wasCutShort = result.kind === 'stopped' && result.cause !== 'gave-up';
    return wasCutShort && passedJustNow(round) ? { kind: 'accepted' } : result;
  } finally {
    briefing.stop();
    await Promise.all([area.close(), baseTests.stop()]);
  }
}

function programmersArea(context: RoundContext): WorkArea {
  const { journal, repoState, signal, early } = context;
  const { repository, config } = repoState;
  const { round } = journal;
  async function open(): Promise<Workspace> {
    const { environment } = await preparedBase(context);
    const commit = await checkoutOf(repository, startOf(round));
    const carried =
      round.carried === undefined ? undefined : await repository.applyPatch(commit, unpack(round.carried));
    return environment.open({ commit, tree: carried?.tree, checkpoints: round.checkpoints }, signal);
  }
  async function afterChange(workspace: Workspace): Promise<void> {
    if (!early?.awaitsFirstEdit()) return;
    // Only the designer's head start depends on this, and the work area would pass a failure on to the next action.
    const capture = await workspace.capture(signal).catch(() => undefined);
    if (capture?.kind === 'patch') early.noteEdits(capture.patch);
  }
  return new WorkArea({ open, journal, afterChange, limits: config.limits, signal });
}

/** The base's tests run while the model works. They wait for its first step, with which a mere question often ends. */
function testBaseMeanwhile(context: RoundContext): { start(): void; stop(): Promise<void> } {
  const stopping = new AbortController();
  const signal = AbortSignal.any([context.signal, stopping.signal]);
  let running: Promise<unknown> | undefined;
  return {
    start() {
      if (running || !context.prepared) return;
      const run = context.prepared.verifier.testAhead(diffBaseOf(startOf(context.journal.round)), signal);
      context.early?.noteBaseRun(run);
      running = run;
    },
    async stop() {
      stopping.abort();
      await running;
    },
  };
}

/** The last reply, if none of its calls can have begun because there was no sandbox. Those calls are safe to run now. */
function unstartedReply({ run, round }: Journal): ModelReply | undefined {
  const events = programmersEvents(round);
  const last = events.findLast(
    (event) => event.type === 'model.replied' || (event.type === 'round.waiting' && event.isStepUnstarted),
  );
  const hadNoSandbox = !round.preparation || last?.type === 'round.waiting';
  if (round.isRepairingSetup || !hadNoSandbox) return undefined;
  const reply = eventsOf(events, 'model.replied').at(-1)?.reply;
  // A call that was redacted for the log is no longer the one that the model made.
  if (reply?.calls.some((call) => call.arguments.includes(REDACTED))) return undefined;
  return reply?.calls.length === unansweredCalls(run.conversation).length ? reply : undefined;
}
