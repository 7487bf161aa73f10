// In the repository's file, some keys switch detection off for others. A repair keeps what was detected.
import { isDeepStrictEqual } from 'node:util';
import { stringify } from 'yaml';
import { parseRepoConfig } from '../../config/repo-config.ts';
import type { EnvironmentOptions } from '../../environment/prepare-environment.ts';
import { COMMAND_NAMES, servicesOf } from '../../environment/recipe.ts';
import type { Repair } from '../../events/run-event.ts';
import { keysOfRepair } from '../../render/setup-repair.ts';
import { detectFor } from './plan-environment.ts';

/**
 * The commands, variables and services that the file needs beside the repair's own keys, to give what was tried.
 *
 * @param operatorEnv Is in the recipe, but is not the repository's to keep.
 */
export async function impliedKeys(
  repaired: EnvironmentOptions,
  repair: Repair,
  operatorEnv: Record<string, string> = {},
): Promise<Record<string, unknown>> {
  const { recipe, config } = repaired;
  const own = keysOfRepair(repair);
  const parsed = Object.entries(parseRepoConfig(stringify(own), 'The repair')).filter(([key]) => key in own);
  const asFile = { ...config, ...Object.fromEntries(parsed), env: { ...repair.env, ...config.env } };
  const given = await detectFor(repaired, asFile);

  const lostEnv = Object.entries(recipe.env).filter(
    ([name, value]) => given.env[name] !== value && operatorEnv[name] !== value,
  );
  const services = servicesOf(recipe, config);
  const hasLostServices =
    Object.keys(services).length > 0 && !isDeepStrictEqual(services, servicesOf(given, asFile));
  const changed = recipe.projects
    ? []
    : COMMAND_NAMES.filter((name) => given.commands[name] !== recipe.commands[name]);
  return {
    ...Object.fromEntries(changed.map((name) => [name, recipe.commands[name] ?? ''])),
    ...(lostEnv.length > 0 && { env: { ...Object.fromEntries(lostEnv), ...repair.env } }),
    ...(hasLostServices && { services }),
  };
}
