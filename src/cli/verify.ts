import { ConfigError } from '../base/errors.ts';
import { joinLines, paragraphs } from '../base/text.ts';
import { SIZE_LIMITS } from '../config/size-limits.ts';
import { SetupError } from '../environment/environment.ts';
import { prepareEnvironment } from '../environment/prepare-environment.ts';
import type { Round } from '../events/round-state.ts';
import { isPublishable, type Verification } from '../events/verification.ts';
import { refusalsFor } from '../git/patch-policy.ts';
import { createModel } from '../model/create-model.ts';
import { doubtsOfRound, hollowProofDoubts } from '../render/doubts.ts';
import { spendingOf } from '../render/spending.ts';
import { NO_MODEL, type PreparedBase, type Resources } from '../round/context.ts';
import type { RepoState } from '../round/forge.ts';
import { planEnvironment } from '../round/prepare/plan-environment.ts';
import { reviewPatch } from '../run/solve.ts';
import type { VerifyRequest } from '../verify/request.ts';
import { refusedVerification, unpreparedVerification } from '../verify/verdict/decision.ts';
import { createVerifier } from '../verify/verifier.ts';
import { describeVerification } from './describe-verification.ts';
import { loadLocalSettings, readInput } from './inputs.ts';
import { describeReview, openIssueTarget, reviewForJson, withTrace } from './local-round.ts';
import { interruption, progress, redactor, type Result, warn } from './output.ts';
import { resourcesFrom } from './resources.ts';
import { openLocalTarget, type RepositoryFlags } from './target.ts';

type Flags = RepositoryFlags & { patch: string; issue?: string; removes?: string[]; because?: string };

export async function verifyCommand(flags: Flags): Promise<Result> {
  const { removes = [], because: reason = '' } = flags;
  if (removes.length > 0 && !reason.trim()) throw new ConfigError('--removes needs a reason: add --because.');
  if (flags.patch === '-' && flags.issue === '-')
    throw new ConfigError('Only one of --patch and --issue can be read from standard input.');
  const settings = await loadLocalSettings();
  if (flags.issue !== undefined && !settings.model)
    throw new ConfigError(`--issue needs a model. ${settings.modelProblem ?? NO_MODEL}`);
  const model =
    flags.issue !== undefined && settings.model
      ? createModel(settings.model, { onWarning: warn })
      : undefined;
  const resources = resourcesFrom(settings, flags.sandbox, model);
  const diff = await readInput('patch', flags.patch, SIZE_LIMITS.patchBytes);
  const signal = interruption();
  const { issue, target } =
    flags.issue === undefined
      ? { issue: undefined, target: await openLocalTarget(flags) }
      : await openIssueTarget(flags.issue, flags, settings, signal);

  try {
    const { repoState } = target;
    if (issue && !repoState.config.review)
      throw new ConfigError('--issue asks for a review, but the configuration has `review: false`.');
    if (issue && flags.sandbox === 'host')
      progress("No isolation: the model's commands run on this machine, as you.");
    const patch = await repoState.repository.applyPatch(repoState.base.commit, diff);
    const removals = removes.map((name) => ({ name, reason }));
    const { verification, prepared } = await verifyOnBase(resources, repoState, { patch, removals, signal });
    const reviewed =
      issue && prepared && isPublishable(verification.verdict)
        ? await withTrace({ dataDir: settings.dataDir, issue, target, signal }, (task) =>
            reviewPatch(resources, task, { prepared, patch, verification }),
          )
        : undefined;
    return toResult(verification, prepared?.environment.substitution, reviewed);
  } finally {
    await target.close();
  }
}

async function verifyOnBase(
  resources: Resources,
  repoState: RepoState,
  request: Omit<VerifyRequest, 'commit'>,
): Promise<{ verification: Verification; prepared?: PreparedBase }> {
  const { patch, signal } = request;
  const { protectedPaths } = repoState.config;
  // The verifier checks the policy too. Checking it here first spares a forbidden patch the setup.
  const refusals = await refusalsFor(repoState.repository, patch, { protectedPaths });
  if (refusals.length > 0) return { verification: refusedVerification(patch.tree, refusals) };
  try {
    const options = await planEnvironment(resources, repoState, { signal, onProgress: progress });
    const environment = await prepareEnvironment(options);
    for (const note of environment.notes) progress(note);
    const { dataDir } = resources;
    const verifier = createVerifier({ environment, protectedPaths, dataDir, onProgress: progress });
    const verification = await verifier.verify({ ...request, commit: repoState.base.commit });
    return { verification, prepared: { environment, verifier } };
  } catch (error) {
    if (error instanceof SetupError) return { verification: unpreparedVerification(patch.tree, error) };
    throw error;
  }
}

function toResult(
  found: Verification,
  substitution: string | undefined,
  reviewed: { round: Round; trace: string } | undefined,
): Result {
  const verification = { ...found, output: redactor.text(found.output) };
  const { round, trace } = reviewed ?? {};
  const doubts = round ? doubtsOfRound(round) : hollowProofDoubts(verification);
  const review = round && { review: reviewForJson(round), steps: round.steps, usage: round.usage, trace };
  const text = paragraphs(
    describeVerification(verification),
    substitution,
    describeReview(round, doubts),
    round && joinLines(spendingOf([round]), `Trace: ${trace}`),
  );
  return {
    exitCode: isPublishable(verification.verdict) ? 0 : 1,
    json: { ...verification, substitution, doubts, ...review },
    output: `${text}\n`,
  };
}
