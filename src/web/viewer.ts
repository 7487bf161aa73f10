import type { Store } from '../store/store.ts';
import { AdminToken, SHORT_TOKEN } from './access.ts';
import { metricsRoute } from './metrics.ts';
import { showOverview } from './operator/overview.ts';
import { askToSignIn, submit } from './operator/submit.ts';
import { HttpError, sendEmpty, sendErrorPage } from './respond.ts';
import type { HttpRoute } from './server.ts';
import { showRun } from './show-run.ts';
import { showChecks, startPageRoute } from './setup/setup-routes.ts';
import { followTimelines } from './timelines.ts';
import { readQuery, type ViewerOptions, type ViewerRequest } from './viewer-request.ts';

export async function runLink(store: Store, publicUrl: string, runId: string): Promise<string> {
  return `${publicUrl.replace(/\/$/, '')}/runs/${runId}?key=${await store.views.keyOf(runId)}`;
}

/** `/`, `/setup`, `/runs`, `/runs/dashboard`, `/runs/ID` and `/metrics`. */
export function viewerRoutes(options: ViewerOptions): HttpRoute[] {
  const { store, server, redact, logger } = options;
  const timelineOf = followTimelines(store.views, redact);
  const admin = server.adminToken ? new AdminToken(server.adminToken) : undefined;
  if (admin?.isShort) logger.warn(SHORT_TOKEN);
  const pages: HttpRoute = async (request, response, url) => {
    if (url.pathname === '/runs/') {
      sendEmpty(response, 308, { location: '../runs' });
      return true;
    }
    const match = /^\/runs(?:\/(?:dashboard|([\da-f-]{36})))?$/.exec(url.pathname);
    if (!match && !(url.pathname === '/setup' && options.checklist)) return false;
    try {
      const query = readQuery(url);
      const operator = admin?.operatorOf(request);
      await answer({ ...options, request, response, url, query, admin, operator, timelineOf }, match?.[1]);
    } catch (error) {
      if (!(error instanceof HttpError)) throw error;
      await sendErrorPage(response, error);
    }
    return true;
  };
  return [startPageRoute(server.publicUrl), pages, metricsRoute(store, admin, logger)];
}

async function answer(incoming: ViewerRequest, runId: string | undefined): Promise<void> {
  const { request, response, url, operator, query, checklist } = incoming;
  if (request.method === 'POST') return submit(incoming, runId);
  if (request.method !== 'GET' && request.method !== 'HEAD')
    return sendEmpty(response, 405, { allow: 'GET, HEAD, POST' });
  if (runId && (operator || query.key !== undefined)) return showRun(incoming, runId);
  if (!operator) return askToSignIn(incoming);
  return checklist && url.pathname === '/setup'
    ? showChecks(incoming, checklist, operator)
    : showOverview(incoming, operator);
}
