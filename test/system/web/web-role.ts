import { startApp } from '../../../src/app/app.ts';
import { createRedactor } from '../../../src/base/redact.ts';
import { resourcesFrom } from '../../../src/cli/resources.ts';
import { createLogger } from '../../../src/config/logger.ts';
import { loadSettings } from '../../../src/config/settings.ts';
import { runLink } from '../../../src/web/viewer.ts';
import { queryOnce } from '../../support/postgres.ts';
import { logged, type Events } from './logs.ts';

/** A process of the `web` role. Logs are written past it, as a worker elsewhere would write them. */
export async function startWebRole(env: Record<string, string> & { DATABASE_URL: string }) {
  const settings = loadSettings({ envFile: false, env: { HOST: '127.0.0.1', PORT: '0', ...env } });
  const redactor = createRedactor(settings.secrets);
  const logger = createLogger({ level: 'error', redactor });
  const app = await startApp({
    settings,
    role: 'web',
    resources: resourcesFrom(settings, 'host'),
    logger,
    redactor,
  });
  const url = app.url!;
  let issueNumber = 0;

  /** A worker seems to be at the run, until `setJob` says otherwise. */
  async function addRun(events: Events, startMs = Date.now()) {
    const id = await app.store.ensureRun({ repositoryId: '1', issueNumber: ++issueNumber });
    let count = 0;
    async function append(more: Events) {
      const rows = logged(more, startMs + count * 1000, count + 1);
      count += more.length;
      await queryOnce(
        env.DATABASE_URL,
        `INSERT INTO fixwright.events SELECT $1, (e->>'seq')::integer, e->>'type', (e->>'at')::timestamptz, e::text
         FROM json_array_elements($2) e`,
        [id, JSON.stringify(rows)],
      );
    }
    async function setJob(job: 'active' | 'due' | 'later' | 'none', data: object = {}) {
      await queryOnce(
        env.DATABASE_URL,
        `WITH gone AS (DELETE FROM pgboss.job WHERE singleton_key = $1)
         INSERT INTO pgboss.job (name, singleton_key, state, data, started_on, start_after)
         SELECT 'runs', $1, (CASE $2 WHEN 'active' THEN 'active' ELSE 'created' END)::pgboss.job_state, $3, now(),
           now() + CASE $2 WHEN 'later' THEN interval '1 hour' ELSE interval '0' END WHERE $2 <> 'none'`,
        [id, job, JSON.stringify({ queue: 'runs', subject: id, earlierAttempts: 0, ...data })],
      );
    }
    await Promise.all([append(events), setJob('active')]);
    return { id, append, setJob, link: await runLink(app.store, url, id) };
  }
  return { url, store: app.store, addRun, close: () => app.close() };
}
