// `cargo test` compiles by itself what it needs, so `cargo build` beforehand compiles a library twice.
import type { Repository } from '../git/repository.ts';
import type { Environment } from './environment.ts';

const PLAIN_BUILD = /^cargo build( [\w=,. -]+)?$/;
const PLAIN_TEST = /^cargo test( [\w=,. -]+)?$/;
const PROGRAM_SOURCE = /(^|\/)src\/(main\.rs$|bin\/)/;
const OTHER_OUTPUT = String.raw`\[\[ *bin *\]\]|^ *bin *=|crate[-_]type`;

/** Whether the recipe's build makes nothing that this test command could use and would not make itself. */
export async function isBuildImplied(
  { recipe, repository, trustedTree }: Pick<Environment, 'recipe' | 'repository' | 'trustedTree'>,
  command: string,
  treeish: string,
): Promise<boolean> {
  const build = recipe.commands.build?.trim() ?? '';
  if (!PLAIN_BUILD.test(build) || / --(example|all-targets)/.test(build)) return false;
  if (!PLAIN_TEST.test(command.trim())) return false;
  // A test may start a program or load a shared library by its path. It would find none, or that of the base's build.
  return (await holdsOnlyLibraries(repository, trustedTree)) && holdsOnlyLibraries(repository, treeish);
}

async function holdsOnlyLibraries(repository: Repository, treeish: string): Promise<boolean> {
  const files = await repository.listFiles(treeish);
  if (files.some(({ path }) => PROGRAM_SOURCE.test(path))) return false;
  const search = ['grep', '--quiet', '--extended-regexp', OTHER_OUTPUT, treeish, '--', '*Cargo.toml'];
  return (await repository.git(search, { allowExit: [1] })).exitCode === 1;
}
