import { ConfigError, messageOf } from '../../base/errors.ts';
import { oneLine, paragraphs } from '../../base/text.ts';
import { SetupError, type Environment } from '../../environment/environment.ts';
import { prepareEnvironment } from '../../environment/prepare-environment.ts';
import { removeSnapshotsOf } from '../../environment/snapshot-cache.ts';
import type { Outcome, Stop } from '../../events/outcome.ts';
import { unpack } from '../../events/packed-text.ts';
import type { Redact } from '../../events/redaction.ts';
import { NO_USAGE, type Round } from '../../events/round-state.ts';
import type { Repair } from '../../events/run-event.ts';
import { PatchError } from '../../git/repository.ts';
import { NO_MODEL, type Resources } from '../../round/context.ts';
import type { RepoState } from '../../round/forge.ts';
import { withRepair } from '../../round/prepare/apply-repair.ts';
import { planEnvironment } from '../../round/prepare/plan-environment.ts';
import { EngineUnavailableError, ImageError, SandboxLostError } from '../../sandbox/sandbox.ts';
import type { Task } from '../tasks/task.ts';
import { BudgetSpentError, type Budget } from './budget.ts';
import { gradePatch, unresolvedGrade } from './grade.ts';
import { readHiddenTests } from './hidden-tests.ts';
import { digestOf, tracePath } from './out-directory.ts';
import type { Predictions } from './predictions.ts';
import type { TaskCause, Grade, TaskResult } from './result.ts';
import { solveTask, forReplay } from './solve-task.ts';

/** A task's repository at its base commit, with its settings. */
export interface TaskRepo extends Pick<TaskResult, 'imageSource' | 'narrowed'> {
  repoState: RepoState;
  /** The configured test command as written, if it holds `{tests}`. */
  template?: string;
  close(): Promise<void>;
}

export interface TaskOptions {
  /** An error from this counts as that task's failure. */
  openRepo: (task: Task, onProgress: (line: string) => void) => Promise<TaskRepo>;
  resources: Resources;
  /** Patches to grade, in place of the model's. */
  predictions?: Predictions;
  /** What decides how the task's tests run. When it changes, the task is graded again. */
  settingsOf?: (task: Task) => unknown;
  out: string;
  budget: Budget;
  /** Keeps each task's snapshot for a caller that needs it again. Otherwise it is removed when the task ends. */
  keepsEnvironments?: boolean;
  redact: Redact;
  signal: AbortSignal;
}

const ENVIRONMENT_ERRORS = [
  ConfigError,
  ImageError,
  SetupError,
  PatchError,
  EngineUnavailableError,
  SandboxLostError,
];

export function fingerprintOf(
  task: Task,
  options: Pick<TaskOptions, 'predictions' | 'settingsOf'> = {},
): string {
  const { repo, base_commit, patch, test_patch, test_files, image, FAIL_TO_PASS, PASS_TO_PASS } = task;
  const given = [options.predictions?.patchFor(task), options.settingsOf?.(task)];
  const graded = [repo, base_commit, patch, test_patch, test_files, image, FAIL_TO_PASS, PASS_TO_PASS];
  return digestOf([...graded, given]);
}

