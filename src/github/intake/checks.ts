import { stripVTControlCharacters } from 'node:util';
import type { Request } from '../../events/request.ts';
import { commitsOf, type RoundCommit } from '../../events/run-state.ts';
import { clip, paragraphs, tail } from '../../report/text.ts';
import { FAILING, type CheckRun, type DeliveryOf } from '../payloads.ts';
import type { Reception } from './reception.ts';

const LOG_BYTES = 12_000;

type Failure = Extract<Request, { kind: 'ci-failure' }>;

export async function onCheckRun(reception: Reception, check: CheckRun): Promise<void> {
  if (check.app?.id === reception.app.id) return;
  const { api } = reception;
  await onFailure(
    reception,
    { commit: check.head_sha, at: check.completed_at, name: check.name, url: check.html_url ?? null },
    {
      async failsOn(ref) {
        const { data } = await api.rest.checks.listForRef({ ...api.repo, ref, check_name: check.name });
        return data.check_runs.some(
          ({ name, conclusion }) => name === check.name && FAILING.has(conclusion ?? ''),
        );
      },
      readLog: () => checkLog(reception, check),
    },
  );
}

export async function onStatus(reception: Reception, status: DeliveryOf<'status'>): Promise<void> {
  const { api } = reception;
  await onFailure(
    reception,
    { commit: status.sha, at: status.updated_at, name: status.context, url: status.target_url ?? null },
    {
      async failsOn(ref) {
        const { data } = await api.rest.repos.getCombinedStatusForRef({ ...api.repo, ref, per_page: 100 });
        return data.statuses.some(({ context, state }) => context === status.context && FAILING.has(state));
      },
      readLog: () => Promise.resolve(status.description),
    },
  );
}

async function onFailure(
  reception: Reception,
  { commit, at, name, url }: { commit: string; at: string; name: string; url: string | null },
  source: { failsOn(ref: string): Promise<boolean>; readLog(): Promise<string> },
): Promise<void> {
  const owner = await findCommit(reception, commit);
  if (!owner) return;
  const base = owner.made.round.preparation?.base.commit ?? reception.origin.defaultBranch;
  if (
    await reception.optional(
      'read the checks of the base',
      reception.api.persist(() => source.failsOn(base)),
    )
  ) {
    return reception.ignore(`${name} fails on the base too`);
  }
  const check: Failure['check'] = { name, url, log: await source.readLog() };
  await reception.post(owner.runId, {
    kind: 'ci-failure',
    id: `ci:${commit}:${name}`,
    at,
    actor: null,
    on: owner.pullNumber,
    commit,
    check,
  });
}

/** Payloads do not reliably name the pull request, so the commit is looked for among the App's own. */
async function findCommit(
  reception: Reception,
  commit: string,
): Promise<{ runId: string; pullNumber: number; made: RoundCommit } | undefined> {
  for (const pull of await reception.openPulls()) {
    if (pull.head !== commit) continue;
    const made = commitsOf(await reception.peek(pull.runId)).at(-1);
    if (made) return { ...pull, made };
  }
  return undefined;
}

async function checkLog(reception: Reception, { id, output, app }: CheckRun): Promise<string> {
  const { api } = reception;
  const [annotations, log] = await Promise.all([
    reception.optional(
      'read the annotations',
      api.rest.checks.listAnnotations({ ...api.repo, check_run_id: id, per_page: 20 }),
    ),
    // A job of GitHub Actions has the id of its check run.
    (app?.slug ?? 'github-actions') === 'github-actions'
      ? reception.optional(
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
    typeof log?.data === 'string' && aroundTheFailure(log.data),
  );
}

/** A job's log ends with its clean-up; what matters comes just before the last error. */
function aroundTheFailure(log: string): string {
  const error = log.lastIndexOf('##[error]');
  const lineEnd = error < 0 ? -1 : log.indexOf('\n', error);
  const upToError = tail(lineEnd < 0 ? log : log.slice(0, lineEnd), LOG_BYTES * 4);
  return tail(
    stripVTControlCharacters(upToError).replace(/^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z /gm, ''),
    LOG_BYTES,
  );
}
