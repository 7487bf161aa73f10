import type { IncomingMessage, ServerResponse } from 'node:http';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { markup, type Html } from './view/html.ts';
import { htmlPage, SERVED_POLICY } from './view/page.ts';

const LEAST_COMPRESSED_BYTES = 100_000;
const MOST_FORM_BYTES = 8192;

const HEADERS = {
  'content-security-policy': SERVED_POLICY,
  // A page's address may hold its key, which must reach no other site, cache or search engine.
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
  'x-robots-tag': 'noindex, nofollow',
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
};

const ERROR_TITLES: Record<number, string> = {
  403: 'Not allowed',
  404: 'Not found',
  409: 'Nothing was done',
  500: 'Something went wrong',
};

/** An answer other than the page that was asked for. */
export class HttpError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export async function sendHtml(response: ServerResponse, status: number, { source }: Html): Promise<void> {
  const compresses =
    source.length > LEAST_COMPRESSED_BYTES &&
    /\bgzip\b(?!;q=0(?!\.\d*[1-9]))/.test(response.req.headers['accept-encoding'] ?? '');
  const body = compresses ? await promisify(gzip)(source) : source;
  response.writeHead(status, {
    ...HEADERS,
    'content-type': 'text/html; charset=utf-8',
    ...(compresses && { 'content-encoding': 'gzip' }),
  });
  response.end(body);
}

/** Leads from the requested page to the server's root. Links are relative, so that a proxy may add a prefix. */
export function rootOf({ url = '/' }: IncomingMessage): string {
  const [path = ''] = url.split('?');
  return '../'.repeat(Math.max(0, path.split('/').length - 2)) || './';
}

export function sendErrorPage(response: ServerResponse, { status, message }: HttpError): Promise<void> {
  const { method } = response.req;
  const root = rootOf(response.req);
  const title = ERROR_TITLES[status] ?? 'That did not work';
  const again = method === 'POST' ? 'Back to the page' : status >= 500 && 'Try again';
  const body = markup`<main class="error"><p class="muted">Fixwright · Error ${status}</p><h1>${title}</h1><p>${message}</p>
<nav class="links">${again && markup`<a href="">${again}</a>`}<a href="${root}runs">All runs</a><a href="${root}runs/dashboard">Dashboard</a><a href="${root}">Start page</a></nav></main>`;
  return sendHtml(response, status, htmlPage(title, body));
}

export function sendEmpty(
  response: ServerResponse,
  status: number,
  headers: Record<string, string> = {},
): void {
  response.writeHead(status, { ...HEADERS, ...headers }).end();
}

export async function readForm(request: IncomingMessage): Promise<URLSearchParams> {
  let body = Buffer.alloc(0);
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    body = Buffer.concat([body, chunk]);
    if (body.length > MOST_FORM_BYTES) throw new HttpError(413, 'The form is too large.');
  }
  return new URLSearchParams(body.toString());
}
