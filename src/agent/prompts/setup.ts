// What the model is told when it repairs a setup.
import { paragraphs } from '../../base/text.ts';
import type { ServiceConfig } from '../../config/repo-config.ts';
import type { Recipe } from '../../environment/recipe.ts';
import { topLevel } from './brief.ts';

export const SETUP_INSTRUCTIONS = `You are setting up a repository so that its tests can run in a container. The recipe that was detected for it does not work, or only partly. Find one that does.

You are an unprivileged user with a writable $HOME, and public package registries are reachable through a proxy. Read the repository's own documentation and CI configuration, try commands, then call propose. Your proposal is tried from scratch in a clean container, so it must not depend on anything that you did by hand, and it cannot change the repository's files. Ask for system packages, services or another image through the proposal, as you cannot install or start them here.

A few tests that fail are fine; tests that cannot start are not. Prefer the whole unit test suite, without stopping at the first failure. A proposal is adopted only if more tests pass, so leaving tests out gains nothing. Keep the commands short and ordinary: a maintainer will read them. If nothing more can be done here, call give_up: its reason is the first thing that the maintainer reads, so say what you found and what they must supply.`;

export function renderSetupBrief(facts: {
  paths: readonly string[];
  recipe: Recipe;
  services: Record<string, ServiceConfig>;
  problem: string;
  steps: number;
  proposals: number;
}): string {
  const { paths, recipe, services, problem, steps, proposals } = facts;
  const commandsOf = ({ setup = '', build = '', test = '' }: Recipe['commands']) => ({ setup, build, test });
  const projects = recipe.projects?.map(({ name, directory, commands, env, needs }) => ({
    name,
    directory,
    ...commandsOf(commands),
    env,
    needs,
  }));
  const detected = projects ? { projects } : commandsOf(recipe.commands);
  return paragraphs(
    `The repository is checked out in your working directory, with nothing installed and no service running.\nTop level: ${topLevel(paths)}`,
    `Detected${recipe.directory ? `, to run in ${recipe.directory}` : ''}:\n${JSON.stringify(detected, null, 2)}`,
    `Image: ${recipe.image.base ?? 'Debian with Node, Python and Go'}`,
    Object.keys(services).length > 0 && `Services: ${JSON.stringify(services)}`,
    Object.keys(recipe.env).length > 0 &&
      `These variables are set for every command: ${JSON.stringify(recipe.env)}`,
    `The result: ${problem}`,
    `Budget: ${steps} steps, with ${proposals} trials of a proposal.`,
  );
}
