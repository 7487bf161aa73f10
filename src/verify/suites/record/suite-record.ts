// What is known of a test suite across commits. It only ever chooses which tests run, and is never taken for a result.
import { z } from 'zod';

const amount = z.number().nonnegative();

const fileRecordSchema = z.object({
  /**
   * `finished`: all its tests ran. `partial`: the run was cut short, so the figures may be too low. `stuck`: a run
   * spent most of its time here and never got past, and `durationMs` includes the runner's start.
   */
  state: z.enum(['finished', 'partial', 'stuck']),
  durationMs: amount,
  tests: amount,
  failures: amount,
  /** Its last run with coverage. */
  learned: z.object({ tree: z.string(), atMs: amount }).optional(),
});
export type FileRecord = z.infer<typeof fileRecordSchema>;

const wholeRunSchema = z.object({
  timedOut: z.boolean(),
  durationMs: amount,
  tree: z.string(),
  atMs: amount,
  /** How many seconds of tests it got through in a second. At least 1. */
  parallelism: z.number().min(1),
  /** The size of all test files then. */
  testBytes: amount,
  /** The time of all test files then, if every one had been timed. */
  testMs: amount.optional(),
  /** The file in which it was stuck, with that file's object id. */
  stuckIn: z.object({ path: z.string(), id: z.string() }).optional(),
  /** It timed out, though the run before it had finished in half the time. */
  mayBeChance: z.boolean().optional(),
});
export type WholeRun = z.infer<typeof wholeRunSchema>;

/** The record as it is stored. */
export const recordSchema = z.object({
  writtenMs: amount,
  runners: z.array(z.string()),
  /** Whether the runners can be narrowed to some files. Absent until one has reported. */
  canNarrow: z.boolean().optional(),
  /** The time of a narrowed run that is no test's. */
  startupMs: amount.optional(),
  /** The last run of the whole suite. */
  whole: wholeRunSchema.optional(),
  files: z.array(z.tuple([z.string(), fileRecordSchema])).transform((entries) => new Map(entries)),
});
export type SuiteRecord = z.infer<typeof recordSchema>;

export function emptyRecord(): SuiteRecord {
  return { writtenMs: 0, runners: [], files: new Map() };
}
