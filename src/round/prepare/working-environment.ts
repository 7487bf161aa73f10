import { ConfigError } from '../../base/errors.ts';
import { SetupError, type Environment } from '../../environment/environment.ts';
import { prepareEnvironment, type EnvironmentOptions } from '../../environment/prepare-environment.ts';
import type { Postponed } from '../../events/outcome.ts';
import type { Repair } from '../../events/run-event.ts';
import { classifyPaths } from '../../git/path-kinds.ts';
import type { Repository } from '../../git/repository.ts';
import { ImageError } from '../../sandbox/sandbox.ts';
import type { RunContext } from '../context.ts';
import { keptRecipes } from '../memory.ts';
import { withRepair } from './apply-repair.ts';
import { healthOfFailedSetup, probeHealth } from './check-health.ts';
import type { Health } from './health.ts';
import { repairSetup } from './repair-setup.ts';
import { loggingStages, logStage } from './stages.ts';

type Attempt = (options: EnvironmentOptions) => Promise<Environment | SetupError>;

/** Sets up with the repair that an earlier run kept, or else with the detected recipe. Throws `SetupError`. */
export async function setUp(context: RunContext, detected: EnvironmentOptions): Promise<Environment> {
  return orThrow((await tryKnownRecipes(context, detected, tryEnvironment)).result);
}

/** Like `setUp`, but where the environment does not fully work, the model looks for a better recipe. */
export async function setUpOrRepair(
  context: RunContext,
  detected: EnvironmentOptions,
): Promise<Environment | Postponed> {
  const { config } = detected;
  const { round } = context.journal;
  const attempt: Attempt = (options) => loggingStages(context, options, tryEnvironment);
  const { result, kept, usesKept, isChecked } = await tryKnownRecipes(context, detected, attempt);
  const environment = result instanceof SetupError ? undefined : result;
  // What a maintainer configured is theirs to mend.
  const isDetected =
    config.network !== 'none' &&
    [config.image, config.setup, config.projects].every((key) => key === undefined);
  if (!config.review || !isDetected || (environment?.warm && isChecked)) return orThrow(result);

  const recipes = keptRecipes(context, config);
  const health = await healthToRepair(context, result, detected);
  if (!health || health.status === 'works') {
    // A kept repair gives way only to detected commands that work, since its own failure may pass.
    const repair = environment && !usesKept ? undefined : kept;
    await recipes.keep(detected, { repair, works: environment !== undefined });
    return orThrow(result);
  }

  const current = { health, environment, repair: usesKept ? kept : undefined };
  const search = round.isSetupSearchOver
    ? ({ kind: 'ended', best: current } as const)
    : await repairSetup(context, detected, current);
  if (search.kind === 'postponed') return search;
  const { best } = search;
  if (search.kind === 'ended' || best !== current)
    await recipes.keep(detected, { repair: best.repair ?? kept, works: best.health.status === 'works' });
  return best.environment ?? orThrow(result);
}

interface KnownRecipes {
  result: Environment | SetupError;
  /** The repair that an earlier run or round found. */
  kept?: Repair;
  usesKept: boolean;
  /** An earlier run saw the tests work, or has asked the model in vain and no maintainer has asked for a retry. */
  isChecked: boolean;
}

async function tryKnownRecipes(
  context: RunContext,
  detected: EnvironmentOptions,
  attempt: Attempt,
): Promise<KnownRecipes> {
  const { config } = detected;
  const { round } = context.journal;
  const known = config.review ? await keptRecipes(context, config).find(detected) : undefined;
  const kept = known && (round.repair ?? known.repair);
  const asKept =
    kept && (await withRepair(detected, kept, context.resources).then(attempt).catch(unlessOutdated));
  const usesKept = asKept !== undefined && !(asKept instanceof SetupError);
  const result = usesKept ? asKept : await attempt(detected);
  const isRetried = known?.works === false && round.requests.some(({ kind }) => kind === 'retry');
  // A search that this round began is to be finished, whatever an earlier run found.
  const isChecked = Boolean(known?.isChecked) && !isRetried && !round.isRepairingSetup;
  return { result, kept, usesKept, isChecked };
}

/** A kept repair may name an image or a folder that is gone. */
function unlessOutdated(error: unknown): undefined {
  if (error instanceof ImageError || error instanceof ConfigError) return undefined;
  throw error;
}

function orThrow(result: Environment | SetupError): Environment {
  if (result instanceof SetupError) throw result;
  return result;
}

export function tryEnvironment(options: EnvironmentOptions): Promise<Environment | SetupError> {
  return prepareEnvironment(options).catch((error: unknown) => {
    if (error instanceof SetupError) return error;
    throw error;
  });
}

/** Undefined where there is nothing for the model to mend. */
async function healthToRepair(
  context: RunContext,
  result: Environment | SetupError,
  detected: EnvironmentOptions,
): Promise<Health | undefined> {
  const { repository, commit, config } = detected;
  // A registry that the operator has not allowed is not the model's to get around.
  if (result instanceof SetupError)
    return result.refusedHosts.length > 0 ? undefined : healthOfFailedSetup(result);
  if (config.test !== undefined) return undefined;
  const { commands, services = {} } = result.recipe;
  if (!commands.test) return (await hasTests(repository, commit)) ? probeHealth(result, detected) : undefined;
  await logStage(context, 'tests');
  const health = await probeHealth(result, detected, context.resources.dataDir);
  // With nothing installed or started, failing tests are the code's own unless their errors say otherwise.
  const hasSetupOrServices = Boolean(commands.setup) || Object.keys(services).length > 0;
  const mayBeSetup =
    hasSetupOrServices || health.isSomethingMissing || context.journal.round.isRepairingSetup;
  return mayBeSetup ? health : undefined;
}

async function hasTests(repository: Repository, commit: string): Promise<boolean> {
  const paths = (await repository.listFiles(commit)).map(({ path }) => path);
  const { roleOf } = classifyPaths(new Set(paths));
  return paths.some((path) => roleOf(path) === 'test');
}
