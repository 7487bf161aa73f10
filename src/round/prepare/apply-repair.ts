import { ConfigError } from '../../base/errors.ts';
import type { RepoConfig } from '../../config/repo-config.ts';
import { globsOfForeignSetup } from '../../environment/detect/detect-recipe.ts';
import type { EnvironmentOptions } from '../../environment/prepare-environment.ts';
import type { Recipe } from '../../environment/recipe.ts';
import type { Repair } from '../../events/run-event.ts';
import type { Resources } from '../context.ts';
import { detectFor } from './plan-environment.ts';

const COMMANDS = ['setup', 'build', 'test'] as const;
const SOURCE = 'repair';

/**
 * Applies the model's choices wherever the configuration makes none. The result gets none of the operator's secrets,
 * since even a variable or an image could send them elsewhere. Throws `ConfigError` for a folder that is not there.
 */
export async function withRepair(
  options: EnvironmentOptions,
  repair: Repair,
  { sandboxEnv }: Pick<Resources, 'sandboxEnv'>,
): Promise<EnvironmentOptions> {
  const { config, provider } = options;
  // Without its service, a test or a migration would reach whatever listens on this machine.
  if (provider.kind !== 'docker' && (repair.image ?? Object.keys(repair.services ?? {}).length > 0))
    throw new ConfigError('This sandbox has no containers, so it can have no services and no other image.');
  const laidOut = await withLayout(options, repair);
  const recipe = repair.projects ? laidOut : withCommands(laidOut, repair, config);
  const packages = [...new Set([...(recipe.image.packages ?? []), ...repair.packages])];
  const named = config.image === undefined ? repair.image : undefined;
  const sources = {
    ...recipe.sources,
    ...(named && { image: SOURCE }),
    ...(repair.services && { services: SOURCE }),
  };
  return {
    ...options,
    secrets: undefined,
    recipe: {
      ...recipe,
      image: { ...(named ? { named } : recipe.image), ...(packages.length > 0 && { packages }) },
      env: { ...sandboxEnv, ...recipe.env, ...repair.env, ...config.env },
      ...(repair.services && {
        services: repair.services,
        // A project's detected services would take the place of the proposed ones.
        projects: recipe.projects?.map((project) => ({ ...project, services: undefined })),
      }),
      sources,
    },
  };
}

/** Folders and variables reach into each project's commands, so they are detected as if the file had named them. */
async function withLayout(options: EnvironmentOptions, repair: Repair): Promise<Recipe> {
  const { repository, commit, recipe, config } = options;
  const directory = config.directory ?? repair.directory;
  const isMoved = directory !== config.directory;
  if (isMoved && directory) {
    const files = await repository.listFiles(commit);
    if (!files.some(({ path }) => path.startsWith(`${directory}/`)))
      throw new ConfigError(`The repository has no folder ${directory}.`);
  }
  const asIfConfigured = { ...config, directory, env: { ...repair.env, ...config.env } };
  if (repair.projects) {
    const commands = Object.fromEntries(COMMANDS.map((name) => [name, config[name] ?? repair[name]]));
    return detectFor(options, { ...asIfConfigured, ...commands, projects: repair.projects });
  }
  if (!isMoved && !repair.env) return recipe;
  const found = await detectFor(options, asIfConfigured);
  return isMoved ? { ...found, sources: { ...found.sources, directory: SOURCE } } : found;
}

function withCommands(recipe: Recipe, repair: Repair, config: RepoConfig): Recipe {
  const replaced = COMMANDS.filter((name) => config[name] === undefined && repair[name] !== undefined);
  if (replaced.length === 0) return recipe;
  const commands = { ...recipe.commands };
  const sources = { ...recipe.sources };
  for (const name of replaced) {
    if (repair[name]) commands[name] = repair[name];
    else delete commands[name];
    sources[name] = SOURCE;
  }
  const dependencyGlobs = [
    ...recipe.dependencyGlobs,
    ...globsOfForeignSetup(commands.setup ?? '', recipe.directory),
  ];
  return { ...recipe, commands, sources, dependencyGlobs, projects: undefined };
}
