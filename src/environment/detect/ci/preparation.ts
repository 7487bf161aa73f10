// Chooses the commands before CI's tests that the sandbox repeats. They run in every workspace, with its fresh services.
import { posix } from 'node:path';
import { shellWord } from '../../../base/shell.ts';
import type { Folder } from '../folder.ts';
import { captures } from '../manifest.ts';
import { PYTHON_RUNNER } from './calls.ts';
import type { Command } from './job.ts';
import { isResolved } from './expressions.ts';
import { kindOfCommand, SERVER_CLIENT, type CommandKind } from './kinds.ts';
import type { Variables } from '../../../sandbox/variables.ts';
import { MYSQL, POSTGRES, serverOf } from './servers.ts';
import type { Services } from './services.ts';
import { commandsIn } from './statements.ts';
import { usableVariables } from './variables.ts';

const ALWAYS_SET = ['HOME', 'PWD', 'PATH', 'USER', 'CI', 'GITHUB_WORKSPACE'];
const PREPARING_SCRIPT = /build|generate|compile|fixture|prepare|setup|init/i;
const NODE_TOOL = /^(npm|npx|pnpm|yarn|bun|node)\b/;

export interface PreparingStep extends Command {
  kind: CommandKind;
}

export interface StepContext {
  top: Folder;
  folder: Folder;
  isNode: boolean;
  /** False where the repository has a setup of its own, whose Python is not on the path. */
  installs: boolean;
  services: Services;
  /** What every command in the sandbox has. */
  env: Variables;
}

export async function choosePreparation(
  commands: readonly Command[],
  context: StepContext,
): Promise<PreparingStep[]> {
  const steps: PreparingStep[] = [];
  for (const original of commands.filter(({ isFollowed }) => !isFollowed)) {
    const command = { ...original, text: adapt(original.text, context) };
    const step = { ...command, kind: await kindOfCommand(context.top, command) };
    // Several tasks may need the same one first. A database may be migrated again with other variables.
    const isRepeated =
      step.kind !== 'database' &&
      steps.some(({ text, directory }) => text === step.text && directory === step.directory);
    if (!isRepeated && isSelfContained(step, context) && isWanted(step, context)) steps.push(step);
  }
  return steps;
}

