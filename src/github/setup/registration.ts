import { randomBytes } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Octokit } from '@octokit/rest';
import { ConfigError, messageOf } from '../../base/errors.ts';
import { assertCanSave } from '../../config/env-file.ts';
import { saveToEnvFile, type AppCredentials, type Settings } from '../../config/settings.ts';
import { AdminToken, isSameSecret } from '../../web/access.ts';
import { isHttps } from '../../web/addresses.ts';
import { rootOf, sendHtml } from '../../web/respond.ts';
import type { HttpRoute } from '../../web/server.ts';
import { checklistPage } from '../../web/setup/checklist-page.ts';
import type { Checklist } from '../../web/setup/checklist.ts';
import {
  sendKeyPage,
  sendProblemPage,
  sendRegistrationPage,
  sendFormAnswer,
} from '../../web/setup/registration-page.ts';
import { fetchWithDeadline } from '../client/api.ts';
import { readManifest } from './manifest.ts';
import { readAddress, readOrganization } from './registration-form.ts';

const PAGE = '/setup';
const CALLBACK = '/setup/done';

/** The settings as registration has saved them. */
export type RegisteredSettings = Settings & { app: AppCredentials; server: { adminToken: string } };

interface Registered {
  settings: RegisteredSettings;
  installUrl: string;
  checklist: Checklist;
}

/**
 * GitHub's manifest flow. Whoever finishes it owns this server's App, so it needs a key that only the
 * terminal shows. `path` is the page's address with that key.
 *
 * @param start Starts the App, and returns the checks of what else it needs.
 */
