import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Logger } from 'pino';
import { z } from 'zod';
import { RUN_STATES, stateOf } from '../events/run-summary.ts';
import type { Store } from '../store/store.ts';
import {
  AdminToken,
  CLOSED,
  endedSessionCookie,
  GUESS_WINDOW_SECONDS,
  isSameSecret,
  LOCKED,
  SHORT_TOKEN,
  type Operator,
} from './access.ts';
import { metricsRoute } from './metrics.ts';
import { catchUpBriefly } from './operator/catch-up.ts';
import { dashboard, SPANS_IN_DAYS } from './operator/dashboard.ts';
import {
  COMMAND_SENT,
  commandsFor,
  controls,
  navigation,
  signInPage,
  type Command,
} from './operator/forms.ts';
import { pauseSwitch } from './operator/pause-switch.ts';
import { runList, RUNS_A_PAGE } from './operator/run-list.ts';
import { readForm, Refusal, sendEmpty, sendHtml, sendRefusal } from './respond.ts';
import type { Route } from './server.ts';
import { followTimelines } from './timelines.ts';
import { markup } from './view/html.ts';
import { bulkOf } from './view/notes.ts';
import { page } from './view/page.ts';
import { publishable, type Redact } from './view/publishable.ts';
import { runPage, runUpdate, waitKey } from './view/run-page.ts';
import type { Timeline } from './view/timeline.ts';

const NO_SUCH_RUN = 'There is no such run, or it was deleted for its age, or its link has been revoked.';

const seq = z.coerce
  .number()
  .int()
  .min(0)
  .max(2 ** 30);
const querySchema = z.object({
  key: z.string().optional(),
  after: seq.optional(),
  wait: z.string().default(''),
  event: seq.optional(),
  /** Where the log stood when the operator sent a command. */
  sent: seq.optional(),
  state: z.enum(RUN_STATES).optional(),
  before: z.uuid().optional(),
  days: z.coerce.number().pipe(z.literal(SPANS_IN_DAYS)).default(30),
  model: z
    .string()
    .regex(/^[^\0]*$/)
    .optional(),
});

export interface ViewerOptions {
  store: Store;
  server: { adminToken?: string; publicUrl?: string };
  redact: Redact;
  logger: Logger;
  /** Puts the operator's request in the run's inbox, once for each `id`. */
  command: (runId: string, command: Command, id: string) => Promise<void>;
}

interface Visit extends ViewerOptions {
  request: IncomingMessage;
  response: ServerResponse;
  url: URL;
  query: z.infer<typeof querySchema>;
  admin: AdminToken | undefined;
  operator: Operator | undefined;
  timelineOf: (runId: string) => Promise<Timeline>;
}

export async function runLink(store: Store, publicUrl: string, runId: string): Promise<string> {
  return `${publicUrl.replace(/\/$/, '')}/runs/${runId}?key=${await store.views.keyOf(runId)}`;
}

/** `/runs`, `/runs/dashboard`, `/runs/ID` and `/metrics`. They need only the database. */
export function viewerRoutes(options: ViewerOptions): Route[] {
  const { store, server, redact, logger } = options;
  const timelineOf = followTimelines(store.views, redact);
  const admin = server.adminToken ? new AdminToken(server.adminToken) : undefined;
  if (admin?.isShort) logger.warn(SHORT_TOKEN);
  const pages: Route = async (request, response, url) => {
    if (url.pathname === '/runs/') {
      sendEmpty(response, 308, { location: '../runs' });
      return true;
    }
    const match = /^\/runs(?:\/(?:dashboard|([\da-f-]{36})))?$/.exec(url.pathname);
    if (!match) return false;
    try {
      const { data: query, error } = querySchema.safeParse(Object.fromEntries(url.searchParams));
      if (error) throw new Refusal(400, z.prettifyError(error));
      const operator = admin?.operatorOf(request);
      await answer({ ...options, request, response, url, query, admin, operator, timelineOf }, match[1]);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      await sendRefusal(response, error);
    }
    return true;
  };
  return [pages, metricsRoute(store, admin, complainTo(logger))];
}

async function answer(visit: Visit, runId: string | undefined): Promise<void> {
  const { request, response, operator, query } = visit;
  if (request.method === 'POST') return submit(visit, runId);
  if (request.method !== 'GET' && request.method !== 'HEAD')
    return sendEmpty(response, 405, { allow: 'GET, HEAD, POST' });
  if (runId && (operator || query.key !== undefined)) return showRun(visit, runId);
  return operator ? showOverview(visit, operator) : askToSignIn(visit);
}

async function showRun(
  { store, redact, response, query, operator, timelineOf }: Visit,
  runId: string,
): Promise<void> {
  const key = await store.views.keyOf(runId);
  if (!key || !(operator || isSameSecret(query.key ?? '', key))) throw new Refusal(404, NO_SUCH_RUN);
  if (query.event !== undefined) {
    const event = await store.views.event(runId, query.event);
    const bulk = event && bulkOf(publishable(event, redact));
    if (!bulk) throw new Refusal(404, 'That event has nothing to unfold.');
    return sendHtml(response, 200, bulk);
  }
  const timeline = await timelineOf(runId);
  const wait = await store.line.waitOf(runId);
  const isCurrent = query.after !== undefined && query.after >= timeline.summary.seq;
  if (isCurrent && query.wait === waitKey(wait)) return sendEmpty(response, 204);
  const extras = operator && {
    navigation: navigation('../', undefined, operator),
    controls: query.sent === timeline.summary.seq ? COMMAND_SENT : controls(timeline.summary, key, operator),
  };
  const html =
    query.after === undefined
      ? runPage(timeline, { ...extras, wait, isFile: false })
      : runUpdate(timeline, query.after, { ...extras, wait });
  return sendHtml(response, 200, html);
}

