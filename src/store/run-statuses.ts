import { statusOf, type JobFault, type RunJob, type RunStatus } from '../events/run-status.ts';
import { emptySummary, SUMMARY_VERSION, type RunSummary } from '../events/run-summary.ts';
import type { Sql } from './database.ts';
import { NEXT_RUN_JOBS, PAUSED_ON } from './pg-boss-tables.ts';

export interface UnsettledRun {
  runId: string;
  status: RunStatus;
}

/** The queue's part in a run's status. */
export interface RunStatuses {
  jobOf(runId: string): Promise<RunJob>;
  /**
   * The status of each run that has a job or an unfinished log. For any other run `statusOf(summary)` is right. It
   * reads stored summaries, so catch those up first.
   */
  unsettled(): Promise<UnsettledRun[]>;
}

interface JobRow {
  isActive: boolean | null;
  isDue: boolean | null;
  fault: string | null;
  hold: string | null;
  isPaused: boolean;
}

const JOB_COLUMNS = `is_active AS "isActive", is_due AS "isDue", fault, hold, ${PAUSED_ON} IS NOT NULL AS "isPaused"`;

export function runStatusesOn(sql: Sql): RunStatuses {
  return {
    async jobOf(runId) {
      const [row] = await sql.query<JobRow>(
        `SELECT ${JOB_COLUMNS} FROM (${NEXT_RUN_JOBS}) AS jobs LEFT JOIN fixwright.waits USING (run_id) WHERE run_id = $1`,
        [runId],
      );
      return row ? jobFrom(row) : { kind: 'none' };
    },

    async unsettled() {
      const rows = await sql.query<JobRow & { runId: string; body: string | null; isBehind: boolean | null }>(
        `SELECT run_id AS "runId", s.body, ${JOB_COLUMNS},
           (SELECT true FROM fixwright.events e WHERE e.run_id = jobs.run_id AND e.seq = s.seq + 1) AS "isBehind"
         FROM (
           SELECT * FROM (${NEXT_RUN_JOBS}) AS jobs
           FULL JOIN (SELECT run_id FROM fixwright.summaries WHERE state IN ('queued', 'working')) AS unfinished USING (run_id)
         ) AS jobs
         LEFT JOIN fixwright.waits USING (run_id)
         LEFT JOIN LATERAL (
           SELECT body, seq FROM fixwright.summaries WHERE run_id = jobs.run_id AND version = ${SUMMARY_VERSION} LIMIT 1
         ) AS s ON true`,
      );
      return rows.map(({ runId, body, isBehind, ...row }) => {
        const summary = body === null ? emptySummary() : (JSON.parse(body) as RunSummary);
        const job = jobFrom(row);
        // A run that has ended since its summary was made has no job either, and was not interrupted.
        return { runId, status: statusOf(summary, job.kind === 'none' && isBehind ? undefined : job) };
      });
    },
  };
}

function jobFrom({ isActive, isDue, fault, hold, isPaused }: JobRow): RunJob {
  if (isActive === null) return { kind: 'none' };
  if (isActive) return { kind: 'active' };
  if (!isDue && !fault && hold) {
    const { scope, until } = JSON.parse(hold) as { scope: string; until: string };
    if (Date.parse(until) > Date.now()) return { kind: 'capped', scope };
  }
  if (isPaused) return { kind: 'paused' };
  return fault ? { kind: 'failed', fault: JSON.parse(fault) as JobFault } : { kind: 'queued' };
}
