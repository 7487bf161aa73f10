// Learns a suite at an earlier commit, and tries the tests that are then chosen on regressions of a later one.
import { existsSync } from 'node:fs';
import { mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { writeAtomically } from '../../../src/base/leftovers.ts';
import type { Environment } from '../../../src/environment/environment.ts';
import type { ConfigKeys } from '../../../src/evaluate/tasks/environments.ts';
import { clonePath, type Task } from '../../../src/evaluate/tasks/task.ts';
import { openLocalRepository, type LocalRepository } from '../../../src/git/local-repository.ts';
import type { Patch } from '../../../src/git/repository.ts';
import { storeFile } from '../../../src/verify/changes/trees.ts';
import { planSelection } from '../../../src/verify/suites/choose-scope.ts';
import { KnownSuite } from '../../../src/verify/suites/record/known-suite.ts';
import { RepositorySuites } from '../../../src/verify/suites/repository-suites.ts';
import { say } from '../../run-benchmark.ts';
import type { Rig } from '../rig.ts';
import { executedLinesOf, suspectsOf } from './executed-lines.ts';
import { configOf, exceededLimitOf, learnEarlier, type LargeSuite } from './large-suites.ts';
import { chooseByName } from './name-based-choice.ts';
import { CHOICES, type Choice, type RecallResult } from './recall-summary.ts';
import { regressionsOf, type Regression, type WrongPatch } from './regressions.ts';
import { Trials } from './trials.ts';

export interface RecallOptions {
  repos: string;
  /** Holds Fixwright's record, the ground truth and the results. */
  dataDir: string;
  keys: ConfigKeys;
  tasks: readonly Task[];
  wrongPatches: readonly WrongPatch[];
  seed: string;
  /** How many regressions to try. */
  count: number;
  /** The seconds of other tests to run for a regression that no chosen test catches. */
  patience: number;
}

class SuiteWithoutCoverage extends KnownSuite {
  override coverage(): Promise<undefined> {
    return Promise.resolve(undefined);
  }
}

const fileIn = (dataDir: string, { repo }: LargeSuite, ending: string): string =>
  `${clonePath(join(dataDir, 'recall'), repo)}.${ending}`;

export async function readRecall(dataDir: string, suite: LargeSuite): Promise<RecallResult[]> {
  const file = fileIn(dataDir, suite, 'results.json');
  return existsSync(file) ? (JSON.parse(await readFile(file, 'utf8')) as RecallResult[]) : [];
}

/** Chooses the tests anew each time, and runs only the files that no earlier call has run on that regression. */
export async function measureRecall(rig: Rig, suite: LargeSuite, options: RecallOptions): Promise<void> {
  await mkdir(join(options.dataDir, 'recall'), { recursive: true });
  const local = await openLocalRepository(clonePath(options.repos, suite.repo));
  try {
    await tryRegressions(rig, local, suite, options);
  } finally {
    await local.close();
  }
}

async function tryRegressions(
  rig: Rig,
  local: LocalRepository,
  suite: LargeSuite,
  options: RecallOptions,
): Promise<void> {
  const { dataDir, keys } = options;
  const { signal } = rig;
  const { repository } = local;
  const wholeMs = await learnEarlier(rig, local, suite, options);
  const environment = await rig.prepare(local, suite.later, configOf(suite, keys, exceededLimitOf(wholeMs)));
  const truth = await executedLinesOf(suite, fileIn(dataDir, suite, 'lines.jsonl'), { environment, signal });
  const tasks = options.tasks.filter(({ repo }) => repo === suite.repo);
  const regressions = await regressionsOf(repository, suite.later, { ...options, tasks });
  const results = new Map((await readRecall(dataDir, suite)).map((result) => [result.key, result]));

  const workspace = await environment.open({ commit: suite.later }, signal);
  try {
    const trials = new Trials(environment, workspace, truth.seconds, signal);
    for (const [at, regression] of regressions.slice(0, options.count).entries()) {
      const { key, kind } = regression;
      const patch = await patchOf(environment, regression);
      const chosen = await choose(environment, dataDir, { commit: suite.later, patch, signal });
      const suspects = await suspectsOf(truth, repository, patch);
      const { findings = { catching: [], blind: [] } } = results.get(key) ?? {};
      for (const choice of CHOICES)
        await trials.seek(
          regression,
          chosen[choice].filter((file) => suspects.includes(file)),
          findings,
        );
      const isChosen = (file: string): boolean => CHOICES.some((choice) => chosen[choice].includes(file));
      if (findings.catching.length === 0)
        await trials.seek(
          regression,
          suspects.filter((file) => !isChosen(file)),
          findings,
          options.patience,
        );

      const judged = CHOICES.map((choice) => ({
        choice,
        catches: chosen[choice].some((file) => findings.catching.includes(file)),
        share: trials.secondsOf(chosen[choice]) / trials.secondsOf([...truth.seconds.keys()]),
      }));
      const isOpen = suspects.some((file) => !findings.blind.includes(file));
      const whole = findings.catching.length > 0 ? 'catches' : isOpen ? 'undecided' : 'misses';
      results.set(key, { key, kind, findings, whole, choices: judged });
      await writeAtomically(fileIn(dataDir, suite, 'results.json'), [
        Buffer.from(JSON.stringify([...results.values()])),
      ]);
      const catching = judged.filter(({ catches }) => catches).map(({ choice }) => choice);
      say(
        `${at + 1}/${Math.min(options.count, regressions.length)} ${key}: the suite ${whole} [${catching.join(', ')}]`,
      );
    }
  } finally {
    await workspace.close();
  }
}

async function patchOf({ repository, trustedTree }: Environment, { files }: Regression): Promise<Patch> {
  const changes = [];
  for (const [path, text] of files)
    changes.push({ path, after: await storeFile(repository, Buffer.from(text)) });
  return repository.diff(trustedTree, await repository.withChanges(trustedTree, changes));
}

async function choose(
  environment: Environment,
  dataDir: string,
  change: { commit: string; patch: Patch; signal: AbortSignal },
): Promise<Record<Choice, string[]>> {
  const recorded = new RepositorySuites({ environment, dataDir }).of(undefined, change.signal);
  const known = new SuiteWithoutCoverage(environment, dataDir);
  const evidence = await planSelection(recorded, change);
  const withoutCoverage = await planSelection({ ...recorded, known }, change);
  if (!evidence || !withoutCoverage)
    throw new Error('The record does not say that the suite exceeds its limit.');
  return {
    evidence,
    'without coverage': withoutCoverage,
    names: await chooseByName(environment.repository, change.patch),
  };
}
