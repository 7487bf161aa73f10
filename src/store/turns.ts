// Installations take turns. pg-boss's own group limit is a fixed number, which would leave slots idle beside a lone
// installation, so this is start-time fair queueing instead: a job's priority is its turn, negated.
import type { Database, Sql } from './database.ts';

/** The turn that the queue has reached. */
const CLOCK = '(SELECT greatest(max(started), 1) FROM fixwright.turns)';
/** How many of each installation's deliveries are moved to the front at a time. */
const PROMOTED_DELIVERIES = 8;

/** The runs that hold a slot. */
export const ACTIVE_RUNS = `SELECT singleton_key FROM pgboss.job WHERE name = 'runs' AND state = 'active'`;

/** The priority of a new job: behind the installation's own, and never behind the backlog of another. */
export async function takeTurn(sql: Sql, installationId: string): Promise<number> {
  const [turn] = await sql.query<{ given: number }>(
    `INSERT INTO fixwright.turns (installation_id, given) VALUES ($1, ${CLOCK})
     ON CONFLICT (installation_id) DO UPDATE SET given = greatest(turns.given + 1, excluded.given) RETURNING given`,
    [installationId],
  );
  return -turn!.given;
}

/** The run's wait is over, so what was recorded of it goes, except where its comment is. */
export async function startTurn(sql: Sql, runId: string, jobId: string): Promise<void> {
  await sql.query(
    `WITH over AS (
       UPDATE fixwright.waits SET hold = NULL, retry_at = NULL, told_reason = NULL, told_place = NULL, told_at = NULL
       WHERE run_id = $1
     )
     UPDATE fixwright.turns
     SET started = greatest(started, (SELECT -priority FROM pgboss.job WHERE name = 'runs' AND id = $2))
     WHERE installation_id = (SELECT installation_id FROM fixwright.runs WHERE id = $1)`,
    [runId, jobId],
  );
}

/**
 * Numbers each installation's due jobs afresh, which changes nothing while they only come and go in order. Jobs
 * that return together from a rate limit or a cap are spread out, and the turns of withdrawn ones are closed up.
 * The job of a worker that stopped or died stays in front.
 */
const DEAL_RUNS = `
  WITH dealt AS MATERIALIZED (
    SELECT job.id, job.priority, installation_id, greatest(${CLOCK}, started + 1) - 1
      + row_number() OVER (PARTITION BY installation_id ORDER BY priority DESC, created_on) AS turn
    FROM pgboss.job, LATERAL (SELECT installation_id FROM fixwright.runs WHERE id = singleton_key LIMIT 1) AS run
      LEFT JOIN fixwright.turns USING (installation_id)
    WHERE name = 'runs' AND state = 'created' AND priority <= 0 AND start_after <= now()
      AND singleton_key NOT IN (${ACTIVE_RUNS})
  ), moved AS (
    UPDATE pgboss.job SET priority = -turn FROM dealt
    WHERE dealt.priority <> -turn AND name = 'runs' AND job.id = dealt.id AND state < 'active'
  )
  INSERT INTO fixwright.turns (installation_id, given)
  SELECT installation_id, max(turn) FROM dealt GROUP BY installation_id
  UNION ALL SELECT installation_id, started FROM fixwright.turns
  WHERE given > started AND installation_id NOT IN (SELECT installation_id FROM dealt)
  ON CONFLICT (installation_id) DO UPDATE SET given = excluded.given WHERE turns.given <> excluded.given`;

const SENDER = `coalesce(data ->> 'installationId', '')`;
const DUE_DELIVERIES = `pgboss.job WHERE name = 'deliveries' AND state < 'active' AND start_after <= now()`;
/** Storing a delivery must stay quick, so it takes no turn. Each installation's oldest go to the front instead. */
const DEAL_DELIVERIES = `
  UPDATE pgboss.job SET priority = 1
  WHERE name = 'deliveries' AND state < 'active' AND priority < 1
    AND (SELECT min(${SENDER}) <> max(${SENDER}) FROM ${DUE_DELIVERIES})
    AND id = ANY (ARRAY(
      SELECT id FROM (
        SELECT id, row_number() OVER (PARTITION BY ${SENDER} ORDER BY priority DESC, created_on) AS rank
        FROM ${DUE_DELIVERIES}
      ) AS ranked WHERE rank <= ${PROMOTED_DELIVERIES}
    ))`;

/** Keeps both queues fair. Any process may call it at any time. */
export function dealTurns(database: Database): Promise<void> {
  return database.transaction(async (sql) => {
    const [isOurs] = await sql.query(`SELECT 1 WHERE pg_try_advisory_xact_lock(hashtext('fixwright.turns'))`);
    if (!isOurs) return;
    await sql.query(DEAL_DELIVERIES);
    await sql.query(DEAL_RUNS);
  });
}
