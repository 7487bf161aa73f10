// Cargo compiles by itself what each of its commands needs, so `cargo build` beforehand compiles a library twice.
import type { Environment } from './environment.ts';

const PLAIN_BUILD = /^cargo build( [\w=,. -]+)?$/;
const COMPILES_FOR_ITSELF = /^cargo (test|check|clippy)( [\w=,. -]+)?$/;
/** A test may start a program or load a shared library by its path, and would then find the one of the base's build. */
const PROGRAM_SOURCE = /(^|\/)src\/(main\.rs$|bin\/)/;
const OTHER_OUTPUT = String.raw`\[\[ *bin *\]\]|^ *bin *=|crate[-_]type`;

/** Whether the recipe's build makes nothing that these commands could use and would not make themselves. */
export async function isBuildImplied(
  { recipe, repository, trustedTree }: Pick<Environment, 'recipe' | 'repository' | 'trustedTree'>,
  commands: readonly string[],
): Promise<boolean> {
  const build = recipe.commands.build?.trim() ?? '';
  if (!PLAIN_BUILD.test(build) || / --(example|all-targets)/.test(build)) return false;
  if (!commands.every((command) => COMPILES_FOR_ITSELF.test(command.trim()))) return false;
  const files = await repository.listFiles(trustedTree);
  if (files.some(({ path }) => PROGRAM_SOURCE.test(path))) return false;
  const search = ['grep', '--quiet', '--extended-regexp', OTHER_OUTPUT, trustedTree, '--', '*Cargo.toml'];
  return (await repository.git(search, { allowExit: [1] })).exitCode === 1;
}
