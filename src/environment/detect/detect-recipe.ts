import { posix } from 'node:path';
import { shellWord } from '../../base/shell.ts';
import type { RepoConfig } from '../../config/repo-config.ts';
import type { Repository } from '../../git/repository.ts';
import type { Toolchain } from '../../sandbox/sandbox.ts';
import { COMMAND_NAMES, type CommandName, type Recipe } from '../recipe.ts';
import { ECOSYSTEMS, rankProjects } from './choose-project.ts';
import { followCi, type FollowedPlan } from './ci/follow-ci.ts';
import { withServerPrograms } from './ci/server-programs.ts';
import { cpp, holdsCTests } from './cpp/cpp.ts';
import { detectProjects, type DetectOne } from './detect-projects.ts';
import { fallbackCommands } from './fallbacks.ts';
import { findTestedFolders } from './find-projects.ts';
import { openTop, type Folder } from './folder.ts';
import { withoutNodeModules } from './go-packages.ts';
import { unique } from './manifest.ts';
import { adviceFor, findOtherProject } from './other-languages.ts';
import type { Ecosystem, ProjectContext } from './plan.ts';
import { withSecondLanguage } from './second-language.ts';
import { readTestJobs } from './workflows.ts';

const CONFIGURATION = 'configuration';
const MAX_CANDIDATES = 4;
const OTHER_MANIFESTS = [
  '**/*.{lock,gemspec,cabal,csproj,sbt}',
  '**/{Gemfile,composer.json,mix.exs,pubspec.yaml,Package.swift,cpanfile,conanfile.*,vcpkg.json,environment.y*ml}',
];

interface Detection {
  project: ProjectContext;
  ecosystem?: Ecosystem;
  plan: FollowedPlan;
  /** Those of the other languages in which parts of the project are built. */
  toolchains?: Toolchain[];
}

/** The configuration with its gaps filled from the commit's files. Runs nothing. */
export async function detectRecipe(
  repository: Pick<Repository, 'listFiles' | 'readBlob'>,
  commit: string,
  config: RepoConfig,
  { canStartServices = true } = {},
): Promise<Recipe> {
  const top = await openTop(repository, commit);
  const detectOne: DetectOne = async (own, ecosystem) => {
    const detection = await detectProject(top, own, ecosystem);
    const followed = await followCi(detection, own, canStartServices);
    const plan = await withServerPrograms(detection.project.folder, followed);
    const second =
      detection.ecosystem && (await withSecondLanguage(detection.project, detection.ecosystem, plan));
    const commands = withoutNodeModules(detection.project.folder, second?.commands ?? plan.commands);
    return recipeOf(top, { ...detection, plan: { ...plan, commands }, toolchains: second?.toolchains }, own);
  };
  return (await detectProjects(top, config, detectOne)) ?? detectOne(config);
}

async function recipeOf(top: Folder, detection: Detection, config: RepoConfig): Promise<Recipe> {
  const { project, plan } = detection;
  // A configured command was written for the repository's top, unless `directory` says otherwise.
  const hasCommand = COMMAND_NAMES.some((name) => config[name]);
  const directory = config.directory ?? (hasCommand ? '' : project.folder.path);
  const subfolder = posix.relative(`/${directory}`, `/${project.folder.path}`);

  const { image, source: imageSource } = chooseImage(detection, config);
  const sources: Recipe['sources'] = { image: imageSource };
  if (config.directory !== undefined) sources.directory = CONFIGURATION;
  else if (directory !== '') sources.directory = (plan.commands.test ?? plan.toolchain)?.source;

  const commands: Recipe['commands'] = {};
  const detected = {
    ...(await fallbackCommands(project, {
      ecosystem: detection.ecosystem,
      isDefaultImage: plan.toolchain === undefined,
      isConfigured: config.image !== undefined || Boolean(config.setup) || config.packages.length > 0,
    })),
    ...plan.commands,
  };
  for (const name of COMMAND_NAMES) {
    const found = isDetectable(name, config) ? detected[name] : undefined;
    if (found)
      commands[name] = subfolder === '' ? found.value : `cd ${shellWord(`./${subfolder}`)}\n${found.value}`;
    else if (config[name]) commands[name] = config[name];
    if (found || config[name] !== undefined) sources[name] = found?.source ?? CONFIGURATION;
  }

  const env = {
    ...plan.env,
    // An entry for each folder in which a command may start.
    ...(plan.importPath && {
      PYTHONPATH: unique([plan.importPath, posix.join(subfolder, plan.importPath)]).join(':'),
    }),
    ...config.env,
  };
  const globs = dependencyGlobs(detection, top.open(directory), commands.setup, config);
  if (plan.services) sources.services = plan.services.source;
  const services = plan.services && { services: plan.services.value };
  const other =
    detection.ecosystem || config.image !== undefined || commands.test
      ? undefined
      : findOtherProject(project.folder);
  const advice = other && { advice: adviceFor(other) };
  return { image, commands, directory, env, ...services, ...advice, dependencyGlobs: globs, sources };
}

