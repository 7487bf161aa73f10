// For a project whose CI does not show its services: what a developer would start and copy, by the repository's files.
import { shellWord } from '../../../base/shell.ts';
import type { Folder } from '../folder.ts';
import { findComposition } from './compose.ts';
import type { Container } from './containers.ts';
import type { Variables } from '../../../sandbox/variables.ts';
import { serverOf } from './servers.ts';
import { containersExpectedBy } from './services.ts';
import { readExampleVariables, readVariableFile, withoutContainerPaths } from './variable-files.ts';
import { missingKeys } from './variables.ts';

const MANIFEST =
  /^(package\.json|pyproject\.toml|setup\.(py|cfg)|Pipfile|go\.mod|Gemfile|composer\.json|pom\.xml|build\.gradle(\.kts)?|Cargo\.toml|requirements[\w/.-]*\.(txt|in))$/;
const LOADS_ENV_FILE =
  /dotenv|django-environ\b|environs|decouple|pydantic|laravel|@nestjs\/config|@adonisjs|viper/i;
/** The tests bring a database of their own. */
const EMBEDS_DATABASE =
  /mongodb-memory-server|pg-mem|pglite|^\s*<(env|server) name="DB_CONNECTION" value="sqlite"/m;
/** These say that the application is in development or production, and the test runner must set them otherwise. */
const MODE = /^(NODE|RAILS|RACK|APP|FLASK|MIX)_ENV$|^DJANGO_SETTINGS_MODULE$|^PYTHON/;

export interface LocalSetup {
  containers: Container[];
  /** All that the tests will see, whether from the environment or from a file that they load. */
  seen: Variables;
  env: Variables;
  steps: string[];
  source: string;
}

export async function readManifests(folder: Folder): Promise<string> {
  const files = folder.files.filter((file) => MANIFEST.test(file) || /^phpunit\.xml/.test(file));
  return (await Promise.all(files.map((file) => folder.text(file)))).join('\n');
}

/** Undefined for a project that shows no need of a server or of an `.env` file. */
export async function readLocalSetup(folder: Folder): Promise<LocalSetup | undefined> {
  const manifests = await readManifests(folder);
  const composition = await findComposition(folder);
  const example = folder.has('.env') ? undefined : await readExampleVariables(folder);
  const forTests = {
    ...(await readVariableFile(folder, '.env.testing')),
    ...(await readVariableFile(folder, '.env.test')),
  };
  const inFile = example?.variables ?? (await readVariableFile(folder, '.env'));
  // Of several containers that are built from the repository, the first one counts.
  const built = (composition?.applications ?? []).filter(({ image }) => image === undefined).reverse();
  const applicationEnv = Object.assign({}, ...built.map(({ env }) => env)) as Variables;
  const seen = { ...inFile, ...applicationEnv, ...forTests };

  const expected = containersExpectedBy(seen, folder.pathOf(example?.file ?? '.env'));
  const containers = merge(composition?.containers ?? [], expected).filter(
    ({ image }) => serverOf(image)?.driver.test(manifests) && !EMBEDS_DATABASE.test(manifests),
  );
  const source =
    containers[0]?.source ?? (example && folder.has('manage.py') ? folder.pathOf(example.file) : undefined);
  if (source === undefined) return undefined;

  const copies = example !== undefined && LOADS_ENV_FILE.test(manifests);
  const exported = {
    ...(LOADS_ENV_FILE.test(manifests) ? {} : inFile),
    ...withoutContainerPaths(applicationEnv),
    ...missingKeys(seen),
  };
  const env = Object.entries(exported)
    .filter(([name, value]) => value !== '' && !MODE.test(name))
    .map(([name, value]): [string, string] => [name, forTests[name] || value]);
  const steps = [
    ...(copies ? [`[ -e .env ] || cp ${shellWord(example.file)} .env`] : []),
    ...(containers.length > 0 ? usualMigrations(folder, manifests) : []),
  ];
  return { containers, seen, env: Object.fromEntries(env), steps, source };
}

/** The Compose file knows the server's version, and the variables know the account and port that the tests will use. */
function merge(composed: Container[], expected: Container[]): Container[] {
  const isAlike = (a: Container, b: Container): boolean => serverOf(a.image) === serverOf(b.image);
  const merged = composed.map((container) => {
    const other = expected.find((each) => isAlike(each, container));
    if (!other) return container;
    const aliases = [...(container.aliases ?? []), ...(other.aliases ?? [])];
    return { ...container, env: { ...container.env, ...other.env }, ports: other.ports, aliases };
  });
  return [...merged, ...expected.filter((each) => !composed.some((container) => isAlike(each, container)))];
}

/** Django, Rails and Laravel create their test databases' tables themselves. */
function usualMigrations(folder: Folder, manifests: string): string[] {
  if (folder.files.some((file) => /^prisma\/.*\.prisma$/.test(file)) && manifests.includes('"prisma"')) {
    const hasMigrations = folder.files.some((file) => file.startsWith('prisma/migrations/'));
    return [
      'npx prisma generate || true',
      `npx prisma ${hasMigrations ? 'migrate deploy' : 'db push'} || true`,
    ];
  }
  return folder.has('alembic.ini') ? ['alembic upgrade head || true'] : [];
}
