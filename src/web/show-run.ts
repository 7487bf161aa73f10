// A run's page and its updates, for whoever has its link or the admin token.
import { statusOf } from '../events/run-status.ts';
import { isSameSecret } from './access.ts';
import { navigation } from './operator/forms.ts';
import { HttpError, sendEmpty, sendHtml } from './respond.ts';
import { runControls } from './view/controls.ts';
import { markup } from './view/html.ts';
import { detailOf } from './view/notes.ts';
import { publishable } from './view/publishable.ts';
import { runPage, runUpdate, waitKey } from './view/run-page.ts';
import { NO_SUCH_RUN, type ViewerRequest } from './viewer-request.ts';

const REVOKED =
  "The link is revoked, and no longer opens this run. “Link to share” is the new one, which the run's next round will post.";

/** @param refusal Why the operator's command was not carried out. */
export async function showRun(
  { store, redact, response, query, admin, operator, timelineOf }: ViewerRequest,
  runId: string,
  refusal?: string,
): Promise<void> {
  const key = await store.views.keyOf(runId);
  if (!key || !(operator || isSameSecret(query.key ?? '', key))) throw new HttpError(404, NO_SUCH_RUN);
  if (query.event !== undefined && !refusal) {
    const event = await store.views.event(runId, query.event);
    const detail = event && detailOf(publishable(event, redact));
    if (!detail) throw new HttpError(404, 'That event has nothing to unfold.');
    return sendHtml(response, 200, detail);
  }
  // The job is read before the log. The other way round, a run that ends between the two would seem interrupted.
  const [job, wait] = await Promise.all([store.statuses.jobOf(runId), store.runQueue.waitOf(runId)]);
  const timeline = await timelineOf(runId);
  const { summary } = timeline;
  const status = statusOf(summary, job);
  const controls = operator && runControls(summary, { key, operator, isSent: query.sent === summary.seq });

  if (query.after !== undefined && !refusal) {
    if (query.after >= summary.seq && query.wait === waitKey(status, wait)) return sendEmpty(response, 204);
    const shown = { seq: query.after, outcome: query.outcome };
    return sendHtml(response, 200, runUpdate(timeline, shown, { status, wait, controls }));
  }
  const bar = operator
    ? navigation('../', undefined, operator)
    : admin && markup`<nav class="bar"><b>Fixwright</b><a class="last" href="./${runId}">Sign in</a></nav>`;
  const notice = refusal
    ? markup`<p class="card is-warning" role="alert">${refusal}</p>`
    : operator &&
      query.revoked !== undefined &&
      markup`<p class="card is-passed" role="status">${REVOKED}</p>`;
  const page = runPage(timeline, { status, wait, controls, navigation: bar, notice, isFile: false });
  return sendHtml(response, refusal ? 409 : 200, page);
}
