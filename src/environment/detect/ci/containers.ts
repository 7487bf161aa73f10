// Finds the containers that a job starts: under `services`, by an action, by `docker run`, or from the runner's own.
import { shellWord, shellWords } from '../../../base/shell.ts';
import { at, captures, keysAt, textAt, textsAt } from '../manifest.ts';
import type { Command, ResolvedJob, JobStep } from './job.ts';
import { readAssignments, readDockerCall, readDockerOptions, type DockerOptions } from './docker-calls.ts';
import type { Variables } from '../../../sandbox/variables.ts';
import { EXTENSION_IMAGES, MYSQL, POSTGRES, serverOf, SERVERS, type Server } from './servers.ts';
import { expand } from './shell-variables.ts';

/** A container as the repository describes it. */
export interface Container {
  name: string;
  image: string;
  env: Variables;
  /** Such as `5433:5432`. */
  ports: string[];
  command?: string;
  healthCommand?: string;
  aliases?: string[];
  /** SQL files and shell scripts that the image would run at its first start, from the repository's top. */
  initFiles?: string[];
  source: string;
}

export function containersOf(job: ResolvedJob, commands: readonly Command[]): Container[] {
  const found = [
    ...keysAt(job.services).map((name) => fromServices(name, at(job.services, name))),
    ...job.steps.flatMap(fromAction),
    ...commands.flatMap((each) => [...fromDockerRun(each), ...fromSystemService(each.text)]),
  ];
  return found.map((container) => ({ ...container, source: job.source }));
}

type Described = Omit<Container, 'source'>;

function fromServices(name: string, service: unknown): Described {
  const options = settingsOf(readDockerOptions(shellWords(textAt(service, 'options') ?? '')), {});
  const env = keysAt(service, 'env').map((key): [string, string] => [key, textAt(service, 'env', key) ?? '']);
  return {
    name,
    image: textAt(service) ?? textAt(service, 'image') ?? '',
    env: { ...options.env, ...Object.fromEntries(env) },
    ports: [...textsAt(service, 'ports'), ...options.ports],
    command: textAt(service, 'command'),
    healthCommand: options.healthCommand,
    aliases: options.name === undefined ? [] : [options.name],
  };
}

function fromDockerRun(command: Command): Described[] {
  const call = readDockerCall(expand(command.text, command).replace(/ &$/, ''));
  if (call?.verb !== 'run' || call.compose || !(call.isDetached || command.text.endsWith(' &'))) return [];
  const [image = '', ...words] = call.rest;
  // Any other image may be one that the job has just built.
  const server = serverOf(image);
  if (!server) return [];
  const { name = server.name, ...settings } = settingsOf(call, command.env);
  return [{ ...settings, name, image, command: words.map(shellWord).join(' ') || undefined }];
}

function settingsOf(options: DockerOptions, shellEnv: Variables) {
  return {
    name: options.valuesOf('--name')[0],
    env: readAssignments(options.valuesOf('-e', '--env'), shellEnv),
    ports: options.valuesOf('-p', '--publish'),
    healthCommand: options.valuesOf('--health-cmd')[0],
  };
}

/** Actions such as `supercharge/redis-github-action` name their inputs alike. */
function fromAction(step: JobStep): Described[] {
  const action = step.uses.split('@')[0]?.split('/')[1]?.toLowerCase() ?? '';
  const server = SERVERS.find(({ provider }) => provider.test(action));
  if (!server) return [];
  const input = (pattern: RegExp): string =>
    Object.entries(step.with).find(([name]) => pattern.test(name))?.[1] ?? '';
  const version = input(/version$/);
  const repository = action.includes('mariadb') ? 'mariadb' : server.image.split(':')[0];
  const extended = Object.entries(EXTENSION_IMAGES).find(([name]) => action.includes(name))?.[1];
  const account = {
    user: input(/user(name)?$/),
    password: input(/password$/),
    database: input(/(database|db)$/),
  };
  const port = input(/^(?!container).*port$/);
  const replicaSet = input(/replica-set$/);
  const container = {
    ...fromAccount(server, account),
    ...(version && { image: `${repository}:${version}` }),
    // The version that such an action is given is the extension's.
    ...(extended && { image: extended }),
    ports: port ? [`${port}:${server.port}`] : [],
  };
  return [replicaSet ? { ...container, command: `mongod --replSet ${shellWord(replicaSet)}` } : container];
}

/** GitHub's runners have PostgreSQL and MySQL installed. That MySQL's root has the password `root`. */
function fromSystemService(command: string): Described[] {
  const [name = ''] = captures(
    command,
    /^(?:sudo )?(?:systemctl (?:re)?start |service (?=\S+ (?:re)?start)|\/etc\/init\.d\/)(\S+)/g,
  );
  const server = SERVERS.find(({ provider }) => provider.test(name));
  if (!server) return [];
  const user = server === POSTGRES ? 'postgres' : '';
  return [fromAccount(server, { user, password: server === MYSQL ? 'root' : '', database: '' })];
}

export const NO_ACCOUNT = { user: '', password: '', database: '' };

export function fromAccount(server: Server, account: Parameters<Server['envFor']>[0]): Described {
  return { name: server.name, image: server.image, env: server.envFor(account), ports: [] };
}
