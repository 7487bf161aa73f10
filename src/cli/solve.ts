import { writeFile } from 'node:fs/promises';
import { ConfigError, messageOf } from '../base/errors.ts';
import { paragraphs } from '../base/text.ts';
import type { Outcome } from '../events/outcome.ts';
import { unpack } from '../events/packed-text.ts';
import type { Round } from '../events/round-state.ts';
import { createModel } from '../model/create-model.ts';
import { doubtsOfRound } from '../render/doubts.ts';
import { forCommandLine } from '../render/phrases.ts';
import { spendingOf } from '../render/spending.ts';
import { NO_MODEL } from '../round/context.ts';
import { solve } from '../run/solve.ts';
import { candidatesForJson, describeCandidates } from './describe-candidates.ts';
import { describeVerification } from './describe-verification.ts';
import { loadLocalSettings } from './inputs.ts';
import { describeReview, openIssueTarget, reviewForJson, withTrace } from './local-round.ts';
import { interruption, progress, type Result, warn } from './output.ts';
import { describeReproduction, reproductionForJson } from './reproduction-result.ts';
import { resourcesFrom } from './resources.ts';
import type { CommandTarget, RepositoryFlags } from './target.ts';

type Flags = RepositoryFlags & { apply?: boolean; reproduce?: boolean };

export async function solveCommand(source: string, flags: Flags): Promise<Result> {
  const settings = await loadLocalSettings();
  const signal = interruption();
  const { issue, target } = await openIssueTarget(source, flags, settings, signal);
  try {
    if (!settings.model) throw new ConfigError(settings.modelProblem ?? NO_MODEL);
    const model = createModel(settings.model, { onWarning: warn });
    const resources = resourcesFrom(settings, flags.sandbox, model);
    if (flags.apply && !target.apply)
      throw new ConfigError(
        `--apply needs a work tree. Run it in a clone of ${target.name}, or give --repo.`,
      );
    if (flags.sandbox === 'host') progress("No isolation: the model's commands run on this machine, as you.");
    await resources.sandboxes();
    const { dataDir } = settings;
    const { round, trace } = await withTrace({ dataDir, issue, target, signal }, (task) =>
      solve(resources, { ...task, isReproducing: flags.reproduce }),
    );
    return await conclude(round, trace, flags.apply ? target : undefined);
  } finally {
    await target.close();
  }
}

async function conclude(round: Round, trace: string, applyTo: CommandTarget | undefined): Promise<Result> {
  const { outcome, steps, usage, repair } = round;
  const substitution = round.preparation?.substitution;
  const submission = round.submissions.at(-1);
  const verification = submission?.verification;
  const patch = submission ? unpack(submission.patch) : '';
  const patchFile = patch ? trace.replace(/jsonl$/, 'patch') : null;
  if (patchFile) await writeFile(patchFile, patch);

  const isAccepted = outcome?.kind === 'accepted' || submission?.reproduction?.verdict === 'reproduced';
  const applyError = isAccepted && applyTo ? await apply(applyTo, patch) : undefined;
  const applied = isAccepted && applyTo !== undefined && !applyError;
  const message = paragraphs(outcome && describeOutcome(outcome), applyError);
  const isMisconfigured = outcome?.kind === 'stopped' && outcome.cause === 'configuration';
  const doubts = doubtsOfRound(round);
  const { title = null, summary = null } = submission ?? {};
  return {
    exitCode: isAccepted && !applyError ? 0 : isMisconfigured ? 2 : 1,
    json: {
      verdict: verification?.verdict ?? null,
      patch,
      steps,
      trace,
      patchFile,
      applied,
      title,
      summary,
      message,
      outcome,
      usage,
      verification,
      untested: verification?.untested ?? [],
      substitution,
      doubts,
      review: reviewForJson(round),
      candidates: candidatesForJson(round),
      reproduction: round.isReproducing ? reproductionForJson(round) : undefined,
    },
    output: applied ? '' : patch,
    summary: paragraphs(
      ' ',
      round.isReproducing ? describeReproduction(round) : summary,
      verification && describeVerification(verification),
      substitution,
      describeCandidates(round),
      describeReview(round, doubts),
      message,
      repair && `The detected commands did not work; these did, and are kept: ${JSON.stringify(repair)}`,
      [
        spendingOf([round]),
        `Trace: ${trace}`,
        patchFile && `Patch: ${patchFile}${applied ? ' (applied)' : ''}`,
      ]
        .filter(Boolean)
        .join('\n'),
    ).slice(2),
  };
}

/** Returns a failure's message instead of throwing, so that the patch, which has been paid for, is still shown. */
async function apply({ repoState, apply }: CommandTarget, patch: string): Promise<string | undefined> {
  try {
    await apply?.(await repoState.repository.applyPatch(repoState.base.commit, patch));
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

function describeOutcome(outcome: Outcome): string {
  switch (outcome.kind) {
    case 'asked':
      return `The model asks: ${outcome.question}\nAdd the answer to the issue, and run this again.`;
    case 'replied':
      return outcome.message;
    case 'stopped':
      return paragraphs(
        outcome.reason,
        outcome.cause !== 'rejected' && outcome.output,
        forCommandLine(outcome.remedy),
      );
    default:
      return '';
  }
}
