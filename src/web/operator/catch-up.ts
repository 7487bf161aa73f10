import { setTimeout as sleep } from 'node:timers/promises';
import type { Summaries } from '../../store/summaries.ts';

const PATIENCE_MS = 3000;

/** Whether the summaries are current. After a long time unread they take a while, and go on in the background. */
export function catchUpBriefly(summaries: Summaries, onError: (error: unknown) => void): Promise<boolean> {
  const caughtUp = summaries.catchUp().then(
    () => true,
    (error: unknown) => {
      onError(error);
      return false;
    },
  );
  return Promise.race([caughtUp, sleep(PATIENCE_MS, false, { ref: false })]);
}
