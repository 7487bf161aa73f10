// What PostgreSQL needs before the migrations. No folder is mounted into a service, so this is run from the sandbox.
import { posix } from 'node:path';
import { shellWord } from '../../../base/shell.ts';
import type { Variables } from '../../../sandbox/variables.ts';
import type { Folder } from '../folder.ts';
import { unique } from '../manifest.ts';
import type { Container } from './containers.ts';
import { postgresClientVariables, type PreparingStep, type StepContext } from './preparation.ts';
import { POSTGRES, serverOf } from './servers.ts';

/**
 * A developer creates by hand the further databases that the variables name, such as the one for tests.
 *
 * @param variables All that the tests will see.
 */
export function missingDatabaseSteps(
  variables: Variables,
  { folder, services }: StepContext,
): PreparingStep[] {
  const service = Object.values(services).find(({ image }) => serverOf(image) === POSTGRES);
  if (!service) return [];
  const { POSTGRES_USER: user = 'postgres', POSTGRES_DB: created = user } = service.env;
  const names = Object.entries(variables).flatMap(([name, value]) => {
    if (POSTGRES.scheme.test(value)) return URL.parse(value)?.pathname.slice(1) ?? [];
    return /TEST\w*_(DATABASE|DB)(_NAME)?$|(DATABASE|DB)(_NAME)?_TEST$/.test(name) ? value : [];
  });
  return unique(names)
    .filter((name) => /^[a-z][\w-]+$/i.test(name) && !['postgres', 'true', 'false', created].includes(name))
    .map((name) => ({ ...placeIn(folder), kind: 'database', text: `createdb ${name}`, env: {} }));
}

function placeIn({ path }: Folder): Omit<PreparingStep, 'kind' | 'text' | 'env'> {
  return { directory: path, step: '', position: 0, callers: [], isFollowed: false };
}

export function initSteps(
  containers: readonly Container[],
  { folder, services }: StepContext,
): PreparingStep[] {
  const place = placeIn(folder);
  return containers
    .filter(
      ({ name, image }, index) =>
        serverOf(image) === POSTGRES && index === containers.findIndex((each) => each.name === name),
    )
    .flatMap(({ initFiles = [], env }) =>
      initFiles.map((file): PreparingStep => {
        const path = shellWord(posix.relative(`/${folder.path}`, `/${file}`));
        const user = env.POSTGRES_USER || 'postgres';
        const database = env.POSTGRES_DB || user;
        if (file.endsWith('.sql'))
          return {
            ...place,
            kind: 'database',
            text: `psql -q -d ${shellWord(database)} -f ${path}`,
            env: {},
          };
        // A script may also edit the server's own files, which are out of reach, so it must not fail the build.
        const account = { ...env, POSTGRES_USER: user, POSTGRES_DB: database };
        return {
          ...place,
          kind: 'script',
          text: `bash ${path}`,
          env: { ...account, ...postgresClientVariables(services) },
        };
      }),
    );
}
