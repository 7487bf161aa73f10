import type { Journal } from '../events/journal.ts';
import type { Model, ModelRequest, ModelResult } from '../model/model.ts';

/** A server that answers again within this time had no outage worth showing. */
const LONGEST_UNLOGGED_WAIT_MS = 5000;

/**
 * Asks the model, and logs an outage while its server is still being retried, so that the run does not look as if it
 * were working. Another role's waits are not logged, since it soon gives up and the round goes on without it.
 */
export async function completeNotingWaits(
  { journal, model, onProgress }: { journal: Journal; model: Model; onProgress: (line: string) => void },
  request: Omit<ModelRequest, 'onWait'>,
): Promise<ModelResult> {
  let waitedMs = 0;
  let logging: Promise<void> | undefined;
  function onWait(reason: string, waitMs: number): void {
    onProgress(`Waiting ${Math.ceil(waitMs / 1000)} s for the model: ${reason}`);
    waitedMs += waitMs;
    const isKnown = logging !== undefined || journal.round.outage?.service === 'the model';
    if (isKnown || journal.role || waitedMs <= LONGEST_UNLOGGED_WAIT_MS) return;
    logging = journal.append({ type: 'round.waiting', service: 'the model' });
    // A failure to append is thrown below, once the request has ended.
    logging.catch(() => undefined);
  }
  try {
    return await model.complete({ ...request, onWait });
  } finally {
    await logging;
  }
}
