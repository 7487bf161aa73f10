import { ConfigError } from '../base/errors.ts';
import type { Database, Sql } from './database.ts';

/**
 * Each entry is one version; released entries never change.
 * Bodies are JSON kept as text: jsonb refuses NUL and lone surrogates, and reorders keys, which would
 * change the bytes of a resumed prompt and miss the model's cache.
 */
const MIGRATIONS: readonly (readonly string[])[] = [
  [
    `CREATE TABLE fixwright.deliveries (
       id text PRIMARY KEY,
       body text NOT NULL,
       received_at timestamptz NOT NULL DEFAULT now()
     )`,
    `CREATE TABLE fixwright.runs (
       id text PRIMARY KEY,
       repository_id text NOT NULL,
       issue_number integer NOT NULL,
       lease integer NOT NULL DEFAULT 0,
       view_key text NOT NULL DEFAULT replace(gen_random_uuid()::text, '-', ''),
       created_at timestamptz NOT NULL DEFAULT now(),
       UNIQUE (repository_id, issue_number)
     )`,
    `CREATE TABLE fixwright.pulls (
       repository_id text NOT NULL,
       pull_number integer NOT NULL,
       run_id text NOT NULL REFERENCES fixwright.runs ON DELETE CASCADE,
       is_open boolean NOT NULL,
       head text,
       PRIMARY KEY (repository_id, pull_number)
     )`,
    `CREATE TABLE fixwright.inbox (
       run_id text NOT NULL REFERENCES fixwright.runs ON DELETE CASCADE,
       position integer NOT NULL,
       key text NOT NULL,
       body text NOT NULL,
       posted_at timestamptz NOT NULL DEFAULT now(),
       PRIMARY KEY (run_id, position),
       UNIQUE (run_id, key)
     )`,
    `CREATE TABLE fixwright.events (
       run_id text NOT NULL REFERENCES fixwright.runs ON DELETE CASCADE,
       seq integer NOT NULL,
       type text NOT NULL,
       at timestamptz NOT NULL,
       body text NOT NULL,
       PRIMARY KEY (run_id, seq)
     )`,
    'CREATE INDEX ON fixwright.runs (created_at, id)',
    `CREATE TABLE fixwright.summaries (
       run_id text PRIMARY KEY REFERENCES fixwright.runs ON DELETE CASCADE,
       version integer NOT NULL,
       seq integer NOT NULL,
       body text NOT NULL,
       started_at timestamptz NOT NULL,
       state text NOT NULL,
       model text NOT NULL,
       failures text[] NOT NULL,
       rounds integer NOT NULL,
       steps integer NOT NULL,
       input_tokens float8 NOT NULL,
       cached_tokens float8 NOT NULL,
       output_tokens float8 NOT NULL,
       usd float8,
       merged integer NOT NULL,
       closed integer NOT NULL,
       rounds_to_merge integer NOT NULL,
       ms_to_pull float8
     )`,
    `CREATE TABLE fixwright.memory (
       repository_id text NOT NULL,
       id text NOT NULL,
       kind text NOT NULL,
       at timestamptz NOT NULL,
       body text,
       forgotten_by text,
       PRIMARY KEY (repository_id, id)
     )`,
  ],
  [
    `ALTER TABLE fixwright.runs
       ADD installation_id text NOT NULL DEFAULT '',
       ADD attended_until timestamptz`,
    `UPDATE fixwright.runs SET installation_id = coalesce((
       SELECT substring(body FROM '"installationId":([0-9]+)') FROM fixwright.inbox
       WHERE run_id = runs.id ORDER BY position DESC LIMIT 1
     ), '')`,
    'ALTER TABLE fixwright.inbox ADD is_urgent boolean NOT NULL DEFAULT false',
    `CREATE TABLE fixwright.turns (
       installation_id text PRIMARY KEY,
       given integer NOT NULL DEFAULT 0,
       started integer NOT NULL DEFAULT 0
     )`,
    `CREATE TABLE fixwright.waits (
       run_id text PRIMARY KEY REFERENCES fixwright.runs ON DELETE CASCADE,
       hold text,
       seen_position integer NOT NULL DEFAULT 0,
       retry_at timestamptz,
       thread integer,
       told_reason text,
       told_place integer,
       told_at timestamptz
     )`,
    `CREATE TABLE fixwright.wait_notices (
       installation_id text NOT NULL,
       at timestamptz NOT NULL DEFAULT now()
     )`,
    `CREATE TABLE fixwright.spending (
       day text NOT NULL,
       installation_id text NOT NULL,
       repository_id text NOT NULL,
       usd float8 NOT NULL,
       unpriced_tokens float8 NOT NULL,
       PRIMARY KEY (day, installation_id, repository_id)
     )`,
    // The value is found by pattern, since a body may hold a NUL, which PostgreSQL's JSON functions refuse.
    `INSERT INTO fixwright.spending
     SELECT to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD'), installation_id, repository_id, coalesce(sum(usd), 0),
       coalesce(sum(tokens) FILTER (WHERE usd IS NULL), 0)
     FROM fixwright.events JOIN fixwright.runs ON id = run_id, LATERAL (
       SELECT substring(body FROM '"usd":([-+.0-9e]+)')::float8 AS usd,
         substring(body FROM '"inputTokens":([0-9]+)')::float8
           + substring(body FROM '"outputTokens":([0-9]+)')::float8 AS tokens
     ) AS usage
     WHERE type = 'model.replied' AND at > now() - interval '1 day' GROUP BY 1, 2, 3`,
    // A deleted run's figures stay on the dashboard.
    'ALTER TABLE fixwright.summaries DROP CONSTRAINT summaries_run_id_fkey',
    'CREATE INDEX ON fixwright.pulls (run_id)',
    'CREATE INDEX ON fixwright.deliveries (received_at)',
  ],
  [
    `CREATE TABLE fixwright.delivery_scan (
       only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
       began_at timestamptz NOT NULL,
       scanned_until timestamptz
     )`,
    `CREATE TABLE fixwright.missed_deliveries (
       guid text PRIMARY KEY,
       attempt_id text NOT NULL,
       at timestamptz NOT NULL,
       is_routine boolean NOT NULL,
       is_settled boolean NOT NULL DEFAULT false,
       asks integer NOT NULL DEFAULT 0,
       asked_at timestamptz
     )`,
  ],
  [
    `ALTER TABLE fixwright.runs
       ADD COLUMN backport_to text NOT NULL DEFAULT '',
       DROP CONSTRAINT runs_repository_id_issue_number_key,
       ADD UNIQUE (repository_id, issue_number, backport_to)`,
  ],
  [
    `CREATE TABLE fixwright.unasked_rounds (
       kind text NOT NULL,
       holder text NOT NULL,
       expires_at timestamptz NOT NULL
     )`,
  ],
  [
    `ALTER TABLE fixwright.summaries
       ADD status text NOT NULL DEFAULT '',
       ADD repository text NOT NULL DEFAULT '',
       ADD title text NOT NULL DEFAULT '',
       ADD numbers integer[] NOT NULL DEFAULT '{}',
       ADD search text NOT NULL DEFAULT '',
       ADD priced_usd float8 NOT NULL DEFAULT 0,
       ADD unpriced_tokens float8 NOT NULL DEFAULT 0,
       ADD fix_usd float8,
       ADD pulls text[] NOT NULL DEFAULT '{}'`,
    // These values serve until a row is made again from its log, and for good where the log has been deleted.
    `UPDATE fixwright.summaries SET status = state, priced_usd = coalesce(usd, 0), fix_usd = usd,
       unpriced_tokens = CASE WHEN usd IS NULL THEN input_tokens + output_tokens ELSE 0 END,
       pulls = array_fill('unknown merged'::text, ARRAY[merged]) || array_fill('unknown closed'::text, ARRAY[closed])`,
    // PostgreSQL's JSON functions refuse a NUL and a lone surrogate, and other escapes in some encodings.
    String.raw`UPDATE fixwright.summaries SET repository = names.repository, title = names.title,
       numbers = ARRAY[issue_number], search = lower(names.repository || '#' || issue_number || ' ' || names.title)
     FROM (
       SELECT run_id, issue_number, coalesce(parsed ->> 'repository', '') AS repository,
         coalesce(parsed -> 'issue' ->> 'title', '') AS title
       FROM fixwright.summaries JOIN fixwright.runs ON id = run_id,
         LATERAL (SELECT regexp_replace(body, '\\u[0-9a-f]{4}', '\\u003f', 'g')::jsonb AS parsed OFFSET 0) AS json_body
     ) AS names WHERE summaries.run_id = names.run_id`,
    'CREATE INDEX ON fixwright.summaries (started_at, run_id)',
    `CREATE INDEX ON fixwright.summaries (run_id) WHERE state IN ('queued', 'working')`,
  ],
  [
    // `at` is by a worker's clock. The default is set apart from the column, so that earlier events get none.
    'ALTER TABLE fixwright.events ADD stored_at timestamptz',
    'ALTER TABLE fixwright.events ALTER stored_at SET DEFAULT now()',
    'CREATE INDEX ON fixwright.events (stored_at) WHERE stored_at IS NOT NULL',
  ],
];

