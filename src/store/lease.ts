import { OutageError } from '../config/errors.ts';
import type { LoggedEvent } from '../events/run-event.ts';
import { outlastOutage } from './database-outage.ts';
import type { Database, Sql } from './database.ts';
import { createOrderedLog, parseEvent } from './ordered-log.ts';
import { type Claim, claimIsHeld } from './queues.ts';
import { type Attempt, type InboxItem, type Lease, LeaseLostError } from './store.ts';

/** The share lock makes a takeover wait for an append under way, so the next holder reads all of the log. */
const FENCED_APPEND = `
  INSERT INTO fixwright.events (run_id, seq, type, at, body)
  SELECT id, $3, $4, $5, $6 FROM fixwright.runs WHERE id = $1 AND lease = $2 FOR SHARE`;
/** An append whose answer was lost may have been stored. */
const UNLESS_STORED =
  'ON CONFLICT (run_id, seq) DO UPDATE SET seq = excluded.seq WHERE events.body = excluded.body';
/** A round that has stood still for longer is resumed from its log, so that the time is not counted against it. */
const LONGEST_STALL_MS = 60_000;

interface Holding {
  runId: string;
  attempt: Attempt;
  claim: Claim;
  /** How many posts this process has stored, for any run. */
  posts: () => number;
}

/** Raises the run's lease number, which shuts out every earlier holder, and lends the lease to `handle`. */
export async function withLease(
  sql: Database,
  { runId, attempt, claim, posts }: Holding,
  handle: (lease: Lease) => Promise<void>,
): Promise<void> {
  const lost = new AbortController();
  function lose(): never {
    lost.abort(new LeaseLostError(`Run ${runId} is no longer this worker's.`));
    throw lost.signal.reason;
  }

  /** No other work can begin without the database, so waiting here costs nothing, and saves a reply that was paid for. */
  async function patiently<Result>(work: (isRepeat: boolean) => Promise<Result>): Promise<Result> {
    const startedMs = Date.now();
    let hasWaited = false;
    const result = await outlastOutage((isRepeat) => work((hasWaited = isRepeat)), attempt.signal);
    const stalledMs = Date.now() - startedMs;
    if (hasWaited && stalledMs > LONGEST_STALL_MS)
      lost.abort(new OutageError('the database', `It was away for ${Math.round(stalledMs / 1000)} s.`));
    return result;
  }

  // A worker that froze just after fetching its job must not take the lease from its successor.
  const [taken] = await sql.query<{ lease: number }>(
    `UPDATE fixwright.runs SET lease = lease + 1 WHERE id = $1 AND ${claimIsHeld('runs', 2)} RETURNING lease`,
    [runId, claim.id, claim.retryCount],
  );
  if (!taken) lose();

  let hasEnded = false;
  let emptyAt: string | undefined;
  const log = createOrderedLog(await readEvents(sql, runId), async ({ seq, type, at }, json) => {
    if (hasEnded) lose();
    lost.signal.throwIfAborted();
    const values = [runId, taken.lease, seq, type, at, json];
    const stored = await patiently((isRepeat) =>
      sql.frequent(`${FENCED_APPEND} ${isRepeat ? UNLESS_STORED : ''} RETURNING seq`, values),
    );
    if (stored.length === 0) lose();
  });

  try {
    await handle({
      ...attempt,
      signal: AbortSignal.any([attempt.signal, lost.signal]),
      runId,
      log,
      async inbox(after) {
        // Every step asks. Where no other process can post, the answer changes only when this one does.
        const state = `${after} ${posts()}`;
        if (sql.isExclusive && state === emptyAt) return [];
        const items = await patiently(() => readInbox(sql, runId, after));
        if (items.length === 0) emptyAt = state;
        return items;
      },
      async assertHeld() {
        if (hasEnded) lose();
        // Only the holder of the run's one active job can raise the lease, so the claim stands for both.
        await patiently(attempt.assertHeld);
      },
    });
  } catch (error) {
    // What an abort interrupts may throw an error of its own.
    throw lost.signal.aborted ? lost.signal.reason : error;
  } finally {
    await log.settled();
    hasEnded = true;
  }
}

export async function readEvents(sql: Sql, runId: string): Promise<LoggedEvent[]> {
  const rows = await sql.query<{ body: string }>(
    'SELECT body FROM fixwright.events WHERE run_id = $1 ORDER BY seq',
    [runId],
  );
  return rows.map(({ body }, index) => parseEvent(body, index + 1, `Event ${index + 1} of run ${runId}`));
}

export async function readInbox(sql: Database, runId: string, after: number): Promise<InboxItem[]> {
  const rows = await sql.frequent<{ position: number; body: string }>(
    'SELECT position, body FROM fixwright.inbox WHERE run_id = $1 AND position > $2 ORDER BY position',
    [runId, after],
  );
  return rows.map(({ position, body }) => ({ position, body: JSON.parse(body) as unknown }));
}
