// Signing in, and the operator's commands.
import { CLOSED, endedSessionCookie, GUESS_WINDOW_SECONDS, isSameSecret, LOCKED } from '../access.ts';
import { isHttps } from '../addresses.ts';
import { commandRun } from '../command-run.ts';
import { readForm, HttpError, sendEmpty, sendHtml } from '../respond.ts';
import type { ViewerRequest } from '../viewer-request.ts';
import { signInPage } from './forms.ts';

const NOT_DONE = new Map([
  ['pause', 'new work was not paused'],
  ['resume', 'work was not resumed'],
  ['stop', 'the run was not stopped'],
  ['retry', 'the run was not retried'],
  ['revoke', 'the link was not revoked'],
]);

export function askToSignIn({ admin, response }: ViewerRequest, problem?: string): Promise<void> {
  if (!admin) throw new HttpError(403, CLOSED);
  if (admin.isLocked) {
    response.setHeader('retry-after', GUESS_WINDOW_SECONDS);
    return sendHtml(response, 429, signInPage(LOCKED));
  }
  response.setHeader('www-authenticate', 'Bearer');
  return sendHtml(response, 401, signInPage(problem));
}

/** Every form is sent to the page that shows it, and leads back there. */
export async function submit(incoming: ViewerRequest, runId: string | undefined): Promise<void> {
  const { request, response, url, admin, operator, logger } = incoming;
  if (!admin) throw new HttpError(403, CLOSED);
  if (['cross-site', 'same-site'].includes(String(request.headers['sec-fetch-site'])))
    throw new HttpError(403, 'The form came from another site.');
  const form = await readForm(request);
  const back = { location: `./${url.pathname.split('/').at(-1)}${runId ? '' : url.search}` };

  if (form.get('do') === 'sign-in') {
    if (admin.matches(form.get('token')?.trim() ?? ''))
      return sendEmpty(response, 303, {
        ...back,
        'set-cookie': admin.sessionCookie(isHttps(request, incoming.server.publicUrl)),
      });
    logger.warn({ address: request.socket.remoteAddress }, 'A sign-in with a wrong admin token');
    return askToSignIn(incoming, 'That is not the admin token.');
  }
  const signOut = { ...back, 'set-cookie': endedSessionCookie() };
  if (!operator && form.get('do') === 'sign-out') return sendEmpty(response, 303, signOut);
  if (!operator) return askToSignIn(incoming, expiredNotice(form.get('do')));
  if (operator.csrf && !isSameSecret(form.get('csrf') ?? '', operator.csrf))
    throw new HttpError(
      403,
      'The page was from an earlier sign-in, so nothing was done. Go back to it and try again.',
    );
  if (form.get('do') === 'sign-out') return sendEmpty(response, 303, signOut);
  if (runId) return commandRun(incoming, runId, form);
  const action = form.get('do');
  if (action === 'check') {
    incoming.checklist?.reset();
    return sendEmpty(response, 303, back);
  }
  if (action !== 'pause' && action !== 'resume')
    throw new HttpError(400, 'Set the field "do" to pause or resume.');
  await incoming.store.runQueue.setPaused(action === 'pause');
  logger.info(`The operator asked to ${action}`);
  sendEmpty(response, 303, back);
}

/** Signing in does not carry the action out, since the run or the queue may have changed meanwhile. */
function expiredNotice(action: string | null): string {
  const undone = NOT_DONE.get(action ?? '') ?? 'nothing was done';
  return `Your sign-in has expired, so ${undone}. Sign in to go back to the page, and try again there.`;
}
