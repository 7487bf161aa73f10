// No image is built for a service. A server that the job builds is replaced by the server that it is built on.
import { shellWords } from '../../../base/shell.ts';
import { baseImagesOf } from '../dockerfile.ts';
import type { Folder } from '../folder.ts';
import type { Command } from './commands.ts';
import type { Container } from './containers.ts';
import { readDockerCall } from './docker-calls.ts';
import { serverOf } from './servers.ts';
import { expand } from './shell-variables.ts';

export async function withBaseImages(
  top: Folder,
  containers: readonly Container[],
  commands: readonly Command[],
): Promise<Container[]> {
  const bases = new Map<string, string>();
  for (const command of commands) {
    const text = expand(command.text, command);
    const call = readDockerCall(text);
    if (call?.verb !== 'build' || call.compose) continue;
    const [file = `${call.rest[0] ?? '.'}/Dockerfile`] = call.valuesOf('-f', '--file');
    const base = baseImagesOf(await top.open(command.directory).text(file)).at(-1) ?? '';
    // The tag may come before or after the folder.
    const tags = shellWords(text).filter((_, index, words) => /^(-t|--tag)$/.test(words[index - 1] ?? ''));
    if (serverOf(base)) for (const tag of tags) bases.set(tag, base);
  }
  return containers.map((container) => ({
    ...container,
    image: bases.get(container.image) ?? container.image,
  }));
}
