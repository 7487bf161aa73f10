// Adds what CI knows to the plan that a project's manifests gave: services, variables, steps before the tests, and
// the test command. The manifests keep the toolchain and the installation, which CI leaves to actions.
import type { RepoConfig } from '../../../config/repo-config.ts';
import type { Toolchain } from '../../../sandbox/sandbox.ts';
import type { Folder } from '../folder.ts';
import { unique } from '../manifest.ts';
import { frontEndToolchain } from '../node.ts';
import { commandsFrom, type Ecosystem, type Found, type ProjectContext, type ProjectPlan } from '../plan.ts';
import { aptPackages } from '../workflows.ts';
import { chooseJob, testCommandOf, type ChosenJob } from './choose-job.ts';
import type { Command } from './job.ts';
import type { Container } from './containers.ts';
import { isResolved } from './expressions.ts';
import { initSteps, missingDatabaseSteps } from './init-files.ts';
import { installsFor } from './installs.ts';
import { readLocalSetup, readManifests, type LocalSetup } from './local-setup.ts';
import {
  choosePreparation,
  postgresClientVariables,
  statementOfStep,
  type StepContext,
} from './preparation.ts';
import type { Variables } from '../../../sandbox/variables.ts';
import { SERVERS } from './servers.ts';
import { servicesFrom, type Services } from './services.ts';
import { readExampleVariables, readVariableFile } from './variable-files.ts';
import { runnerMarkersReadBy, usableVariables } from './variables.ts';

const DEFAULT_WORKDIR = '/repo';