/** Every failure is a result. Throws only when interrupted or out of budget. */
export async function runTask(
  task: Task,
  options: TaskOptions & { earlier?: TaskResult; onProgress: (line: string) => void },
): Promise<TaskResult> {
  const { resources, predictions, earlier, redact, signal, onProgress } = options;
  let opened: TaskRepo | undefined;
  let round: Round | undefined;
  let gradingSinceMs: number | undefined;
  // A run that fails before it reaches the trace must not lose what an earlier one got.
  let patch = predictions ? (predictions.patchFor(task) ?? '') : (earlier?.patch ?? '');

  async function attempt(): Promise<Grade> {
    opened = await options.openRepo(task, onProgress);
    const { repoState, template } = opened;
    const pinned = { ...task, base_commit: repoState.base.commit };
    let mishap: Stop | undefined;
    if (!predictions) {
      const { model } = resources;
      if (!model) throw new ConfigError(NO_MODEL);
      // Checks that the hidden tests apply, before anything is paid for.
      await readHiddenTests(repoState.repository, pinned.base_commit, task);
      const trace = tracePath(options.out, task.instance_id);
      ({ round, mishap } = await solveTask({ ...options, task, repoState, model, trace }));
      const submitted = round.submissions.findLast(({ files }) => files.length > 0);
      patch = submitted ? unpack(submitted.patch) : '';
    }
    if (patch.trim() === '' && !predictions?.runsEmpty) return withoutPatch(mishap ?? round?.outcome);

    gradingSinceMs = Date.now();
    onProgress('Running the hidden tests');
    const environment = await prepareForGrading(resources, repoState, {
      signal,
      onProgress,
      repair: round?.repair,
    });
    const grade = await gradePatch({ environment, task: pinned, patch, template, signal });
    // A round that a mishap cut short counts as that mishap, since the model might still have fixed its patch.
    return mishap && !grade.resolved ? { ...grade, ...withoutPatch(mishap) } : grade;
  }

  let grade: Grade;
  try {
    grade = await attempt();
    // Ctrl-C may have reached the tests too.
    signal.throwIfAborted();
  } catch (error) {
    if (signal.aborted || error instanceof BudgetSpentError) throw error;
    const cause = ENVIRONMENT_ERRORS.some((kind) => error instanceof kind) ? 'environment' : 'crash';
    grade = unresolvedGrade(cause, messageOf(error), error instanceof SetupError ? error.details : undefined);
  } finally {
    await opened?.close();
  }
  const gradingMs = gradingSinceMs ? Date.now() - gradingSinceMs : 0;
  if (opened && !options.keepsEnvironments) await freeEnvironment(resources, opened.repoState);

  const figures = round ? figuresOf(round) : earlier;
  return {
    id: task.instance_id,
    ...grade,
    detail: redact(grade.detail),
    output: grade.output && redact(grade.output),
    verdict: figures?.verdict ?? null,
    steps: figures?.steps ?? 0,
    usage: figures?.usage ?? NO_USAGE,
    durationMs: figures?.durationMs ?? 0,
    gradingMs,
    patch,
    image: round?.preparation?.image ?? opened?.repoState.config.image,
    imageSource: opened?.imageSource,
    narrowed: opened?.narrowed ?? earlier?.narrowed,
    fingerprint: fingerprintOf(task, options),
  };
}

/**
 * Prepares the environment for hidden tests: the snapshot that the model gets, with the hosts of its setup open
 * again, since the tests may add a dependency. Throws `SetupError` or `ImageError`.
 */
async function prepareForGrading(
  resources: Resources,
  repoState: RepoState,
  options: { signal?: AbortSignal; onProgress?: (line: string) => void; repair?: Repair },
): Promise<Environment> {
  const { repair, ...progress } = options;
  const plan = { ...(await planEnvironment(resources, forReplay(repoState), progress)), offline: false };
  return prepareEnvironment(repair ? await withRepair(plan, repair, resources) : plan);
}

function figuresOf(round: Round): Pick<TaskResult, 'verdict' | 'steps' | 'usage' | 'durationMs'> {
  const { steps, usage, activeMs, submissions } = round;
  const verdict = submissions.findLast(({ files }) => files.length > 0)?.verification?.verdict ?? null;
  return { verdict, steps, usage, durationMs: activeMs };
}

const STOP_CAUSES: Partial<Record<Stop['cause'], TaskCause>> = {
  limit: 'limit',
  'gave-up': 'gave-up',
  stuck: 'gave-up',
  model: 'model',
  crash: 'crash',
  setup: 'environment',
  configuration: 'environment',
};

function withoutPatch(outcome: Outcome | undefined): Grade {
  switch (outcome?.kind) {
    case 'stopped': {
      const cause = STOP_CAUSES[outcome.cause] ?? 'no-patch';
      // Only the model server's remedy is shown. The others speak of comments on GitHub.
      const remedy = cause === 'model' && outcome.remedy;
      return unresolvedGrade(cause, paragraphs(outcome.reason, remedy), outcome.output);
    }
    case 'asked':
      return unresolvedGrade('no-patch', `The model asked: ${oneLine(outcome.question, 300)}`);
    case 'replied':
      return unresolvedGrade('no-patch', `The model replied: ${oneLine(outcome.message, 300)}`);
    default:
      return unresolvedGrade('no-patch', 'There is no patch for this task.');
  }
}

/** Removes a task's snapshot, since hundreds of them would push every other out of the cache. It may fail quietly. */
async function freeEnvironment(resources: Resources, { base }: RepoState): Promise<void> {
  await resources
    .sandboxes()
    .then(({ snapshots }) => snapshots && removeSnapshotsOf(snapshots, base.commit))
    .catch(() => undefined);
}
