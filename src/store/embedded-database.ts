import { existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { PGlite, type Transaction } from '@electric-sql/pglite';
import pg from 'pg';
import { fromPglite } from 'pg-boss';
import { ConfigError, messageOf } from '../config/errors.ts';
import type { Database, Sql } from './database.ts';
import { lockDirectory, type Unlock } from './directory-lock.ts';

/** Past this, escaping a value costs more than it saves. */
const LONGEST_LITERAL = 20_000;
const UPKEEP_INTERVAL_MS = 10 * 60_000;

export async function openEmbeddedDatabase(
  dataDir: string,
  onError: (error: Error) => void,
): Promise<Database> {
  const unlock = await lockDataDir(dataDir);
  const directory = resolve(dataDir, 'database');
  let pglite: PGlite;
  try {
    if (!existsSync(directory)) await initialize(directory);
    pglite = await PGlite.create(directory);
  } catch (cause) {
    await unlock();
    throw new ConfigError(
      `The embedded database in ${directory} cannot be opened: ${messageOf(cause)}. Check the free space, ` +
        'restore the folder from a backup, or point FIXWRIGHT_DATA_DIR elsewhere.',
      { cause },
    );
  }

  // PGlite has no background processes, so dead rows and the write-ahead log would grow without end.
  const upkeep = setInterval(() => {
    pglite
      .exec('VACUUM (ANALYZE)')
      .then(() => pglite.exec('CHECKPOINT'))
      .catch(onError);
  }, UPKEEP_INTERVAL_MS).unref();

  return {
    ...sqlOn(pglite),
    frequent: preparedOn(pglite),
    isExclusive: true,
    queueOptions: { db: fromPglite(pglite), backend: 'pglite', monitorVacuum: false },
    transaction: (work) => pglite.transaction((transaction) => work(sqlOn(transaction))),
    async close() {
      clearInterval(upkeep);
      // Closing does not wait for statements under way; this one queues behind them.
      await pglite.query('SELECT 1');
      await pglite.close();
      await unlock();
    },
  };
}

async function lockDataDir(dataDir: string): Promise<Unlock> {
  let unlock;
  try {
    await mkdir(dataDir, { recursive: true, mode: 0o700 });
    unlock = await lockDirectory(join(dataDir, 'database.lock'));
  } catch (cause) {
    throw new ConfigError(
      `Cannot use ${dataDir}: ${messageOf(cause)}. Set FIXWRIGHT_DATA_DIR to a writable folder on a local disk.`,
      { cause },
    );
  }
  if (unlock) return unlock;
  throw new ConfigError(
    `Another process is using the embedded database in ${dataDir}. Stop it, give this one its own ` +
      'FIXWRIGHT_DATA_DIR, or set DATABASE_URL to share a PostgreSQL server.',
  );
}

/** Built aside and renamed, so that a first start that is killed leaves no half-made database. */
async function initialize(directory: string): Promise<void> {
  const draft = `${directory}.new`;
  await rm(draft, { recursive: true, force: true });
  await mkdir(draft, { mode: 0o700 });
  await (await PGlite.create(draft)).close();
  await rename(draft, directory);
}

function sqlOn(connection: Pick<Transaction, 'query'>): Sql {
  return {
    query: async <Row>(text: string, values?: unknown[]) => (await connection.query<Row>(text, values)).rows,
  };
}

/** A query with parameters is five calls into the WebAssembly, and planning. Executing a prepared one is one call. */
function preparedOn(pglite: PGlite): Database['frequent'] {
  const names = new Map<string, Promise<string>>();
  return async <Row>(text: string, values: readonly (string | number)[]) => {
    if (values.some((value) => String(value).length > LONGEST_LITERAL))
      return sqlOn(pglite).query<Row>(text, [...values]);
    const name = `frequent_${names.size}`;
    const prepared = names.get(text) ?? pglite.exec(`PREPARE ${name} AS ${text}`).then(() => name);
    names.set(text, prepared);
    const literals = values.map((value) => pg.escapeLiteral(String(value)));
    const [result] = await pglite.exec(`EXECUTE ${await prepared} (${literals.join(', ')})`);
    return (result?.rows ?? []) as Row[];
  };
}
