// The last resort where nothing declares a server: what the tests themselves show that they connect to.
import { posix } from 'node:path';
import type { Variables } from '../../../sandbox/variables.ts';
import { isAuxiliary, ownFiles, type Folder } from '../folder.ts';
import { captures } from '../manifest.ts';
import type { Ecosystem } from '../plan.ts';
import { fromAccount, NO_ACCOUNT, type Container } from './containers.ts';
import { EXTENSION_IMAGES, MONGODB, POSTGRES, REDIS, serverForVariable, type Server } from './servers.ts';

const MAX_FILES = 40;
/** The files that most often open the connection for all the others. */
const SHARED_FILE = /conftest|main_test|setup|helper|util|common|db|database/i;
/** A variable that is read with no default, in Go, Python, Ruby, Java, PHP, Rust or JavaScript. */
const REQUIRED_VARIABLE =
  /(?:\b(?:getenv|LookupEnv|environ\.get|ENV\.fetch|env::var)\(|\b(?:environ|ENV|process\.env)\[|\bprocess\.env\.)["']?(\w+)\b(?!["']?[)\]]?\s*(?:\|\||\?\?|or\b|=[^=])|["'],)/gi;
const IMITATES_SERVER = /fakeredis|miniredis|redis-?mock|mock[_-]redis|mongomock|mockingoose/i;
/** A client with no settings reaches these, whereas an SQL server needs the right login and database. */
const WITHOUT_LOGIN = [REDIS, MONGODB];

interface TestFile {
  path: string;
  text: string;
}

/** `given` are the variables that the tests get already. */
export async function serversInTests(
  folder: Folder,
  ecosystem: Ecosystem,
  { manifests, given }: { manifests: string; given: Variables },
): Promise<{ containers: Container[]; env: Variables }> {
  const paths = ownFiles(folder, ecosystem.manifests).filter(
    (path) => (ecosystem.testFile.test(path) || path.endsWith('conftest.py')) && !isAuxiliary(path),
  );
  const files = await readLikeliest(folder, paths);
  const sources = new Map<Server, string>();
  const env: Variables = {};
  for (const { path, text } of files) {
    for (const name of captures(text, REQUIRED_VARIABLE).filter((each) => !(each in given))) {
      const server = serverForVariable(name, manifests);
      if (!server) continue;
      // Unlike other drivers, Go's lib/pq refuses a server without TLS.
      const options = server === POSTGRES && manifests.includes('lib/pq') ? '?sslmode=disable' : '';
      env[name] = server.urlOf({}, server.port) + options;
      sources.set(server, sources.get(server) ?? path);
    }
  }
  for (const server of IMITATES_SERVER.test(manifests) ? [] : WITHOUT_LOGIN) {
    const named = paths.find((path) => server.provider.test(posix.basename(path).toLowerCase()));
    if (named && server.driver.test(manifests)) sources.set(server, sources.get(server) ?? named);
  }
  const containers = [...sources].map(([server, path]) => ({
    ...fromAccount(server, NO_ACCOUNT),
    image: (server === POSTGRES && imageWithExtension(files)) || server.image,
    source: folder.pathOf(path),
  }));
  return { containers, env };
}

export function readLikeliest(folder: Folder, paths: string[]): Promise<TestFile[]> {
  const rank = (path: string): number => Number(!SHARED_FILE.test(posix.basename(path)));
  const chosen = paths.toSorted((a, b) => rank(a) - rank(b)).slice(0, MAX_FILES);
  return Promise.all(chosen.map(async (path) => ({ path, text: await folder.text(path) })));
}

function imageWithExtension(files: TestFile[]): string | undefined {
  const created = files.flatMap(({ text }) =>
    captures(text.toLowerCase(), /create extension (?:if not exists )?"?(\w+)/g),
  );
  return Object.entries(EXTENSION_IMAGES).find(([name]) => created.includes(name))?.[1];
}
