import { SerialQueue } from '../base/serial-queue.ts';
import { redactBySchema, type Redact } from './redaction.ts';
import type { Role } from './review.ts';
import { markedAs } from './roles.ts';
import type { Round } from './round-state.ts';
import { runEventSchema, type LoggedEvent, type RunEvent } from './run-event.ts';
import { applyToRun, foldRun, type Run } from './run-state.ts';

/** A run's log together with the state that it folds to. Nothing reaches the log without redaction. */
export class Journal {
  readonly run: Run;
  /** The role that appends through this object. The programmer and the round itself have none. */
  readonly role: Role | undefined;
  readonly #log: RunLog;
  readonly #redact: Redact;
  readonly #listeners: Set<(event: LoggedEvent) => void>;
  readonly #appends: SerialQueue;

  /** Only `forRole` gives `view`. */
  constructor(log: RunLog, redact: Redact, view?: { of: Journal; role: Role }) {
    this.run = view?.of.run ?? foldRun(log.events);
    this.role = view?.role;
    this.#log = log;
    this.#redact = redact;
    this.#listeners = view ? view.of.#listeners : new Set();
    this.#appends = view ? view.of.#appends : new SerialQueue();
  }

  /** The same log and state, with the role's own `conversation`. What is appended through it is marked as the role's. */
  forRole(role: Role): Journal {
    return new Journal(this.#log, this.#redact, { of: this, role });
  }

  /** Empty for a role that has not begun, or has ended. */
  get conversation(): LoggedEvent[] {
    return this.role ? (this.round.conversations[this.role] ?? []) : this.run.conversation;
  }

  /** The latest round, which callers know to exist. */
  get round(): Round {
    const round = this.run.rounds.at(-1);
    if (!round) throw new Error('The run has no round yet.');
    return round;
  }

  append(event: RunEvent): Promise<void> {
    // Appends take turns, so that the state is folded in the log's order.
    return this.#appends.run(async () => {
      const marked = markedAs(this.role, event);
      const logged = await this.#log.append(redactBySchema(runEventSchema, marked, this.#redact) as RunEvent);
      applyToRun(this.run, logged);
      for (const listener of this.#listeners) listener(logged);
    });
  }

  /** Returns the function that ends the subscription. */
  subscribe(listener: (event: LoggedEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}

/** The one truth about a run. Everything else is derived from it. */
export interface RunLog {
  /** Everything stored so far, oldest first. */
  readonly events: readonly LoggedEvent[];
  /** Resolves once the event is stored. Concurrent appends are stored in the order of the calls. */
  append(event: RunEvent): Promise<LoggedEvent>;
}