async function showOverview(
  { store, logger, response, url, query }: Visit,
  operator: Operator,
): Promise<void> {
  const isCurrent = await catchUpBriefly(store.summaries, complainTo(logger));
  const notice =
    !isCurrent &&
    markup`<p class="card is-warning">Some runs' logs have not been read yet. Reload in a moment.</p>`;
  const { state, before } = query;
  const [title, bar, content] =
    url.pathname === '/runs'
      ? [
          'Runs',
          navigation('', 'runs', operator),
          runList(await store.summaries.list({ state, before, limit: RUNS_A_PAGE + 1 }), state),
        ]
      : ['Dashboard', navigation('../', 'dashboard', operator), await dashboard(store.summaries, query)];
  const pause = await pauseSwitch(store.line, operator);
  return sendHtml(response, 200, page(title, markup`${bar}<main>${pause}${notice}${content}</main>`));
}

function askToSignIn({ admin, response }: Visit, problem?: string): Promise<void> {
  if (!admin) throw new Refusal(403, CLOSED);
  if (admin.isLocked) {
    response.setHeader('retry-after', GUESS_WINDOW_SECONDS);
    return sendHtml(response, 429, signInPage(LOCKED));
  }
  response.setHeader('www-authenticate', 'Bearer');
  return sendHtml(response, 401, signInPage(problem));
}

/** Every form is sent to the page that shows it, and leads back there. */
async function submit(visit: Visit, runId: string | undefined): Promise<void> {
  const { request, response, url, admin, operator, logger } = visit;
  if (!admin) throw new Refusal(403, CLOSED);
  if (['cross-site', 'same-site'].includes(String(request.headers['sec-fetch-site'])))
    throw new Refusal(403, 'The form came from another site.');
  const form = await readForm(request);
  const back = { location: `./${url.pathname.split('/').at(-1)}${runId ? '' : url.search}` };

  if (form.get('do') === 'sign-in') {
    if (admin.matches(form.get('token')?.trim() ?? ''))
      return sendEmpty(response, 303, {
        ...back,
        'set-cookie': admin.sessionCookie(isHttps(visit)),
      });
    logger.warn({ address: request.socket.remoteAddress }, 'A sign-in with a wrong admin token');
    return askToSignIn(visit, 'That is not the admin token.');
  }
  if (!operator) return askToSignIn(visit);
  if (operator.csrf && !isSameSecret(form.get('csrf') ?? '', operator.csrf))
    throw new Refusal(403, 'The form is out of date. Reload the page and try again.');
  if (form.get('do') === 'sign-out')
    return sendEmpty(response, 303, { ...back, 'set-cookie': endedSessionCookie() });
  const sent = await control(visit, runId, form);
  sendEmpty(response, 303, { location: `${back.location}${sent === undefined ? '' : `?sent=${sent}`}` });
}

/** After a command for a worker, returns where the log stood before it. */
async function control(
  { store, command, logger, timelineOf }: Visit,
  runId: string | undefined,
  form: URLSearchParams,
): Promise<number | undefined> {
  const action = form.get('do');
  if (!runId) {
    if (action !== 'pause' && action !== 'resume')
      throw new Refusal(400, 'Set the field "do" to pause or resume.');
    await store.line.setPaused(action === 'pause');
    logger.info(`The operator asked to ${action}`);
    return undefined;
  }
  if (!(await store.views.keyOf(runId))) throw new Refusal(404, NO_SUCH_RUN);
  if (action === 'revoke') {
    await store.views.replaceKey(runId);
    logger.info({ run: runId }, "The operator revoked the run's link");
    return undefined;
  }
  if (action !== 'stop' && action !== 'retry')
    throw new Refusal(400, 'Set the field "do" to stop, retry or revoke.');
  const { summary } = await timelineOf(runId);
  const { seq } = summary;
  if (!commandsFor(summary).includes(action))
    throw new Refusal(409, `There is nothing to ${action}: the run's state is "${stateOf(summary)}".`);
  await command(runId, action, z.uuid().safeParse(form.get('once')).data ?? randomUUID());
  logger.info({ run: runId }, `The operator asked to ${action}`);
  return seq;
}

/** The server itself speaks plain HTTP, so only a proxy in front of it can tell. */
function isHttps({ request: { headers }, server }: Visit): boolean {
  const address = URL.parse(server.publicUrl ?? '');
  return (
    String(headers['x-forwarded-proto']).startsWith('https') ||
    (address?.protocol === 'https:' && address.host === headers.host)
  );
}

function complainTo(logger: Logger): (err: unknown) => void {
  return (err) => logger.error({ err }, 'Could not summarize the runs');
}
