// Some suites start a database server of their own, and so need its programs in the sandbox instead of a service.
import { COMMAND_NAMES } from '../../recipe.ts';
import { isAuxiliary, type Folder } from '../folder.ts';
import type { FollowedPlan } from './follow-ci.ts';
import { readManifests } from './local-setup.ts';
import { readLikeliest } from './servers-in-tests.ts';
import { MYSQL, POSTGRES, REDIS, serverOf } from './servers.ts';

/** Debian's and Ubuntu's packages keep the programs in a folder that is named for the release. */
const POSTGRES_FOLDER = /\/usr\/lib\/postgresql\/[\d.]+\//g;
const BOOKWORM_POSTGRES_FOLDER = '/usr/lib/postgresql/15/';

/** The scripts and shared files from which a suite may start a server. */
const STARTING_FILE =
  /(^|\/)(conftest\.py|[\w-]*test[\w-]*\.sh)$|(^|\/)tests?\/([^/]*\.sh|(\w*(helper|util|fixture|setup)s?)\.\w+)$/i;

/** `starter` matches a library that starts the server, or a path of its programs. `program` matches a call of it. */
const PROGRAMS = [
  {
    server: POSTGRES,
    starter:
      /testing[._-]postgresql|pytest[_-](postgresql|pgsql)|\bpgtest\b|\btmp[_-]postgres|\/usr\/lib\/postgresql\//i,
    program: /\bpg_ctl\b/,
    debianPackage: 'postgresql',
  },
  {
    server: REDIS,
    starter: /testing[._-]redis|pytest[_-]redis|\btempredis\b/i,
    program: /\bredis-server\b/,
    debianPackage: 'redis-server',
  },
  {
    server: MYSQL,
    starter: /testing[._-]mysqld|pytest[_-]mysql/i,
    program: /\bmysqld_safe\b/,
    debianPackage: 'mariadb-server',
  },
];

export async function withServerPrograms(folder: Folder, plan: FollowedPlan): Promise<FollowedPlan> {
  const commands = COMMAND_NAMES.flatMap((name) => {
    const found = plan.commands[name];
    return found ? [[name, found] as const] : [];
  });
  const env = Object.entries(plan.env ?? {});
  const mentions = [
    await readManifests(folder),
    ...commands.map(([, { value }]) => value),
    ...env.map(([, value]) => value),
  ].join('\n');
  const files = await readLikeliest(
    folder,
    folder.files.filter((file) => STARTING_FILE.test(file) && !isAuxiliary(file)),
  );
  const scripts = files.map(({ text }) => text).join('\n');
  // Such a library can also be pointed at a running server. Its fixtures whose names end in `_proc` never are.
  const startsProcess = /\b(postgresql|redis|mysql)_proc\b/.test(scripts);
  const served = Object.values(plan.services?.value ?? {})
    .filter(({ optional }) => !optional)
    .map(({ image }) => serverOf(image));
  const needed = PROGRAMS.filter(({ server, starter, program }) =>
    served.includes(server)
      ? startsProcess && starter.test(mentions)
      : starter.test(mentions) || program.test(scripts),
  );
  if (needed.length === 0) return plan;

  const isBookworm = plan.toolchain?.value.base.includes('bookworm') ?? true;
  const needsPostgis =
    needed.some(({ server }) => server === POSTGRES) && /postgis/i.test(mentions + scripts);
  const moved = (text: string): string =>
    isBookworm ? text.replace(POSTGRES_FOLDER, BOOKWORM_POSTGRES_FOLDER) : text;
  return {
    ...plan,
    commands: Object.fromEntries(
      commands.map(([name, found]) => [name, { ...found, value: moved(found.value) }]),
    ),
    env: Object.fromEntries(env.map(([name, value]) => [name, moved(value)])),
    ciPackages: [
      ...(plan.ciPackages ?? []),
      ...needed.map(({ debianPackage }) => debianPackage),
      ...(needsPostgis ? ['postgresql-15-postgis-3'] : []),
    ],
  };
}
