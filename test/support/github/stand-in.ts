import { setTimeout as sleep } from 'node:timers/promises';
import { Clock } from '../../../src/demo/github/clock.ts';
import type { RequestHook } from '../../../src/demo/github/listener.ts';
import type {
  App,
  InstallationRecord,
  InstallationToken,
  Permissions,
  User,
} from '../../../src/demo/github/records.ts';
import {
  FIRST_ROUND_ROUTES,
  startGitHubServer,
  type GitHubServer,
  type ServerOptions,
} from '../../../src/demo/github/server.ts';
import { gitTarget } from '../../../src/demo/github/smart-http.ts';
import type { SentDelivery } from '../../../src/demo/github/webhooks.ts';
import type { World } from '../../../src/demo/github/world.ts';
import { createRepository, install, type RepositoryOptions } from './activity/repositories.ts';
import { ControlledWebhooks } from './controlled-webhooks.ts';
import { describeState } from './describe-state.ts';
import { Faults, withFaults } from './faults.ts';
import { installHooks, servePush } from './git-push.ts';
import { Registrations, type SubmittedManifest } from './registration-pages.ts';
import { RepositoryDriver } from './repository-driver.ts';
import { appSetupRoutes, manifestRoute } from './routes/app-setup.ts';
import { branchRoute } from './routes/branches.ts';
import { changeRoutes } from './routes/changes.ts';
import { checkResultRoutes } from './routes/check-results.ts';
import { commentRoutes } from './routes/comments.ts';
import { gitObjectRoutes } from './routes/git-objects.ts';
import { downloadLog, jobRoutes } from './routes/jobs.ts';
import { labelRoutes } from './routes/labels.ts';
import { mergeabilityRoute } from './routes/mergeability.ts';
import { reviewRequestRoute } from './routes/review-requests.ts';
import { reviewRoutes } from './routes/reviews.ts';
import { toExchange, type ApiExchange } from './traffic.ts';
import { Uploads } from './uploads.ts';

export type { Files } from '../../../src/demo/github/bare-repository.ts';
export type {
  CheckRun,
  CommentRecord,
  IssueRecord,
  PullRecord,
  ReviewRecord,
  ReviewComment,
} from '../../../src/demo/github/records.ts';
export type {
  SentDelivery,
  ApiExchange,
  InstallationToken,
  Permissions,
  RepositoryDriver,
  RepositoryOptions,
  User,
};

const POLL_MS = 60;

/** What only follow-ups, repairs, `doctor`, registration and the tests themselves ask for. */
const FURTHER_ROUTES = [
  ...appSetupRoutes,
  branchRoute,
  ...labelRoutes,
  ...commentRoutes,
  ...reviewRoutes,
  ...gitObjectRoutes,
  ...checkResultRoutes,
  ...jobRoutes,
  ...changeRoutes,
  reviewRequestRoute,
];

export interface GitHubOptions extends Pick<ServerOptions, 'permissions' | 'slug' | 'owner' | 'tls'> {
  webhookUrl?: string;
}

/** The state that the tests' stand-in keeps beside the server's. */
interface Controls {
  faults: Faults;
  traffic: ApiExchange[];
  webhooks: ControlledWebhooks;
  registrations: Registrations;
  uploads: Uploads;
}

/** Starts the demo's GitHub server with the rest of the API, people to act on it, faults and a record of its traffic. */
export async function startGitHub({ webhookUrl, ...options }: GitHubOptions = {}): Promise<GitHubStandIn> {
  const controls: Controls = {
    faults: new Faults(),
    traffic: [],
    webhooks: new ControlledWebhooks(new Clock()),
    registrations: new Registrations(),
    uploads: new Uploads(),
  };
  controls.webhooks.url = webhookUrl;
  const server = await startGitHubServer({
    ...options,
    routes: [
      mergeabilityRoute,
      ...FIRST_ROUND_ROUTES,
      ...FURTHER_ROUTES,
      manifestRoute(controls.registrations),
    ],
    hook: controlledBy(controls),
    webhooks: controls.webhooks,
  });
  await installHooks(server.world.directory);
  return new GitHubStandIn(server, controls);
}

/** Serves pushes, uploads, job logs and the registration's pages too, applies the faults, and records what the API answered. */
function controlledBy({ faults, traffic, uploads, registrations }: Controls): RequestHook {
  return async (world, call, answer) => {
    const { method, path, body } = call;
    const reply = await withFaults(faults, { method, path, body }, async () => {
      if (call.isApi) return uploads.withHtml(world, call, await answer());
      const git = gitTarget(call);
      if (!git)
        return registrations.serve(world, call) ?? uploads.serve(world, call) ?? downloadLog(world, path);
      return git.service === 'git-receive-pack' ? servePush(world, call) : answer();
    });
    if (call.isApi) traffic.push(toExchange(call, reply, world.clock.timestamp()));
    return reply;
  };
}

