import { defineAction, failed, type Action, type ActionResult } from '../../agent/action.ts';
import { bashAction } from '../../agent/actions/bash.ts';
import { giveUpAction } from '../../agent/actions/conclude.ts';
import { searchAction } from '../../agent/actions/search.ts';
import { viewAction } from '../../agent/actions/view.ts';
import { STARTED_AFRESH } from '../../agent/prompts/notices.ts';
import { renderSetupBrief, SETUP_INSTRUCTIONS } from '../../agent/prompts/setup.ts';
import { ConfigError } from '../../base/errors.ts';
import { clip, joinLines } from '../../base/text.ts';
import { SetupError, type Environment } from '../../environment/environment.ts';
import { prepareEnvironment, type EnvironmentOptions } from '../../environment/prepare-environment.ts';
import { servicesOf } from '../../environment/recipe.ts';
import { setupPolicy } from '../../environment/trusted-setup.ts';
import type { Postponed } from '../../events/outcome.ts';
import type { Repair } from '../../events/run-event.ts';
import type { SandboxProvider } from '../../sandbox/sandbox.ts';
import { modelOf, type RunContext } from '../context.ts';
import { converse } from '../converse.ts';
import { WorkArea } from '../work-area.ts';
import { withRepair } from './apply-repair.ts';
import { healthOfFailedSetup, healthOfFailedStart, probeHealth } from './check-health.ts';
import { describeCommonestError, isBetter, lostProjects, type Health } from './health.ts';
import { impliedKeys } from './implied-keys.ts';
import { PROPOSAL, readProposal } from './proposal.ts';

const MOST_STEPS = 25;
const MOST_TRIALS = 4;

/** A recipe that has been tried. There is no environment if its setup failed. */
interface RecipeTrial {
  health: Health;
  environment?: Environment;
  repair?: Repair;
}

interface Search {
  /** `interrupted`: the model could not be used, so nothing is known of what it would have found. */
  kind: 'ended' | 'interrupted';
  /** The last proposal that was adopted, or else the recipe that the search began with. */
  best: RecipeTrial;
}

/**
 * Lets the model look for a recipe that does better than `current`. It sees only the trusted commit and never the
 * issue, which is why it may have the same network as setup.
 */
export async function repairSetup(
  context: RunContext,
  detected: EnvironmentOptions,
  current: RecipeTrial,
): Promise<Search | Postponed> {
  const { signal } = context;
  const { repository, recipe, config, commit } = detected;
  const bare = await prepareBare(detected);
  const limits = {
    ...config.limits,
    steps: Math.min(config.limits.steps, MOST_STEPS),
    commandSeconds: config.limits.setupSeconds,
  };
  const area = new WorkArea({
    open: () => bare.open({ commit }, signal),
    limits,
    signal,
  });

  const search = { best: current };
  const propose = proposeAction(context, detected, search);
  try {
    const outcome = await converse(context, {
      role: 'setup',
      instructions: SETUP_INSTRUCTIONS,
      async brief() {
        const paths = (await repository.listFiles(commit)).map(({ path }) => path);
        const problem = joinLines(
          current.repair && `An earlier repair was applied to that: ${JSON.stringify(current.repair)}`,
          describeTrial(current),
        );
        const services = servicesOf(recipe, config);
        const budget = { steps: limits.steps, proposals: MOST_TRIALS };
        return { text: renderSetupBrief({ paths, recipe, services, problem, ...budget }) };
      },
      resumeNotice: () => STARTED_AFRESH,
      model: modelOf(context),
      actions: [viewAction(area), searchAction(area), bashAction(area), propose, giveUpAction],
      area,
      limits,
    });
    if (outcome.kind === 'postponed') return outcome;
    const lostModel = outcome.kind === 'stopped' && outcome.cause === 'model';
    return { kind: lostModel ? 'interrupted' : 'ended', best: search.best };
  } finally {
    await area.close();
  }
}

