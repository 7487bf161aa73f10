// The part of a brief that lists a repository's several projects.
import { joinLines } from '../../base/text.ts';
import { exportCommands, sharedVariables } from '../../environment/projects.ts';
import { COMMAND_NAMES, type CommandName, type Project, type Recipe } from '../../environment/recipe.ts';

const AFTER_SETUP = COMMAND_NAMES.filter((name) => name !== 'setup');

export function describeProjects(recipe: Recipe, shown: readonly CommandName[] = AFTER_SETUP): string {
  const shared = sharedVariables(recipe);

  function describe({ name, directory, commands, env, needs }: Project): string {
    const unset = Object.entries(env).filter(([key, value]) => shared[key] !== value);
    const where = directory ? `in ${directory}/` : 'at the top';
    return joinLines(
      `- ${name}, ${where}${needs.length > 0 ? `, needs ${needs.join(', ')}` : ''}`,
      unset.length > 0 && `  before each command: ${exportCommands(Object.fromEntries(unset)).join('; ')}`,
      ...shown.map((command) => commands[command] && `  ${command}: ${commands[command]}`),
    );
  }

  return joinLines(
    "The repository has several projects, and one patch may change any of them. Run a project's commands in its folder.",
    ...(recipe.projects ?? []).map(describe),
  );
}
