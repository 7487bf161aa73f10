// The operator's two pages about all runs: the list and the dashboard.
import type { Operator } from '../access.ts';
import { catchUpBriefly } from '../metrics.ts';
import { sendEmpty, sendHtml } from '../respond.ts';
import { markup } from '../view/html.ts';
import { htmlPage } from '../view/page.ts';
import type { ViewerRequest } from '../viewer-request.ts';
import { dashboard, DASHBOARD_PARAMETERS } from './dashboard.ts';
import { navigation } from './forms.ts';
import { queueSwitch } from './queue-switch.ts';
import { runList } from './run-list.ts';
import { NO_NAME, readRunQuery } from './run-query.ts';

const NOT_CURRENT =
  "Some runs' logs have not been read yet, so these figures may be behind. Reload in a moment.";

export async function showOverview(
  { store, logger, request, response, url }: ViewerRequest,
  operator: Operator,
): Promise<void> {
  const isList = url.pathname === '/runs';
  const given = new URLSearchParams(url.search);
  // The filter form sends its empty fields too, which nobody wants in an address that they pass on.
  const filled = new URLSearchParams([...given].filter(([, value]) => value !== ''));
  if (isList && filled.size < given.size && request.headers.accept?.includes('text/html'))
    return sendEmpty(response, 303, { location: `./runs${filled.size > 0 ? `?${filled.toString()}` : ''}` });
  // The dashboard has no form, and there an empty `model` has always meant the runs that name none.
  if (!isList && given.get('model') === '') given.set('model', NO_NAME);
  const { query, problems } = readRunQuery(given, isList ? undefined : DASHBOARD_PARAMETERS);

  const isCurrent = await catchUpBriefly(store, logger);
  const [unsettled, pausedSince] = await Promise.all([
    store.statuses.unsettled(),
    store.runQueue.pausedSince(),
  ]);
  const root = isList ? '' : '../';
  const notices = [...problems, ...(isCurrent ? [] : [NOT_CURRENT])].map(
    (notice) => markup`<p class="card is-warning" role="alert">${notice}</p>`,
  );
  const body = markup`${navigation(root, isList ? 'runs' : 'dashboard', operator)}<main class="overview">
${queueSwitch(root, unsettled, pausedSince, operator)}${notices}${await (isList ? runList : dashboard)(store.summaries, query, unsettled)}</main>`;
  return sendHtml(response, problems.length > 0 ? 400 : 200, htmlPage(isList ? 'Runs' : 'Dashboard', body));
}
