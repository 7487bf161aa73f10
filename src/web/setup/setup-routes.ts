// The server's own address, and the set-up page of an App that is registered.
import type { Operator } from '../access.ts';
import { cameThrough } from '../addresses.ts';
import { rootOf, sendEmpty, sendHtml } from '../respond.ts';
import type { HttpRoute } from '../server.ts';
import type { ViewerRequest } from '../viewer-request.ts';
import { checklistPage, checksPart } from './checklist-page.ts';
import type { Checklist } from './checklist.ts';

/** The dashboard asks for the sign-in if need be. GitHub's way back is reloaded after a restart, when its key is void. */
const LEADS_TO = new Map([
  ['/', 'runs/dashboard'],
  ['/setup/done', 'setup'],
]);

export function startPageRoute(publicUrl: string | undefined): HttpRoute {
  return (request, response, { pathname }) => {
    const page = LEADS_TO.get(pathname);
    if (!page || !['GET', 'HEAD'].includes(request.method ?? '')) return false;
    // A relative link would lose a prefix that was typed without its last slash.
    const root = cameThrough(request, publicUrl) ? `${publicUrl}/` : rootOf(request);
    sendEmpty(response, 303, { location: root + page });
    return true;
  };
}

export async function showChecks(
  { request, response, url, server }: ViewerRequest,
  checks: Checklist,
  operator: Operator,
): Promise<void> {
  const root = rootOf(request);
  const page = url.searchParams.has('checks')
    ? checksPart(checks.read(), operator)
    : checklistPage(await checks.readSoon(), { root, publicUrl: server.publicUrl, operator });
  return sendHtml(response, 200, page);
}
