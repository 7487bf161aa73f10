import { createHash } from 'node:crypto';
import { homedir, hostname } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { ConfigError } from '../base/errors.ts';
import { readApp, type AppCredentials } from './app-credentials.ts';
import { embeddedSecrets } from './embedded-secrets.ts';
import { mapLimits, type Limits } from './limits.ts';
import { readModel, type ModelChoice } from './model-settings.ts';
import type { DailyCaps, DockerSettings } from './part-settings.ts';
import type { Problem } from './problems.ts';
import { openVariables, type VariableSource } from './variable-source.ts';
import {
  CAP_VARIABLES,
  capVariable,
  CONTROL_VARIABLES,
  GITHUB_VARIABLES,
  isSecret,
  NETWORK_VARIABLES,
  PROCESS_VARIABLES,
  SANDBOX_VARIABLES,
  SERVER_VARIABLES,
  VARIABLES,
  type LogLevel,
  type ReviewStart,
} from './variables.ts';

export type { AppCredentials } from './app-credentials.ts';
export { saveToEnvFile } from './env-file.ts';

const GIB = 1024 ** 3;

export interface Settings extends ModelChoice {
  /** Undefined when the credentials are absent or faulty; `configuredApp` tells the two apart. */
  app: AppCredentials | undefined;
  /** Why the credentials cannot be used. It is not thrown at once, because only `serve` needs them. */
  appProblem?: string;
  github: {
    apiUrl: string;
    webUrl: string;
    token?: string;
    organization?: string;
    /** In lower case. Empty means the App's owner. */
    allowedOwners: string[];
  };
  server: {
    host: string;
    port: number;
    webhookPath: string;
    publicUrl?: string;
    webhookProxyUrl?: string;
    adminToken?: string;
  };
  docker: DockerSettings;
  store: { databaseUrl?: string; dataDir: string };
  dataDir: string;
  concurrency: number;
  cacheBytes: number;
  reviewFrom: ReviewStart;
  limitCaps: Partial<Limits>;
  dailyCaps: DailyCaps;
  learnsWhenIdle: boolean;
  /** Zero keeps runs for ever. */
  retentionDays: number;
  /** Lent to setup on a trusted commit only. `files` maps a path within the home folder to its content. */
  setupSecrets: { env: Record<string, string>; files: Record<string, string> };
  sandboxEnv: Record<string, string>;
  /** Tokens by host. */
  gitCredentials: Record<string, string>;
  logLevel: LogLevel;
  /** Every secret value above, for redaction. */
  secrets: string[];
}

interface SettingsOptions {
  /** Default: this process's. */
  env?: Record<string, string | undefined>;
  /** Default: `.env` in the working directory. */
  envFile?: string | false;
  /** Tolerates faulty server variables, for commands run in a project with its own `PORT` or `DATABASE_URL`. */
  ignoreServer?: boolean;
}

/** Throws one `ConfigError` that lists every mistake, except those in the App's credentials. */
export function loadSettings(options: SettingsOptions = {}): Settings {
  const source = openVariables(options.env ?? process.env, options.envFile ?? '.env');
  const problems = [...source.problems];
  const { app, problems: appProblems } = readApp(source);
  const server = source.read(SERVER_VARIABLES, options.ignoreServer ? [] : problems);
  const local = source.read(PROCESS_VARIABLES, problems);
  const sandbox = source.read(SANDBOX_VARIABLES, problems);
  const network = source.read(NETWORK_VARIABLES, problems);
  const caps = source.read(CAP_VARIABLES, problems);
  const controls = source.read(CONTROL_VARIABLES, problems);
  const dataDir = local.FIXWRIGHT_DATA_DIR ?? defaultDataDir(source);

  const settings = {
    app,
    appProblem: appProblems.length > 0 ? source.error(appProblems).message : undefined,
    github: readGitHub(source, problems),
    server: {
      host: server.HOST,
      port: server.PORT,
      webhookPath: server.WEBHOOK_PATH,
      publicUrl: server.FIXWRIGHT_PUBLIC_URL,
      webhookProxyUrl: server.WEBHOOK_PROXY_URL,
      adminToken: server.FIXWRIGHT_ADMIN_TOKEN,
    },
    ...readModel(source, problems),
    docker: {
      host: sandbox.DOCKER_HOST,
      certPath: sandbox.DOCKER_CERT_PATH,
      configDirectory: sandbox.DOCKER_CONFIG ?? join(homedir(), '.docker'),
      instance: sandbox.FIXWRIGHT_INSTANCE ?? defaultInstance(dataDir),
      memoryMb: sandbox.FIXWRIGHT_SANDBOX_MEMORY_MB,
      cpus: sandbox.FIXWRIGHT_SANDBOX_CPUS,
      testCpus: sandbox.FIXWRIGHT_TEST_CPUS,
      processes: sandbox.FIXWRIGHT_SANDBOX_PROCESSES,
      baseImage: sandbox.FIXWRIGHT_BASE_IMAGE,
      allowHosts: network.FIXWRIGHT_ALLOW_HOSTS,
      upstreamProxy: network.HTTPS_PROXY,
      noProxy: network.NO_PROXY,
      caCertificates: network.NODE_EXTRA_CA_CERTS,
    },
    store: { databaseUrl: server.DATABASE_URL, dataDir },
    dataDir,
    concurrency: server.FIXWRIGHT_CONCURRENCY,
    cacheBytes: Math.round(local.FIXWRIGHT_CACHE_GB * GIB),
    reviewFrom: local.FIXWRIGHT_REVIEW_FROM,
    limitCaps: mapLimits((_, name) => caps[capVariable(name)]),
    dailyCaps: {
      repository: controls.FIXWRIGHT_DAILY_USD_PER_REPOSITORY,
      installation: controls.FIXWRIGHT_DAILY_USD_PER_INSTALLATION,
    },
    learnsWhenIdle: controls.FIXWRIGHT_LEARN_WHEN_IDLE,
    retentionDays: controls.FIXWRIGHT_RETENTION_DAYS,
    setupSecrets: {
      env: lendVariables('FIXWRIGHT_SETUP_ENV', network.FIXWRIGHT_SETUP_ENV, source, problems),
      files: network.FIXWRIGHT_SETUP_HOME ?? {},
    },
    sandboxEnv: lendVariables('FIXWRIGHT_SANDBOX_ENV', network.FIXWRIGHT_SANDBOX_ENV, source, problems),
    gitCredentials: Object.fromEntries(network.FIXWRIGHT_GIT_TOKENS),
    logLevel: local.LOG_LEVEL,
  };
  const secrets = secretsOf(settings, source);
  for (const [name, value] of Object.entries(settings.sandboxEnv)) {
    if (!secrets.includes(value) && embeddedSecrets(value).length === 0) continue;
    problems.push(
      source.problem(
        'FIXWRIGHT_SANDBOX_ENV',
        `${name} holds a secret, which the model would read. List it in FIXWRIGHT_SETUP_ENV instead.`,
      ),
    );
  }
  if (problems.length > 0) throw source.error(problems);
  return { ...settings, secrets };
}

