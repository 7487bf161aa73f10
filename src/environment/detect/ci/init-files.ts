// No folder is mounted into a service, so the files that PostgreSQL would run from one are run from the sandbox.
import { posix } from 'node:path';
import { shellWord } from '../../../base/shell.ts';
import type { Container } from './containers.ts';
import { postgresClientVariables, type PreparingStep, type StepContext } from './preparation.ts';
import { POSTGRES, serverOf } from './servers.ts';

export function initSteps(
  containers: readonly Container[],
  { folder, services }: StepContext,
): PreparingStep[] {
  const place = { directory: folder.path, step: '', position: 0, callers: [], isFollowed: false };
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
