// The server speaks plain HTTP and knows no prefix, so what a browser sees behind a proxy must be inferred.
import type { IncomingMessage } from 'node:http';

/** Whether the request came in through the public address. */
export function cameThrough(
  { headers }: IncomingMessage,
  publicUrl: string | undefined,
): publicUrl is string {
  const host = URL.parse(publicUrl ?? '')?.host;
  return host !== undefined && [headers.host, headers['x-forwarded-host']].includes(host);
}

export function isHttps(request: IncomingMessage, publicUrl: string | undefined): boolean {
  return (
    String(request.headers['x-forwarded-proto']).startsWith('https') ||
    (cameThrough(request, publicUrl) && publicUrl.startsWith('https:'))
  );
}