/** Undefined when no credential is set, so that registration can be offered. Throws when they are faulty. */
export function configuredApp(settings: Settings): AppCredentials | undefined {
  if (settings.appProblem !== undefined) throw new ConfigError(settings.appProblem);
  return settings.app;
}

export function requireApp(settings: Settings): AppCredentials {
  const app = configuredApp(settings);
  if (app) return app;
  throw new ConfigError(
    'No GitHub App is configured. Run "fixwright serve" to register one, or set APP_ID, PRIVATE_KEY and WEBHOOK_SECRET.',
  );
}

function readGitHub(source: VariableSource, problems: Problem[]): Settings['github'] {
  const values = source.read(GITHUB_VARIABLES, problems);
  const server = values.GHE_HOST && `${values.GHE_PROTOCOL}://${values.GHE_HOST}`;
  return {
    apiUrl: server ? `${server}/api/v3` : 'https://api.github.com',
    webUrl: server ?? 'https://github.com',
    token: values.GITHUB_TOKEN ?? values.GH_TOKEN,
    organization: values.GH_ORG,
    allowedOwners: values.FIXWRIGHT_ALLOWED_OWNERS.map((owner) => owner.toLowerCase()),
  };
}

function lendVariables(
  key: string,
  names: string[],
  source: VariableSource,
  problems: Problem[],
): Record<string, string> {
  const lent: Record<string, string> = {};
  for (const name of names) {
    const value = source.get(name);
    if (value !== undefined) lent[name] = value;
    else problems.push(source.problem(key, `${name} is not set. Set it, or take it off this list.`));
  }
  return lent;
}

function defaultDataDir(source: VariableSource): string {
  // A relative path would land in whichever repository the command runs in.
  const absolute = (name: string): string | undefined => [source.get(name) ?? ''].find(isAbsolute);
  return join(
    absolute('XDG_DATA_HOME') ?? join(absolute('HOME') ?? homedir(), '.local', 'share'),
    'fixwright',
  );
}

function defaultInstance(dataDir: string): string {
  return createHash('sha256').update(`${hostname()}\0${dataDir}`).digest('hex').slice(0, 12);
}

function secretsOf(settings: Omit<Settings, 'secrets'>, source: VariableSource): string[] {
  const { env, files } = settings.setupSecrets;
  const urls = ['DATABASE_URL', 'OPENAI_BASE_URL', 'ANTHROPIC_BASE_URL', 'DOCKER_HOST'].map((name) =>
    source.get(name),
  );
  const carriers = [...urls, settings.docker.upstreamProxy, ...Object.values(env), ...Object.values(files)];
  const secrets = [
    ...[...VARIABLES.keys()].filter(isSecret).map((name) => source.get(name)),
    settings.app?.privateKey,
    ...Object.values(env),
    ...Object.values(settings.gitCredentials),
    ...carriers.flatMap((text) => embeddedSecrets(text ?? '')),
  ];
  return [...new Set(secrets.filter((secret) => secret !== undefined))];
}
