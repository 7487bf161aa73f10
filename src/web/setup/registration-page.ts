// The pages of a server that has no App yet. Their form goes to GitHub, so they have a policy of their own.
import type { ServerResponse } from 'node:http';
import { rootOf } from '../respond.ts';
import { Html, markup, type Content } from '../view/html.ts';
import { asset, hashOf, STYLE } from '../view/page.ts';

const SCRIPT = asset('register.js');
const HEADERS = {
  'content-security-policy': `default-src 'none'; style-src ${hashOf(STYLE)}; script-src ${hashOf(SCRIPT)}; img-src data:; connect-src 'self'; base-uri 'none'; frame-ancestors 'none'`,
  // The page's address holds its key.
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
};
const NOT_REGISTERED = 'Fixwright is not registered yet';

/** What the browser sends to GitHub. */
interface Submission {
  action: string;
  manifest: object;
}

function sendPage(response: ServerResponse, status: number, title: string, body: Content): void {
  const page = markup`<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title><link rel="icon" href="data:,"><style>${new Html(STYLE)}</style>
<main class="setup"><h1>${title}</h1>${body}</main><script type="module">${new Html(SCRIPT)}</script></html>`;
  response.writeHead(status, { ...HEADERS, 'content-type': 'text/html; charset=utf-8' }).end(page.source);
}

export function sendRegistrationPage(
  response: ServerResponse,
  { action, manifest, address, organization }: Submission & { address?: string; organization?: string },
): void {
  const body = markup`
<p>This creates a private GitHub App that only you run. GitHub shows its permissions before you confirm.</p>
<form id="register" method="post" action="${action}" data-callback="${rootOf(response.req)}setup/done">
<label for="address">Where GitHub can reach this server</label>
<input id="address" inputmode="url" autocapitalize="off" required placeholder="https://fixwright.example.com" value="${address}" aria-describedby="address-problem">
<p id="address-problem" class="problem" role="alert"></p>
<p class="muted">Comments will link to each run's page there. No public address? <a href="https://smee.io/new" target="_blank" rel="noreferrer">Open a smee.io relay</a> and paste its address.
Anyone who knows that address can read your webhooks, so use it only to try things out.</p>
<label for="owner">Organization</label>
<input id="owner" autocapitalize="off" value="${organization}" aria-describedby="owner-problem">
<p id="owner-problem" class="problem" role="alert"></p>
<p class="muted">The App works only on its owner's repositories. Leave this empty for your own account.</p>
<input type="hidden" name="manifest" value="${JSON.stringify(manifest)}">
<button class="primary">Register on GitHub</button>
<p id="form-problem" class="problem" role="alert"></p>
</form>`;
  sendPage(response, 200, 'Register Fixwright', body);
}

/** The answer to the page's script. `problems` are by the field's id. */
export function sendFormAnswer(
  response: ServerResponse,
  answer: Submission | { problems: Record<string, string> },
): void {
  response
    .writeHead('problems' in answer ? 422 : 200, { ...HEADERS, 'content-type': 'application/json' })
    .end(JSON.stringify(answer));
}

export function sendKeyPage(response: ServerResponse, wasWrong: boolean): void {
  const body = markup`
<p>Open the link that Fixwright printed when it started, or enter the key at the end of that link.</p>
<form action="${rootOf(response.req)}setup"><label for="key">Set-up key</label><input id="key" name="key" required autocomplete="off">
<p class="problem" role="alert">${wasWrong && 'That is not the key. Each start of Fixwright prints a new one.'}</p>
<button class="primary">Set up Fixwright</button></form>`;
  sendPage(response, 403, NOT_REGISTERED, body);
}

export function sendProblemPage(
  response: ServerResponse,
  status: number,
  problem: string,
  formUrl?: string,
): void {
  const again = formUrl && markup`<p><a href="${formUrl}">Start again</a></p>`;
  sendPage(response, status, NOT_REGISTERED, markup`<p class="card is-failed">${problem}</p>${again}`);
}
