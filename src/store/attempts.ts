import { setMaxListeners } from 'node:events';
import type { Job, PgBoss } from 'pg-boss';
import { messageOf, OutageError } from '../base/errors.ts';
import type { Postponed } from '../events/outcome.ts';
import { outlastOutage } from './database-outage.ts';
import { asBossDb, type Database, type Sql } from './database.ts';
import { backgroundPriority } from './fair-queueing.ts';
import { faultOf, MAX_ATTEMPTS, nextTry, type Tries } from './next-try.ts';
import { ACTIVE_JOBS, claimIsHeld, DROP_LATER_JOBS, RENEW_CLAIM, type QueueName } from './pg-boss-tables.ts';
import { LeaseLostError, type Attempt } from './store.ts';

/** How long a handler has to clean up after closing aborts it. */
const CLOSE_GRACE_MS = 15_000;
/** From this attempt on, rounds that died together start apart, so that one that kills the process spares the rest. */
const SUSPECT_ATTEMPT = 3;
const APART_SECONDS = 300;

export type JobData = Tries & {
  queue: QueueName;
  /** The id of the delivery or run. */
  subject: string;
  /** Where a delivery came from. */
  installationId?: string;
  isBackground?: boolean;
};

/** Identifies one attempt at a job in pg-boss's table. */
export type Claim = Pick<Job, 'id' | 'retryCount'>;
export type JobHandler = (subject: string, attempt: Attempt, claim: Claim) => Promise<Postponed | void>;
type ClaimedJob = Claim & { data: JobData };

interface Dependencies {
  boss: PgBoss;
  database: Database;
  retrySeconds: number;
  /** Stops the attempts under way, whose jobs go back to the queue uncounted. */
  closing: AbortSignal;
  send: (sql: Sql, data: JobData, priority: number, afterSeconds: number) => Promise<void>;
  onError: (error: Error) => void;
}

/** Makes attempts at jobs, and queues a job again after one that failed, was postponed or was interrupted. */
export class Attempts {
  readonly #with: Dependencies;

  constructor(dependencies: Dependencies) {
    this.#with = dependencies;
    // Each slot listens.
    setMaxListeners(0, dependencies.closing);
  }

