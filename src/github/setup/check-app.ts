// What `doctor` asks GitHub about the App. It only reads, and asks once: a diagnosis must not wait out a fault.
import { pino } from 'pino';
import { failure, ok, skipped, caution, type Diagnosis } from '../../base/diagnosis.ts';
import { messageOf } from '../../base/errors.ts';
import { createRedactor } from '../../base/redact.ts';
import type { AppCredentials, Settings } from '../../config/settings.ts';
import { httpStatusOf, type Octokit } from '../client/api.ts';
import { AppClient, isServed } from '../client/client.ts';
import { checkWebhook } from './check-webhook.ts';
import { readManifest } from './manifest.ts';

const LEVELS = [undefined, 'read', 'write', 'admin'];

export const APP_CHECKS = ['credentials', 'permissions', 'events', 'webhook', 'installations'] as const;
export type AppChecks = Record<(typeof APP_CHECKS)[number], Diagnosis>;

interface Grant {
  permissions: Record<string, string | undefined>;
  events: string[];
}

interface App extends Grant {
  slug: string;
  owner: string | undefined;
  installUrl: string;
  settingsUrl: string;
}

export async function checkApp(settings: Settings): Promise<AppChecks> {
  const { app: credentials, appProblem, github } = settings;
  if (appProblem)
    return withoutCredentials(
      failure(appProblem, 'Correct these, or remove them all to register a new App.'),
    );
  if (!credentials) {
    return withoutCredentials(
      failure(
        'No GitHub App is configured.',
        'Run "fixwright serve" to register one, or set APP_ID, PRIVATE_KEY and WEBHOOK_SECRET.',
      ),
    );
  }
  const quiet = { logger: pino({ level: 'silent' }), redactor: createRedactor([]), paced: false };
  const octokit = await new AppClient({ credentials, apiUrl: github.apiUrl, ...quiet }).probot.auth();
  let app: App;
  try {
    app = await readApp(octokit, github.webUrl);
  } catch (error) {
    return withoutCredentials(explainRefusal(error, credentials, github.apiUrl));
  }

  const unanswered = (error: unknown): Diagnosis =>
    failure(`GitHub did not say: ${messageOf(error)}`, 'Try again in a moment.');
  const [webhook, installations] = await Promise.all([
    checkWebhook(octokit, settings.server, credentials.webhookSecret, app.settingsUrl).catch(unanswered),
    checkInstallations(octokit, app, github.allowedOwners).catch(unanswered),
  ]);
  return {
    credentials: ok(
      `${app.slug}, App ${credentials.id}${app.owner ? ` of ${app.owner}` : ''}, on ${github.webUrl}.`,
    ),
    permissions: checkPermissions(app),
    events: checkEvents(app),
    webhook,
    installations,
  };
}

function withoutCredentials(credentials: Diagnosis): AppChecks {
  const rest = skipped('Needs working credentials.');
  return { credentials, permissions: rest, events: rest, webhook: rest, installations: rest };
}

async function readApp(octokit: Octokit, webUrl: string): Promise<App> {
  const { data } = await octokit.rest.apps.getAuthenticated();
  // Another kind of server at that address may answer 200 with a page.
  if (!data?.permissions) throw new Error('the answer does not describe an App');
  const { slug = data.name, permissions, events, html_url: page } = data;
  const owner = 'login' in data.owner ? data.owner : undefined;
  const account = owner?.type === 'Organization' ? `/organizations/${owner.login}` : '';
  const settingsUrl = `${webUrl}${account}/settings/apps/${slug}`;
  return {
    slug,
    owner: owner?.login,
    permissions,
    events,
    settingsUrl,
    installUrl: `${page}/installations/new`,
  };
}

