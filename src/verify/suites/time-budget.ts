/** A time limit that several runs share. Its clock stands while all of them wait for a CPU, and overlaps count once. */
export class TimeBudget {
  #leftMs: number;
  #active = 0;
  #sinceMs = 0;

  constructor(limitMs: number) {
    this.#leftMs = limitMs;
  }

  get leftMs(): number {
    return this.#leftMs - (this.#active > 0 ? performance.now() - this.#sinceMs : 0);
  }

  async spend<Result>(task: () => Promise<Result>): Promise<Result> {
    this.#count(1);
    try {
      return await task();
    } finally {
      this.#count(-1);
    }
  }

  #count(change: number): void {
    this.#leftMs = this.leftMs;
    this.#sinceMs = performance.now();
    this.#active += change;
  }
}

/** A run that takes so much longer than expected is taken to hang. */
export function hangLimitOf(expectedMs: number): number {
  return Math.ceil(3 * expectedMs + 10_000);
}
