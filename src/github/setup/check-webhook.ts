import { failure, ok, caution, type Diagnosis } from '../../base/diagnosis.ts';
import type { Settings } from '../../config/settings.ts';
import { unlessMissing, type Octokit } from '../client/api.ts';

/**
 * A shorter secret gets a warning. That covers Probot's former default, "development"; registration makes one of 40.
 */
const SHORTEST_SECRET = 16;

/** GitHub never shows the secret, so only the answer to the latest delivery can tell that it matches. */
export async function checkWebhook(
  { rest: { apps } }: Octokit,
  { publicUrl, webhookPath, webhookProxyUrl }: Settings['server'],
  secret: string,
  page: string,
): Promise<Diagnosis> {
  const config = (await unlessMissing(apps.getWebhookConfigForApp()))?.data;
  const expected = webhookProxyUrl ?? `${publicUrl ?? 'https://YOUR-HOST'}${webhookPath}`;
  const setUrl = `Set the webhook URL to ${expected} at ${page}.`;
  const url = URL.parse(config?.url ?? '');
  if (!config || !url) return failure('The App has no active webhook.', setUrl);
  // The URL is shown without its query and user part, which may hold a password for a proxy.
  const shown = url.origin + url.pathname;

  if (webhookProxyUrl && shown.replace(/\/$/, '') !== webhookProxyUrl)
    return failure(`GitHub sends to ${shown}, and the App listens to ${webhookProxyUrl}.`, setUrl);
  if (!webhookProxyUrl && url.hostname === 'smee.io')
    return failure(
      'GitHub sends to a relay that the App does not listen to.',
      `Set WEBHOOK_PROXY_URL=${shown}.`,
    );
  if (!config.secret)
    return failure(
      'GitHub has no secret, so every delivery is refused.',
      `Enter WEBHOOK_SECRET's value at ${page}.`,
    );
  if (config.content_type === 'form')
    return failure('GitHub sends forms, not JSON.', 'Set content_type to json with PATCH /app/hook/config.');

  const log = await unlessMissing(apps.listWebhookDeliveries({ per_page: 1 }));
  const newest = log?.data[0];
  // GitHub pings an App as it creates it, which is before this server has the secret or a route for webhooks.
  const latest = newest?.event === 'ping' && newest.status_code === 404 ? undefined : newest;
  const hasArrived = latest !== undefined && latest.status_code >= 200 && latest.status_code < 300;
  // A proxy may rewrite the path, so a delivery that arrived outweighs one that looks wrong.
  if (!webhookProxyUrl && !hasArrived && !url.pathname.endsWith(webhookPath))
    return failure(`GitHub sends to ${shown}, and the App listens at ${webhookPath}.`, setUrl);
  if (latest && !hasArrived) {
    const { status_code: code, status, delivered_at: at } = latest;
    const remedy =
      code === 400 || code === 401
        ? `The secrets probably differ. Enter WEBHOOK_SECRET's value at ${page}.`
        : `Start the App, and check that ${shown} leads to it from the internet.`;
    return failure(
      `The latest delivery to ${shown}, at ${at}, failed: ${code || ''} ${status}.`.replace('  ', ' '),
      `${remedy} To test it, redeliver one at ${page}/advanced.`,
    );
  }

  if (secret.length < SHORTEST_SECRET) {
    return caution(
      'WEBHOOK_SECRET is short enough to guess, and whoever does can act as any maintainer.',
      `Make one with "openssl rand -hex 20", and enter it at ${page} too.`,
    );
  }
  if (String(config.insecure_ssl) === '1')
    return caution(
      `GitHub does not verify the certificate of ${url.host}.`,
      `Enable SSL verification at ${page}.`,
    );
  if (!webhookProxyUrl && publicUrl && new URL(publicUrl).origin !== url.origin)
    return caution(
      `GitHub sends to ${shown}, which is not at FIXWRIGHT_PUBLIC_URL.`,
      `Unless that is meant: ${setUrl}`,
    );
  if (!log)
    return caution(
      'This server shows no log of deliveries, so those missed while the App is down are not fetched.',
      'Upgrade GitHub Enterprise Server.',
    );
  if (webhookProxyUrl) return ok(`${shown}, a relay, which hides whether the secret matches.`);
  if (!publicUrl)
    return caution('Comments will not link to the run viewer.', `Set FIXWRIGHT_PUBLIC_URL=${url.origin}.`);
  return ok(
    latest
      ? `${shown} took the latest delivery, at ${latest.delivered_at}.`
      : `${shown}; no event has been sent yet.`,
  );
}
