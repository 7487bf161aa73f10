// How far the reporters can narrow a test command. Each runner's module says so for itself.
import { ECOSYSTEMS } from '../../environment/detect/choose-project.ts';
import type { ExecutedRun } from './executed-run.ts';
import { CARGO_NARROWINGS } from './reports/cargo.ts';
import { EVENT_NARROWINGS } from './reports/events.ts';
import { GO_NARROWINGS } from './reports/go.ts';
import { JUNIT_NARROWINGS } from './reports/junit.ts';
import type { Narrowing, NarrowingsByRunner } from './reports/report.ts';

const NARROWINGS: NarrowingsByRunner = {
  ...EVENT_NARROWINGS,
  ...GO_NARROWINGS,
  ...CARGO_NARROWINGS,
  ...JUNIT_NARROWINGS,
  ...Object.fromEntries(ECOSYSTEMS.flatMap(({ reporter }) => Object.entries(reporter?.narrowings ?? {}))),
};

/** Whether every runner that reported in this run honours that part of a selection. */
export function canNarrow(run: ExecutedRun, by: Narrowing): boolean {
  if (run.kind !== 'per-test') return false;
  return run.runners.every((runner) => {
    const own = NARROWINGS[runner];
    return (typeof own === 'function' ? own(run) : own)?.includes(by);
  });
}
