import type { Database } from './database.ts';
import { withUnfinishedJob } from './pg-boss-tables.ts';
import { dayOf } from './spending.ts';
import type { Summaries } from './summaries.ts';

const DAY_MS = 86_400_000;
/** A delivery's id is what keeps a redelivery from being served twice, and GitHub redelivers for up to 7 days. */
const LEAST_DELIVERY_DAYS = 8;
const MOST_DELIVERY_DAYS = 30;
const DELIVERIES_IN_BATCH = 500;

const lastEvent = (column: string): string =>
  `(SELECT ${column} FROM fixwright.events WHERE run_id = runs.id ORDER BY seq DESC LIMIT 1)`;

/** Nothing has happened in the run since `$1`, nothing is left to do in it, and its figures are in its summary. */
const IS_OVER = `
  created_at < $1 AND coalesce(${lastEvent('at')}, created_at) < $1
  AND id NOT IN (${withUnfinishedJob('runs')})
  AND NOT EXISTS (SELECT FROM fixwright.pulls WHERE run_id = runs.id AND is_open)
  AND (SELECT count(*) FROM fixwright.inbox WHERE run_id = runs.id)
    <= (SELECT count(*) FROM fixwright.events WHERE run_id = runs.id AND type = 'request.received')
  AND (${lastEvent('seq')} IS NULL OR EXISTS (
    SELECT FROM fixwright.summaries WHERE run_id = runs.id AND seq = ${lastEvent('seq')}
      AND state NOT IN ('open', 'waiting', 'working', 'queued')
  ))`;

export interface Retention {
  /** Zero keeps runs for ever. */
  days: number;
  now?: Date;
  /** Ends the work early. */
  signal?: AbortSignal;
}

export type Deleted = Record<'runs' | 'deliveries', number>;

/** Deletes old runs and deliveries in small transactions, so that webhooks need not wait. Processes may overlap. */
export async function deleteOld(
  database: Database,
  summaries: Summaries,
  { days, now = new Date(), signal }: Retention,
): Promise<Deleted> {
  const ago = (span: number): string => new Date(now.getTime() - span * DAY_MS).toISOString();
  const deleted = { runs: 0, deliveries: 0 };
  await database.query('DELETE FROM fixwright.wait_notices WHERE at < $1', [ago(1)]);
  await database.query('DELETE FROM fixwright.spending WHERE day < $1', [dayOf(ago(2))]);

  const deliveryDays = Math.max(LEAST_DELIVERY_DAYS, Math.min(days || Infinity, MOST_DELIVERY_DAYS));
  while (!signal?.aborted) {
    const batch = await database.query(
      `DELETE FROM fixwright.deliveries WHERE id = ANY (ARRAY(
         SELECT id FROM fixwright.deliveries WHERE received_at < $1 AND id NOT IN (${withUnfinishedJob('deliveries')})
         LIMIT ${DELIVERIES_IN_BATCH} FOR UPDATE SKIP LOCKED
       )) RETURNING id`,
      [ago(deliveryDays)],
    );
    deleted.deliveries += batch.length;
    if (batch.length < DELIVERIES_IN_BATCH) break;
  }

  if (days === 0) return deleted;
  const cutoff = ago(days);
  const [isAnyOld] = await database.query('SELECT 1 FROM fixwright.runs WHERE created_at < $1 LIMIT 1', [
    cutoff,
  ]);
  if (!isAnyOld) return deleted;
  await summaries.catchUp();
  const over = await database.query<{ id: string }>(`SELECT id FROM fixwright.runs WHERE ${IS_OVER}`, [
    cutoff,
  ]);
  for (const { id } of over) {
    if (signal?.aborted) break;
    deleted.runs += Number(await deleteRun(database, id, cutoff));
  }
  return deleted;
}

function deleteRun(database: Database, runId: string, cutoff: string): Promise<boolean> {
  return database.transaction(async (sql) => {
    // A post takes the same lock, so the next statement sees any request that has been acknowledged.
    await sql.query('SELECT FROM fixwright.runs WHERE id = $1 FOR UPDATE', [runId]);
    const [gone] = await sql.query(`DELETE FROM fixwright.runs WHERE id = $2 AND ${IS_OVER} RETURNING id`, [
      cutoff,
      runId,
    ]);
    if (!gone) return false;
    // The figures stay, if the run has any. The names of the repository and the issue go.
    await sql.query('DELETE FROM fixwright.summaries WHERE run_id = $1 AND seq = 0', [runId]);
    await sql.query(
      `UPDATE fixwright.summaries SET body = '{}', repository = '', title = '', numbers = '{}', search = '' WHERE run_id = $1`,
      [runId],
    );
    return true;
  });
}
