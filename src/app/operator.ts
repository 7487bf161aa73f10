import { ownPull, seenIn } from '../events/adoption.ts';
import { retriesVerification } from '../events/request-order.ts';
import { asksForWork, type Request } from '../events/request.ts';
import type { Run } from '../events/run-state.ts';
import { queuedRequestSchema, readRunWithInbox, type QueuedRequest } from '../github/intake/inbox.ts';
import type { Store } from '../store/store.ts';
import type { OperatorCommand } from '../web/view/controls.ts';

/** The operator's stop or retry takes the same way as `/agent stop` or `/agent retry`, and is answered on GitHub. */
export async function postCommand(
  store: Store,
  runId: string,
  command: OperatorCommand,
  id: string,
): Promise<void> {
  const latest = (await store.readInbox(runId, 0)).at(-1);
  if (!latest) return;
  const { origin } = queuedRequestSchema.parse(latest.body);
  const request = requestFor(await readRunWithInbox(store, runId), command, `operator:${command}:${id}`);
  await store.post(runId, request.id, { origin, request } satisfies QueuedRequest, {
    isUrgent: command === 'stop',
  });
}

function requestFor(run: Run, command: OperatorCommand, id: string): Request {
  const { requests } = run;
  // Requests are ordered by GitHub's clock, which counts whole seconds and may be ahead of this one.
  const atMs = Math.max(Math.floor(Date.now() / 1000) * 1000, ...requests.map(({ at }) => Date.parse(at)));
  const on = (run.pull ?? run.adopted)?.number ?? requests.find(({ kind }) => kind === 'issue')?.on ?? null;
  const common = { id, at: new Date(atMs).toISOString(), actor: null, on };
  if (command === 'stop') return { ...common, kind: 'stop', cause: 'command' };
  if (retriesVerification(run)) return { ...common, kind: 'verify', on: run.rounds.at(-1)?.on ?? on };
  // The operator has seen no head, so work on someone else's pull request stays on the commit that it was asked for.
  const seen = ownPull(run) ? undefined : seenIn(requests.filter(asksForWork));
  return { ...common, kind: 'retry', notes: [], seen };
}
