// Runs an environment's tests to learn its health. What the repository can mend is a value here, and never thrown.
import { ConfigError } from '../../base/errors.ts';
import { clip } from '../../base/text.ts';
import type { Environment, SetupError } from '../../environment/environment.ts';
import type { EnvironmentOptions } from '../../environment/prepare-environment.ts';
import { ownersOf } from '../../environment/projects.ts';
import { adviceWithoutTests, type Recipe } from '../../environment/recipe.ts';
import { ImageError } from '../../sandbox/sandbox.ts';
import { combineRuns, type ProjectRun } from '../../verify/suites/project-runs.ts';
import { noteWholeRuns, sampleOfLongSuites } from '../../verify/suites/record/trials.ts';
import { runProjects, runSuite } from '../../verify/suites/suite-run.ts';
import type { ExecutedRun } from '../../verify/suites/executed-run.ts';
import { healthOf, healthOfProjects, healthSoFar, notWorking, type Health } from './health.ts';
import { remedyForSetup } from './likely-cause.ts';
import { withUnrunTests } from './unrun-tests.ts';

/** Enough to tell whether the tests can run, without waiting for a long suite. */
const PROBE_SECONDS = 60;

type Options = Pick<EnvironmentOptions, 'commit' | 'config' | 'signal'>;

interface Check {
  health: Health;
  /** Absent if no command ran. */
  run?: ExecutedRun;
  /** Each project's own run, where there are several. */
  parts?: ProjectRun[];
}

/** Runs the tests of every project: all, or only those in `files`. */
export async function checkHealth(
  environment: Environment,
  options: Options & { files?: readonly string[] },
  judge = healthOf,
): Promise<Check> {
  const { commit, config, files, signal } = options;
  const { repository, recipe } = environment;
  const { projects, commands } = recipe;
  const paths = (await repository.listFiles(commit)).map(({ path }) => path);
  function judgeProject(run: ExecutedRun, project: Pick<Recipe, 'directory' | 'sources'>): Health {
    // A maintainer may have chosen a part of the suite on purpose.
    if (files || project.sources.test === 'configuration') return judge(run);
    // The model has read a script before it proposes it, and some projects have nothing but an exit code to give.
    if (project.sources.test === 'repair' && run.kind === 'exit-code') return judge(run);
    const own = paths.filter((path) => ownersOf(projects ?? [project], path).includes(project));
    return withUnrunTests(judge(run), run, own);
  }
  try {
    if (!projects || !commands.test) {
      const run = await runSuite(environment, { commit }, signal, files);
      if (run.kind !== 'no-command') return { health: judgeProject(run, recipe), run };
      return { health: { ...judge(run), remedy: adviceWithoutTests(recipe) } };
    }
    const parts = await runProjects(environment, { commit }, { files, signal });
    const each = projects.flatMap((project) => {
      const { name, directory } = project;
      const part = parts.find((other) => other.project === name);
      return part ? { name, directory, ...judgeProject(part.run, project) } : [];
    });
    return { health: healthOfProjects(each), run: combineRuns(commands.test, parts), parts };
  } catch (error) {
    // A configured service that does not start is bad configuration, which no repair may replace.
    if (Object.keys(config.services).length > 0) throw error;
    return { health: healthOfFailedStart(error) };
  }
}

/**
 * Gives each project's tests a minute, and judges those that ran in it. A suite that is known to take longer runs a
 * sample first, which is enough if it works.
 *
 * @param dataDir Where the suites' records are. Default: none is read or written.
 */
export async function probeHealth(
  environment: Environment,
  options: Options,
  dataDir?: string,
): Promise<Health> {
  const testSeconds = Math.min(PROBE_SECONDS, environment.limits.testSeconds);
  const trial = { ...environment, limits: { ...environment.limits, testSeconds } };
  const files = dataDir === undefined ? undefined : await sampleOfLongSuites(trial, dataDir);
  const sampled = files && (await checkHealth(trial, { ...options, files }, healthSoFar)).health;
  if (sampled?.status === 'works') return sampled;
  const { health, run, parts } = await checkHealth(trial, options, healthSoFar);
  if (dataDir !== undefined) await noteWholeRuns(environment, dataDir, parts ?? run);
  return health;
}

export function healthOfFailedSetup(error: SetupError): Health {
  const output = `${error.message}\n${clip(error.details, 8000)}`;
  return notWorking('setup failed', remedyForSetup(error.details), output);
}

/** For an image that cannot be had or a service that does not start. Throws any other error again. */
export function healthOfFailedStart(error: unknown): Health {
  if (!(error instanceof ImageError || error instanceof ConfigError)) throw error;
  const remedy = 'Set `image`, `packages` or `services` in .github/fixwright.yml.';
  return notWorking('the sandbox or a service did not start', remedy, clip(error.message, 4000));
}
