// All SQL on pg-boss's tables. They are private to it and may change in any version, so package.json pins pg-boss
// exactly, and an upgrade means checking this file against its schema. A job's `singleton_key` is the id of its
// delivery or run. States are ordered: `< 'active'` means waiting, and `<= 'active'` unfinished.

export type QueueName = 'deliveries' | 'runs';

// Jobs and claims

/** The ids of the runs that hold a slot. */
export const ACTIVE_RUNS = `SELECT singleton_key FROM pgboss.job WHERE name = 'runs' AND state = 'active'`;

/** The ids of the deliveries or runs that have a job waiting or under way. */
export function withUnfinishedJob(queue: QueueName): string {
  return `SELECT singleton_key FROM pgboss.job WHERE name = '${queue}' AND state <= 'active' AND singleton_key IS NOT NULL`;
}

export const ACTIVE_JOBS = `
  SELECT id, retry_count AS "retryCount", data FROM pgboss.job
  WHERE name IN ('deliveries', 'runs') AND state = 'active' ORDER BY created_on`;

export const COUNT_DUE_JOBS = `
  SELECT count(*)::integer AS jobs FROM pgboss.job
  WHERE name IN ('deliveries', 'runs') AND state <= 'active' AND start_after <= now()`;

/** A condition on two parameters from `$first` on: a claim's id and its retry count. */
export function claimIsHeld(queue: QueueName, first: number): string {
  return `EXISTS (
    SELECT FROM pgboss.job AS job
    WHERE job.name = '${queue}' AND job.id = $${first} AND job.retry_count = $${first + 1} AND job.state = 'active'
  )`;
}

/** Renews a claim, given its queue's name, id and retry count. Gives a row if it is still held. */
export const RENEW_CLAIM = `
  UPDATE pgboss.job SET heartbeat_on = now()
  WHERE name = $1 AND id = $2 AND retry_count = $3 AND state = 'active' RETURNING id`;

/** Deletes the jobs of run `$1` that are not yet due. */
export const DROP_LATER_JOBS = `
  DELETE FROM pgboss.job WHERE name = 'runs' AND singleton_key = $1 AND state = 'created' AND start_after > now()`;

// Waiting runs

const QUEUED_JOBS = `pgboss.job WHERE name = 'runs' AND state < 'active'`;

/** When the queue of runs was paused, or null. */
export const PAUSED_ON = `(SELECT paused_on FROM pgboss.queue WHERE name = 'runs')`;

/** A condition: run `$1` has a job waiting. */
export const RUN_IS_QUEUED = `EXISTS (SELECT FROM ${QUEUED_JOBS} AND singleton_key = $1)`;

/** How many runs have a job waiting and hold no slot. */
export const QUEUED_RUN_COUNT = `(
  SELECT count(DISTINCT singleton_key) FROM ${QUEUED_JOBS} AND singleton_key NOT IN (${ACTIVE_RUNS})
)`;

/** One row for each run that has a job waiting and holds no slot. `place` is pg-boss's order among the due ones. */
export const QUEUED_RUN_PLACES = `
  SELECT run_id, start_after,
    CASE WHEN is_due THEN row_number() OVER (ORDER BY is_due DESC, priority DESC, created_on)::integer END AS place
  FROM (
    SELECT DISTINCT ON (singleton_key) singleton_key AS run_id, priority, created_on, start_after,
      start_after <= now() AS is_due
    FROM ${QUEUED_JOBS} AND singleton_key NOT IN (${ACTIVE_RUNS})
    ORDER BY singleton_key, start_after > now(), priority DESC, created_on
  ) AS first_jobs`;

/** One row for each run that has an unfinished job: the one under way, or else the one that is due first. */
export const NEXT_RUN_JOBS = `
  SELECT DISTINCT ON (singleton_key) singleton_key AS run_id, state = 'active' AS is_active,
    start_after <= now() AS is_due, data ->> 'fault' AS fault
  FROM pgboss.job WHERE name = 'runs' AND state <= 'active' AND singleton_key IS NOT NULL
  ORDER BY singleton_key, state = 'active' DESC, start_after`;

/** Gives a row if any job has had to wait. */
export const ANY_DELAYED_JOB = `
  SELECT 1 FROM pgboss.job WHERE name IN ('deliveries', 'runs') AND state < 'active'
    AND (start_after < now() - interval '1 second' OR name = 'runs' AND start_after > now()) LIMIT 1`;

/** Makes the jobs of all runs that a daily cap holds due now. */
export const START_HELD_RUNS = `
  UPDATE pgboss.job SET start_after = now() WHERE name = 'runs' AND state < 'active' AND start_after > now()
    AND singleton_key IN (SELECT run_id FROM fixwright.waits WHERE hold IS NOT NULL)`;

/** Deletes the waiting jobs of run `$1`, unless its inbox has grown past position `$2`. */
export const WITHDRAW_RUN = `
  DELETE FROM ${QUEUED_JOBS} AND singleton_key = $1
    AND NOT EXISTS (SELECT FROM fixwright.inbox WHERE run_id = $1 AND position > $2)`;

