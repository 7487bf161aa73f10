// What a trial of an environment takes from its suites' records, and adds to them.
import type { Environment } from '../../../environment/environment.ts';
import { hasTestCommand } from '../../../environment/projects.ts';
import type { ExecutedRun } from '../executed-run.ts';
import type { ProjectRun } from '../project-runs.ts';
import { tieToFiles } from '../reports/test-files.ts';
import { KnownSuite, type SuiteFacts } from './known-suite.ts';

/** A sample is planned to take this share of the trial's limit. */
const SAMPLE_SHARE = 0.15;
const MOST_SAMPLED_FILES = 30;

/** The files to run in place of all, on the trusted tree. Undefined unless a suite is known to exceed the trial's limit. */
export async function sampleOfLongSuites(trial: Environment, dataDir: string): Promise<string[] | undefined> {
  const projects = trial.recipe.projects?.filter(hasTestCommand) ?? [undefined];
  const suites = await Promise.all(
    projects.map((project) => new KnownSuite(trial, dataDir, project).at(trial.trustedTree)),
  );
  if (!suites.some(({ exceedsLimit }) => exceedsLimit)) return undefined;
  const budgetMs = SAMPLE_SHARE * trial.limits.testSeconds * 1000;
  const samples = suites.map((facts) =>
    facts.exceedsLimit ? sampleOf(facts, budgetMs) : facts.testFiles.map(({ path }) => path),
  );
  return samples.every((sample) => sample.length > 0) ? samples.flat() : undefined;
}

/** Quick files that passed before, spread evenly over the suite. */
function sampleOf({ record, testFiles }: SuiteFacts, budgetMs: number): string[] {
  if (!record.canNarrow) return [];
  const passed = testFiles.flatMap(({ path }) => {
    const file = record.files.get(path);
    const isUsable = file && file.state !== 'stuck' && file.tests > 0 && file.failures === 0;
    return isUsable && file.durationMs <= budgetMs ? { path, durationMs: file.durationMs } : [];
  });
  const step = Math.ceil(passed.length / MOST_SAMPLED_FILES);
  const spread = passed.filter((_, index) => index % step === 0).sort((a, b) => a.durationMs - b.durationMs);
  let leftMs = budgetMs;
  return spread.filter(({ durationMs }) => (leftMs -= durationMs) >= 0).map(({ path }) => path);
}

/** Notes the trusted tree's whole run, or each project's. */
export async function noteWholeRuns(
  environment: Environment,
  dataDir: string,
  runs: ExecutedRun | ProjectRun[] | undefined,
): Promise<void> {
  const { repository, recipe, trustedTree } = environment;
  if (!runs) return;
  if (!Array.isArray(runs))
    return new KnownSuite(environment, dataDir).note(
      trustedTree,
      await tieToFiles(runs, repository, trustedTree),
    );
  for (const project of recipe.projects ?? []) {
    const run = runs.find((part) => part.project === project.name)?.run;
    if (run) await new KnownSuite(environment, dataDir, project).note(trustedTree, run);
  }
}
