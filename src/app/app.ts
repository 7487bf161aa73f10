import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { CheckGroup } from '../base/diagnosis.ts';
import { messageOf } from '../base/errors.ts';
import type { Redactor } from '../base/redact.ts';
import { hideServerFolders } from '../base/server-paths.ts';
import type { AppCredentials, Settings } from '../config/settings.ts';
import { pruneMirrors } from '../git/mirror-directory.ts';
import { AppClient } from '../github/client/client.ts';
import { startIntake } from '../github/intake/intake.ts';
import { keepSweeping, type Sweeps } from '../github/intake/missed-deliveries.ts';
import { webhookRoute } from '../github/intake/webhooks.ts';
import { registration, type RegisteredSettings } from '../github/setup/registration.ts';
import type { Resources } from '../round/context.ts';
import { openStore } from '../store/open-store.ts';
import type { Store } from '../store/store.ts';
import { pruneVerifierCaches } from '../verify/suites/cache-files.ts';
import { startWebServer, type HttpRoute, type WebServer } from '../web/server.ts';
import { Checklist } from '../web/setup/checklist.ts';
import { viewerRoutes } from '../web/viewer.ts';
import { Disks } from './disks.ts';
import { idleLearning } from './idle-learning.ts';
import { postCommand } from './operator.ts';
import { watchWaitingRuns } from './waiting-runs.ts';
import { workOnRun } from './worker.ts';

const TIDY_EVERY_MS = 3_600_000;

export type ProcessRole = 'all' | 'web' | 'worker';

export interface AppOptions {
  settings: Settings;
  role: ProcessRole;
  resources: Resources;
  logger: Logger;
  redactor: Redactor;
  /** Whether writes are spaced out as GitHub asks. Only a local stand-in can do without. Default: true. */
  paced?: boolean;
  /** The first wait before a failed job is tried again. */
  retrySeconds?: number;
  /** The checks that the set-up page shows, for the settings as they stand after a registration. */
  checksOf?: (settings: Settings) => CheckGroup[];
}

export interface RunningApp {
  /** Undefined for a worker. */
  url: string | undefined;
  /** Where to register the App, when it has no credentials yet. */
  setupUrl: string | undefined;
  store: Store;
  /** Hands unfinished work back to the queue. */
  close(): Promise<void>;
}

