// What released versions stored must keep opening. If a change fails these tests, the change is wrong, not the
// fixture: after an upgrade of PGlite or pg-boss, it means that users' data would be stranded.
import { execFileSync } from 'node:child_process';
import { createReadStream, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliDecompressSync } from 'node:zlib';
import { pino } from 'pino';
import { packageFile } from '../../../src/base/package-files.ts';
import { foldRun } from '../../../src/events/run-state.ts';
import { queuedRequestSchema } from '../../../src/github/intake/inbox.ts';
import { loadTables, restore } from '../../../src/store/backup/restore.ts';
import { POSTGRES_MAJOR } from '../../../src/store/embedded-database.ts';
import { readFileLog } from '../../../src/store/file-log.ts';
import { schemaVersionOf } from '../../../src/store/migrations.ts';
import { openDatabase } from '../../../src/store/open-store.ts';
import type { Store } from '../../../src/store/store.ts';
import { startWebServer } from '../../../src/web/server.ts';
import { viewerRoutes } from '../../../src/web/viewer.ts';
import { open, until, useServer } from '../../integration/store/harness.ts';
import { cli } from '../../support/cli.ts';
import { describeWithPostgres, queryOnce } from '../../support/postgres.ts';
import { tempDirectory } from '../../support/temp.ts';

const RELEASES = packageFile('test/fixtures/released');
const FIRST_SCHEMA = packageFile('test/fixtures/first-schema');
const versions = readdirSync(RELEASES);

const backupIn = (folder: string) => ({
  name: folder,
  open: () => createReadStream(join(folder, 'backup.gz')),
});
const expectedIn = (folder: string) =>
  JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8')) as {
    repositoryId: string;
    /** Finished, interrupted and waiting. */
    runs: { issue: number; id: string; key: string; events: number }[];
    memory: string[];
    traceSteps: number;
  };

function expectRendered(html: string) {
  expect(html).toContain('Splitting $10 three ways loses a cent');
  expect(html).toMatch(/card is-proven[^]*shares add up to the bill/);
  expect(html).toContain('<ins>+  const share = Math.floor(cents / people);</ins>');
  expect(html).not.toContain('cannot show');
}

async function expectWhole(store: Store, folder: string) {
  const { repositoryId, runs, memory } = expectedIn(folder);
  const logs = await Promise.all(runs.map(({ id }) => store.readEvents(id)));
  expect(logs.map(({ length }) => length)).toEqual(runs.map(({ events }) => events));
  expect(foldRun(logs[0]!)).toMatchObject({
    pull: { number: 2 },
    rounds: [{ ended: true }, { ended: true }],
  });
  expect(foldRun(logs[1]!).rounds).toMatchObject([{ ended: false, steps: 2 }]);
  expect(await store.findRun(repositoryId, 2)).toBe(runs[0]!.id);
  const remembered = await store.memory(repositoryId).list();
  expect(remembered.map(({ id }) => id)).toEqual(memory);
  expect(JSON.stringify(remembered)).toContain('We always use sentence case');

  const logger = pino({ level: 'silent' });
  const routes = viewerRoutes({ store, server: {}, logger, redact: (text) => text, command: async () => {} });
  const server = await startWebServer({ host: '127.0.0.1', port: 0 }, routes, logger);
  const page = await (await fetch(`${server.url}/runs/${runs[0]!.id}?key=${runs[0]!.key}`)).text();
  await server.close();
  expectRendered(page);
  expect(page).toMatch(/Round 2[^]*<ins>\+# <mark>About <\/mark>split-bill<\/ins>/);
  expect(page).not.toContain('needed no round');
  await store.summaries.catchUp();
  expect(await store.summaries.totals()).toMatchObject({ rounds: 3 });
  const found = await store.summaries.list({ terms: ['three', 2], judgement: 'clear', limit: 9 });
  expect(found.map(({ id }) => id)).toEqual([runs[0]!.id]);
}

async function expectWorkTaken(store: Store & { errors: Error[] }, folder: string) {
  const [, ...unfinished] = expectedIn(folder).runs;
  const taken = new Map<string, unknown>();
  await store.workOnRuns(1, async ({ runId, log, inbox }) => {
    const [first] = await inbox(0);
    taken.set(runId, {
      id: runId,
      events: log.events.length,
      issue: queuedRequestSchema.parse(first?.body).request.on,
    });
  });
  await until(async () => (await store.backlog()) === 0);
  expect(unfinished.map(({ id }) => taken.get(id))).toEqual(
    unfinished.map(({ id, events, issue }) => ({ id, events, issue })),
  );
  expect(store.errors).toEqual([]);
}

describe.each(versions)('from version %s', (version) => {
  const folder = join(RELEASES, version);

  test('the embedded database opens whole, and its unfinished work is taken', async () => {
    const dataDir = tempDirectory();
    const input = brotliDecompressSync(readFileSync(join(folder, 'database.tar.br')));
    execFileSync('tar', ['-xf', '-', '-C', dataDir], { input });
    const store = await open({ dataDir });
    await expectWhole(store, folder);
    await expectWorkTaken(store, folder);
  });

  test('the trace folds and renders', async () => {
    const trace = join(folder, 'trace.jsonl');
    const [round] = foldRun(await readFileLog(trace)).rounds;
    expect(round).toMatchObject({ ended: true, steps: expectedIn(folder).traceSteps });
    expect(round?.submissions.at(-1)?.verification?.verdict).toBe('proven');
    expectRendered((await cli(['trace', trace, '--out', '-'])).stdout);
  });
});

describeWithPostgres('on a server', () => {
  const newDatabase = useServer();

  test.each(
    [FIRST_SCHEMA, ...versions.map((version) => join(RELEASES, version))].map((folder) => [
      folder.split('/').at(-1),
      folder,
    ]),
  )('the backup of %s restores through the migrations', async (_name, folder) => {
    const settings = await newDatabase();
    await restore(settings, backupIn(folder!));
    const store = await open(settings);
    await expectWhole(store, folder!);
    await expectWorkTaken(store, folder!);
  });

  test('a database at the first migration is upgraded at start', async () => {
    const settings = await newDatabase();
    const database = await openDatabase(settings, console.error);
    await database.transaction((sql) => loadTables(sql, backupIn(FIRST_SCHEMA)));
    expect(await schemaVersionOf(database)).toBe(1);
    await database.close();

    await expectWhole(await open(settings), FIRST_SCHEMA);
    const runs = await queryOnce(
      settings.databaseUrl!,
      'SELECT DISTINCT installation_id FROM fixwright.runs',
    );
    expect(runs).toEqual([{ installation_id: expect.stringMatching(/^\d+$/) }]);
  });
});

test('a folder of another PostgreSQL version is left as it is, with the way to move it', async () => {
  const dataDir = tempDirectory();
  mkdirSync(join(dataDir, 'database'));
  writeFileSync(join(dataDir, 'database/PG_VERSION'), `${Number(POSTGRES_MAJOR) + 1}\n`);
  await expect(open({ dataDir })).rejects.toThrow(
    /format of PostgreSQL \d+.*fixwright backup.*fixwright restore/,
  );
  expect(readdirSync(join(dataDir, 'database'))).toEqual(['PG_VERSION']);
});
