import { loadavg } from 'node:os';
import { Option } from 'commander';
import { ConfigError } from '../../src/base/errors.ts';
import { countUpTo } from '../../src/config/flag-numbers.ts';
import {
  keysSchema,
  readEnvironments,
  readYamlMap,
  type ConfigKeys,
} from '../../src/evaluate/tasks/environments.ts';
import { readJsonRows } from '../../src/evaluate/tasks/rows.ts';
import { readTasks } from '../../src/evaluate/tasks/task.ts';
import { describeMachine, renderFigures, type Figure } from '../figures.ts';
import { benchmarkCommand, runBenchmark, say } from '../run-benchmark.ts';
import { measureAccuracy, readResults } from './accuracy.ts';
import { casesOf, modelPatchSchema, ownTestCasesOf, type Case, type Result } from './cases.ts';
import { summariseDoubts } from './doubts.ts';
import { measureLargeSuite } from './large-speed.ts';
import { LARGE_SUITES } from './recall/large-suites.ts';
import { measureRecall, readRecall } from './recall/measure-recall.ts';
import { summariseRecall, type RecallResult } from './recall/recall-summary.ts';
import { processorLimit, withRig } from './rig.ts';
import { measureRounds, PROJECTS } from './round-speed.ts';
import { measureSpeed } from './speed.ts';
import { summarise } from './summary.ts';
import { configFor } from './task-config.ts';

const PARTS = ['accuracy', 'doubts', 'speed', 'round', 'large', 'recall'] as const;

type Flags = Partial<
  Record<'config' | 'image' | 'tasks' | 'patches' | 'repos' | 'environments' | 'results' | 'data', string>
> & {
  only?: (typeof PARTS)[number][];
  task?: string[];
  jobs: number;
  seed: string;
  summary?: boolean;
  projects: (keyof typeof PROJECTS)[];
  samples: number;
  suites: string[];
  count: number;
  patience: number;
  stopBare?: boolean;
};

function required(flags: Flags, name: 'tasks' | 'patches' | 'results' | 'repos' | 'data'): string {
  if (flags[name] === undefined) throw new ConfigError(`This measurement needs --${name}.`);
  return flags[name];
}

async function accuracy(flags: Flags, keys: ConfigKeys, signal: AbortSignal): Promise<boolean> {
  const results = required(flags, 'results');
  const tasks = await readTasks(required(flags, 'tasks'), flags.task);
  const patches = flags.patches ? await readJsonRows(flags.patches, modelPatchSchema) : [];
  const cases = tasks.flatMap((task) => casesOf(task, patches));
  const { text, holds } = summarise(cases, await resultsOf(cases, results, flags, keys, signal));
  process.stdout.write(text);
  return holds;
}

async function doubts(flags: Flags, keys: ConfigKeys, signal: AbortSignal): Promise<boolean> {
  const results = required(flags, 'results');
  const tasks = await readTasks(required(flags, 'tasks'), flags.task);
  const patches = await readJsonRows(required(flags, 'patches'), modelPatchSchema);
  const cases = ownTestCasesOf(tasks, patches, flags.seed);
  const { text, holds } = summariseDoubts(cases, await resultsOf(cases, results, flags, keys, signal));
  process.stdout.write(text);
  return holds;
}

/** Verifies the cases that the file of results lacks, unless only a summary is wanted. */
async function resultsOf(
  cases: readonly Case[],
  results: string,
  flags: Flags,
  keys: ConfigKeys,
  signal: AbortSignal,
): Promise<Map<string, Result>> {
  if (!flags.summary) {
    const environments = flags.environments ? await readEnvironments(flags.environments) : {};
    const options = {
      repos: required(flags, 'repos'),
      keys,
      environments,
      results,
      jobs: flags.jobs,
      onProgress: say,
    };
    // A mistake in the settings should stop the run now, not be recorded as a broken environment.
    for (const { task } of cases) configFor(task, [], options);
    await withRig(signal, (rig) => measureAccuracy(rig, cases, options));
  }
  return readResults(results);
}

async function speed(_: Flags, keys: ConfigKeys, signal: AbortSignal): Promise<boolean> {
  return report(await withRig(signal, (rig) => measureSpeed(rig, keys, say)));
}

async function round({ projects, samples }: Flags, keys: ConfigKeys, signal: AbortSignal): Promise<boolean> {
  const figures: Figure[] = [];
  for (const name of projects) figures.push(...(await measureRounds(name, { keys, samples, signal })));
  return report(figures);
}

