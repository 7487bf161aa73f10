// The keys of the repository's file. Types, defaults, messages and the reference page all derive from here.
import { posix } from 'node:path';
import { z } from 'zod';
import {
  flag,
  hostName,
  imageName,
  isMap,
  listOf,
  matching,
  readAs,
  section,
  text,
  variableName,
  wholeNumber,
} from './fields.ts';
import { mapLimits } from './limits.ts';
import { nearestName } from './problems.ts';
import { MOST_CANDIDATES } from './size-limits.ts';

const command = z.preprocess((value) => [value].flat(), listOf(text.trim())).transform(joinCommands);

/** `false`, `no`, `off` and `none` switch a check off: nobody means the program `false` as their linter. */
const optionalCheck = command.transform((value) => (/^(false|no|off|none)$/i.test(value) ? '' : value));

function joinCommands(commands: string[]): string {
  const steps = commands.filter((step) => step !== '');
  if (steps.length < 2) return steps.join('');
  // Braces keep a step's own `;`, `||`, `&` or comment from reaching into its neighbours.
  const isPlain = (step: string): boolean => !/[;#\n]|\|\||&(\s|$)/.test(step.replaceAll('&&', ''));
  return steps.map((step) => (isPlain(step) ? step : `{ ${step}\n}`)).join(' && ');
}

const variables = z.preprocess(
  (value) => {
    const items: unknown = typeof value === 'string' ? value.split('\n').filter(Boolean) : value;
    return Array.isArray(items) ? mergeItems(items, readAssignment) : items;
  },
  z.record(
    variableName,
    z.preprocess((value) => value ?? '', text),
    { error: 'Write "NAME: value" lines, each name made of letters, digits and underscores.' },
  ),
);

function readAssignment(item: string): [string, string] | undefined {
  const at = item.indexOf('=');
  return at > 0 ? [item.slice(0, at), item.slice(at + 1)] : undefined;
}

/** A list of maps and shorthand strings as one map; unchanged, for the schema to refuse, if it is not that. */
function mergeItems(items: unknown[], expand: (item: string) => [string, string] | undefined): unknown {
  const entries = items.flatMap((item): ([string, unknown] | undefined)[] => {
    if (item === null) return [];
    return isMap(item) ? Object.entries(item) : [typeof item === 'string' ? expand(item) : undefined];
  });
  const map = Object.fromEntries(entries.filter((entry) => entry !== undefined));
  return Object.keys(map).length === entries.length ? map : items;
}

export const SERVICE_FIELDS = {
  image: z
    .string({ error: 'Name the image of this service, such as postgres:16.' })
    .pipe(imageName)
    .describe('The image to run.'),
  env: variables.default(() => ({})).describe('Variables for the service.'),
  port: wholeNumber(1, 65_535)
    .optional()
    .describe('The port on localhost that must accept connections before any command runs.'),
  ready: text
    .optional()
    .describe("A command that must also succeed first. It runs in the service's container, under `sh`."),
  command: text.optional().describe("Replaces the image's command, as in `redis-server --port 6380`."),
  aliases: listOf(matching(/^\w[\w.-]*$/, 'Write a plain host name, such as db.'))
    .optional()
    .describe("Host names that lead to localhost, as the service's own name does."),
  optional: flag
    .optional()
    .describe('Whether to go on without the service if its image cannot be pulled, or it does not start.'),
};

export const serviceSchema = z.preprocess(
  (value) => (typeof value === 'string' ? { image: value } : value),
  section(SERVICE_FIELDS),
);

const services = z.preprocess(
  (value) => {
    const items: unknown = typeof value === 'string' ? value.split(/[\s,]+/).filter(Boolean) : value;
    const named = (image: string): [string, string] => [posix.basename(image).replace(/[:@].*/, ''), image];
    return Array.isArray(items) ? mergeItems(items, named) : items;
  },
  z.record(z.string().regex(/^\w[\w.-]*$/), serviceSchema, {
    error: 'Give each service its own plain name and an image, such as "db: postgres:16".',
  }),
);

const APPROVALS = ['none', 'plan'] as const;
const reviewer = matching(
  /^@?[\w-]+(\/[\w.-]+|\[bot\])?$/,
  'Write a user such as octocat, or a team such as my-org/backend.',
).transform((name) => name.replace(/^@/, '').toLowerCase());

const WHEN_DOUBTED = ['draft', 'open', 'withhold'] as const;
const NETWORK_MODES = ['learned', 'none'] as const;

const networkHost = hostName.refine(
  (host) => /[.:]/.test(host) || (!/^(true|false|yes|no|on|off|all|any)$/.test(host) && !isSlipForMode(host)),
  'Write learned, none, or a list of host names.',
);

function isSlipForMode(word: string): boolean {
  return nearestName(word, NETWORK_MODES) !== undefined;
}

const network = z.unknown().transform((value, context) => {
  const word = [value].flat().join().trim().toLowerCase();
  const mode = NETWORK_MODES.find((name) => name === word);
  if (mode) return mode;
  const hosts = listOf(networkHost).safeParse(value, { reportInput: true });
  for (const { message, path, input } of hosts.error?.issues ?? []) {
    context.addIssue({ code: 'custom', message, path, input });
  }
  return hosts.data ?? z.NEVER;
});

const directory = readAs((value) => {
  const path = posix.normalize(value.replaceAll('\\', '/').replace(/^\/+/, '')).replace(/\/$/, '');
  if (/^\.\.(\/|$)|[\0\n]/.test(path)) return undefined;
  return path === '.' ? '' : path;
}, 'Write a folder inside the repository, such as packages/api.');

const workdir = readAs((value) => {
  const path = posix.normalize(value).replace(/\/$/, '');
  return /^\/[^\0\n]+$/.test(path) ? path : undefined;
}, 'Write an absolute path below /, such as /testbed. For a folder of the repository, use "directory".');

/** The rules of `git check-ref-format`, for a name that more characters will follow. */
const branchPrefix = readAs(
  (value) =>
    /[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/\/|^[/-]|(^|\/)\.|\.lock\/|^refs\//u.test(value) ? undefined : value,
  'Write the start of a branch name, such as fixwright/, with no spaces, "..", or any of ~ ^ : ? * [ \\.',
);

const debianPackage = matching(
  /^[a-z0-9][a-z0-9+.-]+(:[a-z0-9]+)?(=[\w.+:~-]+)?$/,
  'Write the name of a Debian package, such as libpq-dev.',
);

/** A glob may be written `/docs/`, as in .gitignore and CODEOWNERS. Taken literally, that would protect nothing. */
const glob = matching(/./, 'Write a glob, such as docs/**.').transform((pattern) =>
  pattern.replace(/\/$/, '/**').replace(/^\.?\//, ''),
);

export const PROJECT_FIELDS = {
  directory: directory.optional().describe("The project's folder. Default: its name."),
  setup: command.optional().describe("Installs the project's dependencies."),
  build: command.optional().describe('Runs before its tests, and before those of the projects that need it.'),
  test: command.optional().describe('Runs its tests.'),
  format: optionalCheck.optional().describe('Formats its code.'),
  lint: optionalCheck.optional().describe('Lints its code.'),
  typecheck: optionalCheck.optional().describe('Checks its types.'),
  env: variables.default(() => ({})).describe('Variables for its commands.'),
  needs: listOf(text.trim())
    .optional()
    .describe('The projects whose code or build it uses. A change to one of them runs its tests too.'),
};

export const projectSchema = z.preprocess(
  (value) => (typeof value === 'string' ? { directory: value } : value),
  section(PROJECT_FIELDS),
);

/** An item of a list of projects is a folder, or a project's keys with its `name` or `directory` among them. */
function asNamedProject(item: unknown): unknown {
  if (!isMap(item)) return item;
  const { name = item.directory, ...keys } = item;
  return typeof name === 'string' ? { [name]: keys } : item;
}

const projects = z.preprocess(
  (value) => {
    const items: unknown = typeof value === 'string' ? value.split(/[\s,]+/).filter(Boolean) : value;
    if (!Array.isArray(items)) return items;
    return mergeItems(items.map(asNamedProject), (folder) => [folder, folder]);
  },
  z
    .record(z.string().regex(/^(?!.*\.\.)[\p{L}\p{N}_.@][\p{L}\p{N}_.@/ +-]*$/u), projectSchema, {
      error: 'Name each project once, by its folder in the repository, such as "backend:" or "apps/web:".',
    })
    .superRefine((all, context) => {
      const names = Object.keys(all);
      for (const [name, { needs = [] }] of Object.entries(all)) {
        for (const needed of needs.filter((each) => !names.includes(each))) {
          const message = `No project has this name. The projects are ${names.join(', ')}.`;
          context.addIssue({ code: 'custom', message, path: [name, 'needs'], input: needed });
        }
      }
    }),
);

export const LIMIT_FIELDS = mapLimits(({ schema, usual, description }) =>
  schema.default(usual).describe(description),
);

export const REPO_FIELDS = {
  label: matching(/^.{1,50}$/u, 'Write the name of one label, of at most 50 characters.')
    .default('agent')
    .describe('The label that starts a run, in any case.'),
  image: z
    .preprocess((value) => (value === '' ? undefined : value), imageName.optional())
    .optional()
    .describe('An image with bash and git, taken to be ready: no setup or build is detected for it.'),
  setup: command.optional().describe('Installs dependencies. Its result is cached across commits.'),
  build: command.optional().describe('Runs before every run of the tests.'),
  test: command.optional().describe('Runs the tests.'),
  format: optionalCheck.optional().describe('Formats the code.'),
  lint: optionalCheck.optional().describe('Lints the code.'),
  typecheck: optionalCheck.optional().describe('Checks types.'),
  workdir: workdir.optional().describe('Where the repository sits in the container.'),
  directory: directory.optional().describe("The project's folder in the repository. Commands run there."),
  projects: projects
    .optional()
    .describe('Folders with commands of their own, by name. A list of folders will do.'),
  packages: listOf(debianPackage)
    .default(() => [])
    .describe('Debian packages added to the image.'),
  env: variables.default(() => ({})).describe('Variables for every command. The model can read them.'),
  services: services
    .default(() => ({}))
    .describe('Containers on localhost, by name. An image name alone will do for a service.'),
  submodules: flag.default(true).describe('Whether submodules are checked out.'),
  parallel: flag
    .default(true)
    .describe('`false` makes one test run at a time, for tests that share something outside their sandbox.'),
  shards: flag
    .default(true)
    .describe('`false` never splits a long suite by test file, so that every file runs beside every other.'),
  network: network
    .default('learned')
    .describe('`learned` (the hosts that setup used), `none` (not even in setup), or a list of hosts.'),
  review: flag
    .default(true)
    .describe(
      '`false` allows no model role but the main loop, so no test designer, critic, judge, second attempt or repair of a failed setup.',
    ),
  solver: flag
    .default(false)
    .describe(
      'Whether the critic [searches for failing inputs](solver.md), with CrossHair or with property tests.',
    ),
  candidates: wholeNumber(1, MOST_CANDIDATES)
    .default(1)
    .describe(
      `[Independent attempts](pull-requests.md#several-candidates) at a first patch, at most ${MOST_CANDIDATES}. They share one round's limits.`,
    ),
  memory: flag
    .default(true)
    .describe('`false` neither reads nor adds to what is [remembered across runs](memory.md).'),
  limits: section(LIMIT_FIELDS).prefault({}).describe("Budgets, each capped by the operator's."),
  approval: readAs((value) => APPROVALS.find((name) => name === value.toLowerCase()), 'Write none or plan.')
    .default('none')
    .describe('`plan` makes the model wait for `/agent approve` before its first edit.'),
  requireMention: flag
    .default(false)
    .describe(
      'Whether a comment must mention the App, or start with `/agent`, to be heard. A review that requests changes always is.',
    ),
  ciRepairs: wholeNumber(0, 10)
    .default(2)
    .describe("Rounds in a row that failing CI may start without a maintainer's word."),
  verifyPullRequests: flag
    .default(false)
    .describe('Whether every push to any pull request is verified, with a check and no model.'),
  repairPullRequestsBy: listOf(
    matching(/^@?[a-z\d][\w-]*(?:\[bot\])?$/i, 'Write the name of an account or an app, such as dependabot.'),
  )
    .default(() => [])
    .describe(
      'Authors, such as `dependabot`, whose pull requests are repaired when CI fails, up to `ciRepairs` times.',
    ),
  resolveConflicts: flag.default(true).describe('Whether a conflict with the base branch starts a round.'),
  branchPrefix: branchPrefix.default('fixwright/').describe('The start of the name of each new branch.'),
  draft: flag.default(false).describe('Whether pull requests open as drafts.'),
  doubted: readAs(
    (value) => WHEN_DOUBTED.find((name) => name === value.toLowerCase()),
    'Write draft, open or withhold.',
  )
    .default('draft')
    .describe(
      'What becomes of a patch against which a doubt stands: a `draft`, an `open` pull request, or `withhold` until `/agent publish`.',
    ),
  reviewers: listOf(reviewer)
    .default(() => [])
    .describe(
      "Users, and teams as `ORG/TEAM`, whose review is requested once the App's pull request is no draft.",
    ),
  signOff: flag.default(false).describe('Whether commits carry a `Signed-off-by` line.'),
  // A comma inside braces is part of the glob.
  protectedPaths: listOf(glob, /\n|,(?![^{}]*\})/)
    .default(() => [])
    .describe('Globs that no patch may touch.'),
};

export const repoSchema = section(REPO_FIELDS, { limits: Object.keys(LIMIT_FIELDS) });
