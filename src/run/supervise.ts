import { setTimeout as sleep } from 'node:timers/promises';
import { DiskFullError } from '../base/disk.ts';
import { ConfigError, messageOf, OperatorConfigError } from '../base/errors.ts';
import { clip, paragraphs } from '../base/text.ts';
import { SetupError } from '../environment/environment.ts';
import type { Journal } from '../events/journal.ts';
import { stopped, type Postponed, type Stop } from '../events/outcome.ts';
import { cancellation, isCancelled } from '../events/request-order.ts';
import type { Request } from '../events/request.ts';
import type { Run } from '../events/run-state.ts';
import { code } from '../render/markdown.ts';
import type { RunContext } from '../round/context.ts';
import { detailsOf, isWaitedOut, recordOutage } from '../round/faults.ts';
import { runRound } from '../round/run-round.ts';
import { ImageError } from '../sandbox/sandbox.ts';
import { LeaseLostError } from '../store/store.ts';
import { waitOrGiveUp } from './outages.ts';
import { keepProgressFresh } from './progress.ts';

/** A stop has to be noticed while a command or the model is still running. */
const INBOX_POLL_MS = 500;

/** Runs the round under way to its end, and reports that end whatever it is. A postponed round has not ended. */
export async function superviseRound(context: RunContext): Promise<Postponed | undefined> {
  const { journal, forge } = context;
  const { run, round } = journal;
  const cancelled = new AbortController();
  const abortIfCancelled = (): void => {
    if (isCancelled(run, round)) cancelled.abort();
  };
  const unsubscribe = journal.subscribe(abortIfCancelled);
  abortIfCancelled();
  const stopRequest = (): Request | undefined =>
    cancelled.signal.aborted ? cancellation(run, round) : undefined;

  try {
    const signal = AbortSignal.any([context.signal, cancelled.signal]);
    const postponed = await whileWatching(context, () => runRound({ ...context, signal }));
    if (postponed) {
      const stop = stopRequest();
      if (!stop) return postponed;
      await cancel(journal, stop);
    }
  } catch (error) {
    if (context.signal.aborted || error instanceof LeaseLostError) throw error;
    const stop = stopRequest();
    if (stop) await cancel(journal, stop);
    else {
      const outcome = withDiagnosis(await explain(error, context), round.setupDiagnosis);
      await journal.append({ type: 'round.concluded', outcome });
    }
  } finally {
    unsubscribe();
  }

  await forge.report().catch(async (error: unknown) => {
    throw isWaitedOut(error, context) ? await recordOutage(error, context) : error;
  });
  await journal.append({ type: 'round.ended' });
  return undefined;
}

/** While the round runs, reads its inbox and keeps its comment current. */
async function whileWatching<Result>(context: RunContext, work: () => Promise<Result>): Promise<Result> {
  const finished = new AbortController();
  const watchers = [watchInbox(context, finished.signal), keepProgressFresh(context, finished.signal)];
  try {
    return await work();
  } finally {
    finished.abort();
    await Promise.all(watchers);
  }
}

async function watchInbox({ inbox, onProgress }: RunContext, finished: AbortSignal): Promise<void> {
  while (!finished.aborted) {
    await inbox.sync().catch((error: unknown) => onProgress(`Could not read the inbox: ${messageOf(error)}`));
    await sleep(INBOX_POLL_MS, undefined, { signal: finished }).catch(() => undefined);
  }
}

async function cancel(journal: Journal, request: Request): Promise<void> {
  const outcome = cancelledBy(request, journal.run);
  await journal.append({ type: 'round.concluded', outcome });
  if (request.kind !== 'stop') return;
  await journal.append({ type: 'request.dismissed', requestIds: [request.id], reason: 'it ended the round' });
}

function cancelledBy(request: Request, { pull, adopted }: Run): Stop {
  const isAdopted = request.on === adopted?.number;
  const who = request.actor ? code(request.actor) : "The App's operator";
  if (request.kind === 'pull-closed' && request.merged) {
    return stopped(
      'cancelled',
      'The pull request was merged before this round had published anything.',
      'For a further change, label an issue that describes it.',
    );
  }
  if (request.kind !== 'stop') {
    const remedy = isAdopted ? 'Reopen it and ask again.' : 'Label the issue again for a new attempt.';
    return stopped('cancelled', 'The pull request was closed.', remedy);
  }
  const what = {
    command: 'asked me to stop',
    unlabeled: 'removed the label',
    'issue-closed': 'closed the issue',
    'issue-transferred': 'transferred the issue',
    'issue-deleted': 'deleted the issue',
  }[request.cause];
  return stopped(
    'cancelled',
    `${who} ${what}, so nothing from this round was published.`,
    request.cause === 'issue-transferred' && !pull
      ? 'Add the label in its new repository to start again.'
      : 'Comment `/agent retry` to start again.',
  );
}

/** Where the model gave up repairing a setup, what it found says more than the failing command does. */
function withDiagnosis(stop: Stop, diagnosis: Stop | undefined): Stop {
  if (!diagnosis || stop.cause !== 'setup') return stop;
  return { ...stop, reason: paragraphs(clip(diagnosis.reason, 3000), stop.reason), remedy: diagnosis.remedy };
}

/** The outcome of a round that failed. Throws the error again when another attempt may fare better. */
async function explain(error: unknown, context: RunContext): Promise<Stop> {
  if (isWaitedOut(error, context)) return waitOrGiveUp(error, context);
  if (error instanceof DiskFullError) return stopped('outage', error.message, 'Then run it again.');
  const retry = 'then comment `/agent retry`.';
  if (error instanceof OperatorConfigError) return stopped('configuration', error.problem, error.remedy);
  if (error instanceof ConfigError) {
    return stopped(
      'configuration',
      'The configuration needs a correction.',
      `Correct it (the repository's file on the default branch), ${retry}`,
      error.message,
    );
  }
  if (error instanceof ImageError) {
    return stopped(
      'setup',
      "The sandbox's image is not available.",
      `Make it available, or set \`image\` in \`.github/fixwright.yml\`, ${retry}`,
      detailsOf(error, context),
    );
  }
  if (error instanceof SetupError) {
    return stopped(
      'setup',
      error.message,
      `Set \`setup\` or \`packages\` in \`.github/fixwright.yml\`, ${retry}`,
      error.details,
    );
  }
  if (context.attempt === 'early') throw error;
  return stopped(
    'crash',
    'Fixwright itself failed.',
    `The App's operator has the details in the log. Once it is mended, comment \`/agent retry\`.`,
    detailsOf(error, context),
  );
}
