import { OutageError } from '../base/errors.ts';
import type { JobFault } from '../events/run-status.ts';

export const MAX_ATTEMPTS = 6;
/** A last attempt that throws is repeated every ten minutes for three days. */
const LATE_RETRY_SECONDS = 600;
const MAX_LATE_ATTEMPTS = 432;
const LONGEST_OUTAGE_GAP_SECONDS = 300;
/** GitHub's rate limits start afresh each hour. A server that asks for longer is asked again anyway. */
const LONGEST_ASKED_GAP_SECONDS = 3600;
/** Past this an outage counts as a failure, so that no job is tried for ever. */
const LONGEST_OUTAGE_SECONDS = 3 * 24 * 3600;

/** What a job carries over from those that it replaces. */
export type Tries = {
  /** The attempts that failed or died. An outage and a shutdown are neither. */
  earlierAttempts: number;
  /** How often the last attempt has been made again. */
  lateAttempts?: number;
  outageSinceMs?: number;
  /** Why the attempt before this job threw, for the pages to say. */
  fault?: JobFault;
};

interface NextTry {
  tries: Tries;
  delaySeconds: number;
  isOutage: boolean;
}

/** When a job whose attempt `number` threw is tried again. Undefined when it is given up. */
export function nextTry(
  tries: Tries,
  { number, cause, retrySeconds }: { number: number; cause: unknown; retrySeconds: number },
): NextTry | undefined {
  const outage = cause instanceof OutageError ? cause : undefined;
  const outageSinceMs = outage && (outage.sinceMs ?? tries.outageSinceMs ?? Date.now());
  const lastedSeconds = (Date.now() - (outageSinceMs ?? 0)) / 1000;
  if (outage && lastedSeconds < LONGEST_OUTAGE_SECONDS) {
    const gapSeconds = Math.min(retrySeconds + lastedSeconds / 2, LONGEST_OUTAGE_GAP_SECONDS);
    const askedSeconds = Math.min(outage.retryAfterMs / 1000, LONGEST_ASKED_GAP_SECONDS);
    return {
      tries: { ...tries, earlierAttempts: number - 1, outageSinceMs },
      // Jitter keeps jobs that were refused together from returning together.
      delaySeconds: Math.max(askedSeconds, Math.floor(gapSeconds * (1 - Math.random() / 4))),
      isOutage: true,
    };
  }
  if (number < MAX_ATTEMPTS) {
    const delaySeconds = retrySeconds * 2 ** (number - 1);
    return { tries: { ...tries, earlierAttempts: number, outageSinceMs }, delaySeconds, isOutage: false };
  }
  // The last attempt could not even report its failure. It is repeated, so that nothing acknowledged is dropped.
  const lateAttempts = (tries.lateAttempts ?? 0) + 1;
  if (lateAttempts > MAX_LATE_ATTEMPTS) return undefined;
  return {
    tries: { earlierAttempts: MAX_ATTEMPTS - 1, lateAttempts, outageSinceMs },
    delaySeconds: LATE_RETRY_SECONDS,
    isOutage: false,
  };
}

export function faultOf(cause: unknown): JobFault {
  if (cause instanceof OutageError) return { service: cause.service };
  // Octokit's errors have this name.
  const isFromGitHub = cause instanceof Error && cause.name === 'HttpError' && 'status' in cause;
  return isFromGitHub ? { gitHubStatus: Number(cause.status) } : {};
}