  async run(job: Job<JobData>, handle: JobHandler): Promise<void> {
    const { closing, retrySeconds, onError } = this.#with;
    const number = attemptNumber(job);
    const result = closing.aborted ? undefined : await this.#callHandler(job, handle);
    if (closing.aborted) return this.#replace(job, { earlierAttempts: number - 1 });
    if (result?.kind === 'postponed') {
      const tries = { earlierAttempts: number - 1, outageSinceMs: undefined };
      const delaySeconds = Math.max(0, Math.ceil(((result.untilMs ?? 0) - Date.now()) / 1000));
      const next = result.isBackground ? { ...job, data: { ...job.data, isBackground: true } } : job;
      return outlastOutage(() => this.#replace(next, tries, delaySeconds), closing);
    }
    if (result?.kind !== 'failed') return this.#waitForDiskSpace();

    const { cause } = result;
    const next = nextTry(job.data, { number, cause, retrySeconds });
    const summary =
      next?.isOutage && cause instanceof OutageError
        ? `Waiting ${next.delaySeconds} s for ${cause.service} before going on with ${describeJob(job.data)}`
        : `Attempt ${number} at ${describeJob(job.data)} failed`;
    onError(new Error(`${summary}: ${messageOf(cause)}`, { cause }));
    if (!next) return onError(new Error(`Gave up on ${describeJob(job.data)}.`));
    await outlastOutage(
      () => this.#replace(job, { ...next.tries, fault: faultOf(cause) }, next.delaySeconds),
      closing,
    );
  }

  /** Queues every active job again. Only for the start on an exclusive database, where nobody else can hold one. */
  async recoverInterrupted(): Promise<void> {
    const { boss, database } = this.#with;
    let suspects = 0;
    for (const job of await database.query<ClaimedJob>(ACTIVE_JOBS)) {
      const number = attemptNumber(job);
      const isSuspect = job.data.queue === 'runs' && number >= SUSPECT_ATTEMPT;
      if (number > MAX_ATTEMPTS) await boss.fail(job.data.queue, job);
      else await this.#replace(job, { earlierAttempts: number }, isSuspect ? suspects++ * APART_SECONDS : 0);
    }
  }

  /** Waits until `handle` ends, or has ignored the closing for too long. */
  async #callHandler(
    job: Job<JobData>,
    handle: JobHandler,
  ): Promise<Postponed | { kind: 'failed'; cause: unknown } | void> {
    const { database, closing } = this.#with;
    const controller = new AbortController();
    const lose = () =>
      controller.abort(new LeaseLostError(`The claim on ${describeJob(job.data)} has lapsed.`));
    const number = attemptNumber(job);
    const attempt: Attempt = {
      number,
      isLast: number >= MAX_ATTEMPTS,
      followsLast: number > MAX_ATTEMPTS,
      isBackground: job.data.isBackground,
      signal: controller.signal,
      async assertHeld() {
        const [held] = await database.query(RENEW_CLAIM, [job.data.queue, job.id, job.retryCount]);
        if (held) return;
        lose();
        throw controller.signal.reason;
      },
    };
    let grace: NodeJS.Timeout | undefined;
    let stop = () => {};
    const overdue = new Promise<void>((resolve) => {
      stop = () => {
        controller.abort(new Error('Fixwright is shutting down.'));
        grace = setTimeout(resolve, CLOSE_GRACE_MS);
      };
    });
    job.signal.addEventListener('abort', lose);
    closing.addEventListener('abort', stop);
    try {
      return await Promise.race([handle(job.data.subject, attempt, job), overdue]);
    } catch (cause) {
      return { kind: 'failed', cause };
    } finally {
      clearTimeout(grace);
      closing.removeEventListener('abort', stop);
      job.signal.removeEventListener('abort', lose);
    }
  }

  /** pg-boss tries only once to mark a job done. Without heartbeats, one left unmarked would block its run for good. */
  async #waitForDiskSpace(): Promise<void> {
    const { database, closing } = this.#with;
    if (database.isExclusive && !database.hasRoom?.())
      await outlastOutage(() => database.query('SELECT 1'), closing);
  }

  /**
   * pg-boss cannot return an active job without a failure and a delay of its own choosing, so a new one takes its place
   * in front. A delayed one gets a turn when it is due instead, since all of an installation's jobs may come due at once.
   * A background job stays in the background.
   */
  async #replace(job: ClaimedJob, tries: Tries, delaySeconds = 0): Promise<void> {
    const { boss, database, send } = this.#with;
    const { queue, subject } = job.data;
    await database.transaction(async (sql) => {
      const [held] = await sql.query(`SELECT 1 WHERE ${claimIsHeld(queue, 1)}`, [job.id, job.retryCount]);
      if (!held) return;
      await boss.complete(queue, job, null, { db: asBossDb(sql) });
      // Each request has a job, and any of them serves all. Left apart, each would retry by itself through an outage.
      if (tries.outageSinceMs && queue === 'runs') await sql.query(DROP_LATER_JOBS, [subject]);
      const priority = job.data.isBackground
        ? await backgroundPriority(sql, subject)
        : delaySeconds > 0
          ? 0
          : 1;
      await send(sql, { ...job.data, fault: undefined, ...tries }, priority, delaySeconds);
    });
  }
}

function attemptNumber(job: ClaimedJob): number {
  return job.data.earlierAttempts + job.retryCount + 1;
}

export function describeJob({ queue, subject }: JobData): string {
  return `${queue === 'runs' ? 'run' : 'delivery'} ${subject}`;
}
