import { randomUUID } from 'node:crypto';
import type { Sql } from '../../src/store/database.ts';
import { summarizer } from '../../src/store/summarize.ts';
import { begun, ENDINGS } from '../../test/system/web/history.ts';
import { failing, logged } from '../../test/system/web/logs.ts';

export const ORIGINALS = 500;
const YEAR_MS = 364 * 86_400_000;
const REPOSITORIES = 40;
const MODELS = ['model-a', 'model-a', 'model-b', 'model-c', 'model-a', 'model-b', 'unpriced'];
const ENDS = [
  ...Object.values(ENDINGS),
  ...Array.from({ length: 7 }, () => ENDINGS.merged),
  ...(['rejected', 'limit', 'stuck', 'setup'] as const).map(failing),
];

/** Writes a year of logs, and summarizes them as the App does. */
export async function seedRuns(sql: Sql): Promise<void> {
  for (let index = 0; index < ORIGINALS; index++) {
    const id = randomUUID();
    const startMs = Date.now() - 600_000 - (index * YEAR_MS) / ORIGINALS;
    const model = MODELS[index % MODELS.length];
    const subject = {
      title: `Splitting a bill of $${index} three ways loses a cent`,
      repository: `acme/project-${index % REPOSITORIES}`,
      model,
      usd: model === 'unpriced' ? null : 0.1 + (index % 23) / 10,
    };
    await sql.query(
      `INSERT INTO fixwright.runs (id, repository_id, issue_number, created_at) VALUES ($1, '0', $2, $3)`,
      [id, index + 1, new Date(startMs).toISOString()],
    );
    await sql.query(
      `INSERT INTO fixwright.events SELECT $1, (e->>'seq')::integer, e->>'type', (e->>'at')::timestamptz, e::text,
         (e->>'at')::timestamptz
       FROM json_array_elements($2::text::json) e`,
      [id, JSON.stringify(logged([...begun(subject), ...ENDS[index % ENDS.length]!], startMs))],
    );
  }
  await summarizer(sql)();
}

/** Copies the runs and their summaries until there are `total`. The copied events have no bodies, which no page reads. */
export async function multiplyRuns(sql: Sql, total: number): Promise<void> {
  const copies = `generate_series(1, ${Math.ceil(total / ORIGINALS) - 1}) AS copy`;
  const idOf = (original: string): string => `md5(${original} || copy)::uuid::text`;
  await sql.query(
    `INSERT INTO fixwright.runs (id, repository_id, issue_number, created_at)
     SELECT ${idOf('id')}, copy::text, issue_number, created_at FROM fixwright.runs, ${copies}`,
  );
  await sql.query(
    `INSERT INTO fixwright.events SELECT ${idOf('run_id')}, seq, type, at, '', at FROM fixwright.events, ${copies} ORDER BY 1, 2`,
  );
  const columns = await sql.query<{ name: string }>(
    `SELECT attname::text AS name FROM pg_attribute WHERE attrelid = 'fixwright.summaries'::regclass AND attnum > 0 ORDER BY attnum`,
  );
  const changed: Record<string, string> = {
    run_id: idOf('run_id'),
    started_at: `started_at - copy * interval '10 minutes'`,
  };
  await sql.query(
    `INSERT INTO fixwright.summaries SELECT ${columns.map(({ name }) => changed[name] ?? name).join(', ')}
     FROM fixwright.summaries, ${copies}`,
  );
  await sql.query('VACUUM (ANALYZE)');
}
