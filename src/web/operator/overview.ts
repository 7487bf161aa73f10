// The operator's two pages about all runs: the list and the dashboard.
import type { Operator } from '../access.ts';
import { catchUpBriefly } from '../metrics.ts';
import { sendHtml } from '../respond.ts';
import { markup } from '../view/html.ts';
import { htmlPage } from '../view/page.ts';
import type { ViewerRequest } from '../viewer-request.ts';
import { dashboard } from './dashboard.ts';
import { navigation, pauseSwitch } from './forms.ts';
import { runList, RUNS_A_PAGE } from './run-list.ts';

export async function showOverview(
  { store, logger, response, url, query }: ViewerRequest,
  operator: Operator,
): Promise<void> {
  const isCurrent = await catchUpBriefly(store, logger);
  const notice =
    !isCurrent &&
    markup`<p class="card is-warning">Some runs' logs have not been read yet. Reload in a moment.</p>`;
  const { state, before } = query;
  const isList = url.pathname === '/runs';
  const title = isList ? 'Runs' : 'Dashboard';
  const bar = isList ? navigation('', 'runs', operator) : navigation('../', 'dashboard', operator);
  const content = isList
    ? runList(await store.summaries.list({ state, before, limit: RUNS_A_PAGE + 1 }), state)
    : await dashboard(store.summaries, query);
  const pause = await pauseSwitch(store.runQueue, operator);
  return sendHtml(response, 200, htmlPage(title, markup`${bar}<main>${pause}${notice}${content}</main>`));
}
