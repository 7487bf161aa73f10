import { posix } from 'node:path';
import type { RepoConfig, ServiceConfig } from '../config/repo-config.ts';
import type { ImageRequest, Sandbox } from '../sandbox/sandbox.ts';

export const COMMAND_NAMES = ['setup', 'build', 'test', 'format', 'lint', 'typecheck'] as const;
export type CommandName = (typeof COMMAND_NAMES)[number];

/** How to build and test a repository: its configuration, with the gaps filled by detection. */
export interface Recipe {
  image: ImageRequest;
  /** Bash, run in `directory`. */
  commands: Partial<Record<CommandName, string>>;
  /** The project's folder within the repository; empty for the top. */
  directory: string;
  env: Record<string, string>;
  /** The services that detection found. `servicesOf` gives those that run. */
  services?: Record<string, ServiceConfig>;
  /** Where the language is one that detection cannot set up: its name, and the keys to set. */
  advice?: string;
  /** Globs, from the repository's top, of the files whose change means that setup must run again. */
  dependencyGlobs: string[];
  /** Where each choice came from, such as `package.json` or `configuration`. */
  sources: Partial<Record<CommandName | 'image' | 'directory' | 'services', string>>;
  /**
   * Present only where the repository has several projects, each after those that it needs. `directory` is then the
   * top, and each of `commands` runs that command of every project. Whoever replaces `commands` must drop this list.
   */
  projects?: Project[];
}

/** A folder with its own commands. Its `env` is set for them, on top of the recipe's. */
export interface Project extends Pick<Recipe, 'commands' | 'directory' | 'env' | 'sources'> {
  /** Unique in the recipe. The names of the project's tests start with it. */
  name: string;
  /** The names of the projects whose code or build it uses. */
  needs: string[];
  /** The detected services that its tests run with, in place of the recipe's. */
  services?: Recipe['services'];
}

/** Configured services replace all detected ones, since two of a kind would want the same port. */
export function servicesOf(
  recipe: Pick<Recipe, 'services'>,
  config: RepoConfig,
): Record<string, ServiceConfig> {
  return Object.keys(config.services).length > 0 ? config.services : (recipe.services ?? {});
}

/** What the maintainer can do about a recipe that has no test command. */
export function adviceWithoutTests({ advice }: Pick<Recipe, 'advice'>): string {
  return advice ?? 'Set `test` in .github/fixwright.yml.';
}

export function projectDirectoryOf(sandbox: Sandbox, recipe: Recipe): string {
  return posix.join(sandbox.paths.work, recipe.directory).replace(/\/$/, '');
}

/**
 * `set -e` alone carries on past a failed `a && b`. So each statement is evaluated by itself, as soon as enough
 * lines have been read for it to parse.
 */
export function stoppingAtFirstFailure(command: string): string {
  if (!command.includes('\n')) return `set -e; ${command}`;
  const lines = command.split(/\r?\n/).map((line) => `'${line.replaceAll("'", `'\\''`)}'`);
  return `set -e
__statement=
for __line in ${lines.join(' ')}; do
  __statement+=$__line$'\\n'
  [[ $__line != *\\\\ ]] && (eval "__parse() { :"$'\\n'"$__statement}") 2>/dev/null || continue
  eval "$__statement"
  __statement=
done
eval "$__statement"`;
}
