// Reads what the operator typed on the registration page.
import ipaddr from 'ipaddr.js';
import { ConfigError } from '../../base/errors.ts';
import type { Settings } from '../../config/settings.ts';

export interface WebhookAddress {
  webhookUrl: string;
  /** Where people reach the server. A relay carries only webhooks, so it gives none. */
  publicUrl?: string;
  relayUrl?: string;
}

/** Takes the server's address, its webhook's address or a relay. Throws `ConfigError` for one that GitHub cannot reach. */
export function readAddress(
  typed: string,
  { server, github }: Pick<Settings, 'server' | 'github'>,
): WebhookAddress {
  const text = typed.trim();
  const url = URL.parse(text.includes('://') ? text : `https://${text}`);
  if (!url || !['http:', 'https:'].includes(url.protocol))
    throw new ConfigError('Give a web address, such as https://fixwright.example.com.');
  const path = url.pathname.replace(/\/+$/, '');
  if (url.hostname === 'smee.io' && ['', '/new'].includes(path))
    throw new ConfigError('Open the relay first, and paste the address that it leads to.');
  if (url.hostname === 'smee.io' || url.origin + path === server.webhookProxyUrl)
    return { webhookUrl: url.origin + path, relayUrl: url.origin + path };

  const remedy = "Give this server's public address, or a relay.";
  const range = rangeOf(url.hostname);
  if (range === 'loopback' || range === 'unspecified')
    throw new ConfigError(`GitHub cannot reach ${url.hostname}, which is only this machine. ${remedy}`);
  // An Enterprise Server is often on the same private network.
  if (range !== 'unicast' && github.webUrl === 'https://github.com')
    throw new ConfigError(`GitHub cannot reach ${url.hostname}, which is a private address. ${remedy}`);

  const webhookPath = server.webhookPath.replace(/\/$/, '');
  const prefix = path.endsWith(webhookPath) ? path.slice(0, path.length - webhookPath.length) : path;
  // A user name or a query, which a proxy may ask for, stays with the webhook and out of links.
  url.pathname = prefix + server.webhookPath;
  url.hash = '';
  return { webhookUrl: url.href, publicUrl: url.origin + prefix };
}

/** A name other than `localhost` is taken to be public, since only GitHub knows what it resolves to. */
function rangeOf(hostname: string): string {
  if (/(^|\.)localhost\.?$/.test(hostname)) return 'loopback';
  const address = hostname.replace(/^\[|\]$/g, '');
  return ipaddr.isValid(address) ? ipaddr.process(address).range() : 'unicast';
}

/** Takes `acme`, `@acme` or the address of any of its pages. Empty means the operator's own account. */
export function readOrganization(typed: string, githubUrl: string): string {
  const text = typed.trim().replace(/^@/, '');
  if (text === '') return '';
  const url = /[./]/.test(text) ? URL.parse(text.includes('://') ? text : `https://${text}`) : undefined;
  const isOnGitHub = url?.host.replace(/^www\./, '') === new URL(githubUrl).host;
  const [first, second] = isOnGitHub ? (url?.pathname.split('/').slice(1) ?? []) : [text];
  const name = first === 'orgs' || first === 'organizations' ? (second ?? first) : first;
  if (name && /^[\w-]+$/.test(name)) return name;
  throw new ConfigError(
    `Give the organization's name as in its address, such as acme for ${githubUrl}/acme.`,
  );
}
