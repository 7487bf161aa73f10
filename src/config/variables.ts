// The operator's environment variables. Messages, the reference page and .env.example derive from here.
import { z } from 'zod';
import {
  flag,
  dollarAmount,
  hostName,
  imageName,
  listOf,
  matching,
  oneOf,
  readAs,
  readDecimal,
  text,
  variableName,
  wholeNumber,
} from './fields.ts';
import { mapLimits, type Limits } from './limits.ts';
import { fileText, folderTexts, localPath } from './local-files.ts';
import type { ModelSettings } from './part-settings.ts';
import { readPrivateKey } from './private-key.ts';

const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

/** Marks a variable whose value is never shown and always redacted. */
function secret(description: string): { description: string; secret: true } {
  return { description, secret: true };
}

function url(protocols: readonly string[], example: string): z.ZodType<string, string> {
  return readAs(
    (value) => (protocols.includes(URL.parse(value)?.protocol.slice(0, -1) ?? '') ? value : undefined),
    `Write a URL such as ${example}.`,
  );
}

function webUrl(example: string): z.ZodType<string, string> {
  return url(['http', 'https'], example).transform((value) => value.replace(/\/+$/, ''));
}

const token = matching(/^[!-~]+$/, 'Paste it again: it holds a space or a character that no token has.');
const account = matching(/^@?[\w-]+$|^\*$/, 'Write the name of a GitHub user or organization.').transform(
  (name) => name.replace(/^@/, ''),
);

const privateKey = readAs(
  readPrivateKey,
  "This is not a whole RSA private key. Use the .pem file from the App's settings page, BEGIN and END lines included.",
);

const price = readAs((value): ModelSettings['price'] => {
  const amounts = value.split(/\s*,\s*|\s+/).map((amount) => readDecimal(amount.replace(/^\$/, '')));
  const [input, cachedInput, output, cacheWrite] = amounts;
  if (input === undefined || cachedInput === undefined || output === undefined) return;
  if (amounts.length === 3) return { input, cachedInput, output };
  return amounts.length === 4 && cacheWrite !== undefined
    ? { input, cachedInput, output, cacheWrite }
    : undefined;
}, 'Write dollars per million input, cached input and output tokens, such as 2,0.2,10. A fourth number prices cache writes.');

/** A comma before a number belongs to a price. */
const modelChoices = listOf(
  z
    .string()
    .transform((entry): { name: string; price?: string } => ({
      name: entry.replace(/=.*/, ''),
      price: /=(.*)/.exec(entry)?.[1],
    }))
    .pipe(
      z.object({
        name: z.string().min(1, 'Write NAME or NAME=PRICE for each model.'),
        price: price.optional(),
      }),
    ),
  /\s+|,(?![\d$.]+(?:[,\s]|$))/,
);

const positiveDecimal = readAs(
  (value) => readDecimal(value) || undefined,
  'Write a number above zero, such as 2 or 1.5, with no unit.',
);

const hostToken = readAs((value): [string, string] | undefined => {
  const [, host, credential] = /^([\w.-]+(?::\d+)?)=(.+)$/.exec(value) ?? [];
  return host && credential ? [host.toLowerCase(), credential] : undefined;
}, 'Write host=token pairs, separated by commas.');

export const APP_VARIABLES = {
  APP_ID: readAs(
    (value) => (/^[1-9]\d{0,14}$/.test(value) ? Number(value) : undefined),
    'Write the number shown as "App ID" on the App\'s settings page, not the client ID.',
  )
    .optional()
    .describe("The App's number."),
  PRIVATE_KEY: privateKey
    .optional()
    .meta(secret("The App's private key: PEM, on several lines or with `\\n` escapes, or in base64.")),
  PRIVATE_KEY_PATH: fileText
    .pipe(privateKey)
    .optional()
    .describe('A file that holds the key, used when `PRIVATE_KEY` is not set.'),
  WEBHOOK_SECRET: text.optional().meta(secret('The secret with which GitHub signs deliveries.')),
};

