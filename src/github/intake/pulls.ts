import type { DeliveryOf } from '../payloads.ts';
import type { Reception } from './reception.ts';

export async function onPullClosed(
  reception: Reception,
  { pull_request: pull, sender }: DeliveryOf<'pull_request.closed'>,
): Promise<void> {
  const runId = await reception.findRun(pull.number);
  if (!runId) return;
  const id = `closed:${reception.deliveryId}`;
  await reception.post(runId, {
    kind: 'pull-closed',
    id,
    at: pull.updated_at,
    actor: sender.login,
    on: pull.number,
    merged: pull.merged ?? false,
  });
}

/** One pull request has been pushed to or reopened; or, with no number, the default branch has moved under all. */
export async function onBranchMoved(reception: Reception, number?: number): Promise<void> {
  const pulls =
    number === undefined
      ? await reception.openPulls()
      : [{ runId: await reception.findRun(number), pullNumber: number }];
  const common = {
    kind: 'branch-moved',
    id: `moved:${reception.deliveryId}`,
    at: new Date().toISOString(),
    actor: null,
  } as const;
  for (const { runId, pullNumber } of pulls) {
    if (runId) await reception.post(runId, { ...common, on: pullNumber });
  }
}