export function registration(
  settings: Settings,
  envFile: string,
  start: (settings: RegisteredSettings) => Promise<Checklist>,
): { route: HttpRoute; path: string } {
  const { github, server } = settings;
  const key = randomBytes(16).toString('hex');
  let converting: Promise<Registered> | undefined;
  let isRegistered = false;

  function manifestFor(webhookUrl: string, callbackUrl: string): object {
    return {
      ...readManifest(),
      // Names are unique across GitHub; the next page lets the operator change it.
      name: `Fixwright ${randomBytes(2).toString('hex')}`,
      url: new URL(webhookUrl).origin,
      redirect_url: callbackUrl,
      hook_attributes: { url: webhookUrl },
    };
  }

  /** GitHub takes the owner as part of the address, and hands `state` back. */
  function actionFor(organization: string | undefined, state: string): string {
    const account = organization ? `/organizations/${organization}` : '';
    return `${github.webUrl}${account}/settings/apps/new?state=${encodeURIComponent(state)}`;
  }

  function showForm(request: IncomingMessage, response: ServerResponse): void {
    // The browser has just reached this host, so GitHub can send it back there.
    const isPublic = server.publicUrl && new URL(server.publicUrl).host === request.headers.host;
    const here = isPublic ? server.publicUrl : `http://${request.headers.host}`;
    const webhookUrl = server.webhookProxyUrl ?? (server.publicUrl && server.publicUrl + server.webhookPath);
    sendRegistrationPage(response, {
      action: actionFor(github.organization, key),
      manifest: manifestFor(webhookUrl ?? here + server.webhookPath, here + CALLBACK),
      address: server.webhookProxyUrl ?? server.publicUrl,
      organization: github.organization,
    });
  }

  /** Tells the page what is wrong with its fields, or else what to send to GitHub. */
  function answerForm(fields: URLSearchParams, response: ServerResponse): void {
    const problems: Record<string, string> = {};
    function read<Value>(name: string, reader: (typed: string) => Value): Value | undefined {
      try {
        return reader(fields.get(name) ?? '');
      } catch (error) {
        if (!(error instanceof ConfigError)) throw error;
        problems[name] = error.message;
        return undefined;
      }
    }
    const address = read('address', (typed) => readAddress(typed, settings));
    const owner = read('owner', (typed) => readOrganization(typed, github.webUrl));
    if (!address || owner === undefined) return sendFormAnswer(response, { problems });
    sendFormAnswer(response, {
      action: actionFor(owner, `${key} ${address.webhookUrl}`),
      // Behind a proxy, only the browser knows the address at which it reached this page.
      manifest: manifestFor(address.webhookUrl, fields.get('callback') ?? ''),
    });
  }

  async function convert(code: string, webhookUrl: string | undefined): Promise<Registered> {
    const address = webhookUrl ? readAddress(webhookUrl, settings) : undefined;
    const octokit = new Octokit({ baseUrl: github.apiUrl, request: { fetch: fetchWithDeadline } });
    const { data } = await octokit.rest.apps.createFromManifest({ code });
    if (!data.webhook_secret) throw new Error('GitHub gave no webhook secret.');
    const publicUrl = server.publicUrl ?? address?.publicUrl;
    const webhookProxyUrl = address?.relayUrl ?? server.webhookProxyUrl;
    const adminToken = server.adminToken ?? randomBytes(32).toString('hex');
    await saveToEnvFile(envFile, {
      APP_ID: String(data.id),
      PRIVATE_KEY: data.pem,
      WEBHOOK_SECRET: data.webhook_secret,
      ...(webhookProxyUrl !== server.webhookProxyUrl && { WEBHOOK_PROXY_URL: webhookProxyUrl }),
      ...(publicUrl !== server.publicUrl && { FIXWRIGHT_PUBLIC_URL: publicUrl }),
      ...(adminToken !== server.adminToken && { FIXWRIGHT_ADMIN_TOKEN: adminToken }),
    });
    const registered = {
      ...settings,
      app: { id: data.id, privateKey: data.pem, webhookSecret: data.webhook_secret },
      server: { ...server, publicUrl, webhookProxyUrl, adminToken },
    };
    const checklist = await start(registered);
    return { settings: registered, installUrl: `${data.html_url}/installations/new`, checklist };
  }

  async function finish(response: ServerResponse, code: string, webhookUrl?: string): Promise<void> {
    // The key stays in histories and logs, so it signs in only the browser that registers.
    const signsIn = !isRegistered;
    let registered: Registered;
    try {
      // A page that is loaded twice must not spend the code twice.
      registered = await (converting ??= convert(code, webhookUrl));
    } catch (error) {
      converting = undefined;
      const problem = `The registration could not be finished: ${messageOf(error)}`;
      return sendProblemPage(response, 502, problem, `${rootOf(response.req)}setup?key=${key}`);
    }
    isRegistered = true;
    const { server: saved } = registered.settings;
    if (signsIn) {
      const cookie = new AdminToken(saved.adminToken).sessionCookie(isHttps(response.req, saved.publicUrl));
      response.setHeader('set-cookie', cookie);
    }
    const { installUrl, checklist } = registered;
    const page = { root: rootOf(response.req), publicUrl: saved.publicUrl, installUrl };
    await sendHtml(response, 200, checklistPage(await checklist.readSoon(), page));
  }

  const route: HttpRoute = async (request, response, { pathname, searchParams }) => {
    if (![PAGE, CALLBACK, '/', '/probot'].includes(pathname)) return false;
    const [given = '', webhookUrl] = (searchParams.get(pathname === CALLBACK ? 'state' : 'key') ?? '')
      .trim()
      .split(' ');
    if (!isSameSecret(given, key)) {
      if (!isRegistered) sendKeyPage(response, given !== '');
      return !isRegistered;
    }
    // GitHub gives the App's key once, so there must be a place for it before it is asked for.
    const obstacle = converting ? undefined : await assertCanSave(envFile).catch(messageOf);
    if (obstacle) sendProblemPage(response, 500, `${obstacle} Then reload this page.`);
    else if (pathname === CALLBACK || converting)
      await finish(response, searchParams.get('code') ?? '', webhookUrl);
    else if (searchParams.has('address')) answerForm(searchParams, response);
    else showForm(request, response);
    return true;
  };
  return { route, path: `${PAGE}?key=${key}` };
}