async function large(flags: Flags, keys: ConfigKeys, signal: AbortSignal): Promise<boolean> {
  const folders = { repos: required(flags, 'repos'), dataDir: required(flags, 'data') };
  const options = { ...folders, keys, samples: flags.samples, stopsBare: flags.stopBare };
  const figures: Figure[] = [];
  for (const suite of LARGE_SUITES.filter(({ repo }) => flags.suites.includes(repo)))
    figures.push(await withRig(signal, (rig) => measureLargeSuite(rig, suite, options)));
  return report(figures);
}

async function recall(flags: Flags, keys: ConfigKeys, signal: AbortSignal): Promise<boolean> {
  const dataDir = required(flags, 'data');
  const results = new Map<string, RecallResult[]>();
  for (const suite of LARGE_SUITES.filter(({ repo }) => flags.suites.includes(repo))) {
    if (!flags.summary) {
      const tasks = await readTasks(required(flags, 'tasks'), flags.task);
      const patches = flags.patches ? await readJsonRows(flags.patches, modelPatchSchema) : [];
      const wrongPatches = patches.filter(({ resolved }) => !resolved);
      const options = { ...flags, repos: required(flags, 'repos'), dataDir, keys, tasks, wrongPatches };
      await withRig(signal, (rig) => measureRecall(rig, suite, options), processorLimit(1));
    }
    results.set(suite.repo, await readRecall(dataDir, suite));
  }
  const { text, holds } = summariseRecall(results);
  process.stdout.write(text);
  return holds;
}

function report(figures: readonly Figure[]): boolean {
  const machine = describeMachine();
  process.stdout.write(`${renderFigures(figures)}\n${machine}. Load average: ${loadavg()[0]?.toFixed(2)}.\n`);
  return figures.every(({ holds }) => holds !== false);
}

async function bench(flags: Flags, signal: AbortSignal): Promise<boolean> {
  const keys = {
    ...(flags.config && (await readYamlMap(flags.config, keysSchema, 'settings'))),
    ...(flags.image && { image: flags.image }),
  };
  const parts =
    flags.only ??
    (['accuracy', 'speed', 'round'] as const).filter((name) =>
      name === 'accuracy' ? (flags.tasks ?? flags.summary) : !flags.summary,
    );
  let holds = true;
  for (const name of parts)
    holds = (await { accuracy, doubts, speed, round, large, recall }[name](flags, keys, signal)) && holds;
  return holds;
}

const flags = benchmarkCommand('verify', 'Measures the verifier in Docker.')
  .addOption(
    new Option('--only <parts...>', 'default: speed and round, and accuracy if given --tasks').choices(PARTS),
  )
  .option('--config <file>', 'settings for every run, as in .github/fixwright.yml')
  .option('--image <name>', 'the image, where --environments names none; speed needs pytest in it')
  .option(
    '--samples <count>',
    'for round and large: how many times to measure each figure',
    countUpTo(100),
    5,
  )
  .addOption(
    new Option('--projects <names...>', 'for round')
      .choices(Object.keys(PROJECTS))
      .default(Object.keys(PROJECTS)),
  )
  .optionsGroup('Accuracy, doubts and recall:')
  .option('--tasks <file>', "tasks in SWE-bench's format, one a line")
  .option('--patches <file>', "models' patches, one a line: instance_id, system, patch, resolved")
  .option('--repos <dir>', 'holds a clone named owner__name of each repository')
  .option(
    '--environments <file>',
    'YAML: settings such as image and setup by owner/name, owner/name@version or task id; commands may hold {tests}, {version} and {commit}',
  )
  .option('--results <file>', 'results are appended here, and a run carries on from them')
  .option('--task <ids...>', 'just these tasks')
  .option('--jobs <count>', 'tasks at a time', countUpTo(1000), 1)
  .option('--seed <text>', 'for doubts and recall: decides the order of the cases', '1')
  .option('--summary', 'run nothing; summarise the results so far')
  .optionsGroup('Large and recall, which also need --repos:')
  .option('--stop-bare', 'for large: stop the bare suite once it has shown that the target holds')
  .option('--data <dir>', "keeps the suites' records and the results, and a run carries on from them")
  .addOption(
    new Option('--suites <names...>', 'just these repositories')
      .choices(LARGE_SUITES.map(({ repo }) => repo))
      .default(LARGE_SUITES.map(({ repo }) => repo)),
  )
  .option('--count <count>', 'regressions to try in each repository', countUpTo(1000), 35)
  .option(
    '--patience <seconds>',
    'of other tests, for a regression that no chosen test catches',
    countUpTo(100_000),
    120,
  )
  .parse()
  .opts<Flags>();

await runBenchmark((signal) => bench(flags, signal));
