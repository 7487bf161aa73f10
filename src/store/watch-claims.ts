import { setTimeout as sleep } from 'node:timers/promises';
import type { PgBoss } from 'pg-boss';
import type { Sql } from './database.ts';

/** Two heartbeats. */
const GRACE_SECONDS = 10;

/**
 * Has pg-boss take jobs from workers that have fallen silent, until `signal` aborts. Its own timer would
 * do so the moment that a database is back, when every worker looks dead, and cost each job an attempt.
 */
export async function watchClaims(
  boss: PgBoss,
  sql: Sql,
  {
    everySeconds,
    signal,
    onError,
  }: { everySeconds: number; signal: AbortSignal; onError: (error: Error) => void },
): Promise<void> {
  let failedAtMs = -Infinity;
  for (;;) {
    await sleep(everySeconds * 1000, undefined, { signal }).catch(() => undefined);
    if (signal.aborted) return;
    try {
      const [isSettled] = await sql.query(
        `SELECT 1 WHERE pg_postmaster_start_time() < now() - interval '${GRACE_SECONDS} seconds'`,
      );
      if (isSettled && performance.now() - failedAtMs > (everySeconds + GRACE_SECONDS) * 1000)
        await boss.supervise();
    } catch (error) {
      failedAtMs = performance.now();
      onError(error as Error);
    }
  }
}
