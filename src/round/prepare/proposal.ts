// What the model may propose as a repair, and how a proposal is checked before anything runs.
import { stringify } from 'yaml';
import { z } from 'zod';
import { processText } from '../../agent/actions/arguments.ts';
import { ConfigError } from '../../base/errors.ts';
import { isMap } from '../../config/fields.ts';
import { parseRepoConfig, type RepoConfig } from '../../config/repo-config.ts';
import type { Recipe } from '../../environment/recipe.ts';
import { repairSchema, type Repair } from '../../events/run-event.ts';

const MOST_SERVICES = 4;

/**
 * The engine pulls with the operator's login, from outside the sandbox's network, and prefers an image that it
 * already has. A free choice of name would thus reach any host, or a private image. So only these may be named.
 */
export const PUBLIC_IMAGES = {
  toolchains:
    `buildpack-deps node python pypy golang rust ruby php perl gcc maven gradle eclipse-temurin clojure elixir
    erlang haskell swift dart julia r-base oven/bun mcr.microsoft.com/dotnet/sdk`.split(/\s+/),
  services:
    `postgres postgis/postgis pgvector/pgvector timescale/timescaledb mysql mariadb mongo redis valkey/valkey
    memcached rabbitmq nats elasticsearch cassandra couchdb neo4j clickhouse/clickhouse-server`.split(/\s+/),
};

const variables = z.array(z.string()).optional();
const listedSchema = z.object({
  test: processText
    .optional()
    .describe(
      'Runs the tests. With it, a setup or build that you leave out is none. Without it, the detected one.',
    ),
  setup: processText
    .optional()
    .describe('Installs every dependency that the tests need. Cached across commits. No service runs yet.'),
  build: processText
    .optional()
    .describe('Compiles the source or migrates a database. Runs before every run of the tests.'),
  packages: z.array(z.string()).optional().describe('Debian packages to add.'),
  env: variables.describe('Variables for every command, each as NAME=value.'),
  services: z
    .array(z.object({ name: z.string(), image: z.string(), port: z.number().optional(), env: variables }))
    .optional()
    .describe(
      'Containers on localhost, in place of the detected ones; [] for none. Commands wait until `port` is open.',
    ),
  image: z
    .string()
    .optional()
    .describe('In place of the detected image, such as node:20-bookworm. Needs bash and git.'),
  directory: z.string().optional().describe('The folder in which the commands run. "." is the top.'),
  projects: z
    .array(
      z.object({
        directory: z.string(),
        name: z.string().optional(),
        setup: processText.optional(),
        build: processText.optional(),
        test: processText.optional(),
        env: variables,
        needs: z.array(z.string()).optional().describe('The projects whose code or build it uses.'),
      }),
    )
    .optional()
    .describe(
      'For several projects, in place of the commands above. List every one, also those that work. What a project leaves out is detected.',
    ),
});

/** The repository's file also takes maps and shorthands for these keys, and its schema judges them. */
const asInFile = z.unknown().optional();
export const PROPOSAL = {
  listed: listedSchema,
  schema: listedSchema.extend({ env: asInFile, services: asInFile, projects: asInFile }),
};

type Proposal = z.output<typeof PROPOSAL.schema>;

/** Throws `ConfigError`, with a message for the model. */
export function readProposal(proposal: Proposal, detected: Recipe): Repair {
  const keys = {
    ...proposal,
    ...commandsOf(proposal, detected),
    services: Array.isArray(proposal.services) ? proposal.services.map(asNamedService) : proposal.services,
  };
  const config = parseRepoConfig(stringify(keys, { defaultStringType: 'QUOTE_DOUBLE' }), 'The proposal');
  requirePublicImages(config, detected);
  requirePlainServices(config);
  return repairSchema.parse({
    ...config,
    env: unlessEmpty(config.env),
    projects: unlessEmpty(config.projects),
    services: proposal.services === undefined ? undefined : config.services,
  });
}

/** The commands and their folder, written so that they mean the same when a maintainer copies them to the file. */
function commandsOf(proposal: Proposal, detected: Recipe): Partial<Proposal> {
  const { setup, build, test } = proposal;
  // Models write an empty text for an argument that they mean to leave out.
  const directory = proposal.directory || undefined;
  const hasProjects = proposal.projects instanceof Object && Object.keys(proposal.projects).length > 0;
  if (hasProjects || !(setup ?? build ?? test ?? proposal.image)) return { setup, build, test, directory };
  const folder = directory ?? (detected.directory || undefined);
  if (test) return { setup: setup ?? '', build: build ?? '', test, directory: folder };
  // In the file, an image switches the detected setup and build off.
  const kept = proposal.image && !directory && !detected.projects ? detected.commands : {};
  return { setup: setup ?? kept.setup, build: build ?? kept.build, test, directory: folder };
}

function asNamedService(item: unknown): unknown {
  if (!isMap(item) || typeof item.name !== 'string') return item;
  const { name, ...keys } = item;
  return { [name]: keys };
}

function unlessEmpty<Map extends object>(map: Map | undefined): Map | undefined {
  return map && Object.keys(map).length > 0 ? map : undefined;
}

/** An image that the repository's own files name is as trusted as its configuration. */
function requirePublicImages({ image, services }: RepoConfig, detected: Recipe): void {
  const known = [detected.image.base, ...Object.values(detected.services ?? {}).map((each) => each.image)];
  function check(name: string, allowed: readonly string[]): void {
    const repository = name.replace(/^docker\.io\/(library\/)?/, '').replace(/:\w[\w.-]*$/, '');
    if (allowed.includes(repository) || known.includes(name)) return;
    throw new ConfigError(
      `You may not name the image ${name}. Choose a tag of one of: ${allowed.join(', ')}.`,
    );
  }
  if (image !== undefined) check(image, PUBLIC_IMAGES.toolchains);
  for (const service of Object.values(services)) check(service.image, PUBLIC_IMAGES.services);
}

/** A service starts as root, so the model gives it no command. */
function requirePlainServices({ services }: RepoConfig): void {
  const entries = Object.entries(services);
  if (entries.length > MOST_SERVICES) throw new ConfigError(`Name at most ${MOST_SERVICES} services.`);
  for (const [name, service] of entries) {
    const other = Object.keys(service).find((key) => !['image', 'port', 'env'].includes(key));
    if (other)
      throw new ConfigError(`The service "${name}" may have only image, port and env, and not ${other}.`);
  }
}
