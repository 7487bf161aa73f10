// Writes out a task of just, Task, mise, PDM, Poe the Poet, taskipy or Pipenv, and a package script that calls Docker.
import { posix } from 'node:path';
import { shellWord, shellWords } from '../../../base/shell.ts';
import type { Folder } from '../folder.ts';
import { at, keysAt, listAt, textAt, textsAt } from '../manifest.ts';
import { findMise, miseVariables } from '../mise.ts';
import { commandsOfScript, scriptsOf, standalone } from '../node-scripts.ts';
import { calledScript } from './calls.ts';
import type { Variables } from '../../../sandbox/variables.ts';
import { readVariableFile } from './variable-files.ts';

export interface NamedTask {
  /** Each has a shell of its own. A task that this one needs is a line that calls it. */
  lines: string[];
  env?: Variables;
  /** From the folder in which the task was called. */
  directory?: string;
}

/** Undefined if the command calls no task that the folder defines. */
export async function taskCalledBy(folder: Folder, command: string): Promise<NamedTask | undefined> {
  const [, runner, name = '', args = ''] =
    /^(?:(?:poetry|uv) run )?(just|task|mise(?: run| r)?|poe|pdm(?: run)?|pipenv run) ([\w:-]+)(.*)$/.exec(
      command,
    ) ?? [];
  if (runner === 'just') return fromJustfile(folder, name, shellWords(args));
  if (runner === 'task') return (await fromTaskfile(folder, name)) ?? fromTaskipy(folder, name, args);
  if (runner?.startsWith('mise')) return fromMise(folder, name, args);
  if (runner === undefined) return fromPackageScript(folder, command);
  const table =
    runner === 'pipenv run'
      ? at(await folder.parse('Pipfile', 'toml'), 'scripts')
      : at(
          await folder.parse('pyproject.toml', 'toml'),
          'tool',
          ...(runner === 'poe' ? ['poe', 'tasks'] : ['pdm', 'scripts']),
        );
  return fromPythonTable(folder, table, { runner, name, args });
}

async function fromJustfile(folder: Folder, name: string, args: string[]): Promise<NamedTask | undefined> {
  const file = ['justfile', 'Justfile', '.justfile'].find((each) => folder.has(each));
  const text =
    file === undefined ? '' : (await folder.text(file)).replaceAll('\r', '').replace(/\\\n\s*/g, ' ');
  const [recipe, parameters = '', needs = '', body = ''] =
    new RegExp(`^@?${name}( [^:\\n]*)?:(?!=)([^#\\n]*).*\\n?((?:(?:[ \\t].*)?(?:\\n|$))*)`, 'm').exec(text) ??
    [];
  if (recipe === undefined) return undefined;

  const variables: Variables = {};
  const env = /^set dotenv-load(?! := false)/m.test(text) ? await readVariableFile(folder, '.env') : {};
  const assignment =
    /^(export )?(\w+) *:= *(?:env(?:_var_or_default)?\(["']\w+["'], *)?(["'])(.*?)\3\)? *$/gm;
  for (const [, isExported, key = '', , value = ''] of text.matchAll(assignment)) {
    variables[key] = value;
    if (isExported || /^set export\b/m.test(text)) env[key] = value;
  }
  for (const [index, parameter] of shellWords(parameters).entries()) {
    const [, isRest, key = '', fallback = ''] = /^([*+])?\$?([\w-]+)(?:=(.*))?/.exec(parameter) ?? [];
    variables[key] =
      args
        .slice(index, isRest ? undefined : index + 1)
        .map(shellWord)
        .join(' ') || fallback;
  }
  const script = fill(body, variables)
    .replace(/^\s*[@-]*/gm, '')
    .trim();
  const needed = shellWords(needs.replace(/&&.*|\(.*?\)/g, '')).map((each) => `just ${each}`);
  return { lines: [...needed, ...(script.startsWith('#!') ? [script] : script.split('\n'))], env };
}

async function fromTaskfile(folder: Folder, name: string): Promise<NamedTask | undefined> {
  const file = folder.files.find((each) => /^[Tt]askfile(\.dist)?\.ya?ml$/.test(each));
  const document = file === undefined ? undefined : await folder.parse(file, 'yaml');
  const task = at(document, 'tasks', name);
  if (task === undefined) return undefined;
  const variables = { CLI_ARGS: '', ...textsIn(at(document, 'vars')), ...textsIn(at(task, 'vars')) };
  const needed = listAt(task, 'deps').map((each) => `task ${textAt(each) ?? textAt(each, 'task')}`);
  const own = [...listAt(task), ...listAt(task, 'cmds')].flatMap(
    (each) => textAt(each) ?? textAt(each, 'cmd') ?? textsAt(each, 'task').map((other) => `task ${other}`),
  );
  const scopes = [document, task];
  const files = scopes
    .flatMap((scope) => textsAt(scope, 'dotenv'))
    .map((each) => readVariableFile(folder, each));
  const tables = [...(await Promise.all(files)), ...scopes.map((scope) => textsIn(at(scope, 'env')))];
  const env = tables.flatMap(Object.entries<string>).map(([key, value]) => [key, fill(value, variables)]);
  return {
    lines: [...needed, ...own].map((line) => fill(line, variables)),
    env: Object.fromEntries(env) as Variables,
    directory: textAt(task, 'dir'),
  };
}

