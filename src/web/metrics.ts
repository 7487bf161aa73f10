import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import { RUN_STATES } from '../events/run-summary.ts';
import type { Store } from '../store/store.ts';
import { CLOSED, GUESS_WINDOW_SECONDS, LOCKED, type AdminToken } from './access.ts';
import type { HttpRoute } from './server.ts';

const CATCH_UP_WAIT_MS = 3000;

/** Updates the runs' summaries, and returns whether they are current. A long update goes on in the background. */
export function catchUpBriefly({ summaries }: Store, logger: Logger): Promise<boolean> {
  const caughtUp = summaries.catchUp().then(
    () => true,
    (err: unknown) => {
      logger.error({ err }, 'Could not summarize the runs');
      return false;
    },
  );
  return Promise.race([caughtUp, sleep(CATCH_UP_WAIT_MS, false, { ref: false })]);
}

/** The figures come from the database, so they cover every worker and are the same on every web process. */
export function metricsRoute(store: Store, adminToken: AdminToken | undefined, logger: Logger): HttpRoute {
  // The process's metrics start at the first scrape, so that a server that nobody scrapes does not watch its event
  // loop.
  let ofProcess: Promise<Registry> | undefined;
  return async (request, response, url) => {
    if (url.pathname !== '/metrics') return false;
    const plain = { 'content-type': 'text/plain; charset=utf-8' };
    if (!adminToken) {
      response.writeHead(403, plain).end(CLOSED);
    } else if (adminToken.isLocked) {
      response.writeHead(429, { ...plain, 'retry-after': String(GUESS_WINDOW_SECONDS) }).end(LOCKED);
    } else if (!adminToken.isBearerOf(request)) {
      response
        .writeHead(401, { ...plain, 'www-authenticate': 'Bearer' })
        .end('Send FIXWRIGHT_ADMIN_TOKEN as a bearer token.');
    } else {
      const { Registry } = await import('prom-client');
      const isCurrent = await catchUpBriefly(store, logger);
      const all = Registry.merge([
        await serviceMetrics(store, isCurrent),
        await (ofProcess ??= processMetrics()),
      ]);
      const text = await all.metrics();
      response.writeHead(200, { 'content-type': all.contentType, 'cache-control': 'no-store' }).end(text);
    }
    return true;
  };
}

async function processMetrics(): Promise<Registry> {
  const { Registry, collectDefaultMetrics } = await import('prom-client');
  const register = new Registry();
  collectDefaultMetrics({ register });
  return register;
}

async function serviceMetrics(store: Store, isCurrent: boolean): Promise<Registry> {
  const { Registry, Gauge, Counter } = await import('prom-client');
  const registry = new Registry();
  const define = (name: string, help: string, labelNames: string[]) => ({
    name: `fixwright_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const gauge = (name: string, help: string, ...labels: string[]) => new Gauge(define(name, help, labels));
  const counter = (name: string, help: string, ...labels: string[]) =>
    new Counter(define(name, help, labels));

  gauge('queue_jobs', 'Deliveries and runs that are due or under way.').set(await store.backlog());
  gauge('paused', 'Whether the operator has paused new work.').set(
    (await store.runQueue.pausedSince()) ? 1 : 0,
  );
  const { queued, capped, retrying } = await store.runQueue.count();
  const waiting = gauge('waiting_runs', 'Runs that wait for a slot, a daily cap or another try.', 'for');
  waiting.set({ for: 'slot' }, queued);
  waiting.set({ for: 'cap' }, capped);
  waiting.set({ for: 'retry' }, retrying);
  gauge('summaries_current', 'Whether the figures include every stored event.').set(Number(isCurrent));

  const totals = await store.summaries.totals();
  counter('rounds_total', 'Rounds started.').inc(totals.rounds);
  counter('steps_total', 'Model replies.').inc(totals.steps);
  counter('cost_usd_total', 'Spent on runs whose model has a known price.').inc(totals.usd);
  const tokens = counter('tokens_total', 'Tokens. Input leaves out what was cached.', 'kind');
  tokens.inc({ kind: 'input' }, Math.max(0, totals.inputTokens - totals.cachedTokens));
  tokens.inc({ kind: 'cached' }, totals.cachedTokens);
  tokens.inc({ kind: 'output' }, totals.outputTokens);

  const { figures, states, failures } = await store.summaries.statistics({});
  const runs = gauge('runs', 'Runs by their present state.', 'state', 'model');
  const pulls = gauge('closed_pull_requests', 'Pull requests that are no longer open.', 'merged', 'model');
  const toPull = gauge('median_time_to_pull_request_seconds', 'From the label to the pull request.', 'model');
  for (const { model, merged, closed, medianMsToPull } of figures) {
    if (model === null) continue;
    const own = states.filter((row) => row.model === model);
    for (const state of RUN_STATES)
      runs.set(
        { state, model },
        own.reduce((sum, row) => sum + (row.state === state ? row.runs : 0), 0),
      );
    pulls.set({ merged: 'true', model }, merged);
    pulls.set({ merged: 'false', model }, closed);
    if (medianMsToPull !== null) toPull.set({ model }, medianMsToPull / 1000);
  }
  const failed = counter('failed_rounds_total', 'Rounds that failed, by cause.', 'cause');
  for (const { model, cause, rounds } of failures) if (model === null) failed.inc({ cause }, rounds);
  return registry;
}
