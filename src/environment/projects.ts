// How the projects of one recipe relate: what each needs, which a change affects, and how one runs by itself.
import { posix } from 'node:path';
import { shellWord } from '../base/shell.ts';
import { isCode, isDocumentation } from '../git/path-kinds.ts';
import type { Environment } from './environment.ts';
import type { Project, Recipe } from './recipe.ts';

/** These projects and all that they need, each after its needs. Projects may need each other. */
export function withNeeds(all: readonly Project[], wanted: readonly Project[]): Project[] {
  const seen = new Set<Project>();
  const ordered: Project[] = [];
  function visit(project: Project): void {
    if (seen.has(project)) return;
    seen.add(project);
    all.filter(({ name }) => project.needs.includes(name)).forEach(visit);
    ordered.push(project);
  }
  wanted.forEach(visit);
  return ordered;
}

export function hasTestCommand({ commands }: Pick<Project, 'commands'>): boolean {
  return Boolean(commands.test?.trim());
}

/** The project's folder as `untested` lists it. */
export function folderOfProject({ directory }: Project): string {
  return `${directory || '.'}/`;
}

/** The projects of the nearest folder around the path. Two languages may share a folder. */
export function ownersOf<Owner extends Pick<Project, 'directory'>>(
  all: readonly Owner[],
  path: string,
): Owner[] {
  const around = all.filter(({ directory }) => directory === '' || `${path}/`.startsWith(`${directory}/`));
  const longest = Math.max(...around.map(({ directory }) => directory.length));
  return around.filter(({ directory }) => directory.length === longest);
}

/**
 * The projects that hold the file and those that need them. Any project may read a file that none holds, and likewise
 * the data and settings of a project at the top.
 */
export function affectedBy(all: readonly Project[], path: string): Project[] {
  const owners = ownersOf(all, path);
  const isShared = owners.every(({ directory }) => directory === '' && !isCode(path));
  if (isShared && !isDocumentation(path)) return [...all];
  return all.filter((project) => withNeeds(all, [project]).some((needed) => owners.includes(needed)));
}

/** Sets variables in a shell as a sandbox would: `$NAME` stands for a variable that exists, and else for itself. */
export function exportCommands(env: Record<string, string>): string[] {
  return Object.entries(env).map(([name, value]) => {
    const text = value.replace(
      /\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})|[$"`\\]/g,
      (match, bare?: string, braced?: string) => {
        const variable = bare ?? braced;
        if (variable === undefined) return `\\${match}`;
        if (variable === 'HOME' || variable === 'PATH') return match;
        return `\${${variable}-\\${match.replace('}', '\\}')}}`;
      },
    );
    return `export ${name}="${text}"`;
  });
}

/** A subshell that runs one of the project's commands with its variables, when started in the folder `from`. */
export function inProject(project: Project, command: string, from = ''): string {
  const path = posix.relative(`/${from}`, `/${project.directory}`);
  const isOneStatement = !/[;#\n]|\|\||&(\s|$)/.test(command.replaceAll('&&', ''));
  const steps = [
    ...(path === '' ? [] : [`cd ${shellWord(path.startsWith('../') ? path : `./${path}`)}`]),
    ...exportCommands(project.env),
    isOneStatement ? command : `bash -ec ${shellWord(command)}`,
  ];
  return `( ${steps.join(' && ')} )`;
}

/** The variables of a sandbox that serves all projects, as the model's does. Where they disagree, the first wins. */
export function sharedVariables({ env, projects = [] }: Recipe): Record<string, string> {
  return projects.reduceRight((all, project) => ({ ...all, ...project.env }), env);
}

/**
 * The recipe as if the repository had only this project. Its build starts with those of the projects that it needs.
 *
 * @param broken The projects whose setup failed. Their builds are left out, since this project may do without.
 */
export function recipeOfProject(recipe: Recipe, project: Project, broken: readonly string[] = []): Recipe {
  const { projects = [], ...shared } = recipe;
  const { directory, commands, sources } = project;
  const neededBuilds = withNeeds(projects, [project])
    .filter((other) => other !== project && !broken.includes(other.name))
    .flatMap((other) => neededBuildOf(other, directory));
  const build = [...neededBuilds, ...(commands.build ? [commands.build] : [])].join('\n');
  return {
    ...shared,
    directory,
    sources,
    commands: build ? { ...commands, build } : commands,
    env: { ...recipe.env, ...project.env },
    ...(project.services && { services: project.services }),
  };
}

/** A failed build of a project with tests blocks no other, since that project's own test runs report it. */
function neededBuildOf(project: Project, from: string): string[] {
  const { build } = project.commands;
  return build ? [`${inProject(project, build, from)} || ${hasTestCommand(project) ? 'true' : 'exit'}`] : [];
}

/** The environment as if the repository had only this project. */
export function environmentOfProject(environment: Environment, project: Project): Environment {
  return {
    ...environment,
    recipe: recipeOfProject(environment.recipe, project, environment.brokenProjects),
    open: (target, signal) => environment.open({ ...target, project }, signal),
    async identify() {
      const identity = await environment.identify();
      return identity && JSON.stringify([identity, project]);
    },
  };
}
