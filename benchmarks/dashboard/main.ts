// Times the operator's pages over HTTP, with few runs and with many.
import { mkdtemp, rm } from 'node:fs/promises';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Option } from 'commander';
import { pino } from 'pino';
import { countUpTo } from '../../src/config/flag-numbers.ts';
import type { Database } from '../../src/store/database.ts';
import { migrate } from '../../src/store/migrations.ts';
import { openDatabase, openStore } from '../../src/store/open-store.ts';
import type { StoreSettings } from '../../src/store/store.ts';
import { startWebServer } from '../../src/web/server.ts';
import { viewerRoutes } from '../../src/web/viewer.ts';
import { describeMachine, ratioFigure, renderFigures, type Figure } from '../figures.ts';
import { startPostgresServer } from '../postgres.ts';
import { benchmarkCommand, runBenchmark, say } from '../run-benchmark.ts';
import { multiplyRuns, ORIGINALS, seedRuns } from './seed.ts';

const DATABASES = ['embedded', 'postgres'] as const;
const SAMPLES = 7;
const TOKEN = 'throwaway-token-for-the-benchmark';
/** The target: a hundred times the runs take at most this many times as long. */
const MOST_RATIO = 25;
const PAGES = {
  List: '/runs',
  'Search with filters': '/runs?q=bill+cent&repository=acme/project-7&state=failed',
  'Dashboard, 30 days': '/runs/dashboard',
  'Dashboard, 365 days': '/runs/dashboard?days=365',
};

const onError = ({ message }: Error): void => say(message);

async function change(settings: StoreSettings, work: (database: Database) => Promise<void>): Promise<void> {
  const database = await openDatabase(settings, onError);
  await migrate(database)
    .then(() => work(database))
    .finally(() => database.close());
}

/** The samples of each page, after one request that is not counted. */
async function timePages(settings: StoreSettings, signal: AbortSignal): Promise<number[][]> {
  const store = await openStore(settings, { onError });
  const logger = pino({ level: 'error' }, process.stderr);
  const options = {
    store,
    logger,
    server: { adminToken: TOKEN },
    redact: String,
    command: () => Promise.resolve(),
  };
  const server = await startWebServer({ host: '127.0.0.1', port: 0 }, viewerRoutes(options), logger);
  try {
    const times = [];
    for (const path of Object.values(PAGES)) {
      const samples = [];
      while (samples.length <= SAMPLES) {
        const startMs = performance.now();
        const response = await fetch(server.url + path, {
          headers: { authorization: `Bearer ${TOKEN}` },
          signal,
        });
        if (!response.ok || (await response.text()).includes('role="alert"'))
          throw new Error(`${path} did not give its whole page (status ${response.status}).`);
        samples.push(performance.now() - startMs);
      }
      times.push(samples.slice(1));
    }
    return times;
  } finally {
    await server.close();
    await store.close();
  }
}

async function measure(
  database: (typeof DATABASES)[number],
  runs: number,
  signal: AbortSignal,
): Promise<Figure[]> {
  say(`Measuring: ${database}`);
  const dataDir = await mkdtemp(join(tmpdir(), 'fixwright-bench-'));
  const postgres = database === 'postgres' ? await startPostgresServer() : undefined;
  const settings = { dataDir, databaseUrl: postgres?.urlOf() };
  try {
    await change(settings, seedRuns);
    const few = await timePages(settings, signal);
    await change(settings, (sql) => multiplyRuns(sql, runs));
    const many = await timePages(settings, signal);
    return Object.keys(PAGES).map((page, index) =>
      ratioFigure(`${page}, ${database}`, many[index]!, {
        name: `${ORIGINALS} runs`,
        samplesMs: few[index]!,
        target: MOST_RATIO,
      }),
    );
  } finally {
    await postgres?.close();
    await rm(dataDir, { recursive: true, force: true });
  }
}

const { only, runs, json } = benchmarkCommand(
  'dashboard',
  'Times the run list and the dashboard on a year of runs.',
)
  .addOption(new Option('--only <database>', 'measure just this one').choices(DATABASES))
  .option('--runs <count>', `how many runs, in steps of ${ORIGINALS}`, countUpTo(1_000_000), 50_000)
  .option('--json', 'print one JSON object')
  .parse()
  .opts<{ only?: (typeof DATABASES)[number]; runs: number; json?: boolean }>();

await runBenchmark(async (signal) => {
  const [machine, [loadBefore = 0]] = [describeMachine(), loadavg()];
  const figures: Figure[] = [];
  for (const database of only ? [only] : DATABASES) figures.push(...(await measure(database, runs, signal)));
  process.stdout.write(
    json
      ? `${JSON.stringify({ machine, loadBefore, runs, figures })}\n`
      : `${renderFigures(figures)}\n${runs} runs. ${machine}. Load average before: ${loadBefore.toFixed(2)}.\n`,
  );
  return figures.every(({ holds }) => holds);
});