/** Rewrites what relies on the runner: its root user, its Docker, and its servers' sockets. */
function adapt(text: string, { installs }: StepContext): string {
  return text
    .replace(PYTHON_RUNNER, installs ? '' : '$&')
    .replace(/^php[\d.]+ /, 'php ')
    .replace(/^(go build.*?) -ldflags[ =](?:'[^']*'|"[^"]*")/, '$1')
    .replace(/^mv /, 'cp -r ')
    .replace(/^(\S*manage\.py )/, 'python3 $1')
    .replace(/^sudo (?:-i )?-i?u postgres (psql|createdb|createuser)\b/, '$1 -U postgres')
    .replace(/^(?:sudo |docker(?:[ -]compose)? exec (?:-\w+ )*\S+ )(?=(psql|createdb|createuser|mysql) )/, '')
    .replace(/^mysql [^]*/, (call) => call.replace(/@'?localhost'?/g, "@'%'"));
}

/** Whether the command needs nothing that only an earlier step, or a secret, could have given it. */
function isSelfContained({ text, directory, env }: Command, { services }: StepContext): boolean {
  if (!isResolved(text) || /^(\.\.|\/)|\$/.test(directory)) return false;
  const expanded = text.replace(/\\.|"(?:\\.|[^"\\])*"|'[^']*'/g, (part) =>
    part.startsWith('"') ? part.replace(/\\./g, '') : '',
  );
  if (/`|\$\((?!(pwd|nproc|openssl rand [\w -]+)\))/.test(expanded)) return false;
  const known = [
    ...ALWAYS_SET,
    ...Object.keys(usableVariables(env, services)),
    ...captures(text, /\bfor (\w+) in/g),
  ];
  return captures(expanded, /\$\{?(\w+)\b(?!:?-)/g).every((name) => known.includes(name));
}

function isWanted(
  { kind, text, directory }: PreparingStep,
  { folder, isNode, services }: StepContext,
): boolean {
  const hasServices = Object.keys(services).length > 0;
  const isForeignNode = !isNode && NODE_TOOL.test(text);
  const fromProject = posix.relative(`/${folder.path}`, `/${directory}`);
  const isSibling = /^(\.\.\/)+(?!\.\.)./.test(fromProject);
  // A front end is built for the back end that serves it. Any other step of a sibling serves only that sibling.
  if (isSibling && !isForeignNode) return false;
  switch (kind) {
    case 'install':
    case 'file':
    case 'generate':
      return true;
    // Without a service, a server's client would reach whatever listens on this machine.
    case 'database':
      return hasServices || !commandsIn(text).some((part) => SERVER_CLIENT.test(part));
    case 'script':
      return hasServices || (PREPARING_SCRIPT.test(text) && !text.startsWith('go build '));
    // A Node project's own compiler is run where its manifest shows that the tests import the output.
    case 'compile':
      return isForeignNode || hasServices || fromProject !== '';
    case 'bundle':
      return isForeignNode;
    case 'idle':
    case 'other':
      return false;
  }
}

/**
 * The step as one statement that starts in the project's folder. Only a step that fills a service from the
 * repository's files may fail the build: a patch can break it, and the tests often work without the others.
 */
export function statementOfStep(
  step: Pick<PreparingStep, 'text' | 'directory' | 'env' | 'kind'>,
  context: StepContext,
): string {
  const { text, directory, env, kind } = step;
  const path = posix.relative(`/${context.folder.path}`, `/${directory}`);
  const variables = { ...clientVariables(text, context), ...usableVariables(env, context.services) };
  const assignments = Object.entries(variables)
    .filter(([name, value]) => context.env[name] !== value)
    .map(([name, value]) => `${name}=${shellWord(value)}`);
  const lead = [
    ...(path === '' ? [] : [`cd ${shellWord(path)}`]),
    ...(assignments.length > 0 ? [`export ${assignments.join(' ')}`] : []),
  ];
  const isPlain = lead.length === 0 && !text.includes('\n');
  const statement = isPlain ? text : `(${[...lead, text].join(' && ')}${text.includes('\n') ? '\n' : ''})`;
  return kind === 'database' && fillsService(text, context) ? statement : `${statement} || true`;
}

/** A client's other calls probe a server, or create what the service may have already. */
function fillsService(text: string, { services }: StepContext): boolean {
  const required = Object.values(services).filter(({ optional }) => !optional);
  if (!commandsIn(text).some((part) => SERVER_CLIENT.test(part))) return required.length > 0;
  const server = /\b(mysql|mariadb)(admin)? /.test(text) ? MYSQL : POSTGRES;
  const given = (server === MYSQL ? / (?:-P ?|--port[ =])(\d+)/ : / (?:-p ?|--port[ =])(\d+)/).exec(
    text,
  )?.[1];
  return (
    /\.(sql|dump)\b|\bpg_restore /.test(text) &&
    required.some(({ image, port }) => serverOf(image) === server && (!given || Number(given) === port))
  );
}

/** A client looks for a socket by default, and a service's socket is in another container. */
function clientVariables(text: string, { services }: StepContext): Variables {
  if (/\b(psql|createdb|createuser|pg_restore) /.test(text)) return postgresClientVariables(services);
  const mysql = Object.values(services).find(({ image }) => serverOf(image) === MYSQL);
  return mysql && /\b(mysql|mysqladmin|mariadb) /.test(text)
    ? { MYSQL_HOST: '127.0.0.1', MYSQL_TCP_PORT: String(mysql.port) }
    : {};
}

export function postgresClientVariables(services: Services): Variables {
  const service = Object.values(services).find(({ image }) => serverOf(image) === POSTGRES);
  if (!service) return {};
  const { POSTGRES_USER: user = 'postgres', POSTGRES_PASSWORD: password } = service.env;
  return {
    PGHOST: '127.0.0.1',
    PGPORT: String(service.port),
    PGUSER: user,
    ...(password && { PGPASSWORD: password }),
  };
}
