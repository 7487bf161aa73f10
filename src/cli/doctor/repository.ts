import { clip, duration, joinLines, paragraphs } from '../../base/text.ts';
import type { RepoConfig } from '../../config/repo-config.ts';
import { SetupError } from '../../environment/environment.ts';
import type { EnvironmentOptions } from '../../environment/prepare-environment.ts';
import { COMMAND_NAMES, servicesOf, type Recipe } from '../../environment/recipe.ts';
import { findRepair } from '../../memory/kept-repairs.ts';
import { withRepair } from '../../round/prepare/apply-repair.ts';
import { checkHealth, healthOfFailedSetup } from '../../round/prepare/check-health.ts';
import { describeCommonestError, type Health } from '../../round/prepare/health.ts';
import { detectFor, planEnvironment } from '../../round/prepare/plan-environment.ts';
import { tryEnvironment } from '../../round/prepare/working-environment.ts';
import { findProjects, unreachedPlaces } from '../../verify/suites/projects.ts';
import type { TestResult } from '../../verify/suites/reports/report.ts';
import { loadLocalSettings } from '../inputs.ts';
import { interruption, progress, redactor, type Result } from '../output.ts';
import { resourcesFrom } from '../resources.ts';
import { openLocalTarget, type RepositoryFlags } from '../target.ts';
import { writeUpConfig } from './found-config.ts';
import { newConfigPath, writeConfig } from './init.ts';
import { installedOptionalPackages } from './installed-packages.ts';
import { untestedExamples } from './untested-examples.ts';

const HEADLINES = { works: 'Works', 'partly-works': 'Partly works', 'does-not-work': 'Does not work' };

interface Diagnosis extends Pick<Health, 'status' | 'evidence' | 'commonestError' | 'remedy'> {
  /** `status` is `works`. */
  works: boolean;
  message: string;
  totals?: Health['totals'];
}

interface RepositoryDiagnosis extends Diagnosis {
  projects?: (Diagnosis & { name: string; directory: string })[];
  output?: string;
  image?: string;
  hosts?: readonly string[];
  /** Includes `substitution`, for scripts that look for it here. */
  notes?: readonly string[];
  substitution?: string;
  warm?: boolean;
  setupMs?: number;
  /** What the run reported, test by test. */
  tests?: readonly TestResult[];
}

export async function checkRepository(flags: RepositoryFlags & { init?: boolean }): Promise<Result> {
  const resources = resourcesFrom(await loadLocalSettings(), flags.sandbox);
  const signal = interruption();
  const target = await openLocalTarget(flags);
  try {
    const configFile = flags.init ? await newConfigPath(target.workTree) : undefined;
    const detected = await planEnvironment(resources, target.repoState, { signal, onProgress: progress });
    const repair = detected.config.review ? await findRepair(resources.dataDir, detected) : undefined;
    const options = repair ? await withRepair(detected, repair, resources) : detected;
    const { tests, ...diagnosis } = await diagnose(options);
    const { repository, recipe, config, commit } = options;
    const paths = (await repository.listFiles(commit)).map(({ path }) => path);
    const untested = [
      ...unreachedPlaces(await findProjects(repository, commit, recipe, tests)),
      ...untestedExamples(paths, recipe.commands.test ?? '', tests ?? []),
    ];
    // A project that does not work has its own message below.
    const tried = diagnosis.projects
      ?.filter(({ works }) => !works)
      .map(({ directory }) => `${directory || '.'}/`);
    const unreached = untested.filter((place) => !tried?.includes(place));
    const gap =
      unreached.length > 0 &&
      `The test command does not reach the tests of ${unreached.join(', ')}. A change there is reported as not tested. To cover it, set \`projects\`, or \`setup\` and \`test\`, in .github/fixwright.yml.`;
    const findings = {
      recipe,
      // The limits in `options` were lowered to the operator's caps, which are not the repository's to keep.
      config: target.repoState.config,
      operatorEnv: resources.sandboxEnv,
      result: diagnosis.message.replace(/\n.*/s, ''),
      redactor,
      detect: (loaded: RepoConfig) => detectFor(options, loaded),
      installedPackages: configFile ? await installedOptionalPackages(options) : undefined,
    };
    const written = configFile && (await writeConfig(configFile, await writeUpConfig(findings)));
    const table = describeRecipe(recipe, config, diagnosis);
    const byProject = diagnosis.projects?.map(
      ({ name, message }) => `Project ${name}\n${message.replace(/^/gm, '  ')}`,
    );
    const parts = [diagnosis.output, table, gap, ...(byProject ?? []), diagnosis.message, written];
    const output = redactor.text(`${paragraphs(...parts)}\n`);
    const json = { ...diagnosis, untested, commit, recipe, configFile };
    return { exitCode: diagnosis.works ? 0 : 1, json, output };
  } finally {
    await target.close();
  }
}

