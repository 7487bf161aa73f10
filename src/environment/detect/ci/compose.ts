import { posix } from 'node:path';
import { shellWord, shellWords } from '../../../base/shell.ts';
import type { Folder } from '../folder.ts';
import { at, keysAt, listAt, textAt, textsAt } from '../manifest.ts';
import type { Command } from './commands.ts';
import { readAssignments, type Container } from './containers.ts';
import type { Variables } from './resolve-job.ts';
import { serverOf } from './servers.ts';
import { readExampleVariables, readVariableFile } from './variable-files.ts';

const USUAL_FILES = ['compose.yaml', 'compose.yml', 'docker-compose.yml', 'docker-compose.yaml'];
const ANY_FILE =
  /^((\.devcontainer|\.?docker)\/)?(docker-)?compose([.-](test|testing|ci|dev|development|local))?\.ya?ml$/;
const COMPOSE_CALL = /^(?:sudo )?docker[ -]compose (.*?)\b(?:up|start|run)\b(.*)/;

export interface Composition {
  /** Those that run an image as it is. */
  containers: Container[];
  /** The variables of the container that is built from the repository. */
  applicationEnv: Variables;
}

/** What the job's `docker compose up` starts. */
export async function composedBy(top: Folder, commands: readonly Command[]): Promise<Container[]> {
  const started = commands.map(async ({ text, directory, env }) => {
    const [call, options = '', args = ''] = COMPOSE_CALL.exec(text) ?? [];
    if (call === undefined) return [];
    const words = shellWords(options.replaceAll('=', ' '));
    const named = words.filter((_, index) => /^(-f|--file)$/.test(words[index - 1] ?? ''));
    const folder = top.open(directory);
    // Compose looks for its file in the folders above, too.
    const home = folder.selfAndAncestors().find((place) => USUAL_FILES.some((file) => place.has(file)));
    const usual = USUAL_FILES.filter((file) => home?.has(file)).slice(0, 1);
    const { containers } =
      named.length > 0 ? await read(folder, named, env) : await read(home ?? folder, usual, env);
    const wanted = containers.filter(({ name }) => shellWords(args).includes(name));
    return wanted.length > 0 ? wanted : containers.filter(({ image }) => serverOf(image));
  });
  return (await Promise.all(started)).flat();
}

/** The nearest Compose file with a database server. One for tests is preferred to one for development. */
export async function findComposition(folder: Folder): Promise<Composition | undefined> {
  const rank = (file: string): number =>
    [/test|ci\./, /dev|local/, /^/].findIndex((name) => name.test(posix.basename(file)));
  for (const place of folder.selfAndAncestors()) {
    for (const file of place.files.filter((each) => ANY_FILE.test(each)).sort((a, b) => rank(a) - rank(b))) {
      const { containers, applicationEnv } = await read(place, [file], {});
      const servers = containers.filter(({ image }) => serverOf(image));
      if (servers.length > 0) return { containers: servers, applicationEnv };
    }
  }
  return undefined;
}

async function read(folder: Folder, given: string[], shellEnv: Variables): Promise<Composition> {
  const [first = ''] = given;
  const override = first.replace(/\.ya?ml$/, '.override$&');
  const files = given.length === 1 && folder.has(override) ? [first, override] : given;
  const home = folder.open(posix.dirname(first));
  const variables = {
    ...(await readExampleVariables(home))?.variables,
    ...(await readVariableFile(home, '.env')),
    ...shellEnv,
  };
  const documents = await Promise.all(
    files.map(async (file) => substitute(await folder.parse(file, 'yaml'), variables)),
  );

  const composition: Composition = { containers: [], applicationEnv: {} };
  for (const name of new Set(documents.flatMap((document) => keysAt(document, 'services')))) {
    const layers = documents.map((document) => at(document, 'services', name));
    const last = (...path: string[]): unknown => layers.map((layer) => at(layer, ...path)).findLast(Boolean);
    const env: Variables = {};
    for (const layer of layers) Object.assign(env, await environmentOf(home, layer, variables));
    const image = textAt(last('image'));
    if (image === undefined || last('build') !== undefined) {
      composition.applicationEnv = { ...env, ...composition.applicationEnv };
      continue;
    }
    composition.containers.push({
      name,
      image,
      env,
      ports: listAt(last('ports')).map(
        (port) => textAt(port) ?? `${textAt(port, 'published') ?? ''}:${textAt(port, 'target')}`,
      ),
      command: commandOf(last('command')),
      healthCommand: commandOf(last('healthcheck', 'test')),
      aliases: [...textsAt(last('container_name')), ...textsAt(last('hostname'))],
      initFiles: textsAt(last('volumes')).flatMap((volume) => initFilesOf(home, volume)),
      source: folder.pathOf(first),
    });
  }
  return composition;
}

async function environmentOf(home: Folder, service: unknown, variables: Variables): Promise<Variables> {
  const env: Variables = {};
  for (const entry of listAt(service, 'env_file')) {
    const file = textAt(entry) ?? textAt(entry, 'path') ?? '';
    // A file that is not in the repository is each developer's copy of the example.
    Object.assign(env, home.has(file) ? await readVariableFile(home, file) : variables);
  }
  const table = at(service, 'environment');
  const items = [...textsAt(table), ...keysAt(table).map((name) => `${name}=${textAt(table, name) ?? ''}`)];
  const inherited = items.filter((item) => item in variables).map((name) => `${name}=${variables[name]}`);
  return { ...env, ...readAssignments([...items, ...inherited]) };
}

function commandOf(value: unknown): string | undefined {
  if (!Array.isArray(value)) return textAt(value);
  const words = textsAt(value);
  if (words[0] === 'CMD-SHELL') return words[1];
  return words
    .slice(words[0] === 'CMD' ? 1 : 0)
    .map(shellWord)
    .join(' ');
}

function initFilesOf(home: Folder, volume: string): string[] {
  const [source = '', target = ''] = volume.split(':');
  if (!target.startsWith('/docker-entrypoint-initdb.d')) return [];
  const files = home.has(source) ? [source] : home.open(source).files.map((file) => `${source}/${file}`);
  return files.filter((file) => file.endsWith('.sql')).map((file) => home.pathOf(file));
}

function substitute(document: unknown, variables: Variables): unknown {
  const replace = (_: string, bare?: string, braced?: string, fallback = ''): string =>
    bare === '$' ? '$' : variables[bare ?? braced ?? ''] || fallback;
  return JSON.parse(JSON.stringify(document ?? {}), (_, value: unknown) =>
    typeof value === 'string'
      ? value.replace(/\$(?:(\$|\w+)|\{(\w+)(?::?-([^}]*)|:?\?[^}]*)?\})/g, replace)
      : value,
  );
}
