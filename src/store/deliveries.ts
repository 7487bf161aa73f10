import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Database } from './database.ts';
import type { Queues } from './queues.ts';
import type { Store } from './store.ts';

const MOST_IN_BATCH = 100;
/** A connection that hangs must hold up only its own batch. */
const PATIENCE_MS = 1000;
/** A request needs a turn of the event loop to be accepted, and more to be read and verified. */
const GATHER = { idleTurns: 4, mostMs: 50 };
/** So many `arrivals` within `withinMs` is a burst. Other work stands back for it, `mostMs` at a time. */
const BURST = { arrivals: 10, withinMs: 250, mostMs: 2000 };

export interface Batches {
  accept: Store['acceptDelivery'];
  /** Resolves, for all callers in order, when no burst is arriving, or when they have stood back long enough. */
  lull: () => Promise<void>;
}

interface Arrival {
  id: string;
  json: string;
  installationId: string | undefined;
  resolve: (isNew: boolean) => void;
  reject: (error: unknown) => void;
}

/**
 * Deliveries that arrive together share one transaction, so a burst costs a few commits rather than one each.
 * Each is still answered only after its commit, and a lone one waits for nothing.
 */
export function acceptInBatches(database: Database, queues: Queues): Batches {
  const waiting: Arrival[] = [];
  const arrivedAtMs: number[] = [];
  let lull: Promise<void> | undefined;
  let isDraining = false;

  async function store(batch: readonly Arrival[]): Promise<void> {
    try {
      const stored = await database.transaction(async (sql) => {
        // In one order everywhere, or two processes that got the same deliveries could deadlock.
        const sorted = batch.toSorted((a, b) => Number(a.id > b.id) - Number(a.id < b.id));
        const rows = await sql.query<{ id: string }>(
          `INSERT INTO fixwright.deliveries (id, body)
           VALUES ${sorted.map((_, index) => `($${2 * index + 1}, $${2 * index + 2})`).join(', ')}
           ON CONFLICT DO NOTHING RETURNING id`,
          sorted.flatMap(({ id, json }) => [id, json]),
        );
        const ids = rows.map(({ id }) => id);
        const senders = new Map(batch.map(({ id, installationId }) => [id, installationId]));
        const jobs = ids.map((id) => ({ subject: id, installationId: senders.get(id) }));
        if (jobs.length > 0) await queues.sendAll(sql, 'deliveries', jobs);
        return new Set(ids);
      });
      for (const { id, resolve } of batch) resolve(stored.delete(id));
    } catch (error) {
      // A value that the database refuses fails only its own delivery.
      if (batch.length > 1 && isAboutData(error)) for (const arrival of batch) await store([arrival]);
      else for (const { reject } of batch) reject(error);
    }
  }

  /**
   * Node accepts one connection a turn, and the embedded database never yields. Storing at every turn would make
   * batches of one, and keep the fiftieth connection waiting for fifty commits.
   */
  async function gather(): Promise<void> {
    const deadlineMs = performance.now() + GATHER.mostMs;
    for (let idle = 0; idle < GATHER.idleTurns && performance.now() < deadlineMs;) {
      const before = waiting.length;
      await nextTurn();
      idle = waiting.length > before && waiting.length < MOST_IN_BATCH ? 0 : idle + 1;
    }
  }

  async function standBack(): Promise<void> {
    const isBursting = (): boolean =>
      (arrivedAtMs.at(-BURST.arrivals) ?? -Infinity) > performance.now() - BURST.withinMs;
    const deadlineMs = performance.now() + BURST.mostMs;
    while (isBursting() && performance.now() < deadlineMs) await sleep(BURST.withinMs / 5);
  }

  async function drain(): Promise<void> {
    isDraining = true;
    do {
      await gather();
      await new Promise<void>((resolve) => {
        const overdue = setTimeout(resolve, PATIENCE_MS);
        void store(waiting.splice(0, MOST_IN_BATCH)).then(() => {
          clearTimeout(overdue);
          resolve();
        });
      });
    } while (waiting.length > 0);
    isDraining = false;
  }

  return {
    accept: (id, body, installationId) =>
      new Promise((resolve, reject) => {
        waiting.push({ id, json: JSON.stringify(body ?? null), installationId, resolve, reject });
        if (arrivedAtMs.push(performance.now()) > BURST.arrivals) arrivedAtMs.shift();
        if (!isDraining) void drain();
      }),
    lull: () => (lull ??= standBack().finally(() => (lull = undefined))),
  };
}

export function deferOn(database: Database, queues: Queues): Store['deferDelivery'] {
  return (id, body, seconds) =>
    database.transaction(async (sql) => {
      const [stored] = await sql.query(
        'INSERT INTO fixwright.deliveries (id, body) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING id',
        [id, JSON.stringify(body)],
      );
      if (stored) await queues.send(sql, 'deliveries', id, seconds);
    });
}

/** PostgreSQL's classes 22, a bad value, and 54, one that is too large. */
function isAboutData(error: unknown): boolean {
  return /^(22|54)...$/.test(String((error as { code?: unknown }).code));
}