// Installations' turns, which fair-queueing.ts explains

/** A background job has this priority or a lower one, and takes no turn. */
export const BACKGROUND_PRIORITY = -1_000_000_000;

/** How many background jobs wait for the repository of run `$1`. */
export const COUNT_BACKGROUND_JOBS = `
  SELECT count(*)::integer AS jobs FROM ${QUEUED_JOBS} AND priority <= ${BACKGROUND_PRIORITY} AND singleton_key IN (
    SELECT id FROM fixwright.runs WHERE repository_id = (SELECT repository_id FROM fixwright.runs WHERE id = $1)
  )`;

/** The turn that the queue has reached. */
export const CURRENT_TURN = '(SELECT greatest(max(started), 1) FROM fixwright.turns)';

/** The turn of the run's job whose id is the given parameter. */
export function turnOfJob(parameter: number): string {
  return `(SELECT -priority FROM pgboss.job WHERE name = 'runs' AND id = $${parameter} AND priority > ${BACKGROUND_PRIORITY})`;
}

/**
 * Numbers each installation's due jobs afresh, which changes nothing while they only come and go in order. Jobs
 * that return together from a rate limit or a cap are spread out, and the turns of withdrawn ones are closed up.
 * The job of a worker that stopped or died stays in front.
 */
export const RENUMBER_TURNS = `
  WITH numbered AS MATERIALIZED (
    SELECT job.id, job.priority, installation_id, greatest(${CURRENT_TURN}, started + 1) - 1
      + row_number() OVER (PARTITION BY installation_id ORDER BY priority DESC, created_on) AS turn
    FROM pgboss.job, LATERAL (SELECT installation_id FROM fixwright.runs WHERE id = singleton_key LIMIT 1) AS run
      LEFT JOIN fixwright.turns USING (installation_id)
    WHERE name = 'runs' AND state = 'created' AND priority <= 0 AND priority > ${BACKGROUND_PRIORITY}
      AND start_after <= now()
      AND singleton_key NOT IN (${ACTIVE_RUNS})
  ), moved AS (
    UPDATE pgboss.job SET priority = -turn FROM numbered
    WHERE numbered.priority <> -turn AND name = 'runs' AND job.id = numbered.id AND state < 'active'
  )
  INSERT INTO fixwright.turns (installation_id, given)
  SELECT installation_id, max(turn) FROM numbered GROUP BY installation_id
  UNION ALL SELECT installation_id, started FROM fixwright.turns
  WHERE given > started AND installation_id NOT IN (SELECT installation_id FROM numbered)
  ON CONFLICT (installation_id) DO UPDATE SET given = excluded.given WHERE turns.given <> excluded.given`;

/** How many of each installation's deliveries are moved to the front at a time. */
const PROMOTED_DELIVERIES = 8;
const SENDER = `coalesce(data ->> 'installationId', '')`;
const DUE_DELIVERIES = `pgboss.job WHERE name = 'deliveries' AND state < 'active' AND start_after <= now()`;
/** Moves each installation's oldest deliveries to the front. They get no turns, as storing one must stay quick. */
export const PROMOTE_DELIVERIES = `
  UPDATE pgboss.job SET priority = 1
  WHERE name = 'deliveries' AND state < 'active' AND priority < 1
    AND (SELECT min(${SENDER}) <> max(${SENDER}) FROM ${DUE_DELIVERIES})
    AND id = ANY (ARRAY(
      SELECT id FROM (
        SELECT id, row_number() OVER (PARTITION BY ${SENDER} ORDER BY priority DESC, created_on) AS rank
        FROM ${DUE_DELIVERIES}
      ) AS ranked WHERE rank <= ${PROMOTED_DELIVERIES}
    ))`;

// Backups

/** Gives `CarriedJob` rows. An attempt under way is handed back, as at shutdown: uncounted, and to the front. */
export const UNFINISHED_JOBS = `
  SELECT data || jsonb_build_object('earlierAttempts',
      (data ->> 'earlierAttempts')::integer + retry_count + (state = 'retry')::integer) AS job,
    CASE WHEN state = 'active' THEN 1 ELSE priority END AS priority,
    created_on::text AS "createdOn", to_json(start_after) #>> '{}' AS "startAfter"
  FROM pgboss.job WHERE name IN ('deliveries', 'runs') AND state <= 'active' ORDER BY created_on`;

/** Backdates job `$2` of queue `$1` to `$3`. */
export const SET_CREATED_ON =
  'UPDATE pgboss.job SET created_on = $3::text::timestamptz WHERE name = $1 AND id = $2';

export const PAUSED_QUEUES =
  'SELECT name AS paused, paused_on::text AS since FROM pgboss.queue WHERE paused_on IS NOT NULL';

/** Marks queue `$1` as paused since `$2`. */
export const SET_PAUSED_ON = 'UPDATE pgboss.queue SET paused_on = $2::text::timestamptz WHERE name = $1';