export async function startApp(options: AppOptions): Promise<RunningApp> {
  const { role, resources, logger, redactor, paced = true, retrySeconds, checksOf } = options;
  let { settings } = options;
  const store = await openStore(
    { ...settings.store, retrySeconds },
    { onError: (err) => logger.error({ err }, err.message) },
  );
  const disks = new Disks(store, resources.dataDir);
  const setup = settings.app ? undefined : registration(settings, '.env', startRegistered);
  const routes: HttpRoute[] = [];
  const stops: (() => unknown)[] = [];
  let server: WebServer | undefined;
  let sweeps: Sweeps | undefined;
  const close = async (): Promise<void> => {
    sweeps?.stop();
    await Promise.all([server?.close(), ...stops.map((stop) => stop())]);
    await store.close();
  };

  /** Serves the pages with the present settings, in place of any before. */
  function servePages(): Checklist {
    const checklist = new Checklist(checksOf?.(settings) ?? [], (text) => redactor.text(text));
    const pages = viewerRoutes({
      store,
      server: settings.server,
      logger,
      checklist,
      redact: (text) => hideServerFolders(redactor.text(text), resources.dataDir),
      command: (...command) => postCommand(store, ...command),
    });
    routes.splice(0, Infinity, ...(setup ? [setup.route] : []), ...pages);
    return checklist;
  }

  async function startRegistered(registered: RegisteredSettings): Promise<Checklist> {
    const { app, server } = registered;
    for (const secret of [app.privateKey, app.webhookSecret, server.adminToken]) redactor.add(secret);
    settings = registered;
    const checklist = servePages();
    const beginWork = await connect(app);
    await beginWork();
    return checklist;
  }

  /** Returns the function that begins the work, for when the port is open. */
  async function connect(credentials: AppCredentials): Promise<() => Promise<void>> {
    const relayUrl = settings.server.webhookProxyUrl;
    const client = new AppClient({ credentials, apiUrl: settings.github.apiUrl, logger, redactor, paced });
    if (role !== 'worker') {
      const isEnterpriseServer = settings.github.webUrl !== 'https://github.com';
      sweeps = keepSweeping({
        client,
        missed: store.missed,
        logger,
        isEnterpriseServer,
        isRelayed: Boolean(relayUrl),
      });
      routes.push(
        await webhookRoute(client.probot, settings.server.webhookPath, store, () => sweeps?.hasten()),
      );
    }
    return async () => {
      // What is sent again before the relay is listened to would be lost again.
      if (relayUrl) await listenToRelay(relayUrl, () => sweeps?.start());
      else sweeps?.start();
      if (role === 'web') return;
      const choices = {
        models: resources.model?.choices?.map(({ name }) => name) ?? [],
        mostUsd: resources.limitCaps.usd ?? Infinity,
      };
      const worker = {
        client,
        store,
        resources,
        logger,
        redactor,
        gitCredentials: settings.gitCredentials,
        publicUrl: settings.server.publicUrl,
        dailyCaps: settings.dailyCaps,
        disks,
      };
      const idle = idleLearning(worker);
      stops.push(() => idle.stop());
      await startIntake({
        client,
        store,
        logger,
        allowedOwners: settings.github.allowedOwners,
        choices,
        onDefaultBranchMoved: settings.learnsWhenIdle
          ? (origin) => idle.add(String(origin.repositoryId), origin)
          : undefined,
      });
      if (await store.runQueue.pausedSince())
        logger.warn('New work is paused. "fixwright resume" ends the pause.');
      await store.runQueue.releaseHolds();
      await store.workOnRuns(settings.concurrency, (lease) => idle.giveWayTo(() => workOnRun(worker, lease)));
      stops.push(
        watchWaitingRuns(worker),
        keepTidy(resources, logger),
        keepRetention(store, settings.retentionDays, logger),
      );
    };
  }

  async function listenToRelay(source: string, onTried: () => void): Promise<void> {
    if (!server) return;
    const { SmeeClient } = await import('smee-client');
    const relay = new SmeeClient({
      source,
      target: server.url + settings.server.webhookPath,
      logger: logger.child({ name: 'relay' }),
    });
    stops.push(() => relay.stop());
    void relay
      .start()
      .catch((error: unknown) => logger.error(`Cannot listen to WEBHOOK_PROXY_URL: ${messageOf(error)}`))
      .finally(onTried);
  }

  try {
    servePages();
    // The first look also sets the embedded database's reserve aside.
    const trouble = disks.trouble();
    if (trouble) logger.warn(trouble);
    // No work begins until the port is known to be free, and the port opens only once webhooks can be stored.
    const beginWork = settings.app && (await connect(settings.app));
    server =
      role === 'worker'
        ? undefined
        : await startWebServer(settings.server, routes, logger, () => disks.trouble());
    await beginWork?.();
    return { url: server?.url, setupUrl: setup && server && server.url + setup.path, store, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Bounds the mirrors and the verifier's caches, and removes what dead workers left behind. Returns the function that stops it. */
function keepTidy({ dataDir, cacheBytes, sandboxes }: Resources, logger: Logger): () => void {
  const complain = (err: unknown): void => logger.warn({ err }, 'Could not tidy up');
  const prune = (): void => {
    pruneMirrors({ dataDir, maxBytes: cacheBytes }).catch(complain);
    pruneVerifierCaches(dataDir).catch(complain);
  };
  const timer = setInterval(() => {
    prune();
    sandboxes()
      .then((provider) => provider.sweep())
      .catch(complain);
  }, TIDY_EVERY_MS);
  prune();
  return () => clearInterval(timer);
}

/** Deletes what is old, at the start and every hour. Returns the function that stops it. */
function keepRetention(store: Store, days: number, logger: Logger): () => void {
  const stopping = new AbortController();
  const { signal } = stopping;
  async function deleteOld(): Promise<void> {
    do {
      try {
        const deleted = await store.deleteOld({ days, signal });
        if (deleted.runs + deleted.deliveries > 0) logger.info(deleted, 'Deleted old runs and deliveries');
      } catch (err) {
        if (!signal.aborted) logger.warn({ err }, 'Could not delete old runs and deliveries');
      }
    } while (await sleep(TIDY_EVERY_MS, true, { signal }).catch(() => false));
  }
  void deleteOld();
  return () => stopping.abort();
}
