import { createHash, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

const COOKIE = 'fixwright_session';
const SESSION_SECONDS = 12 * 3600;

export const CLOSED = 'This is closed. Set FIXWRIGHT_ADMIN_TOKEN and restart to open it.';

/** A browser sends its cookie by itself, so its forms must also carry `csrf`. A bearer header needs none. */
export interface Operator {
  csrf?: string;
}

export function isSameSecret(given: string, secret: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(given), digest(secret));
}

export function hasBearer({ headers }: IncomingMessage, token: string): boolean {
  const given = /^bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1];
  return given !== undefined && isSameSecret(given, token);
}

/** Sessions are signed with the token and stored nowhere, so every web process honours them until it changes. */
export function operatorOf(request: IncomingMessage, token: string | undefined): Operator | undefined {
  if (!token) return undefined;
  if (hasBearer(request, token)) return {};
  const cookie = new RegExp(`(?:^|; *)${COOKIE}=((\\d+)\\.[\\w-]+)\\.([\\w-]+)`).exec(
    request.headers.cookie ?? '',
  );
  const [, session = '', endsAtMs = '0', signature = ''] = cookie ?? [];
  const isValid = Number(endsAtMs) > Date.now() && isSameSecret(signature, sign(token, `session ${session}`));
  return isValid ? { csrf: sign(token, `csrf ${session}`) } : undefined;
}

export function sessionCookie(token: string, isSecure: boolean): string {
  const session = `${Date.now() + SESSION_SECONDS * 1000}.${randomBytes(16).toString('base64url')}`;
  return (
    cookie(`${session}.${sign(token, `session ${session}`)}`, SESSION_SECONDS) + (isSecure ? '; Secure' : '')
  );
}

export function endedSessionCookie(): string {
  return cookie('', 0);
}

/** Lax, so that a link followed from GitHub shows the operator's controls. */
function cookie(value: string, seconds: number): string {
  return `${COOKIE}=${value}; Max-Age=${seconds}; Path=/; HttpOnly; SameSite=Lax`;
}

function sign(token: string, text: string): string {
  return createHmac('sha256', token).update(text).digest('base64url');
}
