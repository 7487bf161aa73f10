export const toTimestamp = (ms: number): string => new Date(ms).toISOString().replace(/\.\d+Z$/, 'Z');

/** Runs with real time until it is frozen, and can be moved forward. */
export class Clock {
  #offsetMs = 0;
  #frozenAtMs: number | undefined;

  nowMs(): number {
    return (this.#frozenAtMs ?? Date.now()) + this.#offsetMs;
  }

  /** To the second, like GitHub's. */
  timestamp(): string {
    return toTimestamp(this.nowMs());
  }

  advance({ minutes = 0, seconds = 0 }: { minutes?: number; seconds?: number }): void {
    this.#offsetMs += (minutes * 60 + seconds) * 1000;
  }

  /** From now on only `advance` moves it, so that events can be made to share a second. */
  freeze(): void {
    this.#frozenAtMs ??= Date.now();
  }
}
