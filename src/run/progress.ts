import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../config/errors.ts';
import { renderProgress } from '../report/round-comment.ts';
import type { RunContext } from './context.ts';

const FIRST_GAP_MS = 2000;
const LONGEST_GAP_MS = 180_000;
const LOOK_MS = 250;

/**
 * Keeps the round's comment current until `finished`. The gap between edits grows, because GitHub allows
 * only 500 writes an hour; a new plan is worth showing at once. A failed edit never harms the round.
 */
export async function keepProgressFresh(
  { journal, forge, onProgress }: RunContext,
  finished: AbortSignal,
): Promise<void> {
  const { round } = journal;
  let shown = { text: '', plan: '', atMs: 0 };
  let gapMs = FIRST_GAP_MS / 2;
  while (!finished.aborted) {
    const plan = round.plan.map(({ text }) => text).join('\n');
    const isDue = Date.now() - shown.atMs >= (plan === shown.plan ? gapMs : FIRST_GAP_MS);
    if (isDue && !round.outcome && renderProgress(round) !== shown.text) {
      shown = { text: renderProgress(round), plan, atMs: Date.now() };
      gapMs = Math.min(gapMs * 2, LONGEST_GAP_MS);
      await forge
        .showProgress()
        .catch((error: unknown) => onProgress(`Could not update the progress comment: ${messageOf(error)}`));
    }
    await sleep(LOOK_MS, undefined, { signal: finished }).catch(() => undefined);
  }
}
