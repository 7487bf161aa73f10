import { Journal, type RunLog } from '../events/journal.ts';
import type { Redact } from '../events/redaction.ts';
import type { Issue, Request } from '../events/request.ts';
import type { Round } from '../events/round-state.ts';
import { LOG_FORMAT } from '../events/run-event.ts';
import type { Verification } from '../events/verification.ts';
import type { Patch } from '../git/repository.ts';
import { narrate } from '../render/narrate.ts';
import type { PreparedBase, Resources, RunContext } from '../round/context.ts';
import type { Forge, RepoState } from '../round/forge.ts';
import { prepare } from '../round/prepare/prepare.ts';
import { examinePatch } from '../round/review/review.ts';
import { recordSubmission } from '../round/verify/submit.ts';
import { advanceRun } from './advance-run.ts';
import { Inbox } from './inbox.ts';

const REQUEST_ID = 'solve';

export interface SolveRequest {
  /** What the model is told that the repository is called. */
  name: string;
  issue: Issue;
  /** The round only shows whether the issue is real. */
  isReproducing?: boolean;
  repoState: RepoState;
  readReferences?: Forge['readReferences'];
  log: RunLog;
  redact: Redact;
  signal: AbortSignal;
  onProgress: (line: string) => void;
}

/** One round of the App's own pipeline, from wherever the log stands. Nothing is published: the result is the round. */
export async function solve(resources: Resources, task: SolveRequest): Promise<Round> {
  const context = await localContext(resources, task);
  await advanceRun(context);
  return context.journal.round;
}

/** Someone else's patch, which the verifier has accepted on this base. */
export interface VerifiedPatch {
  prepared: PreparedBase;
  patch: Patch;
  verification: Verification;
}

/** Puts anyone's patch before the test designer and the critic. There is no programmer, and so no revision. */
export async function reviewPatch(
  resources: Resources,
  task: SolveRequest,
  { prepared, patch, verification }: VerifiedPatch,
): Promise<Round> {
  const context = { ...(await localContext(resources, task)), repoState: task.repoState, prepared };
  const { journal } = context;
  await context.inbox.sync();
  await journal.append({ type: 'round.started', requestIds: [REQUEST_ID] });
  await prepare(context);
  await recordSubmission(journal, { summary: 'The author gave no account of the patch.' }, patch);
  await journal.append({ type: 'patch.verified', verification });
  await journal.append({ type: 'review.started' });
  await examinePatch(context);
  await journal.append({ type: 'round.concluded', outcome: { kind: 'accepted' } });
  await journal.append({ type: 'round.ended' });
  return journal.round;
}

/** A run whose only request is the task's issue. */
async function localContext(resources: Resources, task: SolveRequest): Promise<RunContext> {
  const { name, issue, repoState, log, redact, signal, onProgress } = task;
  const journal = new Journal(log, redact);
  journal.subscribe((event) => narrate(event).forEach((line) => onProgress(line)));
  if (log.events.length === 0)
    await journal.append({ type: 'run.started', format: LOG_FORMAT, repository: name });

  const request: Request = {
    kind: 'issue',
    id: REQUEST_ID,
    at: new Date().toISOString(),
    actor: null,
    on: null,
    issue,
    options: task.isReproducing ? { reproduce: true } : undefined,
  };
  const inbox = new Inbox(journal, (after) => Promise.resolve(after === 0 ? [{ position: 1, request }] : []));
  // Nobody is there to approve a plan, or to release a doubted patch.
  const forge = localForge({
    ...repoState,
    config: { ...repoState.config, approval: 'none', doubted: 'open' },
  });
  forge.readReferences = task.readReferences;
  return { resources, journal, inbox, forge, signal, attempt: 'only', onProgress };
}

function localForge(repoState: RepoState): Forge {
  const nothing = (): Promise<void> => Promise.resolve();
  return {
    refresh: nothing,
    fetchRepoState: () => Promise.resolve(repoState),
    publish: () => Promise.resolve({ kind: 'published' }),
    showProgress: nothing,
    report: nothing,
    showProof: nothing,
    notify: nothing,
  };
}
