import type { Verification } from '../events/verification.ts';
import { renderProof, verdictHeadline } from '../report/proof.ts';
import type { Link } from './link.ts';

const CHECK_NAME = 'Fixwright';

/** Puts the verdict on the commit. */
export function ensureCheckRun(
  { api, app, journal, redact }: Link,
  commit: string,
  verification: Verification,
  { isRepeat = false } = {},
): Promise<void> {
  const output = {
    title: verdictHeadline(verification),
    summary: redact(renderProof(verification, journal.round.preparation?.sandbox)),
  };
  const conclusion = verification.verdict === 'unverified' ? 'neutral' : 'success';
  let mayExist = isRepeat || journal.round.events.some(({ type }) => type === 'round.resumed');
  return api.persist(async () => {
    const existing =
      mayExist &&
      (await api.rest.checks.listForRef({
        ...api.repo,
        ref: commit,
        check_name: CHECK_NAME,
        app_id: app.id,
      }));
    if (existing && existing.data.check_runs.length > 0) return;
    mayExist = true;
    await api.rest.checks.create({
      ...api.repo,
      name: CHECK_NAME,
      head_sha: commit,
      status: 'completed',
      conclusion,
      output,
    });
  });
}
