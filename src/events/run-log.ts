import type { LoggedEvent, RunEvent } from './run-event.ts';

/** The one truth about a run. Everything else is derived from it. */
export interface RunLog {
  /** Everything stored so far, oldest first. */
  readonly events: readonly LoggedEvent[];
  /** Resolves once the event is stored. Concurrent appends are stored in the order of the calls. */
  append(event: RunEvent): Promise<LoggedEvent>;
}