export const GITHUB_VARIABLES = {
  GHE_HOST: hostName.optional().describe('The host of a GitHub Enterprise Server, with its port if need be.'),
  GHE_PROTOCOL: oneOf(['https', 'http']).default('https').describe('How to reach `GHE_HOST`.'),
  GH_ORG: account.optional().describe('The organization in which to register the App.'),
  GITHUB_TOKEN: token
    .optional()
    .meta(secret('A personal token, for reading issues in `solve`, `locate` and `backtest`.')),
  GH_TOKEN: token.optional().meta(secret('Used when `GITHUB_TOKEN` is not set.')),
  FIXWRIGHT_ALLOWED_OWNERS: listOf(account)
    .default(() => [])
    .describe("The accounts whose repositories are served. By default, the App's owner."),
};

export const SERVER_VARIABLES = {
  HOST: matching(/^[\w.:%-]+$/, 'Write an address to listen on, such as localhost or 0.0.0.0.')
    .refine((host) => !/^[^:]+:\d+$/.test(host), 'Put the port in PORT.')
    .default('localhost')
    .describe('The address to listen on. Use `0.0.0.0` in a container.'),
  PORT: wholeNumber(0, 65_535).default(3000).describe('The port to listen on; 0 takes any free one.'),
  WEBHOOK_PATH: matching(/^\/[^\s?#]*$/, 'Write a path that starts with /.')
    .default('/api/github/webhooks')
    .describe('Where deliveries arrive.'),
  WEBHOOK_PROXY_URL: webUrl('https://smee.io/your-channel')
    .optional()
    .describe('A smee channel that relays deliveries to a machine that GitHub cannot reach.'),
  FIXWRIGHT_PUBLIC_URL: webUrl('https://fixwright.example.com')
    .optional()
    .describe(
      'The address at which GitHub and people reach this server. With it, comments link to the run viewer.',
    ),
  FIXWRIGHT_ADMIN_TOKEN: token
    .optional()
    .meta(secret('Opens the run list, the dashboard and /metrics. Make it long and random.')),
  DATABASE_URL: readAs(
    (value) =>
      /^postgres(ql)?:\/\//.test(value) && URL.canParse(value.replace('@/', '@localhost/'))
        ? value
        : undefined,
    'Write a URL such as postgres://user@host/database, with any symbols in its password percent-encoded.',
  )
    .optional()
    .describe('A PostgreSQL server. Without one, an embedded database lives in the data directory.'),
  FIXWRIGHT_CONCURRENCY: wholeNumber(1, 1000).default(2).describe('Rounds that one worker runs at once.'),
};

/** Each must have a published price, or no limit in dollars would apply to it. */
export const DEFAULT_MODELS = { openAi: 'gpt-6.1-sol', anthropic: 'claude-sonnet-5-5' };

export const MODEL_VARIABLES = {
  OPENAI_API_KEY: token
    .optional()
    .meta(secret('The key for OpenAI, or for the server at `OPENAI_BASE_URL`.')),
  OPENAI_BASE_URL: webUrl('http://localhost:8000/v1').optional().describe('An OpenAI-compatible server.'),
  ANTHROPIC_API_KEY: token
    .optional()
    .meta(secret('The key for Anthropic, or for the server at `ANTHROPIC_BASE_URL`.')),
  ANTHROPIC_BASE_URL: webUrl('https://gateway.example.com')
    // The SDK adds `/v1`, which the addresses of OpenAI's API end in.
    .transform((value) => value.replace(/\/v1$/, ''))
    .optional()
    .describe("A server with Anthropic's Messages API."),
  FIXWRIGHT_MODEL: text
    .optional()
    .describe(
      `The model's name. By default, \`${DEFAULT_MODELS.openAi}\`, or \`${DEFAULT_MODELS.anthropic}\` with Anthropic's API.`,
    ),
  FIXWRIGHT_MODEL_API: oneOf(['responses', 'chat', 'messages'])
    .optional()
    .describe(
      "`responses`, `chat` or `messages`. By default, `responses` on OpenAI's own host, `chat` elsewhere, and `messages` if only Anthropic's variables are set.",
    ),
  FIXWRIGHT_MODEL_CALLS: oneOf(['native', 'text'])
    .default('native')
    .describe(
      '`text` puts the actions in the prompt, for a server or chat template with no function calling.',
    ),
  FIXWRIGHT_MODEL_IMAGES: flag
    .optional()
    .describe('`false` sends no image to any model. The model is told that one was there.'),
  FIXWRIGHT_REASONING_EFFORT: matching(/^[a-z]+$/i, 'Write one word, such as low, medium or high.')
    .toLowerCase()
    .optional()
    .describe('Passed to the model, such as `low` or `high`.'),
  FIXWRIGHT_OUTPUT_TOKENS: wholeNumber(16, 10_000_000)
    .optional()
    .describe('The most tokens in one reply, reasoning included.'),
  FIXWRIGHT_CONTEXT_TOKENS: wholeNumber(1000, 100_000_000)
    .optional()
    .describe(
      "The model's context window, where it is not the published one. Under 16,000, the prompt is shortened.",
    ),
  FIXWRIGHT_PRICE: price
    .optional()
    .describe(
      'Dollars per million input, cached input and output tokens, such as `2,0.2,10`. A fourth number prices cache writes.',
    ),
  FIXWRIGHT_STRONG_MODEL: text
    .optional()
    .describe(
      'A model on the same server for the second attempt after a failure. By default, the same model.',
    ),
  FIXWRIGHT_STRONG_PRICE: price.optional().describe('As `FIXWRIGHT_PRICE`, for `FIXWRIGHT_STRONG_MODEL`.'),
  FIXWRIGHT_REVIEW_MODEL: text
    .optional()
    .describe('A model on the same server for the roles that review a patch. By default, the same model.'),
  FIXWRIGHT_REVIEW_PRICE: price.optional().describe('As `FIXWRIGHT_PRICE`, for `FIXWRIGHT_REVIEW_MODEL`.'),
  FIXWRIGHT_MODELS: modelChoices
    .optional()
    .describe(
      'Other models on the same server that a maintainer may choose with `model=`. Each is NAME, or NAME=PRICE as in `FIXWRIGHT_PRICE`.',
    ),
};

export const SANDBOX_VARIABLES = {
  DOCKER_HOST: matching(
    /^(unix|npipe|tcp|https?|ssh):\/\/\S+$|^[\w.-]+:\d+$/,
    'Write an address such as unix:///var/run/docker.sock or tcp://host:2376.',
  )
    .optional()
    .describe('The Docker engine. By default, the usual local sockets.'),
  DOCKER_CERT_PATH: localPath.optional().describe('The folder of certificates for an engine behind TLS.'),
  DOCKER_CONFIG: localPath
    .optional()
    .describe('The folder whose `config.json` holds registry logins. By default, `~/.docker`.'),
  FIXWRIGHT_INSTANCE: matching(
    /^[a-z0-9][a-z0-9-]{0,39}$/,
    'Write up to 40 small letters, digits and hyphens.',
  )
    .optional()
    .describe(
      "Labels this instance's containers. By default, derived from the host name and data directory.",
    ),
  FIXWRIGHT_BASE_IMAGE: imageName
    .default('debian:bookworm-slim')
    .describe('The Debian image on which the default sandbox is built.'),
  FIXWRIGHT_SANDBOX_MEMORY_MB: wholeNumber(64, 10_000_000).default(4096).describe('Memory for each sandbox.'),
  FIXWRIGHT_SANDBOX_CPUS: positiveDecimal.default(2).describe('CPUs for each sandbox.'),
  FIXWRIGHT_TEST_CPUS: wholeNumber(1, 4096)
    .optional()
    .describe("CPUs for all of a worker's test runs together. Default: all that the engine has."),
  FIXWRIGHT_SANDBOX_PROCESSES: wholeNumber(16, 1_000_000)
    .default(1024)
    .describe('Processes and threads in each sandbox.'),
};

export const NETWORK_VARIABLES = {
  FIXWRIGHT_ALLOW_HOSTS: listOf(hostName)
    .default(() => [])
    .describe('Hosts that a sandbox may reach although their address is private, such as a mirror.'),
  HTTPS_PROXY: text
    .transform((value) => (value.includes('://') ? value : `http://${value}`))
    .pipe(url(['http', 'https'], 'http://proxy.example.com:3128'))
    .optional()
    .describe('The outbound proxy for GitHub, the model, git and the sandboxes. `https_proxy` works too.'),
  NO_PROXY: listOf(text).optional().describe('Hosts that bypass the proxy. `no_proxy` works too.'),
  NODE_EXTRA_CA_CERTS: fileText
    .optional()
    .describe('A PEM file of authorities for sandboxes to trust. Node itself ignores it in `.env`.'),
  FIXWRIGHT_SANDBOX_ENV: listOf(variableName)
    .default(() => [])
    .describe(
      'Names of variables that every sandbox gets, such as `PIP_INDEX_URL` for a mirror. The model can read them.',
    ),
  FIXWRIGHT_SETUP_ENV: listOf(variableName)
    .default(() => [])
    .describe('Names of variables, such as `NPM_TOKEN`, that are lent to setup on a trusted commit.'),
  FIXWRIGHT_SETUP_HOME: folderTexts
    .optional()
    .describe('A folder whose files, such as `.npmrc` or `.m2/settings.xml`, are lent to that setup.'),
  FIXWRIGHT_GIT_TOKENS: listOf(hostToken)
    .default(() => [])
    .meta(secret('`host=token` pairs, for private submodules on other hosts.')),
};

const REVIEW_STARTS = ['edit', 'submit', 'verdict'] as const;
export type ReviewStart = (typeof REVIEW_STARTS)[number];

export const PROCESS_VARIABLES = {
  FIXWRIGHT_DATA_DIR: localPath
    .optional()
    .describe(
      'Mirrors, traces and the embedded database. By default, `fixwright` in `XDG_DATA_HOME` or `~/.local/share`.',
    ),
  FIXWRIGHT_REVIEW_FROM: oneOf(REVIEW_STARTS)
    .default('edit')
    .describe(
      "When a patch's review may begin: at the programmer's first `edit`, at `submit` (one model request at a time), or after the `verdict` (fewest sandboxes).",
    ),
  FIXWRIGHT_CACHE_GB: positiveDecimal.default(20).describe('Disk space for caches, in GiB.'),
  LOG_LEVEL: z
    .preprocess((value) => String(value).replace(/^warning$/i, 'warn'), oneOf(LOG_LEVELS))
    .default('info')
    .describe(`One of ${LOG_LEVELS.join(', ')}.`),
};

export const CONTROL_VARIABLES = {
  FIXWRIGHT_DAILY_USD_PER_REPOSITORY: dollarAmount
    .optional()
    .describe(
      'US dollars of model spend for one repository in a day (UTC). Its runs then wait for the next.',
    ),
  FIXWRIGHT_DAILY_USD_PER_INSTALLATION: dollarAmount
    .optional()
    .describe('The same for all the repositories of one installation together.'),
  FIXWRIGHT_LEARN_WHEN_IDLE: flag
    .default(false)
    .describe(
      "Whether an idle worker runs a repository's tests after a push to its default branch, which makes later runs quicker.",
    ),
  FIXWRIGHT_RETENTION_DAYS: wholeNumber(0, 36_500)
    .default(365)
    .describe('Days after its last event that a finished run is deleted. 0 keeps runs for ever.'),
};

export function capVariable(limit: keyof Limits): string {
  return `FIXWRIGHT_MAX_${limit.replace(/[A-Z]/g, '_$&').toUpperCase()}`;
}

export const CAP_VARIABLES = Object.fromEntries(
  Object.values(
    mapLimits(({ schema, cap }, name) => {
      const variable = schema.default(cap).describe(`The most that \`limits.${name}\` can be.`);
      return [capVariable(name), variable] as const;
    }),
  ),
);

export const VARIABLE_GROUPS: Record<string, Record<string, z.ZodType>> = {
  'GitHub App': APP_VARIABLES,
  Model: MODEL_VARIABLES,
  GitHub: GITHUB_VARIABLES,
  Server: SERVER_VARIABLES,
  Sandbox: SANDBOX_VARIABLES,
  'Networks and private registries': NETWORK_VARIABLES,
  'Storage and logs': PROCESS_VARIABLES,
  'Daily caps and retention': CONTROL_VARIABLES,
  'Caps on limits': CAP_VARIABLES,
};

export const VARIABLES = new Map(Object.values(VARIABLE_GROUPS).flatMap((group) => Object.entries(group)));

export function isSecret(name: string): boolean {
  return VARIABLES.get(name)?.meta()?.secret === true;
}
