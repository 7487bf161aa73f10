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

/** One pull request's branch has moved, or with no number the default branch, under all of them. */
export async function onBranchMoved(reception: Reception, number?: number): Promise<void> {
  for (const { runId, pullNumber } of await reception.openPulls()) {
    if (number !== undefined && number !== pullNumber) continue;
    const at = new Date().toISOString();
    await reception.post(runId, {
      kind: 'branch-moved',
      id: `moved:${reception.deliveryId}`,
      at,
      actor: null,
      on: pullNumber,
    });
  }
}
