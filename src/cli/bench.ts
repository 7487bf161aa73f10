import { statSync } from 'node:fs';
import { ConfigError } from '../base/errors.ts';
import type { ModelChoice } from '../config/model-settings.ts';
import { defaultRepoConfig, parseRepoConfig, type RepoConfig } from '../config/repo-config.ts';
import { Budget } from '../evaluate/resolve/budget.ts';
import { readPredictions } from '../evaluate/resolve/predictions.ts';
import { isMishap } from '../evaluate/resolve/result.ts';
import { runTasks } from '../evaluate/resolve/runner.ts';
import { openTaskRepo } from '../evaluate/resolve/task-repo.ts';
import { cloneMissing } from '../evaluate/tasks/clones.ts';
import { keysFor, readEnvironments, withKeys, type ConfigKeys } from '../evaluate/tasks/environments.ts';
import { readTasks, type Task } from '../evaluate/tasks/task.ts';
import { takesTests } from '../evaluate/tasks/test-command.ts';
import { createModel } from '../model/create-model.ts';
import type { ModelSettings } from '../model/model.ts';
import { unpricedIn } from '../model/usage.ts';
import { NO_MODEL } from '../round/context.ts';
import { describeBench, writeReport } from './bench-output.ts';
import { loadLocalSettings, readConfigFile } from './inputs.ts';
import { interruption, progress, redactor, type Result, warn } from './output.ts';
import { resourcesFrom } from './resources.ts';
import type { RepositoryFlags } from './target.ts';

interface Flags extends Omit<RepositoryFlags, 'repo'> {
  repos: string;
  out: string;
  clone?: string | true;
  task?: string[];
  limit?: number;
  jobs: number;
  budget?: number;
  budgetTokens?: number;
  predictions?: string;
  environments?: string;
  officialImages: boolean;
  narrow?: boolean;
  verbose?: boolean;
}

export async function benchCommand(file: string, flags: Flags): Promise<Result> {
  const { repos, out, narrow = false } = flags;
  const settings = await loadLocalSettings();
  const tasks = (await readTasks(file, flags.task)).slice(0, flags.limit);
  if (!flags.clone && !statSync(repos, { throwIfNoEntry: false })?.isDirectory())
    throw new ConfigError(
      `${repos} is not a directory. --repos holds a clone named owner__name of each repository; --clone makes them.`,
    );
  const { config, keysOf } = await readSettings(flags, tasks);
  const predictions =
    flags.predictions === undefined ? undefined : await readPredictions(flags.predictions, tasks);
  const model = predictions ? undefined : createModel(checkedModel(settings, flags), { onWarning: warn });
  const resources = resourcesFrom(settings, flags.sandbox, model);
  const signal = interruption();
  if (flags.sandbox === 'host')
    progress("No isolation: commands run on this machine, as you, and could read the tasks' answers.");
  const provider = await resources.sandboxes();

  if (flags.clone) {
    const server = flags.clone === true ? 'https://github.com' : flags.clone;
    await cloneMissing(tasks, { clones: repos, server, signal, onProgress: progress });
  }

  const repoOptions = { repos, config, provider, narrow, signal, usesOfficialImages: flags.officialImages };
  const run = await runTasks({
    ...{ tasks, resources, predictions, out, narrow, signal },
    settingsOf: (task) => [config, keysOf(task), flags.sandbox, flags.officialImages],
    openRepo: (task, onProgress) => openTaskRepo(task, { ...repoOptions, keys: keysOf(task), onProgress }),
    jobs: flags.jobs,
    budget: new Budget({ usd: flags.budget, tokens: flags.budgetTokens }),
    redact: (text, kind) => redactor.tokens(text, kind),
    onProgress: progress,
    onDetail: flags.verbose ? progress : undefined,
  });
  const summary = await writeReport(run, out);
  const isMeasured = summary.finished === summary.total && run.results.some(({ cause }) => !isMishap(cause));
  return { exitCode: isMeasured ? 0 : 1, json: summary, output: describeBench(run, summary) };
}

async function readSettings(
  flags: Flags,
  tasks: readonly Task[],
): Promise<{ config: RepoConfig | undefined; keysOf: (task: Task) => ConfigKeys }> {
  const config = flags.config ? await readConfigFile(flags.config) : undefined;
  const environments = flags.environments ? await readEnvironments(flags.environments) : {};
  const { image, setup, build, test, workdir } = flags;
  // JSON leaves out the flags that were not given.
  const given = JSON.stringify({ image, setup, build, test, workdir });
  parseRepoConfig(given, 'the flags');
  const keysOf = (task: Task): ConfigKeys => ({
    ...keysFor(task, environments),
    ...(JSON.parse(given) as ConfigKeys),
  });

  // A mistake in the settings should stop the run now, not be recorded as a broken environment.
  for (const task of tasks) {
    const command = withKeys(config ?? defaultRepoConfig(), keysOf(task), task).test;
    if (flags.narrow && command !== undefined && !takesTests(command))
      throw new ConfigError(`--narrow needs {tests} in the test command, to stand for the files: ${command}`);
  }
  return { config, keysOf };
}

function checkedModel({ model, modelProblem }: ModelChoice, { budget }: Flags): ModelSettings {
  if (!model) throw new ConfigError(modelProblem ?? `${NO_MODEL} To grade given patches, add --predictions.`);
  const unpriced = budget === undefined ? undefined : unpricedIn(model);
  if (!unpriced) return model;
  const isStronger = unpriced.name === model.stronger?.name && !model.stronger.price;
  const otherVariable = isStronger ? 'FIXWRIGHT_STRONG_PRICE' : 'FIXWRIGHT_REVIEW_PRICE';
  const variable = unpriced === model ? 'FIXWRIGHT_PRICE' : otherVariable;
  throw new ConfigError(
    `The price of ${unpriced.name} is unknown, so --budget cannot be kept. Set ${variable}, or use --budget-tokens.`,
  );
}