async function diagnose(options: EnvironmentOptions): Promise<RepositoryDiagnosis> {
  const startedMs = Date.now();
  const environment = await tryEnvironment(options);
  if (environment instanceof SetupError) {
    const health = healthOfFailedSetup(environment);
    return { ...diagnosisOf(health), totals: undefined, output: outputOf(health) };
  }

  const { image, hosts, substitution, warm } = environment;
  const notes = substitution ? [substitution, ...environment.notes] : environment.notes;
  const prepared = { image, hosts, notes, substitution, warm, setupMs: Date.now() - startedMs };
  progress('Running the tests');
  const { health, run } = await checkHealth(environment, options);
  return {
    ...prepared,
    ...diagnosisOf(health, run?.ending === 'exited' ? run.durationMs : undefined),
    totals: run && health.totals,
    projects: health.projects?.map((each) => ({
      name: each.name,
      directory: each.directory,
      ...diagnosisOf(each),
    })),
    output: outputOf(health),
    tests: run?.kind === 'per-test' && run.complete ? run.tests : undefined,
  };
}

function outputOf({ output }: Health): string | undefined {
  return output && clip(redactor.text(output), 10_000);
}

function diagnosisOf(health: Health, durationMs?: number): Diagnosis {
  const { status, evidence, totals, summary, projects, commonestError: error, remedy } = health;
  const works = status === 'works';
  const time = durationMs === undefined ? '' : ` The run took ${duration(durationMs)}.`;
  const limit =
    works && evidence === 'exit-code'
      ? ' It gives no result per test, so a patch can be `passing` but never `proven`.'
      : '';
  // Where there are projects, each one's own message has its cause.
  const cause = projects ? [] : [describeCommonestError(health), remedy && `Likely remedy: ${remedy}`];
  return {
    works,
    status,
    evidence,
    message: redactor.text(joinLines(`${HEADLINES[status]}: ${summary}.${time}${limit}`, ...cause)),
    totals,
    commonestError: error && { ...error, message: redactor.text(error.message) },
    remedy,
  };
}

function describeRecipe(
  recipe: Recipe,
  config: RepoConfig,
  { hosts, notes = [] }: RepositoryDiagnosis,
): string {
  const { sources, directory, image, projects } = recipe;
  const row = (name: string, value: string | undefined, source?: string): string | undefined =>
    value &&
    name.padEnd(11) + value.replaceAll('\n', `\n${' '.repeat(11)}`) + (source ? `   (from ${source})` : '');
  const commandRows = ({ commands, sources: from }: Pick<Recipe, 'commands' | 'sources'>) =>
    COMMAND_NAMES.map((name) => row(name, commands[name], from[name]));
  const services = Object.entries(servicesOf(recipe, config));
  const rows = [
    row('image', image.named ?? image.base ?? 'the default', sources.image),
    row('packages', [...(image.packages ?? []), ...(image.optionalPackages ?? [])].join(' ')),
    row('directory', directory, sources.directory),
    ...(projects?.flatMap((project) => [row('project', project.name), ...commandRows(project)]) ??
      commandRows(recipe)),
    ...services.map(([name, service]) => row('service', `${name}: ${service.image}`, sources.services)),
    row('network', hosts && (hosts.join(' ') || 'none')),
    ...notes.map((note) => row('note', note)),
  ];
  return rows.filter(Boolean).join('\n');
}
