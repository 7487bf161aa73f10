// Lists what a job's steps run, following `cd`, `export`, and the repository's scripts and Makefiles.
import { posix } from 'node:path';
import { shellWords } from '../../../base/shell.ts';
import type { Folder } from '../folder.ts';
import { linesOfMake } from './makefile.ts';
import { WORKSPACE, type ResolvedJob, type Variables } from './resolve-job.ts';
import { statementsOf } from './statements.ts';
import { readVariableFile } from './variable-files.ts';

const MAX_NESTING = 4;
const MAX_COMMANDS = 500;

/** Starts a program in a Python environment that is the sandbox's default one anyway. */
export const PYTHON_RUNNER =
  /^(?:poetry|pipenv|pdm|uv|rye) run (?:--(?:with|extra|group|python|package|env-file) \S+ |-\S+ )*/;
const ASSIGNMENT = /^(\w+)=((?:"[^"]*"|'[^']*'|[^\s;&|()])*)(?: +|$)/;
/** Starts a program with a file's variables. The sandbox sets them itself, and so need not install it. */
const ENV_FILE_LOADER = /^(?:godotenv -f (?=\S+ )|dotenv -f (?=\S+ run ))(\S+) (?:run )?(?:-- )?/;
const OWN_FOLDER = /\$\(dirname "?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\)|\$\{0%\/\*\}/;

export interface Command {
  /** Its place among the job's commands. */
  position: number;
  /** One statement, without the variables that were set in front of it. */
  text: string;
  /** From the repository's top, which is `.`. */
  directory: string;
  /** What is set for it, the job's variables included. */
  env: Variables;
  /** The name of the step that it is part of, and the calls that led to it. */
  step: string;
  /** It calls a script or `make`, whose own commands come next in the list. */
  isFollowed: boolean;
  /** The positions of the followed commands that led to it. */
  callers: number[];
}

interface Shell {
  directory: string;
  env: Variables;
  step: string;
  callers: number[];
  /** The script that is being read, from the repository's top. */
  script?: string;
}

export async function commandsOf(top: Folder, job: Pick<ResolvedJob, 'env' | 'steps'>): Promise<Command[]> {
  const commands: Command[] = [];
  const passedOn: Variables = {};

  async function readScript(script: string, shell: Shell): Promise<void> {
    for (const statement of statementsOf(script)) {
      if (commands.length < MAX_COMMANDS) await readStatement(statement, shell);
    }
  }

  async function readStatement(statement: string, shell: Shell): Promise<void> {
    const subshell = /^\(([^]*)\)$/.exec(statement)?.[1];
    if (subshell) return readScript(subshell, { ...shell });
    const written = /^echo (.*?) *>> *"?\$\{?GITHUB_ENV\}?"?$/.exec(statement)?.[1];
    if (written) {
      const [name = '', value = ''] = shellWords(written).join(' ').split(/=(.*)/);
      passedOn[name] = expand(value, shell);
      return;
    }
    const target = /^(?:cd|pushd) (.+?)(?: \|\| exit.*)?$/.exec(statement)?.[1];
    if (target) {
      const ownFolder = posix.join(WORKSPACE, posix.dirname(shell.script ?? '.'));
      const [path = ''] = shellWords(target.replace(OWN_FOLDER, () => ownFolder));
      shell.directory = resolve(shell.directory, expand(path, shell));
      return;
    }

    let text = statement.replace(/^(export|env|exec|time) /, '').replace(/ "?\$\{?[@*]\}?"?(?= |$)/g, '');
    let env = { ...shell.env };
    for (let match; (match = ASSIGNMENT.exec(text)); text = text.slice(match[0].length)) {
      env[match[1] ?? ''] = expand(shellWords(match[2] ?? '').join(''), { ...shell, env });
    }
    if (text === '' || /^export \w+$/.test(statement)) {
      shell.env = env;
      return;
    }
    const position = commands.length;
    const [loader = '', file = ''] = ENV_FILE_LOADER.exec(text) ?? [];
    if (loader) {
      env = { ...(await readVariableFile(top.open(shell.directory), file)), ...env };
      text = text.slice(loader.length);
    }
    const { directory, step, callers } = shell;
    const command = { position, text, directory, env, step, callers, isFollowed: false };
    commands.push(command);
    if (callers.length < MAX_NESTING) {
      command.isFollowed = await follow(text, {
        ...shell,
        env,
        step: `${step} ${text}`,
        callers: [...callers, position],
      });
    }
  }

  async function follow(text: string, shell: Shell): Promise<boolean> {
    const call = text.replace(PYTHON_RUNNER, '');
    if (/[|;&\n]/.test(call)) return false;
    const make = /^make(?: -C (\S+))?( .*|)$/.exec(call);
    if (make) {
      const directory = resolve(shell.directory, make[1] ?? '.');
      const lines = await linesOfMake(top.open(directory), make[2] ?? '', shell.env);
      // Each line of a recipe has a shell of its own.
      for (const line of lines ?? []) await readScript(line, { ...shell, directory });
      return lines !== undefined;
    }
    const [file = ''] = shellWords(call.replace(/^(bash|sh|source|\.) (-\w+ )*/, ''));
    const script = resolve(shell.directory, file);
    const content = await top.text(script);
    if (content === '' || !(file.endsWith('.sh') || /^#!.*\b(ba)?sh\b/.test(content))) return false;
    await readScript(content, { ...shell, script });
    return true;
  }

  for (const { run, directory, env, name } of job.steps) {
    const variables = { ...job.env, ...passedOn, ...env };
    await readScript(run, { directory: resolve('.', directory), env: variables, step: name, callers: [] });
  }
  return commands;
}

function resolve(directory: string, path: string): string {
  const fromTop = path.replace(/^\$\{?GITHUB_WORKSPACE\}?/, '.');
  if (posix.isAbsolute(path)) return path;
  return posix.join(fromTop === path ? directory : '.', fromTop).replace(/(.)\/$/, '$1');
}

/** Writes out the variables that are known, and leaves the others as they are. */
export function expand(value: string, { env, directory }: Pick<Command, 'env' | 'directory'>): string {
  const known: Variables = { ...env, GITHUB_WORKSPACE: WORKSPACE, PWD: posix.join(WORKSPACE, directory) };
  return value
    .replaceAll('$(pwd)', '${PWD}')
    .replace(
      /\$(?:(\w+)|\{(\w+)(?::?[-=]([^}]*))?\})/g,
      (reference, bare?: string, braced?: string, fallback?: string) =>
        known[bare ?? braced ?? ''] ?? fallback ?? reference,
    );
}
