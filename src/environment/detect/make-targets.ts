// The commands that a Makefile of any language offers.
import { deliversOrRewrites } from './ci/kinds.ts';
import { linesOfMake } from './ci/makefile.ts';
import type { Folder } from './folder.ts';
import { captures } from './manifest.ts';
import { commandsFrom, type Commands } from './plan.ts';

export const MAKEFILES = ['GNUmakefile', 'makefile', 'Makefile'];

/** @param canRun Whether the image has the programs for these lines of a target. */
export async function makeCommands(
  folder: Folder,
  canRun: (lines: readonly string[]) => boolean = () => true,
): Promise<Commands> {
  const file = MAKEFILES.find((name) => folder.has(name));
  if (file === undefined) return {};
  const targets = captures(await folder.text(file), /^(\w[\w -]*):(?!:?=)/gm).flatMap((names) =>
    names.split(' '),
  );
  async function first(
    names: readonly string[],
    isFit: (lines: string[]) => boolean = () => true,
  ): Promise<{ command: string; name: string; lines: string[] } | undefined> {
    for (const name of names.filter((each) => targets.includes(each))) {
      const lines = (await linesOfMake(folder, name)) ?? [];
      if (canRun(lines) && isFit(lines)) return { command: `make ${name}`, name, lines };
    }
    return undefined;
  }
  const test = await first(['test', 'tests', 'check']);
  // A build that also runs the tests would fail for one failing test, before any result is read.
  const lastOfTest = test?.lines.at(-1);
  const runsTests = (lines: string[]): boolean =>
    lastOfTest !== undefined && lines.includes(lastOfTest) && /^(for |\S*\/)/.test(lastOfTest);
  const build = await first(
    ['build', 'all'],
    (lines) => !lines.some(deliversOrRewrites) && !runsTests(lines),
  );
  return commandsFrom(folder.pathOf(file), {
    build: build?.command,
    test: test && `make -k ${test.name}`,
    format: (await first(['format', 'fmt']))?.command,
    lint: (await first(['lint']))?.command,
    typecheck: (await first(['typecheck', 'type-check', 'mypy']))?.command,
  });
}
