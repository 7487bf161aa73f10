import { deferred, within } from '../base/deferred.ts';
import { Semaphore } from '../base/semaphore.ts';

/** So many sandboxes may start or stop while every CPU is taken, which hides their time behind the running commands. */
const SPARE_SANDBOXES = 2;
/** Runs take their CPUs in the order in which they were asked for, unless a sandbox is this much slower to open. */
const KEPT_PLACE_MS = 2000;

/** Waits for the run's CPUs, and holds them for as long as `command` takes. */
export type WithCpus = <Result>(command: () => Promise<Result>) => Promise<Result>;

/** Keeps test runs within the CPUs that they may use together, so that they do not make each other time out. */
export class RunSlots {
  /** How many runs of one CPU each can go on at once. */
  readonly cpus: number;
  /** The most CPUs that one run can use. */
  readonly cpusPerRun: number;
  /** How many runs can have a sandbox at once. With 1, a run starts only when the last has left nothing behind. */
  readonly sandboxes: number;
  readonly #cpus: Semaphore;
  readonly #sandboxes: Semaphore;
  #lastInLine: Promise<void> = Promise.resolve();

  constructor(
    { cpus, cpusPerRun, sandboxes = cpus + SPARE_SANDBOXES }: SlotCounts,
    sharedCpus = new Semaphore(cpus),
  ) {
    this.cpus = cpus;
    this.cpusPerRun = cpusPerRun;
    this.sandboxes = sandboxes;
    this.#cpus = sharedCpus;
    this.#sandboxes = new Semaphore(sandboxes);
  }

  /** For runs that could collide with each other. They still count against the same CPUs. */
  oneAtATime(): RunSlots {
    return new RunSlots({ cpus: 1, cpusPerRun: this.cpusPerRun, sandboxes: 1 }, this.#cpus);
  }

  /** `task` opens a sandbox, runs its commands inside `withCpus`, and closes it. `signal` ends only the waiting. */
  run<Result>(
    { cpus = 1, signal }: { cpus?: number; signal?: AbortSignal },
    task: (withCpus: WithCpus) => Promise<Result>,
  ): Promise<Result> {
    const inSandbox = (): Promise<Result> => {
      const earlier = this.#lastInLine;
      const inLine = deferred();
      this.#lastInLine = inLine.promise;
      const withCpus: WithCpus = async (command) => {
        await within(KEPT_PLACE_MS, earlier, undefined);
        const result = this.#cpus.run(cpus, command, signal);
        inLine.resolve();
        return result;
      };
      return task(withCpus).finally(inLine.resolve);
    };
    return this.#sandboxes.run(1, inSandbox, signal);
  }
}

interface SlotCounts {
  cpus: number;
  cpusPerRun: number;
  sandboxes?: number;
}

/** Where sandboxes share ports and files, as on the host. */
export function serialSlots(): RunSlots {
  return new RunSlots({ cpus: 1, cpusPerRun: 1, sandboxes: 1 });
}
