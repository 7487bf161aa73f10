// Folds logs into the table `summaries`, which has one row for each run.
import { z } from 'zod';
import { applyToRun, foldRun, type Run } from '../events/run-state.ts';
import { statusOf } from '../events/run-status.ts';
import {
  applyToSummary,
  emptySummary,
  runTitle,
  stateOf,
  SUMMARY_VERSION,
  type RunSummary,
} from '../events/run-summary.ts';
import {
  applyToTally,
  changesJudgement,
  emptyTally,
  fixCostOf,
  judgePull,
  type RunTally,
} from '../events/run-tally.ts';
import type { Sql } from './database.ts';
import { eventsAfter } from './run-views.ts';

type Body = RunSummary & { tally: RunTally };

interface RunRow {
  id: string;
  issueNumber: number;
  createdAt: Date;
}

/** Until a worker has taken a run up, the first item in its inbox is all that is known of it. */
const firstItemSchema = z.object({
  origin: z.object({ owner: z.string(), name: z.string() }),
  request: z.object({
    issue: z.object({ title: z.string() }).optional(),
    seen: z.object({ title: z.string() }).optional(),
  }),
});

/** An append that waits for a lock is stored later than its `stored_at` says. */
const OVERLAP_MS = 60_000;
/** A pass over all runs also finds what no new event shows, such as a row that another version has written. */
const FULL_PASS_EVERY_MS = 3_600_000;
const CHANGED_RUNS = `ARRAY(
  SELECT run_id FROM fixwright.events WHERE stored_at > $1 UNION SELECT id FROM fixwright.runs WHERE created_at > $1
  UNION SELECT run_id FROM fixwright.summaries WHERE state IN ('queued', 'working'))`;

/** Gives a function that brings the rows up to date. Most calls look only at the runs that changed since the last. */
export function summarizer(sql: Sql): () => Promise<void> {
  let [lastMs, lastFullMs] = [0, 0];
  return async () => {
    const [clock] = await sql.query<{ now: Date }>('SELECT now()');
    const nowMs = clock!.now.getTime();
    const isFull = nowMs < lastMs || nowMs - lastFullMs > FULL_PASS_EVERY_MS;
    await catchUp(sql, isFull ? undefined : new Date(lastMs - OVERLAP_MS));
    lastMs = nowMs;
    if (isFull) lastFullMs = nowMs;
  };
}

async function catchUp(sql: Sql, changedSince: Date | undefined): Promise<void> {
  // As a scalar subquery this is one probe of the index a run, where a join might scan every event.
  const behind = await sql.query<RunRow & { body: string | null }>(
    `SELECT r.id, r.issue_number AS "issueNumber", r.created_at AS "createdAt", s.body
     FROM fixwright.runs r LEFT JOIN fixwright.summaries s ON s.run_id = r.id AND s.version = ${SUMMARY_VERSION}
     WHERE ${changedSince ? `r.id = ANY (${CHANGED_RUNS})` : 'true'} AND (s.run_id IS NULL
       OR (s.seq = 0 AND s.repository = '' AND (SELECT true FROM fixwright.inbox WHERE run_id = r.id AND position = 1))
       OR (SELECT true FROM fixwright.events WHERE run_id = r.id AND seq = s.seq + 1))
     ORDER BY r.created_at DESC`,
    changedSince ? [changedSince.toISOString()] : [],
  );
  for (const { body, ...run } of behind) {
    const folded = body === null ? { ...emptySummary(), tally: emptyTally() } : (JSON.parse(body) as Body);
    await foldNewEvents(sql, run.id, folded);
    await save(sql, run, folded);
  }
}

/** The earlier events are read again only when a pull request has a new head, whose doubts depend on all of them. */
async function foldNewEvents(sql: Sql, runId: string, body: Body): Promise<void> {
  let run = body.seq === 0 ? foldRun([]) : undefined;
  for await (const event of eventsAfter(sql, runId, body.seq)) {
    applyToSummary(body, event);
    applyToTally(body.tally, event, body);
    if (run && event.type !== 'unknown') applyToRun(run, event);
    if (body.pull?.isOpen && changesJudgement(event))
      judgePull(body.tally, (run ??= await runUpTo(sql, runId, event.seq)));
  }
}

async function runUpTo(sql: Sql, runId: string, seq: number): Promise<Run> {
  const run = foldRun([]);
  for await (const event of eventsAfter(sql, runId, 0)) {
    if (event.type !== 'unknown') applyToRun(run, event);
    if (event.seq >= seq) break;
  }
  return run;
}

async function namesOf(sql: Sql, runId: string, summary: RunSummary): Promise<[string, string]> {
  const title = runTitle(summary);
  if (title !== undefined) return [summary.repository, title];
  const [item] = await sql.query<{ body: string }>(
    'SELECT body FROM fixwright.inbox WHERE run_id = $1 AND position = 1',
    [runId],
  );
  const first = firstItemSchema.safeParse(JSON.parse(item?.body ?? 'null')).data;
  if (!first) return [summary.repository, ''];
  const { origin, request } = first;
  return [
    summary.repository || `${origin.owner}/${origin.name}`,
    (request.issue ?? request.seen)?.title ?? '',
  ];
}

/** Several processes may fold the same run at once; the one that got furthest wins. */
async function save(sql: Sql, { id, issueNumber, createdAt }: RunRow, body: Body): Promise<void> {
  const { tally, usage } = body;
  const [repository, title] = await namesOf(sql, id, body);
  const pullNumbers = tally.pulls.map(({ number }) => number);
  const row = {
    run_id: id,
    version: SUMMARY_VERSION,
    seq: body.seq,
    body: JSON.stringify(body),
    started_at: body.startedAt ?? createdAt.toISOString(),
    state: stateOf(body),
    status: statusOf(body).name,
    repository,
    title,
    numbers: [issueNumber, ...pullNumbers],
    search: `${repository}#${[issueNumber, ...pullNumbers].join(' #')} ${title}`.toLowerCase(),
    model: body.model ?? '',
    failures: body.failures,
    rounds: body.rounds,
    steps: body.steps,
    input_tokens: usage.inputTokens,
    cached_tokens: usage.cachedTokens,
    output_tokens: usage.outputTokens,
    usd: usage.usd,
    priced_usd: tally.usd,
    unpriced_tokens: tally.unpricedTokens,
    fix_usd: fixCostOf(tally, body),
    merged: body.merged,
    closed: body.closedUnmerged.length,
    pulls: tally.pulls.map(({ judgement, state }) => `${judgement} ${state}`),
    rounds_to_merge: body.roundsToMerge,
    ms_to_pull: body.msToPull ?? null,
  };
  const columns = Object.keys(row);
  await sql.query(
    `INSERT INTO fixwright.summaries (${columns.join(', ')})
     VALUES (${columns.map((_, index) => `$${index + 1}`).join(', ')})
     ON CONFLICT (run_id) DO UPDATE SET ${columns.map((column) => `${column} = excluded.${column}`).join(', ')}
     WHERE summaries.seq <= excluded.seq OR summaries.version <> excluded.version`,
    // PostgreSQL's text cannot hold a NUL, which a title may.
    Object.values(row).map((value) => (typeof value === 'string' ? value.replaceAll('\0', '\ufffd') : value)),
  );
}