function explainRefusal(error: unknown, { id }: AppCredentials, apiUrl: string): Diagnosis {
  const reason = messageOf(error)
    .replace(/ - https:\S+$/, '')
    .slice(0, 200);
  if (/\('(exp|iat)'\)/.test(reason))
    return failure(`GitHub refused the time in the App's token: ${reason}`, "Set this machine's clock.");
  if (httpStatusOf(error) === 401 || httpStatusOf(error) === 404) {
    return failure(
      `${apiUrl} does not accept this key for App ${id}: ${reason}`,
      "Check APP_ID against the App's settings page, and generate a new PRIVATE_KEY there. An App on GitHub Enterprise Server needs GHE_HOST.",
    );
  }
  return failure(
    `Cannot get an answer from ${apiUrl}: ${reason}`,
    'Check GHE_HOST, GHE_PROTOCOL and HTTPS_PROXY. A private certificate authority goes in NODE_EXTRA_CA_CERTS.',
  );
}

function lackingPermissions({ permissions }: Grant, wanted: Grant['permissions']): string[] {
  return Object.entries(wanted)
    .filter(([name, level]) => LEVELS.indexOf(permissions[name]) < LEVELS.indexOf(level))
    .map(([name, level]) => `${name}: ${level}`);
}

function lackingEvents({ events }: Grant, wanted: readonly string[]): string[] {
  return wanted.filter((event) => !events.includes(event));
}

function checkPermissions(app: App): Diagnosis {
  const lacking = lackingPermissions(app, readManifest().default_permissions);
  const page = `${app.settingsUrl}/permissions`;
  if (lacking.length > 0)
    return failure(
      `Lacks ${lacking.join(', ')}.`,
      `Grant that at ${page}, then approve it for each installation.`,
    );
  if (app.permissions.workflows)
    return caution('It may change workflows, which it never needs to.', `Take that away at ${page}.`);
  return ok('All that app.yml asks for.');
}

function checkEvents(app: App): Diagnosis {
  const lacking = lackingEvents(app, readManifest().default_events);
  return lacking.length > 0
    ? failure(`Not subscribed to ${lacking.join(', ')}.`, `Subscribe at ${app.settingsUrl}/permissions.`)
    : ok('All that app.yml asks for.');
}

async function checkInstallations(
  octokit: Octokit,
  app: App,
  allowedOwners: readonly string[],
): Promise<Diagnosis> {
  const listed = await octokit.paginate(octokit.rest.apps.listInstallations, { per_page: 100 });
  const all = listed.map(({ account, ...installation }) => ({
    ...installation,
    owner: (account && ('login' in account ? account.login : undefined)) ?? 'an enterprise',
  }));
  if (all.length === 0)
    return failure('It is installed nowhere.', `Choose repositories at ${app.installUrl}.`);
  const served = all.filter(({ owner }) => isServed(owner, allowedOwners, app));
  const ignored = all.filter((installation) => !served.includes(installation));
  const names = (some: typeof all): string => some.map(({ owner }) => owner).join(', ');

  const faults = served.flatMap(({ owner, html_url: page, suspended_at: suspendedAt, ...grant }) => {
    const pending = [...lackingPermissions(grant, app.permissions), ...lackingEvents(grant, app.events)];
    if (suspendedAt) return { message: `${owner} has it suspended.`, remedy: `Unsuspend it at ${page}.` };
    if (pending.length === 0) return [];
    return {
      message: `${owner} has yet to approve ${pending.join(', ')}.`,
      remedy: `An owner approves at ${page}.`,
    };
  });
  if (faults.length > 0)
    return failure(
      faults.map(({ message }) => message).join('\n'),
      faults.map(({ remedy }) => remedy).join('\n'),
    );
  if (ignored.length > 0) {
    return (served.length > 0 ? caution : failure)(
      `Serves ${names(served) || 'nobody'}, and ignores ${names(ignored)}.`,
      'List every account to serve in FIXWRIGHT_ALLOWED_OWNERS, and uninstall it from the others.',
    );
  }
  if (allowedOwners.includes('*')) {
    return caution(
      `Serves ${names(served)}, and anyone else who can install it.`,
      'Name the accounts in FIXWRIGHT_ALLOWED_OWNERS in place of *.',
    );
  }
  return ok(`Serves ${names(served)}.`);
}
