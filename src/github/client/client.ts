import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { Probot, ProbotOctokit } from 'probot';
import { messageOf } from '../../base/errors.ts';
import type { Redactor } from '../../base/redact.ts';
import type { AppCredentials } from '../../config/settings.ts';
import {
  fencedFetch,
  fetchWithDeadline,
  isRefusal,
  persist,
  httpStatusOf,
  UninstalledError,
  unlessMissing,
  type RepoApi,
} from './api.ts';
import { connectWithToken } from './token-client.ts';
import { createWritePace } from './write-pace.ts';

/** For this long, some of GitHub's servers may not know a new token yet. */
const NEW_TOKEN_MS = 10_000;

export interface AppIdentity {
  id: number;
  /** People mention the App as `@slug`; its commits and comments are by `slug[bot]`. */
  slug: string;
  owner: string | undefined;
}

export interface RepositoryAddress {
  installationId: number;
  owner: string;
  name: string;
}

type TokenScope = { repository_ids: number[] } | { repositories: string[] };

interface OctokitOptions {
  throttle?: object;
  auth?: { request?: ProbotOctokit['request'] };
}

interface Options {
  credentials: AppCredentials;
  apiUrl: string;
  logger: Logger;
  redactor: Redactor;
  /** Whether writes are spaced out, as GitHub asks. */
  paced: boolean;
}

/** The App's connection to GitHub. */
export class AppClient {
  readonly probot: Probot;
  readonly #options: Options;
  #identity: AppIdentity | undefined;

  constructor(options: Options) {
    const { credentials, apiUrl, logger, paced } = options;
    this.#options = options;
    // The plugins' own retries would repeat a POST that had in fact succeeded; `persist` retries instead.
    const decline = (): boolean => false;
    const write = paced ? createWritePace() : undefined;
    const limits = { enabled: paced, write, onRateLimit: decline, onSecondaryRateLimit: decline };
    const Octokit = ProbotOctokit.defaults((given: OctokitOptions) => ({
      ...given,
      // Probot gives its token requests no base URL, so a renewal would go to github.com from any server.
      auth: { ...given.auth, request: given.auth?.request?.defaults({ baseUrl: apiUrl }) },
      retry: { enabled: false },
      throttle: { ...given.throttle, ...limits },
    }));
    this.probot = new Probot({
      appId: credentials.id,
      privateKey: credentials.privateKey,
      secret: credentials.webhookSecret,
      baseUrl: apiUrl,
      log: logger,
      request: { fetch: fetchWithDeadline },
      Octokit,
    });
  }

  async identity(): Promise<AppIdentity> {
    if (this.#identity) return this.#identity;
    const octokit = await this.probot.auth();
    // Without an answer the App has no known owner, so only FIXWRIGHT_ALLOWED_OWNERS admits anyone.
    const data = (await persist(() => unlessMissing(octokit.rest.apps.getAuthenticated()), {}))?.data;
    const owner = data?.owner && 'login' in data.owner ? data.owner.login : undefined;
    return (this.#identity = { id: this.#options.credentials.id, slug: data?.slug ?? 'fixwright', owner });
  }

  /** With `assertHeld`, every write is sent only after that check has passed. */
  async repository(
    { installationId, owner, name }: RepositoryAddress,
    signal: AbortSignal,
    assertHeld?: () => Promise<void>,
  ): Promise<RepoApi> {
    const repo = { owner, repo: name };
    const octokit = await this.probot.auth(installationId);
    octokit.hook.before('request', (request) => {
      if (assertHeld && request.method !== 'GET')
        request.request = { ...request.request, fetch: fencedFetch(assertHeld) };
    });
    const token = (refresh = false): Promise<unknown> =>
      octokit.auth({ type: 'installation', installationId, refresh }).catch(explainTokenRefusal);
    octokit.hook.wrap('request', async (send, request) => {
      // The token is fetched first, so that its refusal is not taken for the answer to the request.
      const { createdAt } = (await token()) as { createdAt: string };
      try {
        return await send(request);
      } catch (error) {
        const isNew = (): boolean => Date.now() - Date.parse(createdAt) < NEW_TOKEN_MS;
        if (!looksUnauthorized(error) || !isNew()) throw error;
        // "Not found" is often a true answer, so nothing is waited for once the repository itself is found.
        while (isNew() && !(await this.#showsRepository(installationId, repo)))
          await sleep(1000, undefined, { signal });
        return send(request);
      }
    });
    return {
      rest: octokit.rest,
      paginate: octokit.paginate,
      graphql: octokit.graphql,
      repo,
      persist: (work) => persist(work, { signal, renewToken: () => token(true) }),
    };
  }

  async #showsRepository(installationId: number, repo: RepoApi['repo']): Promise<boolean> {
    const octokit = await this.probot.auth(installationId);
    return octokit.rest.repos.get(repo).then(
      () => true,
      (error: unknown) => !looksUnauthorized(error),
    );
  }

  /** A token that can only read one repository. It is always new, since a cached one may be about to expire. */
  cloneToken(installationId: number, scope: TokenScope): Promise<string> {
    return this.#narrowToken(installationId, scope, { contents: 'read' });
  }

  /** An API that can only read, and to which every other private repository does not exist. */
  async confinedRepository(
    { installationId, repositoryId, owner, name }: RepositoryAddress & { repositoryId: number },
    signal: AbortSignal,
  ): Promise<RepoApi> {
    const permissions = { contents: 'read', issues: 'read', pull_requests: 'read' } as const;
    const token = await this.#narrowToken(installationId, { repository_ids: [repositoryId] }, permissions);
    const { rest, paginate, graphql } = connectWithToken({ apiUrl: this.#options.apiUrl, token });
    const repo = { owner, repo: name };
    const knownByMs = Date.now() + NEW_TOKEN_MS;
    const isUnknown = (error: unknown): boolean => httpStatusOf(error) === 401 || looksUnauthorized(error);
    while (Date.now() < knownByMs && (await rest.repos.get(repo).then(() => false, isUnknown)))
      await sleep(1000, undefined, { signal });
    return { rest, paginate, graphql, repo, persist: (work) => persist(work, { signal }) };
  }

  async #narrowToken(
    installationId: number,
    scope: TokenScope,
    permissions: Record<string, 'read'>,
  ): Promise<string> {
    const octokit = await this.probot.auth();
    const request = { installation_id: installationId, permissions, ...scope };
    const { data } = await persist(
      () => octokit.rest.apps.createInstallationAccessToken(request).catch(explainTokenRefusal),
      {},
    );
    this.#options.redactor.add(data.token);
    return data.token;
  }
}

/** Whether the App works for this owner. `allowedOwners` is in lower case. Empty means the App's owner, `*` everyone. */
export function isServed(
  owner: string,
  allowedOwners: readonly string[],
  app: Pick<AppIdentity, 'owner'>,
): boolean {
  const owners = allowedOwners.length > 0 ? allowedOwners : [app.owner?.toLowerCase()];
  return owners.includes('*') || owners.includes(owner.toLowerCase());
}

/** Whether this may be the answer of a server that does not know the token yet. Octokit itself waits out a 401. */
function looksUnauthorized(error: unknown): boolean {
  return (
    httpStatusOf(error) === 404 || (httpStatusOf(error) === 403 && /not accessible/.test(messageOf(error)))
  );
}

function explainTokenRefusal(error: unknown): never {
  throw isRefusal(error) ? new UninstalledError({ cause: error }) : error;
}
