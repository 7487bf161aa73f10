import type { ServerResponse } from 'node:http';
import { markup } from './view/html.ts';
import { hashOf } from './view/page.ts';

const STYLE = `
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
main { max-width: 36rem; margin: 3rem auto; padding: 0 1rem; }
label { display: block; margin-top: 1.25rem; font-weight: 600; }
input { box-sizing: border-box; width: 100%; padding: .5rem; font: inherit; }
small { display: block; opacity: .8; }
button, .button { display: inline-block; margin-top: 1.5rem; padding: .6rem 1.2rem; border: 0; border-radius: 6px;
  background: #1f883d; color: white; font: inherit; font-weight: 600; text-decoration: none; cursor: pointer; }`;

// GitHub takes the manifest as one field and the owner as part of the address, so both are filled in here.
const SCRIPT = `
const form = document.querySelector('form');
form?.addEventListener('submit', () => {
  const [address, owner] = [form.elements.address.value.trim(), form.elements.owner.value.trim()];
  const manifest = JSON.parse(form.elements.manifest.value);
  const hook = new URL(address);
  const isRelay = hook.hostname === 'smee.io' || address === form.dataset.relay;
  const base = hook.pathname.replace(/[/]+$/, '');
  if (!isRelay) hook.pathname = base.endsWith(form.dataset.path) ? base : base + form.dataset.path;
  // Behind a proxy, only the browser knows the address at which it reached this page.
  manifest.redirect_url = location.origin + location.pathname.replace(/[/](setup|probot)?$/, '/setup/done');
  manifest.hook_attributes = { url: hook.href };
  manifest.url = hook.origin;
  form.elements.manifest.value = JSON.stringify(manifest);
  const state = encodeURIComponent(form.dataset.key + ' ' + hook.href);
  form.action = form.dataset.github + (owner ? '/organizations/' + encodeURIComponent(owner) : '') + '/settings/apps/new?state=' + state;
});`;

const escape = (text: string): string => markup`${text}`.source;

function sendPage(response: ServerResponse, status: number, title: string, html: string): void {
  response.writeHead(status, {
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': `default-src 'none'; style-src ${hashOf(STYLE)}; script-src ${hashOf(SCRIPT)}; frame-ancestors 'none'`,
    // The page's address holds its key.
    'referrer-policy': 'no-referrer',
    'cache-control': 'no-store',
  });
  response.end(`<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>${escape(title)}</title><style>${STYLE}</style><main><h1>${escape(title)}</h1>${html}</main><script>${SCRIPT}</script></html>`);
}

export interface RegistrationForm {
  key: string;
  githubUrl: string;
  webhookPath: string;
  webhookUrl: string | undefined;
  relayUrl: string | undefined;
  organization: string | undefined;
  manifest: object;
}

export function sendRegistrationPage(response: ServerResponse, form: RegistrationForm): void {
  const { key, githubUrl, webhookPath, webhookUrl = '', relayUrl = '', organization = '', manifest } = form;
  const action = `${githubUrl}${organization && `/organizations/${organization}`}/settings/apps/new?state=${key}`;
  sendPage(
    response,
    200,
    'Register Fixwright',
    `
<p>This creates a private GitHub App that only you run. GitHub shows its permissions before you confirm.</p>
<form method="post" action="${escape(action)}" data-key="${escape(key)}" data-github="${escape(githubUrl)}" data-path="${escape(webhookPath)}" data-relay="${escape(relayUrl)}">
<label for="address">Where GitHub can reach this server</label>
<input id="address" type="url" required placeholder="https://fixwright.example.com" value="${escape(webhookUrl)}">
<small>No public address? <a href="https://smee.io/new" target="_blank" rel="noreferrer">Open a smee.io relay</a> and paste its address.
Anyone who knows that address can read your webhooks, so use it only to try things out.</small>
<label for="owner">Organization</label>
<input id="owner" value="${escape(organization)}">
<small>The App works only on its owner's repositories. Leave this empty for your own account.</small>
<input type="hidden" name="manifest" value="${escape(JSON.stringify(manifest))}">
<button>Register on GitHub</button>
</form>`,
  );
}

export function sendInstallPage(response: ServerResponse, installUrl: string): void {
  sendPage(
    response,
    200,
    'Fixwright is registered',
    `
<p>Its credentials are saved in <code>.env</code>, and it is running. Install it on a repository, then add the label <code>agent</code> to an issue.</p>
<a class="button" href="${escape(installUrl)}">Choose repositories</a>`,
  );
}

export function sendProblemPage(response: ServerResponse, status: number, problem: string): void {
  sendPage(response, status, 'Fixwright is not registered yet', `<p>${escape(problem)}</p>`);
}
