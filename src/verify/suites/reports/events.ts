import { z } from 'zod';
import { tryJson } from '../../../base/try-json.ts';
import {
  ALL_NARROWINGS,
  UNFINISHED_MESSAGE,
  type NarrowingsByRunner,
  type Report,
  type TestResult,
} from './report.ts';

export const EVENT_NARROWINGS: NarrowingsByRunner = {
  pytest: ALL_NARROWINGS,
  unittest: ALL_NARROWINGS,
  jest: ALL_NARROWINGS,
  vitest: ALL_NARROWINGS,
  mocha: ALL_NARROWINGS,
  'node:test': ALL_NARROWINGS,
};

const identity = { name: z.string(), file: z.string().optional(), inline: z.boolean().optional() };

const statusSchema = z.enum(['passed', 'failed', 'skipped']);
const subtestSchema = z.object({ name: z.string(), status: statusSchema, message: z.string().optional() });

const eventSchema = z.discriminatedUnion('event', [
  z.object({ event: z.literal('start'), runner: z.string() }),
  z.object({ event: z.literal('workers') }),
  z.object({ event: z.literal('begin'), ...identity }),
  z.object({
    event: z.literal('test'),
    ...identity,
    status: statusSchema,
    message: z.string().optional(),
    durationMs: z.number().nonnegative().optional().catch(undefined),
    description: z.string().optional(),
    failedAsExpected: z.boolean().optional(),
    subtests: z.array(subtestSchema).optional(),
    /** This event replaces the test's earlier result, since mocha may fail a test after it has passed. */
    amends: z.boolean().optional(),
  }),
  z.object({ event: z.literal('fault'), ...identity, scope: z.string(), message: z.string().default('') }),
  z.object({ event: z.literal('end') }),
]);

/** Reads what the reporters in assets/reporters write. */
export function parseEvents(text: string): Report {
  const report: Report = { runner: 'unknown', tests: [], faults: [], complete: false };
  const running = new Map<string, TestResult>();
  let damaged = false;
  for (const line of text.split('\n').filter(Boolean)) {
    const { data } = eventSchema.safeParse(tryJson(line));
    report.complete = data?.event === 'end' && !damaged;
    if (!data) damaged = true;
    else if (data.event === 'start') report.runner = data.runner;
    else if (data.event === 'workers') report.hasWorkers = true;
    else if (data.event === 'begin') {
      const { name, file, inline } = data;
      running.set(name, { name, file, inline, status: 'failed', message: UNFINISHED_MESSAGE });
    } else if (data.event === 'test') {
      const { name, file, inline, status, message, durationMs, description, failedAsExpected, subtests } =
        data;
      running.delete(name);
      const earlier = data.amends ? report.tests.findLastIndex((test) => test.name === name) : -1;
      if (earlier >= 0) report.tests.splice(earlier, 1);
      report.tests.push({
        name,
        file,
        inline,
        status,
        message,
        durationMs,
        description,
        failedAsExpected,
        subtests,
      });
    } else if (data.event === 'fault') {
      report.faults.push({ name: data.name, file: data.file, scope: data.scope, message: data.message });
    }
  }
  report.tests.push(...running.values());
  return report;
}
