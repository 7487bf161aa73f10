// Commands from files that any language may have, for what the manifests leave open.
import { posix } from 'node:path';
import { deliversOrRewrites } from './ci/kinds.ts';
import { linesOfMake } from './ci/makefile.ts';
import { devcontainerSetup } from './devcontainer.ts';
import type { Folder } from './folder.ts';
import { captures } from './manifest.ts';
import { commandsFrom, type Commands, type ProjectContext } from './plan.ts';

/** Setup and build are guessed only for a language that is not otherwise known. */
export async function fallbackCommands(project: ProjectContext, isKnown: boolean): Promise<Commands> {
  const setup = isKnown ? undefined : await devcontainerSetup(project.folder);
  return {
    ...(setup && { setup }),
    ...fromWorkflows(project),
    ...(await fromMakefile(project.folder, isKnown)),
  };
}

async function fromMakefile(folder: Folder, isKnown: boolean): Promise<Commands> {
  const file = ['GNUmakefile', 'makefile', 'Makefile'].find((name) => folder.has(name));
  if (file === undefined) return {};
  const targets = captures(await folder.text(file), /^(\w[\w -]*):(?!:?=)/gm).flatMap((names) =>
    names.split(' '),
  );
  const make = (command: string, ...names: string[]): string | undefined =>
    names.filter((name) => targets.includes(name)).map((name) => `${command} ${name}`)[0];
  const builds: string[] = [];
  for (const name of isKnown ? [] : ['build', 'all']) {
    const lines = (await linesOfMake(folder, name)) ?? [];
    if (!lines.some(deliversOrRewrites)) builds.push(name);
  }
  return commandsFrom(folder.pathOf(file), {
    build: make('make', ...builds),
    test: make('make -k', 'test', 'tests', 'check'),
    format: make('make', 'format', 'fmt'),
    lint: make('make', 'lint'),
    typecheck: make('make', 'typecheck', 'type-check', 'mypy'),
  });
}

function fromWorkflows({ folder, jobs }: ProjectContext): Commands {
  for (const { tests, commands, source } of jobs) {
    // A script or target that also deploys or formats gives way to the test command inside it.
    const doesMore = (position: number): boolean =>
      commands.some(({ callers, text }) => callers.includes(position) && deliversOrRewrites(text));
    // A command with a variable needs the workflow around it.
    const test = tests.find(
      ({ command, directory, position }) =>
        !command.includes('$') &&
        !doesMore(position) &&
        posix.relative(`/${folder.path}`, `/${directory}`) === '',
    );
    if (test) return commandsFrom(source, { test: test.command });
  }
  return {};
}