/** The model's own sandbox has setup's network, and so no service: one of them may be what does not start. */
function prepareBare(detected: EnvironmentOptions): Promise<Environment> {
  const { provider, recipe, config } = detected;
  const networked: SandboxProvider = {
    kind: provider.kind,
    runSlots: provider.runSlots,
    snapshots: provider.snapshots,
    ensureImage: (request, options) => provider.ensureImage(request, options),
    open: (spec) => provider.open({ ...spec, services: {}, network: setupPolicy(config.network) }),
    sweep: () => provider.sweep(),
  };
  return prepareEnvironment({
    ...detected,
    provider: networked,
    secrets: undefined,
    recipe: { ...recipe, commands: {}, projects: undefined },
  });
}

function describeTrial({ health, environment }: RecipeTrial): string {
  return joinLines(
    health.summary,
    environment?.substitution,
    ...(environment?.notes ?? []),
    ...(health.projects?.map((each) =>
      joinLines(`Project ${each.name}: ${each.summary}`, describeCommonestError(each)),
    ) ?? [describeCommonestError(health)]),
    health.output && clip(health.output, 10_000),
  );
}

function proposeAction(
  context: RunContext,
  detected: EnvironmentOptions,
  search: { best: RecipeTrial },
): Action {
  let trials = 0;
  return defineAction({
    name: 'propose',
    description:
      'Try changes to the detected recipe from scratch in a clean container. If it works, it is adopted and you are done. Each proposal stands alone.',
    ...PROPOSAL,
    async run(proposal) {
      let repair: Repair;
      let options: EnvironmentOptions;
      try {
        repair = readProposal(proposal, detected.recipe);
        options = await withRepair(detected, repair, context.resources);
      } catch (error) {
        if (!(error instanceof ConfigError)) throw error;
        return failed(`Nothing was tried. ${error.message}`);
      }
      const trial = { ...(await tryRecipe(options)), repair };
      const isAdopted = isBetter(trial.health, search.best.health);
      // The event comes before the action's result, so that a worker that dies between the two loses nothing.
      if (isAdopted) {
        const implied = await impliedKeys(options, repair, context.resources.sandboxEnv);
        await context.journal.append({ type: 'recipe.repaired', repair, implied });
      }
      const result = resultOf(trial, search.best, isAdopted);
      if (isAdopted) search.best = trial;
      trials += 1;
      return result.outcome || trials < MOST_TRIALS ? result : { ...result, outcome: { kind: 'unverified' } };
    },
  });
}

async function tryRecipe(options: EnvironmentOptions): Promise<RecipeTrial> {
  let environment: Environment;
  try {
    environment = await prepareEnvironment(options);
  } catch (error) {
    return { health: error instanceof SetupError ? healthOfFailedSetup(error) : healthOfFailedStart(error) };
  }
  return { environment, health: await probeHealth(environment, options) };
}

function resultOf(trial: RecipeTrial, before: RecipeTrial, isAdopted: boolean): ActionResult {
  const { status } = trial.health;
  if (status === 'does-not-work') return failed(`It does not work: ${describeTrial(trial)}`);
  const lost = lostProjects(trial.health, before.health);
  if (lost.length > 0) {
    const reason = `These projects worked before, and must be among \`projects\` and still work: ${lost.join(', ')}.`;
    return failed(`It was not adopted. ${reason} Now, ${describeTrial(trial)}`);
  }
  if (!isAdopted) {
    const reason = `Before, ${before.health.summary}. More tests must pass, each reported by name.`;
    return failed(`It is no better, so it was not adopted. ${reason} Now, ${describeTrial(trial)}`);
  }
  if (status === 'works') return { output: 'It works, and has been adopted.', outcome: { kind: 'accepted' } };
  return {
    output: `It is better and has been adopted, but works only partly. Propose a better one, or give up and say why the rest fails: ${describeTrial(trial)}`,
  };
}
