import type { Action } from '../agent/action.ts';
import { bashAction } from '../agent/actions/bash.ts';
import { askAction, giveUpAction, replyAction, submitAction, type Offer } from '../agent/actions/conclude.ts';
import { recallAction, rollbackAction } from '../agent/actions/history.ts';
import { planAction, untilApproved } from '../agent/actions/plan.ts';
import { editingActions, lookUpActions } from '../agent/actions/sets.ts';
import { runLoop } from '../agent/loop.ts';
import type { Journal } from '../events/journal.ts';
import type { Outcome, Stop } from '../events/outcome.ts';
import { unpack } from '../events/packed-text.ts';
import { openRevision } from '../events/review-state.ts';
import { eventsOf } from '../events/run-event.ts';
import { isSmall, type Model } from '../model/model.ts';
import { paragraphs } from '../report/text.ts';
import type { Environment } from '../workspace/environment.ts';
import { Scout } from './bearings.ts';
import { begin, tellRefusedHosts, tellRequests } from './briefing.ts';
import type { RunContext } from './context.ts';
import { findCauseAction } from './find-cause.ts';
import type { Ground } from './forge.ts';
import { judgeRefusals, judgeTree, passedJustNow, startOf, type Court } from './judge.ts';
import { checkoutOf, originOf } from './merge.ts';
import { WorkArea } from './work-area.ts';
import { workHistoryOf } from './work-history.ts';

/** Lets the model work on the round's requests, from the beginning or from wherever the log stands. */
export async function program(
  context: RunContext,
  ground: Ground,
  court: Court,
  model: Model,
  bound?: () => Stop | undefined,
): Promise<Outcome> {
  const { journal, signal, onProgress } = context;
  const { environment } = court;
  const { run, round } = journal;
  const needsApproval =
    ground.config.approval === 'plan' && !run.pull && !round.requests.some(({ kind }) => kind === 'approve');
  const area = openArea(context, environment);
  const baseline = testBaseMeanwhile(court);
  const scout = new Scout(context, environment, model);
  try {
    // From a cached image of the default branch little can fail, so the sandbox starts while the model reads.
    const opening = area.open();
    if (!environment.warm || run.pull) await opening;
    await begin(context, ground, environment, scout, needsApproval);
    const outcome = await runLoop({
      journal,
      model,
      signal,
      onProgress,
      bound,
      history: workHistoryOf(area, journal),
      limits: environment.limits,
      actions: actionsFor(area, court, model, needsApproval),
      beforeStep: async () => {
        await tellRefusedHosts(journal, area, environment.hosts);
        await scout.tellLateRanking();
        await tellRequests(context);
      },
      afterStep: () => {
        if (needsApproval) return;
        area.startCheckpoint();
        baseline.start();
      },
    });
    return outcome.kind === 'stopped' && outcome.cause !== 'gave-up' && passedJustNow(round)
      ? { kind: 'accepted' }
      : outcome;
  } finally {
    scout.stop();
    await Promise.all([area.close(), baseline.stop()]);
  }
}

/** Not started before the first step, which it would slow, and with which a mere question often ends. */
function testBaseMeanwhile({ journal, verifier, signal }: Court): { start(): void; stop(): Promise<void> } {
  const stopping = new AbortController();
  let running: Promise<void> | undefined;
  return {
    start() {
      running ??= verifier.prepare(
        originOf(startOf(journal.round)),
        AbortSignal.any([signal, stopping.signal]),
      );
    },
    async stop() {
      stopping.abort();
      await running;
    },
  };
}

function openArea({ journal, signal }: RunContext, environment: Environment): WorkArea {
  const { repository, limits } = environment;
  return new WorkArea({
    limits,
    signal,
    async open() {
      const { round } = journal;
      const commit = await checkoutOf(repository, startOf(round));
      const carried =
        round.carried === undefined ? undefined : await repository.applyPatch(commit, unpack(round.carried));
      return environment.open({ commit, tree: carried?.tree, checkpoints: round.checkpoints }, signal);
    },
    journal,
  });
}

function actionsFor(area: WorkArea, court: Court, model: Model, needsApproval: boolean): Action[] {
  const submit = submitAction(async (given) => {
    const offer = revisedOffer(openRevision(court.journal.round)?.earlier, given);
    area.startCheckpoint();
    const capture = await area.use(async (workspace) => {
      // Nothing that the model started may outlive its turn, or change files under the capture.
      await workspace.sandbox.endProcesses();
      return workspace.capture(area.signal);
    });
    return capture.kind === 'patch'
      ? judgeTree(court, offer, capture.patch.tree)
      : judgeRefusals(court, offer, capture.refusals);
  });
  const changing = [...editingActions(area), rollbackAction(workHistoryOf(area, court.journal)), submit];
  return [
    ...lookUpActions(area),
    bashAction(area),
    ...(needsApproval || !isSmall(model) ? [planAction(court.journal, needsApproval)] : []),
    ...(needsApproval ? changing.map(untilApproved) : changing),
    ...(court.journal.run.pull ? [findCauseAction(area, court)] : []),
    recallAction(court.journal),
    askAction,
    replyAction(() => holdsUnfinishedWork(court.journal)),
    giveUpAction,
  ];
}

/** A revision need not repeat what it does not change. An old description would hide the new summary, so it gains it. */
function revisedOffer(earlier: Offer | undefined, given: Offer): Offer {
  const isOutdated = earlier?.description && !given.description && given.summary !== earlier.summary;
  const description = isOutdated && paragraphs(earlier.description, `As revised: ${given.summary}`);
  return { ...earlier, ...given, ...(description && { description }) };
}

/** A question that arrived midway must not be answered at the price of the work that it interrupted. */
function holdsUnfinishedWork({ run, round }: Journal): boolean {
  const wasInterrupted =
    eventsOf(run.conversation, 'message').filter(({ requestIds }) => requestIds).length > 1;
  return wasInterrupted && (round.checkpoints.length > 0 || round.carried !== undefined);
}
