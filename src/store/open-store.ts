import { randomUUID } from 'node:crypto';
import { ConfigError, messageOf } from '../base/errors.ts';
import { takeAllowance } from './allowances.ts';
import { asOutage, outlastOutage } from './database-outage.ts';
import type { Database } from './database.ts';
import { deliveriesOn } from './deliveries.ts';
import { openEmbeddedDatabase } from './embedded-database.ts';
import { assignTurn } from './fair-queueing.ts';
import { readEvents, readInbox, withLease } from './lease.ts';
import { memoryOf } from './memory.ts';
import { migrate } from './migrations.ts';
import { missedDeliveriesOn } from './missed-deliveries.ts';
import { Queues } from './queues.ts';
import { deleteOld } from './retention.ts';
import { runQueueOn } from './run-queue.ts';
import { runStatusesOn } from './run-statuses.ts';
import { runViewsOn } from './run-views.ts';
import { openServerDatabase } from './server-database.ts';
import { spendingAround } from './spending.ts';
import type { Store, StoreSettings } from './store.ts';
import { summariesOn } from './summaries.ts';

const INSUFFICIENT_PRIVILEGE = '42501';

/** `onError` is called for every failed attempt, and for failures in the background, such as a lost connection. */
export async function openStore(
  settings: StoreSettings,
  { onError }: { onError: (error: Error) => void },
): Promise<Store> {
  const database = await openDatabase(settings, onError);
  const { whileStarting } = settings;
  const start = (): Promise<Queues> => startQueues(database, settings, onError);
  try {
    // A server that has just answered may go again before the tables are ready.
    return storeOn(database, await (whileStarting ? outlastOutage(start, whileStarting, onError) : start()));
  } catch (error) {
    await database.close();
    throw error;
  }
}

export function openDatabase(settings: StoreSettings, onError: (error: Error) => void): Promise<Database> {
  return settings.databaseUrl
    ? openServerDatabase(settings.databaseUrl, onError, settings.whileStarting)
    : openEmbeddedDatabase(settings.dataDir, onError);
}

/** Brings our tables and pg-boss's up to date, and starts the queues. */
export async function startQueues(
  database: Database,
  settings: StoreSettings,
  onError: (error: Error) => void,
): Promise<Queues> {
  let queues: Queues | undefined;
  try {
    await migrate(database);
    queues = new Queues(database, settings, onError);
    await queues.start();
    return queues;
  } catch (cause) {
    await queues?.close();
    if ((cause as { code?: unknown }).code !== INSUFFICIENT_PRIVILEGE) throw asOutage(cause);
    throw new ConfigError(
      `The user in DATABASE_URL lacks a privilege: ${messageOf(cause)}. Make it the database's owner.`,
      { cause },
    );
  }
}

function storeOn(database: Database, queues: Queues): Store {
  let closed: Promise<void> | undefined;
  const summaries = summariesOn(database);
  database.onRequest?.('pause', () => queues.setPaused(true));
  database.onRequest?.('resume', () => queues.setPaused(false));
  return {
    ...deliveriesOn(database, queues),

    async ensureRun({ repositoryId, issueNumber, backportTo = '' }) {
      // The update changes nothing; it makes the statement return the row that was there.
      const [run] = await database.query<{ id: string }>(
        `INSERT INTO fixwright.runs (id, repository_id, issue_number, backport_to) VALUES ($1, $2, $3, $4)
         ON CONFLICT (repository_id, issue_number, backport_to) DO UPDATE SET lease = runs.lease RETURNING id`,
        [randomUUID(), repositoryId, issueNumber, backportTo],
      );
      return run!.id;
    },

    async findRun(repositoryId, number) {
      const [run] = await database.query<{ id: string }>(
        `SELECT id FROM fixwright.runs WHERE repository_id = $1 AND issue_number = $2 AND backport_to = ''
         UNION ALL SELECT run_id FROM fixwright.pulls WHERE repository_id = $1 AND pull_number = $2`,
        [repositoryId, number],
      );
      return run?.id;
    },

    async hasRuns(repositoryId) {
      const runs = await database.query('SELECT 1 FROM fixwright.runs WHERE repository_id = $1 LIMIT 1', [
        repositoryId,
      ]);
      return runs.length > 0;
    },

    async findBackports(repositoryId, number) {
      const runs = await database.query<{ id: string }>(
        `SELECT id FROM fixwright.runs WHERE repository_id = $1 AND issue_number = $2 AND backport_to <> ''
         ORDER BY created_at, id`,
        [repositoryId, number],
      );
      return runs.map(({ id }) => id);
    },

    async linkPull(runId, { number, isOpen, head }) {
      const [linked] = await database.query(
        `INSERT INTO fixwright.pulls (repository_id, pull_number, run_id, is_open, head)
         SELECT repository_id, $2, id, $3, $4 FROM fixwright.runs WHERE id = $1
         ON CONFLICT (repository_id, pull_number)
         DO UPDATE SET run_id = excluded.run_id, is_open = excluded.is_open, head = excluded.head RETURNING run_id`,
        [runId, number, isOpen, head ?? null],
      );
      if (!linked) throw new Error(`There is no run ${runId}.`);
    },

    openPulls: (repositoryId) =>
      database.query(
        `SELECT run_id AS "runId", pull_number AS "pullNumber", head FROM fixwright.pulls
         WHERE repository_id = $1 AND is_open ORDER BY pull_number`,
        [repositoryId],
      ),

    readEvents: (runId) => readEvents(database, runId),
    readInbox: (runId, after) => readInbox(database, runId, after),

    post: (runId, key, body, { installationId, isUrgent = false, isBackground } = {}) =>
      database.transaction(async (sql) => {
        // One post at a time for each run, so that a reader never sees a position before a lower one.
        const [run] = await sql.query<{ installation: string }>(
          `UPDATE fixwright.runs SET installation_id = coalesce($2, installation_id) WHERE id = $1
           RETURNING installation_id AS installation`,
          [runId, installationId ?? null],
        );
        if (!run) throw new Error(`There is no run ${runId}.`);
        const [stored] = await sql.query(
          `INSERT INTO fixwright.inbox (run_id, position, key, body, is_urgent)
           SELECT $1, coalesce(max(position), 0) + 1, $2, $3, $4 FROM fixwright.inbox WHERE run_id = $1
           ON CONFLICT (run_id, key) DO NOTHING RETURNING position`,
          [runId, key, JSON.stringify(body ?? null), isUrgent],
        );
        if (stored && isBackground) await queues.sendToBackground(sql, runId);
        else if (stored) await queues.send(sql, 'runs', runId, 0, await assignTurn(sql, run.installation));
        return Boolean(stored);
      }),

    workOnRuns: (concurrency, handle) =>
      queues.work('runs', concurrency, (runId, attempt, claim) =>
        withLease(database, { runId, attempt, claim }, handle),
      ),

    memory: (repositoryId) => memoryOf(database, repositoryId),

    spendingAround: (runId, day) => spendingAround(database, runId, day),
    takeAllowance: (runId, allowance) => takeAllowance(database, runId, allowance),
    deleteOld: (retention) => deleteOld(database, summaries, retention),

    runQueue: runQueueOn(database, queues),
    missed: missedDeliveriesOn(database),
    views: runViewsOn(database),
    statuses: runStatusesOn(database),
    summaries,

    hasRoom: () => database.hasRoom?.() ?? true,
    backlog: () => queues.backlog(),

    close: () => (closed ??= queues.close().finally(() => database.close())),
  };
}