/** Drivers that are compiled against the server's client library. */
const DRIVER_PACKAGES: [RegExp, string][] = [
  [/psycopg(?!2?[-[]binary)/, 'libpq-dev'],
  [/mysqlclient/, 'default-libmysqlclient-dev'],
];

export interface ProjectToFollow {
  project: ProjectContext;
  ecosystem?: Ecosystem;
  plan: ProjectPlan;
}

export interface FollowedPlan extends ProjectPlan {
  services?: Found<Services>;
  /** The Debian packages that CI's steps and the services' drivers need. */
  ciPackages?: string[];
  /** The Node that CI's steps need, beside the project's own toolchain. */
  frontEndToolchain?: Toolchain;
}

export async function followCi(
  { project, ecosystem, plan }: ProjectToFollow,
  config: RepoConfig,
  canStartServices: boolean,
): Promise<FollowedPlan> {
  const hasOwnCommands = config.setup !== undefined && config.test !== undefined;
  if (config.image !== undefined || Object.keys(config.services).length > 0 || hasOwnCommands) return plan;
  const { folder } = project;
  const top = folder.selfAndAncestors().at(-1) ?? folder;
  const chosen = await chooseJob(top, { ...project, ecosystem });
  const local = hidesItsServices(chosen) ? await readLocalSetup(folder, ecosystem) : undefined;
  const containers = local?.containers ?? chosen?.containers ?? [];
  // Without its services, a migration would run against whatever listens on this machine.
  if ((!chosen && !local) || (containers.length > 0 && !canStartServices)) return plan;

  const { services, env } = await readSurroundings(folder, { chosen, local, containers });
  // Only CI shows that its tests need a service. One that a developer runs may be for the application alone, and a
  // test command that is configured for the whole repository may run other tests than CI's.
  if (local || (config.test !== undefined && !config.projects))
    for (const service of Object.values(services)) service.optional = true;
  const isNode = ecosystem?.manifests.includes('package.json') ?? false;
  const context: StepContext = { top, folder, isNode, installs: project.installs, services, env };
  const init = [
    ...initSteps(containers, context),
    ...(local ? missingDatabaseSteps(local.seen, context) : []),
  ];
  const steps = await choosePreparation(chosen ? commandsBeforeTests(chosen) : [], context);
  const { setup, build, test } = plan.commands;
  const installs = installsFor(steps, context, setup?.value ?? '', ecosystem?.tools);
  const preparation = [
    ...init.map((step) => statementOfStep(step, context)),
    ...(local?.steps ?? []),
    ...steps
      .filter(({ kind, text }) => kind !== 'install' && text !== build?.value)
      .map((step) => statementOfStep(step, context)),
  ];
  // The manifest's build goes where CI runs it, since a migration may be compiled code.
  const buildsFirst =
    steps.find(({ kind }) => kind === 'compile' || kind === 'database')?.text === build?.value;
  const ciTest = chosen && testCommandOf(chosen, test?.value);
  const lacksPytest =
    ciTest?.includes('-m pytest') && setup?.value.includes('venv') && !setup.value.includes('pytest');

  const inWorkdir = (text: string): string =>
    text.replace(/\$\{?GITHUB_WORKSPACE\}?/g, config.workdir ?? DEFAULT_WORKDIR);
  const source = chosen?.job.source ?? local?.source ?? '';
  const joined = (...sources: (string | undefined)[]): string => unique(sources.filter(Boolean)).join(', ');
  const moreSetup = [...installs.steps, ...(lacksPytest ? ['pip install pytest'] : [])];
  const allBuild = buildsFirst
    ? [build?.value, ...preparation.map(inWorkdir)]
    : [...preparation.map(inWorkdir), build?.value];
  const node =
    installs.frontEnd === undefined
      ? undefined
      : await frontEndToolchain({ ...project, folder: top.open(installs.frontEnd) });
  const manifests = containers.length > 0 ? await readManifests(folder) : '';
  return {
    ...plan,
    commands: {
      ...plan.commands,
      ...(moreSetup.length > 0 &&
        commandsFrom(joined(setup?.source, source), { setup: [setup?.value, ...unique(moreSetup)] })),
      ...(preparation.length > 0 && commandsFrom(joined(build?.source, source), { build: allBuild })),
      ...(ciTest !== test?.value && commandsFrom(source, { test: ciTest })),
    },
    env: {
      ...Object.fromEntries(Object.entries(env).map(([name, value]) => [name, inWorkdir(value)])),
      ...plan.env,
    },
    setupFiles: [...(plan.setupFiles ?? []), ...installs.files],
    frontEndToolchain: node && { base: node.value.base, fallbackPackages: node.value.fallbackPackages },
    ciPackages: [
      ...(chosen && containers.length > 0 ? aptPackages(chosen.job.commands) : []),
      ...(init.length > 0 ? ['postgresql-client'] : []),
      ...installs.packages,
      ...DRIVER_PACKAGES.filter(([driver]) => driver.test(manifests)).map(([, name]) => name),
    ],
    ...(Object.keys(services).length > 0 && {
      services: { value: services, source: joined(...containers.map((each) => each.source)) },
    }),
  };
}

/** Whether there is no test job, or its tests use a database elsewhere, whose address is a secret. */
function hidesItsServices(chosen: ChosenJob | undefined): boolean {
  if (!chosen) return true;
  if (chosen.containers.length > 0) return false;
  const isSecretUrl = ([name, value]: [string, string]): boolean =>
    !isResolved(value) && SERVERS.some(({ urlVariable }) => urlVariable.test(name));
  return chosen.tests.length === 0 || Object.entries(variablesOfTests(chosen)).some(isSecretUrl);
}

function commandsBeforeTests({ job, tests }: ChosenJob): Command[] {
  const positions = tests.map(({ position }) => position);
  return job.commands.slice(0, positions.at(-1)).filter(({ position }) => !positions.includes(position));
}

function variablesOfTests({ job, tests }: ChosenJob): Variables {
  if (tests.length === 0) return job.env;
  // Where two test commands disagree, the first one counts.
  return Object.assign({}, ...tests.map(({ env }) => env).reverse()) as Variables;
}

async function readSurroundings(
  folder: Folder,
  { chosen, local, containers }: { chosen?: ChosenJob; local?: LocalSetup; containers: Container[] },
): Promise<{ services: Services; env: Variables }> {
  const given = { ...local?.env, ...(chosen && variablesOfTests(chosen)) };
  const examples = (await readExampleVariables(folder))?.variables ?? {};
  const variables = {
    ...(local?.seen ?? (await readVariableFile(folder, '.env'))),
    ...usableVariables(given),
  };
  const inContainer = chosen !== undefined && [chosen.job, ...chosen.tests].some((each) => each.inContainer);
  const services = servicesFrom(containers, { variables, inContainer });
  const markers = chosen && !local && containers.length > 0 ? await runnerMarkersReadBy(folder) : {};
  // A developer's client reaches its server through a socket, with no password.
  const client =
    local && Object.keys(given).some((name) => /^PG(USER|DATABASE)$/.test(name))
      ? postgresClientVariables(services)
      : {};
  return { services, env: { ...client, ...usableVariables(given, services, examples), ...markers } };
}
