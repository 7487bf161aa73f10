// No image is built for a service. A server that the job builds is replaced by the server that it is built on.
import { shellWords } from '../../../base/shell.ts';
import { baseImagesOf } from '../dockerfile.ts';
import type { Folder } from '../folder.ts';
import type { Command } from './job.ts';
import type { Container } from './containers.ts';
import { readDockerOptions } from './docker-calls.ts';
import { serverOf } from './servers.ts';
import { expand } from './shell-variables.ts';

export async function withBaseImages(
  top: Folder,
  containers: readonly Container[],
  commands: readonly Command[],
): Promise<Container[]> {
  const bases = new Map<string, string>();
  for (const command of commands) {
    // The options of a build come before or after its folder, and its `-t` has a value, unlike that of `docker run`.
    const [, args] = /^(?:sudo )?docker (?:buildx )?build (.*)/.exec(expand(command.text, command)) ?? [];
    if (args === undefined) continue;
    const before = readDockerOptions(shellWords(args).map((word) => (word === '-t' ? '--tag' : word)));
    const after = readDockerOptions(before.rest.slice(1));
    const valuesOf = (...flags: string[]): string[] =>
      [before, after].flatMap((each) => each.valuesOf(...flags));
    const [file = `${before.rest[0] ?? '.'}/Dockerfile`] = valuesOf('-f', '--file');
    const base = baseImagesOf(await top.open(command.directory).text(file)).at(-1) ?? '';
    if (serverOf(base)) for (const tag of valuesOf('--tag')) bases.set(tag, base);
  }
  return containers.map((container) => ({
    ...container,
    image: bases.get(container.image) ?? container.image,
  }));
}
