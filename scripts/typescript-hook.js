// A module hook that lets a script import the source without a build; Node 20 cannot strip types itself.
import { transformFile } from '@swc/core';
import { fileURLToPath } from 'node:url';

export async function load(url, context, nextLoad) {
  if (!url.endsWith('.ts')) return nextLoad(url, context);
  const options = { jsc: { target: 'es2023', parser: { syntax: 'typescript' } } };
  const { code } = await transformFile(fileURLToPath(url), options);
  return { format: 'module', source: code, shortCircuit: true };
}
