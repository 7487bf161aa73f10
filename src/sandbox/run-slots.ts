import { deferred, unlessAborted, within } from '../base/deferred.ts';
import { Semaphore } from '../base/semaphore.ts';

/**
 * So many sandboxes may start or stop while every CPU is taken, which hides their time behind the running commands.
 * A run by name often ends sooner than a sandbox is replaced, so several must stand ready.
 */
const SPARE_SANDBOXES = { short: 3, long: 1 };
/** A long run lets short ones go first for this long at most. */
const MOST_YIELD_MS = 5000;

/** Waits for the run's CPUs, and holds them for as long as `command` takes. */
export type WithCpus = <Result>(command: () => Promise<Result>) => Promise<Result>;

interface SlotCounts {
  cpus: number;
  cpusPerRun: number;
  /** A run then starts only when the last has left nothing behind. */
  isSerial?: boolean;
}

export interface RunNeeds {
  /** How many CPUs the run keeps busy. Default: 1. */
  cpus?: number;
  /** A long run lets the short ones that have been asked for go first, since none can interrupt it. */
  isLong?: boolean;
  signal?: AbortSignal;
}

/** Keeps test runs within the CPUs that they may use together, so that they do not make each other time out. */
export class RunSlots {
  /** How many runs of one CPU each can go on at once. */
  readonly cpus: number;
  /** The most CPUs that one run can use. */
  readonly cpusPerRun: number;
  /** How many short runs can have a sandbox at once. */
  readonly sandboxes: number;
  readonly #cpus: Semaphore;
  readonly #short: Semaphore;
  readonly #long: Semaphore | undefined;
  /** Each settles once a short run waits for its CPUs, or has ended. */
  readonly #approaching = new Set<Promise<void>>();

  constructor({ cpus, cpusPerRun, isSerial = false }: SlotCounts, sharedCpus = new Semaphore(cpus)) {
    this.cpus = cpus;
    this.cpusPerRun = cpusPerRun;
    this.sandboxes = isSerial ? 1 : cpus + SPARE_SANDBOXES.short;
    this.#cpus = sharedCpus;
    this.#short = new Semaphore(this.sandboxes);
    this.#long = isSerial ? undefined : new Semaphore(cpus + SPARE_SANDBOXES.long);
  }

  /** For runs that could collide with each other. They still count against the same CPUs. */
  oneAtATime(): RunSlots {
    return new RunSlots({ cpus: 1, cpusPerRun: this.cpusPerRun, isSerial: true }, this.#cpus);
  }

  /** For one short run that must not wait for a long one. Runs that could collide with each other still wait. */
  outOfTurn(): RunSlots {
    return this.sandboxes === 1 ? this : new RunSlots({ cpus: this.cpusPerRun, cpusPerRun: this.cpusPerRun });
  }

  /** `task` opens a sandbox, runs its commands inside `withCpus`, and closes it. `signal` ends only the waiting. */
  async run<Result>(
    { cpus = 1, isLong = false, signal }: RunNeeds,
    task: (withCpus: WithCpus) => Promise<Result>,
  ): Promise<Result> {
    if (isLong && this.#long) {
      const afterShortRuns: WithCpus = async (command) => {
        await within(MOST_YIELD_MS, unlessAborted(Promise.all(this.#approaching), signal), undefined);
        return this.#cpus.run(cpus, command, signal);
      };
      return this.#long.run(1, () => task(afterShortRuns), signal);
    }

    const inLine = deferred();
    const withCpus: WithCpus = (command) => {
      inLine.resolve();
      return this.#cpus.run(cpus, command, signal);
    };
    this.#approaching.add(inLine.promise);
    try {
      return await this.#short.run(1, () => task(withCpus), signal);
    } finally {
      inLine.resolve();
      this.#approaching.delete(inLine.promise);
    }
  }
}

/** Where sandboxes share ports and files, as on the host. */
export function serialSlots(): RunSlots {
  return new RunSlots({ cpus: 1, cpusPerRun: 1, isSerial: true });
}