export const SCHEMA_VERSION = MIGRATIONS.length;

export function migrate(database: Database): Promise<void> {
  return database.transaction((sql) => migrateWithin(sql));
}

/** Migrates in the caller's transaction. */
export async function migrateWithin(sql: Sql, upTo = SCHEMA_VERSION): Promise<void> {
  await sql.query(`SELECT pg_advisory_xact_lock(hashtext('fixwright.migrations'))`);
  await sql.query('CREATE SCHEMA IF NOT EXISTS fixwright');
  await sql.query(
    `CREATE TABLE IF NOT EXISTS fixwright.migrations (
       version integer PRIMARY KEY,
       applied_at timestamptz NOT NULL DEFAULT now()
     )`,
  );
  const version = await schemaVersionOf(sql);
  for (const [index, statements] of MIGRATIONS.slice(0, upTo).entries()) {
    if (index < version) continue;
    for (const statement of statements) await sql.query(statement);
    await sql.query('INSERT INTO fixwright.migrations (version) VALUES ($1)', [index + 1]);
  }
}

/** The version is 0 for a database that Fixwright has never used. Throws for one that a newer Fixwright has. */
export async function schemaVersionOf(sql: Sql): Promise<number> {
  const [isUsed] = await sql.query(`SELECT 1 WHERE to_regclass('fixwright.migrations') IS NOT NULL`);
  if (!isUsed) return 0;
  const [latest] = await sql.query<{ version: number | null }>(
    'SELECT max(version) AS version FROM fixwright.migrations',
  );
  const version = latest?.version ?? 0;
  if (version <= SCHEMA_VERSION) return version;
  throw new ConfigError(
    `The database was written by a newer Fixwright (schema ${version}; this one knows ${SCHEMA_VERSION}). ` +
      'Upgrade Fixwright, or point DATABASE_URL or FIXWRIGHT_DATA_DIR at another database.',
  );
}
