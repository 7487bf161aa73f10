// The result of one run of a test command.
import type { CommandResult } from '../../sandbox/sandbox.ts';
import type { RecordedCoverage } from '../ranking/coverage.ts';
import type { MergedReports } from './reports/merge.ts';

export interface SuiteExecution {
  command: string;
  ending: CommandResult['ending'];
  exitCode: number;
  /** The end of the command's output. */
  output: string;
  /** With `sparedMs`, so that a time limit which is derived from it also suits a run that has to compile. */
  durationMs: number;
  /** The part of the command's time that cargo spent compiling. */
  compileMs?: number;
  /** The `compileMs` of the run whose output this one was given. It may not have needed all of that output. */
  sparedMs?: number;
  /** How many shards the run was split into, if it was. `durationMs` is then their sum. */
  shards?: number;
  /** In a run of several projects, those that gave no results or only some, each with a clause that says why. */
  brokenProjects?: readonly { project: string; problem: string }[];
  /** Only if the run was asked to record it, and its runner can. */
  coverage?: RecordedCoverage;
}

export type SuiteRun =
  | { kind: 'no-command' }
  /** The tests were never started; the rest describes the stage that failed. */
  | ({ kind: 'unprepared'; stage: 'setup' | 'build' } & SuiteExecution)
  | ({ kind: 'exit-code' } & SuiteExecution)
  | ({ kind: 'per-test' } & SuiteExecution & MergedReports);

/** A run in which some command ran. */
export type ExecutedRun = Exclude<SuiteRun, { kind: 'no-command' }>;
