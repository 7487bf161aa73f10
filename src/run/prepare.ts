import { decodeText } from '../config/decode-text.ts';
import type { Start } from '../events/run-event.ts';
import { head as headOf } from '../report/text.ts';
import { createVerifier } from '../verify/verifier.ts';
import { SetupError, type Environment } from '../workspace/environment.ts';
import { prepareEnvironment, type EnvironmentOptions } from '../workspace/prepare-environment.ts';
import type { RunContext } from './context.ts';
import { planEnvironment, withRepair } from './environment.ts';
import type { Ground } from './forge.ts';
import type { Court } from './judge.ts';
import { findRepair, keepRepair } from './kept-repairs.ts';
import { mergeCommits } from './merge.ts';
import { describeSetupError, repairSetup, whyTestsCannotStart } from './repair-setup.ts';

const TEMPLATE = /^(?:\.github\/|docs\/)?pull_request_template(?:\.md|\.txt)?$/i;
const TEMPLATE_BYTES = 4000;
const LOOKS_LIKE_A_TEST = /(^|\/)(tests?|specs?|__tests__)\/|(^|\/)test_[^/]+$|[._](test|spec)\.\w+$/;

/** Makes the environment and the verifier, and records what the round starts from. */
export async function prepareRound(context: RunContext, latest: Ground): Promise<Court> {
  const { journal, resources, signal, onProgress } = context;
  const { round } = journal;
  // A round that is resumed stays on its base, so that its checkpoints still apply.
  const ground = { ...latest, base: round.preparation?.base ?? latest.base };
  const detected = await planEnvironment(resources, ground, { signal, onProgress });
  const environment = await workingEnvironment(context, detected);

  if (!round.preparation) {
    const { image, warm, hosts, notes, recipe } = environment;
    const preparation = {
      base: ground.base,
      model: resources.model?.name ?? '',
      sandbox: detected.provider.kind,
      ...{ image, warm, commands: recipe.commands, hosts: [...hosts], notes: [...notes] },
      template: round.on === null ? undefined : await readTemplate(ground),
    };
    await journal.append({ type: 'round.prepared', preparation, start: await chooseStart(context, ground) });
  }
  const verifier = createVerifier({ environment, protectedPaths: ground.config.protectedPaths, onProgress });
  return { journal, environment, verifier, signal };
}

/** The detected recipe, or the repair kept from an earlier run, or failing both a new repair. */
async function workingEnvironment(context: RunContext, detected: EnvironmentOptions): Promise<Environment> {
  const { journal, resources } = context;
  const { config } = detected;
  const kept = config.review
    ? (journal.round.repair ?? (await findRepair(resources.dataDir, detected)))
    : undefined;
  const first = await prepareEnvironment(kept ? withRepair(detected, kept) : detected).catch(
    (error: unknown) => {
      if (error instanceof SetupError) return error;
      throw error;
    },
  );

  // What a maintainer configured is theirs to mend, and so is a registry that the operator has not allowed.
  const mayRepair =
    config.review &&
    !journal.round.preparation &&
    config.network !== 'none' &&
    config.image === undefined &&
    config.setup === undefined;
  const problem = mayRepair && (await problemWith(first, detected));
  const repaired =
    problem && resources.model && (await repairSetup(context, resources.model, detected, problem));
  if (repaired) {
    await journal.append({ type: 'recipe.repaired', repair: repaired.repair });
    await keepRepair(resources.dataDir, detected, repaired.repair);
    return repaired.environment;
  }
  if (first instanceof SetupError) throw first;
  return first;
}

async function problemWith(
  attempt: Environment | SetupError,
  { repository, commit, config, signal }: EnvironmentOptions,
): Promise<string | undefined> {
  if (attempt instanceof SetupError)
    return attempt.refusedHosts.length > 0 ? undefined : describeSetupError(attempt);
  if (attempt.warm || config.test !== undefined) return undefined;
  const { setup, test } = attempt.recipe.commands;
  // With nothing installed there is nothing that could have been installed wrongly.
  const isWorthProbing = test
    ? Boolean(setup)
    : (await repository.listFiles(commit)).some(({ path }) => LOOKS_LIKE_A_TEST.test(path));
  return isWorthProbing ? whyTestsCannotStart(attempt, commit, signal) : undefined;
}

async function chooseStart({ journal }: RunContext, { repository, base, head }: Ground): Promise<Start> {
  if (!head) return { commit: base.commit, conflicts: [] };
  const wantsMerge = journal.round.requests.some(({ kind }) => kind === 'branch-moved');
  const { conflicts } = wantsMerge ? await mergeCommits(repository, head, base.commit) : { conflicts: [] };
  return { commit: head, conflicts, merge: conflicts.length > 0 ? { commit: base.commit } : undefined };
}

async function readTemplate({ repository, base }: Ground): Promise<string | undefined> {
  const entry = (await repository.listFiles(base.commit)).find(
    ({ path, mode }) => TEMPLATE.test(path) && mode !== '120000',
  );
  return (
    entry &&
    headOf(
      decodeText(await repository.readBlob(entry.id))
        .replaceAll('\r\n', '\n')
        .trim(),
      TEMPLATE_BYTES,
    )
  );
}
