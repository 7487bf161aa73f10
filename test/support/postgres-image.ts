// No registry is at hand, so this machine's PostgreSQL is packed as an image that reads the official one's variables.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { dockerClient, dockerSettings, TEST_IMAGE_LABEL } from './docker.ts';

const DEBIAN_HOME = '/usr/lib/postgresql';

const ENTRY_POINT = `set -e
export PGDATA=/tmp/data
echo "$POSTGRES_PASSWORD" >/tmp/password
initdb --no-sync --auth=password --username="$POSTGRES_USER" --pwfile=/tmp/password
echo "CREATE DATABASE $POSTGRES_DB" | postgres --single -F postgres
exec postgres -F -k /tmp
`;

/** Returns the image's name. It is removed when the test file ends. */
export async function importPostgresImage(): Promise<string> {
  const home = join(DEBIAN_HOME, readdirSync(DEBIAN_HOME).sort().at(-1) ?? '');
  const programs = ['/bin/sh', ...['postgres', 'initdb', 'pg_isready'].map((name) => `${home}/bin/${name}`)];
  const modules = ['plpgsql', 'dict_snowball'].map((name) => `${home}/lib/${name}.so`);
  const libraries = execFileSync('ldd', programs, { encoding: 'utf8' }).match(/\/\S+(?= \(0x)/g) ?? [];
  const shared = [`/usr/share/postgresql/${basename(home)}`, '/usr/share/zoneinfo/UTC'];
  const files = [...new Set([...programs, ...modules, ...libraries, ...shared])].map((path) => path.slice(1));

  const own = mkdtempSync(join(tmpdir(), 'postgres-image-'));
  const added = {
    'etc/passwd': 'postgres:x:999:999::/tmp:/bin/sh\n',
    'etc/hosts': '',
    'tmp/start': ENTRY_POINT,
  };
  for (const [path, content] of Object.entries(added)) {
    mkdirSync(dirname(join(own, path)), { recursive: true });
    writeFileSync(join(own, path), content);
  }
  const options = ['-ch', '--hard-dereference', '--owner=999', '--group=999', '--exclude=man'];
  const archive = execFileSync('tar', [...options, '-C', own, 'etc', 'tmp', '-C', '/', ...files], {
    maxBuffer: Infinity,
  });
  rmSync(own, { recursive: true });

  const name = { repo: 'fixwright-test/postgres', tag: randomBytes(6).toString('hex') };
  const changes = [
    'USER 999',
    `ENV PATH=${home}/bin:/bin`,
    'CMD ["sh", "/tmp/start"]',
    `LABEL ${TEST_IMAGE_LABEL}=${dockerSettings().instance}`,
  ].join('\n');
  const log = await text(await dockerClient().importImage(Readable.from(archive), { ...name, changes }));
  if (log.includes('"error"')) throw new Error(log);
  return `${name.repo}:${name.tag}`;
}
