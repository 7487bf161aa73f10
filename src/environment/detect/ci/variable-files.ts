import { posix } from 'node:path';
import { parseEnv } from '../../../config/env-file.ts';
import type { Folder } from '../folder.ts';
import type { Variables } from '../../../sandbox/variables.ts';

const EXAMPLE = '(example|sample|template|dist|defaults?)';
/** Those meant for tests come first. */
const EXAMPLES = [
  String.raw`\.env\.(ci|github)`,
  String.raw`\.?env[._-]test(ing)?[._-]${EXAMPLE}`,
  String.raw`\.?env[._-]example`,
  String.raw`(\.?|dot)env[._-]${EXAMPLE}|\.?${EXAMPLE}[._-]env`,
  String.raw`\.?env[._-](local|dev|development)[._-]${EXAMPLE}`,
].map((name) => new RegExp(`^(${name})$`));
const CONTAINER_PATH = /^\/(app|code|data|etc|home|opt|run|src|srv|usr|var)([/:]|$)/;

export async function readVariableFile(folder: Folder, file: string): Promise<Variables> {
  const variables: Variables = {};
  const expand = (reference: string, braced?: string, bare?: string): string =>
    variables[braced ?? bare ?? ''] ?? reference;
  for (const { name, value } of parseEnv((await folder.text(file)).replaceAll('\r', '')).entries) {
    variables[name] = value.replace(/\$\{(\w+)\}|\$(\w+)/g, expand);
  }
  return variables;
}

/** The file that a developer would copy to `.env`. */
export async function readExampleVariables(
  folder: Folder,
): Promise<{ file: string; variables: Variables } | undefined> {
  const file = EXAMPLES.flatMap((name) => folder.files.filter((each) => name.test(each)))[0];
  return file === undefined ? undefined : { file, variables: await readVariableFile(folder, file) };
}

/** The variables of a file that is not in the repository, by the example that it would be copied from. */
export async function readExampleOf(folder: Folder, file: string): Promise<Variables> {
  const own = ['example', 'sample', 'template', 'dist']
    .flatMap((suffix) => ['.', '-', '_'].map((separator) => file + separator + suffix))
    .find((each) => folder.has(each));
  if (own !== undefined) return readVariableFile(folder, own);
  const example =
    (await readExampleVariables(folder.open(posix.dirname(file)))) ?? (await readExampleVariables(folder));
  return example?.variables ?? {};
}

/** A path in the application's container does not exist in the sandbox. */
export function withoutContainerPaths(variables: Variables): Variables {
  return Object.fromEntries(Object.entries(variables).filter(([, value]) => !CONTAINER_PATH.test(value)));
}