export class GitHubStandIn {
  readonly url: string;
  readonly apiUrl: string;
  /** The variables that point the App here. */
  readonly env: Record<'APP_ID' | 'PRIVATE_KEY' | 'WEBHOOK_SECRET' | 'GHE_HOST' | 'GHE_PROTOCOL', string>;
  /** The login under which the App writes. */
  readonly bot: string;
  /** May be changed at any time. */
  readonly app: Pick<App, 'permissions' | 'events'>;
  readonly clock: Clock;
  readonly webhooks: Pick<
    ControlledWebhooks,
    'deliveries' | 'attempts' | 'hold' | 'takeHeld' | 'release' | 'send' | 'useNextId' | 'settled'
  >;
  readonly faults: Faults;
  /** Every API request with its response, in the order answered. */
  readonly traffic: ApiExchange[];
  readonly tokens: readonly InstallationToken[];
  readonly uploads: Uploads;
  readonly #world: World;
  readonly #server: GitHubServer;
  readonly #registrations: Registrations;

  constructor(server: GitHubServer, controls: Controls) {
    const { world } = server;
    this.#world = world;
    this.#server = server;
    this.url = world.url;
    this.apiUrl = world.apiUrl;
    this.bot = world.app.bot.login;
    this.app = world.app;
    this.clock = world.clock;
    this.webhooks = controls.webhooks;
    this.faults = controls.faults;
    this.traffic = controls.traffic;
    this.#registrations = controls.registrations;
    this.tokens = world.tokens;
    this.uploads = controls.uploads;
    this.env = {
      APP_ID: String(world.app.id),
      PRIVATE_KEY: server.privateKey,
      WEBHOOK_SECRET: world.webhooks.secret,
      GHE_HOST: new URL(world.url).host,
      GHE_PROTOCOL: new URL(world.url).protocol.slice(0, -1),
    };
  }

  get webhookUrl(): string | undefined {
    return this.#world.webhooks.url;
  }

  set webhookUrl(url: string | undefined) {
    this.#world.webhooks.url = url;
  }

  /** Finds or creates an account. Its `token` is a personal access token. */
  createUser(login: string, type?: User['type']): User {
    return this.#world.ensureUser(login, type);
  }

  /** Looking the account up then gives 404, and what it wrote shows `ghost` or null as its author. */
  deleteUser(login: string, shownAs: 'ghost' | 'null' = 'ghost'): void {
    this.#world.ensureUser(login).deletedAs = shownAs;
  }

  /** By default private, with the App installed and the collaborators `maintainer` and `triager`. */
  createRepository(options: RepositoryOptions = {}): RepositoryDriver {
    return new RepositoryDriver(createRepository(this.#world, options));
  }

  /** Uploads a file as dropping it into one of the repository's comments does, and returns its address. */
  attach(repository: RepositoryDriver, name: string, content: Buffer | string): string {
    return this.url + this.uploads.add(repository.id, name, content);
  }

  /** Installs the App on repositories of one owner, made with `installed: false`, and announces it. */
  async install(...repositories: RepositoryDriver[]): Promise<SentDelivery[]> {
    const world = this.#world;
    const repos = world.repos.filter((repo) => repositories.some(({ id }) => id === repo.id));
    const { deliveries, sent } = world.webhooks.during(() => install(world, repos));
    await sent;
    return deliveries;
  }

  /** Removes the App from all of the owner's repositories. */
  uninstall(owner = this.#world.app.owner.login): void {
    this.#world.uninstall(this.#world.ensureUser(owner, 'Organization'));
  }

  /** May be changed at any time. */
  installation(owner = this.#world.app.owner.login): InstallationRecord {
    return this.#world.installation(this.#world.ensureUser(owner, 'Organization'));
  }

  /** The code that GitHub would hand back, for a test with no browser. */
  createManifestCode(): string {
    return this.#registrations.createCode(this.#world);
  }

  get submittedManifests(): readonly SubmittedManifest[] {
    return this.#registrations.submitted;
  }

  /** Resolves with the predicate's first truthy result. The time-out's error shows what happened instead. */
  async waitFor<T>(
    predicate: () => T | Promise<T>,
    { timeoutMs = 60_000 } = {},
  ): Promise<Exclude<T, false | null | undefined>> {
    const deadlineMs = performance.now() + timeoutMs;
    for (;;) {
      const result = await predicate();
      if (result) return result as Exclude<T, false | null | undefined>;
      if (performance.now() > deadlineMs || !this.#server.isListening()) {
        const state = describeState(this.#world, this.traffic);
        throw new Error(`Gave up waiting (limit ${timeoutMs} ms) for ${predicate.toString()}\n\n${state}`);
      }
      await sleep(POLL_MS);
    }
  }

  close(): Promise<void> {
    return this.#server.close();
  }
}
