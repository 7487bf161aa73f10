import { createHash } from 'node:crypto';
import { clip, paragraphs } from '../../../base/text.ts';
import { stopAfter } from '../../../events/request-order.ts';
import type { Request } from '../../../events/request.ts';
import { commitsOf, type Run } from '../../../events/run-state.ts';
import { code } from '../../../render/markdown.ts';
import { readPull } from '../../client/reads.ts';
import type { DeliveryContext } from '../delivery-context.ts';
import { FAILING, type CheckRunPayload, type DeliveryOf } from '../payloads.ts';
import { failureInLog } from './job-log.ts';
import { isActionsJob, whyNotRepairable } from './repairable.ts';

type Failure = Extract<Request, { kind: 'ci-failure' }>;

/** A failed check run or commit status. */
interface Report {
  commit: string;
  at: string;
  name: string;
  url: string | null;
  check?: CheckRunPayload;
  readLog: () => Promise<string>;
}

export async function onCheckRun(context: DeliveryContext, check: CheckRunPayload): Promise<void> {
  if (check.app?.id === context.app.id) return;
  const { head_sha: commit, completed_at: at, name, html_url: url = null } = check;
  await onFailure(context, { commit, at, name, url, check, readLog: () => checkLog(context, check) });
}

export async function onStatus(context: DeliveryContext, status: DeliveryOf<'status'>): Promise<void> {
  const { sha: commit, updated_at: at, context: name, target_url: url = null, description } = status;
  await onFailure(context, { commit, at, name, url, readLog: () => Promise.resolve(description) });
}

async function onFailure(
  context: DeliveryContext,
  { commit, at, name, url, check, readLog }: Report,
): Promise<void> {
  const owner = await findCommit(context, commit);
  if (!owner) return;
  const made = commitsOf(owner.run);
  const base = made.at(-1)?.round.preparation?.base.commit ?? context.origin.defaultBranch;
  const onBase = await resultsOn(context, base);
  const same = onBase.filter((result) => result.name === name);
  if (same.some(({ state }) => FAILING.has(state))) return context.ignore(`${name} fails on the base too`);

  const log = await readLog();
  const request: Failure = {
    kind: 'ci-failure',
    id: `ci:${commit}:${name}`,
    at,
    actor: null,
    on: owner.pullNumber,
    commit,
    check: { name, url, log },
  };
  // A check that also runs on the base must be judging the code, so only the others are examined.
  const changed = made.flatMap(({ submission }) => submission.files);
  const reason =
    same.length === 0 &&
    (await whyNotRepairable(context, { commit, check, log, changed, baseHasResults: onBase.length > 0 }));
  if (!reason) return context.post(owner.runId, request);

  const pull = await readPull(context.api, owner.pullNumber);
  if (pull?.head.sha !== commit || (await context.config()).ciRepairs === 0 || stopAfter(owner.run, request))
    return context.ignore(`${name} is not to be repaired`);
  const text = `${code(name)} fails. I have not tried to repair it, because ${reason}. If a change to the code can mend it, comment with what it needs.`;
  // The key leaves out the commit, since the check fails again on every later one and one comment is enough.
  await context.say(owner.pullNumber, `unmendable:${createHash('sha1').update(name).digest('hex')}`, text);
}

/** What other apps' checks and statuses say of a commit. One that was skipped has not run there. */
async function resultsOn(context: DeliveryContext, ref: string): Promise<{ name: string; state: string }[]> {
  const { api, app } = context;
  const request = { ...api.repo, ref, per_page: 100 };
  const [checks = [], combined] = await Promise.all([
    context.optional(
      'read the checks of the base',
      api.persist(() => api.paginate(api.rest.checks.listForRef, request)),
    ),
    context.optional(
      'read the statuses of the base',
      api.persist(() => api.rest.repos.getCombinedStatusForRef(request)),
    ),
  ]);
  return [
    ...checks
      .filter((run) => run.app?.id !== app.id && run.conclusion !== 'skipped')
      .map(({ name, conclusion, status }) => ({ name, state: conclusion ?? status })),
    ...(combined?.data.statuses ?? []).map(({ context, state }) => ({ name: context, state })),
  ];
}

/** Payloads do not reliably name the pull request, so the commit is looked for among the App's own. */
async function findCommit(
  context: DeliveryContext,
  commit: string,
): Promise<{ runId: string; pullNumber: number; run: Run } | undefined> {
  for (const pull of await context.openPulls()) {
    if (pull.head !== commit) continue;
    const run = await context.readRun(pull.runId);
    if (commitsOf(run).length > 0) return { ...pull, run };
  }
  return undefined;
}

async function checkLog(context: DeliveryContext, check: CheckRunPayload): Promise<string> {
  const { id, output } = check;
  const { api } = context;
  const [annotations, log] = await Promise.all([
    context.optional(
      'read the annotations',
      api.rest.checks.listAnnotations({ ...api.repo, check_run_id: id, per_page: 20 }),
    ),
    isActionsJob(check)
      ? context.optional(
          "read the job's log",
          api.rest.actions.downloadJobLogsForWorkflowRun({ ...api.repo, job_id: id }),
        )
      : undefined,
  ]);
  const notes =
    annotations?.data.map(({ path, start_line: line, message }) => `${path}:${line}: ${message}`) ?? [];
  return paragraphs(
    clip(paragraphs(output?.title, output?.summary, output?.text), 4000),
    clip(notes.join('\n'), 4000),
    typeof log?.data === 'string' && failureInLog(log.data),
  );
}
