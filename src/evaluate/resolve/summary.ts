import { wilson } from '../../base/statistics.ts';
import { count } from '../../base/text.ts';
import type { Usage } from '../../events/model-reply.ts';
import { verdictSchema, type Verdict } from '../../events/verification.ts';
import { CAUSES, isMishap, type BenchRun, type TaskCause, type TaskResult } from './result.ts';

export function percent(share: number): string {
  return `${Number((share * 100).toFixed(1))}%`;
}

/** Such as `3 of 4 (75%; 95% interval 30.1% to 95.4%)`. */
export function describeShare(hits: number, of: number): string {
  const { low, high } = wilson(hits, of);
  return `${hits} of ${of} (${percent(hits / of)}; 95% interval ${percent(low)} to ${percent(high)})`;
}

export interface Summary {
  model: string;
  /** The number of tasks given, whatever became of them. */
  total: number;
  finished: number;
  resolved: number;
  /** The resolved share of the finished tasks, failed environments included. */
  rate: number | null;
  interval: { low: number; high: number };
  causes: Partial<Record<TaskCause, number>>;
  /** By the verifier's verdict, the patches that the hidden tests could judge, and those that they found wrong. */
  verdicts: Record<Verdict, { graded: number; wrong: number }>;
  usage: Usage;
  stopped: string | null;
  results: Omit<TaskResult, 'patch' | 'output' | 'fingerprint' | 'tests'>[];
}

export function summarise({ name, tasks, results, spent, stopped }: BenchRun): Summary {
  const resolved = results.filter((result) => result.resolved).length;
  const causes = Object.keys(CAUSES).flatMap((cause) => {
    const { length } = results.filter((result) => result.cause === cause);
    return length > 0 ? [[cause, length] as const] : [];
  });
  const judged = results.filter(({ cause }) => !isMishap(cause) && cause !== 'no-tests');
  const verdicts = verdictSchema.options.map((verdict) => {
    const graded = judged.filter((result) => result.verdict === verdict);
    return [verdict, { graded: graded.length, wrong: graded.filter((result) => !result.resolved).length }];
  });
  return {
    model: name,
    total: tasks.length,
    finished: results.length,
    resolved,
    rate: results.length > 0 ? resolved / results.length : null,
    interval: wilson(resolved, results.length),
    causes: Object.fromEntries(causes),
    verdicts: Object.fromEntries(verdicts) as Summary['verdicts'],
    usage: spent,
    stopped: stopped ?? null,
    results: results.map((result) => {
      const { id, resolved, cause, detail, verdict, steps, usage, durationMs, gradingMs, image } = result;
      return { id, resolved, cause, detail, verdict, steps, usage, durationMs, gradingMs, image };
    }),
  };
}

/** The warnings that belong beside the rate. */
export function cautionsOf({ tasks, results, stopped }: BenchRun): string[] {
  const tasksWhere = (holds: (result: TaskResult) => unknown): string | undefined => {
    const { length } = results.filter(holds);
    return length > 0 ? count(length, 'task') : undefined;
  };
  const unfinished = tasks.length - results.length;
  const mishaps = tasksWhere(({ cause }) => isMishap(cause));
  const withoutTests = tasksWhere(({ cause }) => cause === 'no-tests');
  const hinted = tasksWhere(({ narrowed, steps }) => narrowed && steps > 0);
  const onOwnImage = tasksWhere(({ imageSource }) => imageSource === 'own');
  const setAside = tasksWhere(({ tests }) => tests?.setAside.length);
  return [
    unfinished > 0 &&
      `Not finished, and not in the rate: ${count(unfinished, 'task')}. ${stopped ?? ''}`.trim(),
    mishaps &&
      `The environment, the model's server or Fixwright failed in ${mishaps}, counted as not resolved. The same command tries again.`,
    withoutTests && `No FAIL_TO_PASS test is listed for ${withoutTests}, counted as not resolved.`,
    hinted &&
      `In ${hinted} the model's test command named the files that hold the hidden tests. That is a hint, so the rate cannot be compared with published ones.`,
    onOwnImage &&
      `With no configured or official image, Fixwright set up its own environment for ${onOwnImage}.`,
    setAside &&
      `In ${setAside}, listed names were set aside because they are no tests, or are skipped with the real fix too.`,
  ].filter((line) => typeof line === 'string');
}
