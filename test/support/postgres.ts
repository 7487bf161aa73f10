import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';

const DEBIAN_VERSIONS = '/usr/lib/postgresql';
const PASSWORD = 'throwaway-password';

export interface Postgres {
  /** The URL of a new, empty database. */
  createDatabase(): Promise<string>;
  stop(): Promise<void>;
}

const binaries = findBinaries();
export const hasPostgres = binaries !== undefined;

/** `describe`, skipped loudly where PostgreSQL is not installed. In CI that is a failure. */
export function describeWithPostgres(name: string, body: () => void) {
  if (binaries) return describe(name, body);
  const message = `PostgreSQL is not installed (no initdb on PATH or in ${DEBIAN_VERSIONS})`;
  if (process.env.CI === 'true') {
    return test(name, () => {
      throw new Error(message);
    });
  }
  process.stderr.write(`\nSKIPPED "${name}": ${message}.\n`);
  describe.skip(name, body);
}

/** A throwaway server on loopback. */
export async function startPostgres(): Promise<Postgres> {
  if (!binaries) throw new Error('PostgreSQL is not installed.');
  const directory = mkdtempSync(join(tmpdir(), 'fixwright-postgres-'));
  const owner = unprivilegedUser();
  if (owner) chownSync(directory, owner.uid, owner.gid);
  const options = { ...owner, cwd: directory, env: { PATH: process.env.PATH, LC_ALL: 'C' } };
  writeFileSync(join(directory, 'password'), PASSWORD, { mode: 0o644 });
  await promisify(execFile)(
    join(binaries, 'initdb'),
    [
      '-D',
      'data',
      '-U',
      'fixwright',
      '-A',
      'scram-sha-256',
      '--pwfile',
      'password',
      '-E',
      'UTF8',
      '--no-sync',
    ],
    options,
  );

  const port = await freePort();
  const server = spawn(
    join(binaries, 'postgres'),
    ['-D', 'data', '-h', '127.0.0.1', '-p', String(port), '-k', '', '-c', 'fsync=off'],
    { ...options, stdio: ['ignore', 'ignore', 'pipe'] },
  );
  const exited = once(server, 'exit');
  await new Promise<void>((resolve, reject) => {
    let output = '';
    server.stderr.on('data', (chunk) => {
      output = `${output}${chunk}`.slice(-4000);
      if (output.includes('ready to accept connections')) resolve();
    });
    exited.then(() => reject(new Error(`PostgreSQL did not start:\n${output}`)), reject);
  });

  const urlOf = (name: string) => `postgres://fixwright:${PASSWORD}@127.0.0.1:${port}/${name}`;
  let databases = 0;
  return {
    async createDatabase() {
      const name = `test_${++databases}`;
      await queryOnce(urlOf('postgres'), `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    async stop() {
      server.kill('SIGINT');
      await exited;
      rmSync(directory, { recursive: true, force: true });
    },
  };
}

export async function queryOnce(databaseUrl: string, text: string, values?: unknown[]) {
  const client = new pg.Client(databaseUrl);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

export async function freePort() {
  const probe = createServer();
  await once(probe.listen(0, '127.0.0.1'), 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

function findBinaries() {
  const versions = existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS) : [];
  return [
    ...(process.env.PATH ?? '').split(delimiter),
    ...versions.sort((a, b) => Number(b) - Number(a)).map((version) => join(DEBIAN_VERSIONS, version, 'bin')),
  ].find((directory) => ['initdb', 'postgres'].every((name) => existsSync(join(directory, name))));
}

/** PostgreSQL refuses to run as root. */
function unprivilegedUser() {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}
