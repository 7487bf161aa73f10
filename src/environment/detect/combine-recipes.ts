// One recipe from those of several projects: one image, and each project's commands kept apart.
import type { ImageRequest } from '../../sandbox/sandbox.ts';
import { inProject, withNeeds } from '../projects.ts';
import { COMMAND_NAMES, type CommandName, type Project, type Recipe } from '../recipe.ts';
import { unique } from './manifest.ts';
import { runAll } from './plan.ts';

/** Where detection puts a Python project's virtual environment. */
const VIRTUAL_ENVIRONMENT = /(?<=(~|\$HOME)\/)venv(?![\w-])/g;

/** How setup installs a Node project's package manager. */
const INSTALLS_MANAGER =
  /(?<=^npm install --global --prefix )~\/\.local ((?:@yarnpkg\/cli-dist|yarn|pnpm)@\S+)$/m;

export interface NamedRecipe {
  name: string;
  recipe: Recipe;
  needs: string[];
}

/** @param env The variables that the configuration sets for all projects. */
export function combineRecipes(members: readonly NamedRecipe[], env: Record<string, string>): Recipe {
  const recipes = members.map(({ recipe }) => recipe);
  const image = combineImages(recipes.map((recipe) => recipe.image));
  const withVirtualEnvironment = members.filter(({ recipe }) => recipe.env.VIRTUAL_ENV === '$HOME/venv');
  const hasServices = recipes.some(({ services }) => services);
  const all = members.map((member) => {
    const own = { ...toProject(member, env), ...(hasServices && { services: member.recipe.services ?? {} }) };
    const project = withOwnManager(withPytest(own, member.recipe, image), recipes);
    const position = withVirtualEnvironment.indexOf(member);
    return position > 0 ? withVirtualEnvironmentIn(project, `venv${position + 1}`) : project;
  });
  const projects = withNeeds(all, all);

  const commands: Recipe['commands'] = {};
  for (const name of COMMAND_NAMES) {
    const steps = projects.flatMap((project) => stepOf(project, name));
    if (steps.length > 0) commands[name] = runAll(steps);
  }
  const servicesSource = recipes.find(({ sources }) => sources.services)?.sources.services;
  return {
    image,
    commands,
    directory: '',
    env,
    ...combineServices(recipes),
    dependencyGlobs: unique(recipes.flatMap(({ dependencyGlobs }) => dependencyGlobs)),
    sources: {
      image: unique(recipes.flatMap(({ sources }) => sources.image ?? [])).join(', '),
      ...(servicesSource && { services: servicesSource }),
    },
    projects,
  };
}

function stepOf(project: Project, name: CommandName): string[] {
  const command = project.commands[name]?.trim();
  return command ? [inProject(project, command)] : [];
}

function toProject({ name, recipe, needs }: NamedRecipe, shared: Record<string, string>): Project {
  const { directory, commands, sources } = recipe;
  const env = Object.fromEntries(Object.entries(recipe.env).filter(([key, value]) => shared[key] !== value));
  return { name, directory, commands, env, sources, needs };
}

/** Two Python projects may want different releases of one package, so each gets an environment of its own. */
function withVirtualEnvironmentIn(project: Project, folder: string): Project {
  const moved = <Texts extends Partial<Record<string, string>>>(texts: Texts): Texts =>
    Object.fromEntries(
      Object.entries(texts).map(([key, text]) => [key, text?.replace(VIRTUAL_ENVIRONMENT, folder)]),
    ) as Texts;
  return { ...project, commands: moved(project.commands), env: moved(project.env) };
}

/** Only one release of Yarn or pnpm can be on the common path, so a project that needs another gets its own folder. */
function withOwnManager(project: Project, all: readonly Recipe[]): Project {
  const managerOf = ({ commands }: Pick<Recipe, 'commands'>): string | undefined =>
    INSTALLS_MANAGER.exec(commands.setup ?? '')?.[1];
  const own = managerOf(project);
  const first = all.map(managerOf).find((other) => other && other.includes('yarn') === own?.includes('yarn'));
  if (own === undefined || own === first || project.sources.setup === 'configuration') return project;
  const home = `~/.local/${own.replace(/\W+/g, '-').replace(/^-/, '')}`;
  const commands = Object.entries(project.commands).map(([name, command]) => [
    name,
    command && `export PATH=${home}/bin:$PATH\n${command.replace(INSTALLS_MANAGER, `${home} $1`)}`,
  ]);
  return { ...project, commands: Object.fromEntries(commands) as Project['commands'] };
}

/** A project without dependencies counts on the default image's pytest, which another project's Python lacks. */
function withPytest(project: Project, alone: Recipe, image: ImageRequest): Project {
  const { commands, sources } = project;
  const hasOtherPython = [image, ...(image.others ?? [])].some(({ base }) => base?.startsWith('python:'));
  if (!hasOtherPython || alone.image.base || commands.setup || sources.setup) return project;
  if (!/\bpytest\b/.test(commands.test ?? '')) return project;
  const setup = 'python3 -m pytest --version || pip install --user pytest';
  return { ...project, commands: { ...commands, setup } };
}

/** The services of the model's sandbox. They share localhost, so of two with one name or port the first is kept. */
function combineServices(recipes: readonly Recipe[]): Pick<Recipe, 'services'> {
  const all = recipes.flatMap(({ services = {} }) => Object.entries(services));
  const kept = all.filter(([name, { port }], index) =>
    all.slice(0, index).every(([otherName, other]) => otherName !== name && (!port || other.port !== port)),
  );
  return kept.length > 0 ? { services: Object.fromEntries(kept) } : {};
}

function combineImages(images: readonly ImageRequest[]): ImageRequest {
  const packages = unique(images.flatMap((image) => image.packages ?? []));
  const optionalPackages = unique(images.flatMap((image) => image.optionalPackages ?? []));
  const added = {
    ...(packages.length > 0 && { packages }),
    ...(optionalPackages.length > 0 && { optionalPackages }),
  };
  const toolchains: ImageRequest[] = [...images, ...images.flatMap(({ others = [] }) => others)];
  const [first, ...rest] = toolchains.filter(
    ({ base }, index) => base !== undefined && toolchains.findIndex((other) => other.base === base) === index,
  );
  if (!first) return { ...images[0], ...added };
  const others = rest.map(({ base = '', fallbackPackages }) => ({ base, fallbackPackages }));
  return {
    ...first,
    ...added,
    ...(others.length > 0 && { others }),
    ...(images.some(({ base }) => base === undefined) && { needsDefaultTools: true }),
  };
}
