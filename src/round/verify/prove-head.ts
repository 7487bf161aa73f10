// The proof of a commit that no round made. It needs no model.
import { ConfigError, messageOf } from '../../base/errors.ts';
import { SetupError } from '../../environment/environment.ts';
import type { Proof } from '../../events/proof.ts';
import type { EventOf } from '../../events/run-event.ts';
import type { Repository } from '../../git/repository.ts';
import { ImageError } from '../../sandbox/sandbox.ts';
import { toVerification } from '../../verify/verdict/decision.ts';
import type { PreparedBase, RunContext } from '../context.ts';
import { detailsOf, isWaitedOut } from '../faults.ts';
import { findMended } from './recheck-doubts.ts';
import { verifyWhole } from './whole-change.ts';
import { verifyWithRemovals } from './with-removals.ts';

const REMOVED_BY_A_PERSON = 'Removed or skipped by a commit that someone else pushed.';

/** A head, and the commit where it left its base branch. */
type HeadAndBase = Pick<Proof, 'commit' | 'base'>;
type ProvenHead = Pick<EventOf<'head.verified'>, 'proof' | 'mended'>;

/** A fault that neither waiting nor another attempt would mend gives the verdict `unverified`. */
export async function proveHead(
  context: RunContext,
  repository: Repository,
  change: HeadAndBase,
  prepare: () => Promise<PreparedBase>,
): Promise<ProvenHead> {
  try {
    if (context.attempt === 'hopeless') throw new Error('The worker died each time that it tried.');
    return await prove(context, await prepare(), change);
  } catch (error) {
    return { proof: await unverified(context, repository, change, error) };
  }
}

/**
 * Verifies the head of someone else's pull request before a patch goes on top of it. The patch must break nothing that
 * passes on the base, so the tests that the author removed have to be known.
 */
export async function proveStart(
  context: RunContext,
  prepared: PreparedBase,
  change: HeadAndBase,
): Promise<void> {
  if (context.journal.run.proof?.commit === change.commit) return;
  const found = await proveHead(context, prepared.environment.repository, change, () =>
    Promise.resolve(prepared),
  );
  await context.journal.append({ type: 'head.verified', ...found });
}

async function prove(context: RunContext, prepared: PreparedBase, change: HeadAndBase): Promise<ProvenHead> {
  const subject = { base: change.base, treeish: change.commit };
  const whole = await verifyWithRemovals(REMOVED_BY_A_PERSON, (removes) =>
    verifyWhole(context, prepared, subject, { removes }),
  );
  const { kind } = await context.resources.sandboxes();
  const proof = { ...change, ...whole, sandbox: kind, substitution: prepared.environment.substitution };
  return { proof, mended: await findMended(context, prepared, change) };
}

/** Throws the error again when waiting or another attempt may help. */
async function unverified(
  context: RunContext,
  repository: Repository,
  change: HeadAndBase,
  error: unknown,
): Promise<Proof> {
  const isLasting =
    error instanceof SetupError || error instanceof ImageError || error instanceof ConfigError;
  const mayPass = isWaitedOut(error, context) || (context.attempt === 'early' && !isLasting);
  if (context.signal.aborted || mayPass) throw error;
  context.onProgress(`Could not verify the head: ${messageOf(error)}`);
  const findings = {
    verdict: 'unverified' as const,
    reason: isLasting
      ? 'The sandbox could not be prepared, so no test ran.'
      : "Fixwright itself failed. The App's operator has the details in the log.",
    output: error instanceof SetupError ? error.details : isLasting ? detailsOf(error, context) : '',
  };
  return { ...change, verification: toVerification(findings, await repository.treeOf(change.commit)) };
}