async function fromTaskipy(folder: Folder, name: string, args: string): Promise<NamedTask | undefined> {
  const table = at(await folder.parse('pyproject.toml', 'toml'), 'tool', 'taskipy', 'tasks');
  const task = await fromPythonTable(folder, table, { runner: 'task', name, args });
  return task && at(table, `pre_${name}`) ? { ...task, lines: [`task pre_${name}`, ...task.lines] } : task;
}

async function fromMise(folder: Folder, name: string, args: string): Promise<NamedTask | undefined> {
  const mise = await findMise(folder);
  if (!mise) return undefined;
  const task = at(mise.settings, 'tasks', name);
  const file = ['mise-tasks', '.mise-tasks', 'mise/tasks', '.mise/tasks', '.config/mise/tasks']
    .map((place) => `${place}/${name.replaceAll(':', '/')}`)
    .find((path) => mise.home.has(path));
  if (task === undefined && file === undefined) return undefined;
  const own = task === undefined ? [`./${file}`] : [...textsAt(task), ...textsAt(task, 'run')];
  const lines = [
    ...textsAt(task, 'depends').map((other) => `mise run ${other}`),
    ...own.map((line, index) =>
      index === own.length - 1 ? line.trim() + args.replace(/^ --(?= )/, '') : line,
    ),
  ];
  const directory = (textAt(task, 'dir') ?? '.').replace(/^\{\{ *config_root *\}\}/, '.');
  return {
    lines: lines.map((line) => fill(line, {})),
    env: { ...(await miseVariables(mise)), ...(await miseVariables(mise, task ?? {})) },
    directory: posix.relative(`/${folder.path}`, `/${mise.home.pathOf(directory)}`) || '.',
  };
}

async function fromPythonTable(
  folder: Folder,
  table: unknown,
  { runner, name, args }: { runner: string; name: string; args: string },
): Promise<NamedTask | undefined> {
  const task = at(table, name);
  if (task === undefined) return undefined;
  const single = textAt(task) ?? textAt(task, 'shell') ?? textsAt(task, 'cmd').join(' ');
  const parts = [task, at(task, 'composite'), at(task, 'sequence')].filter(Array.isArray).flat();
  const lines = parts
    .flatMap((part) => textAt(part) ?? textAt(part, 'cmd') ?? textAt(part, 'ref') ?? [])
    .map((part) => (keysAt(table).includes(part.split(' ')[0] ?? '') ? `${runner} ${part}` : part));
  const file = textAt(task, 'env_file') ?? textAt(task, 'envfile');
  return {
    lines: single ? [single.replace(/ \{args\b.*?\}/, '') + args] : lines,
    env: { ...(file && (await readVariableFile(folder, file))), ...textsIn(at(task, 'env')) },
  };
}

/** Any other package script is run as it is. */
async function fromPackageScript(folder: Folder, command: string): Promise<NamedTask | undefined> {
  const script = await calledScript(folder, command);
  if (script?.folder.path !== folder.path) return undefined;
  const scripts = scriptsOf(await folder.parse('package.json', 'json'));
  const commands = commandsOfScript(scripts, script.name);
  const callsDocker = (text: string): boolean => /^(\w+=\S* )*docker[ -]/.test(text);
  if (!script.commands.some(callsDocker)) return undefined;
  const args = / -- (.*)/.exec(command)?.[1];
  const lines = commands.map((text, index) => {
    const written = script.commands[index] ?? text;
    return callsDocker(written) || /[;|]/.test(text) ? written : standalone(text, { exec: 'npx' });
  });
  return { lines: args ? [...lines.slice(0, -1), `${lines.at(-1)} ${args}`] : lines };
}

/** A template that is not known is left as a workflow's unknown expression, which keeps its command from being run. */
function fill(text: string, variables: Variables): string {
  return text.replace(/\{\{ *\.?(.*?) *\}\}/g, (template, name: string) => variables[name] ?? `$${template}`);
}

function textsIn(table: unknown): Variables {
  const entries = keysAt(table).flatMap((key) => textsAt(table, key).map((value) => [key, value]));
  return Object.fromEntries(entries) as Variables;
}
