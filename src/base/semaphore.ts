import { deferred, unlessAborted } from './deferred.ts';

interface Claim {
  units: number;
  grant: () => void;
}

/** Shares a number of units among tasks, first come first served. Unlike a queue's slots, a task may need several. */
export class Semaphore {
  readonly #size: number;
  readonly #waiting = new Set<Claim>();
  readonly #granted = new Set<Claim>();

  constructor(size: number) {
    this.#size = size;
  }

  /** A task that needs more units than there are gets all of them. `signal` ends only the wait. */
  async run<Result>(units: number, task: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    const turn = deferred();
    const claim = { units: Math.min(units, this.#size), grant: turn.resolve };
    this.#waiting.add(claim);
    this.#grant();
    try {
      await unlessAborted(turn.promise, signal);
      return await task();
    } finally {
      this.#waiting.delete(claim);
      this.#granted.delete(claim);
      this.#grant();
    }
  }

  #grant(): void {
    let free = [...this.#granted].reduce((left, { units }) => left - units, this.#size);
    for (const claim of this.#waiting) {
      if (claim.units > free) return;
      free -= claim.units;
      this.#waiting.delete(claim);
      this.#granted.add(claim);
      claim.grant();
    }
  }
}
