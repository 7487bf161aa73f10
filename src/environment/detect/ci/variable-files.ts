import { parseEnv } from '../../../config/env-file.ts';
import type { Folder } from '../folder.ts';
import type { Variables } from './resolve-job.ts';

/** Those meant for tests come first. */
const EXAMPLES = [
  ...['.env.ci', '.env.test.example', '.env.testing.example', '.env.test.sample'],
  ...[
    '.env.example',
    '.env.sample',
    '.env.template',
    '.env.dist',
    'env.example',
    'example.env',
    'sample.env',
  ],
];

export async function readVariableFile(folder: Folder, file: string): Promise<Variables> {
  const variables: Variables = {};
  const expand = (reference: string, name: string): string => variables[name] ?? reference;
  for (const { name, value } of parseEnv((await folder.text(file)).replaceAll('\r', '')).entries) {
    variables[name] = value.replace(/\$\{(\w+)\}/g, expand);
  }
  return variables;
}

/** The file that a developer would copy to `.env`. */
export async function readExampleVariables(
  folder: Folder,
): Promise<{ file: string; variables: Variables } | undefined> {
  const file = EXAMPLES.find((name) => folder.has(name));
  return file === undefined ? undefined : { file, variables: await readVariableFile(folder, file) };
}