function isDetectable(name: CommandName, config: RepoConfig): boolean {
  if (config[name] !== undefined) return false;
  if (name === 'setup') return config.image === undefined && config.network !== 'none';
  return name !== 'build' || config.image === undefined;
}

/**
 * The likeliest project that has tests, or else the likeliest.
 *
 * @param known The ecosystem of the project in `config.directory`, where that is one of several.
 */
async function detectProject(top: Folder, config: RepoConfig, known?: Ecosystem): Promise<Detection> {
  const start = top.open(config.directory ?? '.');
  const context = {
    jobs: await readTestJobs(top),
    configuredTest: config.test,
    installs: isDetectable('setup', config),
  };
  if (known) {
    const project = { ...context, folder: start };
    const plan = await known.plan(project);
    const commands = plan.hasNoSuite ? { ...plan.commands, test: undefined } : plan.commands;
    return { project, ecosystem: known, plan: { ...plan, commands } };
  }
  const candidates = rankProjects(start, {
    descend: config.directory === undefined,
    configured: config.test || (config.setup ?? ''),
  });
  let likeliest: Detection | undefined;
  for (const { ecosystem, folder } of candidates.slice(0, MAX_CANDIDATES)) {
    const project = { ...context, folder };
    const detection = { project, ecosystem, plan: await ecosystem.plan(project) };
    if (detection.plan.commands.test && !detection.plan.hasNoSuite) return detection;
    likeliest ??= detection;
  }
  // A front end can be so much larger than its back end that the ranking leaves the back end out.
  if (likeliest?.plan.hasNoSuite && config.directory === undefined && !config.test && !config.setup) {
    for (const { ecosystem, folder } of (await findTestedFolders(top)).slice(0, MAX_CANDIDATES)) {
      const project = { ...context, folder };
      const plan = await ecosystem.plan(project);
      if (plan.commands.test && !plan.hasNoSuite) return { project, ecosystem, plan };
    }
  }
  if (holdsCTests(start)) {
    const project = { ...context, folder: start };
    const plan = await cpp.plan(project);
    if (plan.commands.test || !likeliest) return { project, ecosystem: cpp, plan };
  }
  return likeliest ?? { project: { ...context, folder: start }, plan: { commands: {} } };
}

function chooseImage(
  { plan, project, ecosystem, toolchains = [] }: Detection,
  config: RepoConfig,
): { image: Recipe['image']; source: string } {
  const isConfigured = config.packages.length > 0;
  if (config.image !== undefined) {
    const image = { named: config.image, ...(isConfigured && { packages: config.packages }) };
    return { image, source: CONFIGURATION };
  }
  const packages = unique([...(plan.packages ?? []), ...config.packages]);
  // Workflows name Ubuntu's packages, and most images are Debian's.
  const guessed = [
    ...project.jobs.flatMap((job) => job.packages).filter((name) => !ecosystem?.unusedPackages?.test(name)),
    ...(plan.ciPackages ?? []),
    ...(plan.optionalPackages ?? []),
  ];
  const optionalPackages = isConfigured ? [] : unique(guessed).filter((name) => !packages.includes(name));
  const others = [...(plan.frontEndToolchain ? [plan.frontEndToolchain] : []), ...toolchains].filter(
    ({ base }, index, all) => all.findIndex((other) => other.base === base) === index,
  );
  const added = {
    ...(packages.length > 0 && { packages }),
    ...(optionalPackages.length > 0 && { optionalPackages }),
    // The default image has a Node of its own.
    ...(plan.toolchain && others.length > 0 && { others }),
  };
  return { image: { ...plan.toolchain?.value, ...added }, source: plan.toolchain?.source ?? 'default' };
}

function dependencyGlobs(
  { ecosystem, plan }: Detection,
  directory: Folder,
  setup: string | undefined,
  config: RepoConfig,
): string[] {
  const isOwn = ecosystem !== undefined && !config.setup;
  const own = isOwn ? ecosystem.dependencyGlobs : globsOfForeignSetup(setup ?? '', directory.path);
  return unique([...own, ...(plan.setupFiles ?? []).map(literal)]);
}

/** The dependency files of a setup that detection did not write: every manifest, and any file that it names. */
export function globsOfForeignSetup(setup: string, directory: string): string[] {
  const named = setup.split(/[\s"';&|<>()=]+/).filter((file) => /^[\w.]/.test(file));
  return unique([
    ...ECOSYSTEMS.flatMap((each) => each.dependencyGlobs),
    ...OTHER_MANIFESTS,
    ...(/\bmake\b/.test(setup) ? ['**/{Makefile,makefile,GNUmakefile}'] : []),
    ...named.map((file) => literal(posix.join(directory, file))),
  ]);
}

function literal(path: string): string {
  return path.replace(/[*?[\]{}()!\\]/g, '\\$&');
}
