// The operator's forms on a run's page, which a script may send too.
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { statusOf } from '../events/run-status.ts';
import { HttpError, sendEmpty } from './respond.ts';
import { showRun } from './show-run.ts';
import { commandsFor, roundsEnded } from './view/controls.ts';
import { statusLabel } from './view/status.ts';
import { NO_SUCH_RUN, type ViewerRequest } from './viewer-request.ts';

/** The caller has made sure that the form is the operator's. */
export async function commandRun(
  incoming: ViewerRequest,
  runId: string,
  form: URLSearchParams,
): Promise<void> {
  const { store, command, logger, response, operator, timelineOf } = incoming;
  const action = form.get('do');
  if (!(await store.views.keyOf(runId))) throw new HttpError(404, NO_SUCH_RUN);
  if (action === 'revoke') {
    await store.views.replaceKey(runId);
    logger.info({ run: runId }, "The operator revoked the run's link");
    return sendEmpty(response, 303, { location: `./${runId}?revoked` });
  }
  if (action !== 'stop' && action !== 'retry')
    throw new HttpError(400, 'Set the field "do" to stop, retry or revoke.');

  const job = await store.statuses.jobOf(runId);
  const { summary } = await timelineOf(runId);
  const { seq } = summary;
  // A script has seen no page, and means whatever round there is.
  const seen = form.get('ended');
  const isPossible = commandsFor(summary).includes(action);
  if (!isPossible || (seen !== null && seen !== String(roundsEnded(summary)))) {
    const refusal = isPossible
      ? `Nothing was done: a round has ended since that page was shown. Look again before you ${action}.`
      : `There is nothing to ${action}: the run's state is "${statusLabel(statusOf(summary, job), summary)}".`;
    if (!operator?.csrf) throw new HttpError(409, refusal);
    return showRun(incoming, runId, refusal);
  }
  // Two tabs that show the same ending ask for one retry between them.
  const id = action === 'retry' && seen !== null ? `after-${seq}` : z.uuid().safeParse(form.get('once')).data;
  await command(runId, action, id ?? randomUUID());
  logger.info({ run: runId }, `The operator asked to ${action}`);
  sendEmpty(response, 303, { location: `./${runId}?sent=${seq}` });
}
