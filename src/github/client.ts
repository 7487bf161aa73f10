import type { Logger } from 'pino';
import { Probot, ProbotOctokit } from 'probot';
import type { Redactor } from '../config/redact.ts';
import type { AppCredentials } from '../config/settings.ts';
import { fencedFetch, fetchWithDeadline, persist, unlessMissing, type RepoApi } from './api.ts';
import type { Origin } from './origin.ts';

export interface AppIdentity {
  id: number;
  /** People mention the App as `@slug`; its commits and comments are by `slug[bot]`. */
  slug: string;
  owner: string | undefined;
}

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
    const Octokit = ProbotOctokit.defaults((given: OctokitOptions) => ({
      ...given,
      // Probot gives its token requests no base URL, so a renewal would go to github.com from any server.
      auth: { ...given.auth, request: given.auth?.request?.defaults({ baseUrl: apiUrl }) },
      retry: { enabled: false },
      throttle: { ...given.throttle, enabled: paced, onRateLimit: decline, onSecondaryRateLimit: decline },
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

  /** With `assertHeld`, nothing is written unless it has just passed. */
  async repository(
    { installationId, owner, name }: Pick<Origin, 'installationId' | 'owner' | 'name'>,
    signal: AbortSignal,
    assertHeld?: () => Promise<void>,
  ): Promise<RepoApi> {
    const octokit = await this.probot.auth(installationId);
    octokit.hook.before('request', (request) => {
      if (assertHeld && request.method !== 'GET')
        request.request = { ...request.request, fetch: fencedFetch(assertHeld) };
    });
    const renewToken = (): Promise<unknown> =>
      octokit.auth({ type: 'installation', installationId, refresh: true });
    return {
      rest: octokit.rest,
      paginate: octokit.paginate,
      repo: { owner, repo: name },
      persist: (work) => persist(work, { signal, renewToken }),
    };
  }

  /** A new token, since a cached one may be nearly dead, that can do no more than read one repository. */
  async cloneToken(
    installationId: number,
    scope: { repository_ids: number[] } | { repositories: string[] },
  ): Promise<string> {
    const octokit = await this.probot.auth();
    const request = { installation_id: installationId, permissions: { contents: 'read' as const }, ...scope };
    const { data } = await persist(() => octokit.rest.apps.createInstallationAccessToken(request), {});
    this.#options.redactor.add(data.token);
    return data.token;
  }
}
