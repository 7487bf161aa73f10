export const toTimestamp = (ms: number): string => new Date(ms).toISOString().replace(/\.\d+Z$/, 'Z');

/** Runs with real time, and can be moved forward. */
export class Clock {
  #offsetMs = 0;

  nowMs(): number {
    return Date.now() + this.#offsetMs;
  }

  /** To the second, like GitHub's. */
  timestamp(): string {
    return toTimestamp(this.nowMs());
  }

  advance({ minutes = 0, seconds = 0 }: { minutes?: number; seconds?: number }): void {
    this.#offsetMs += (minutes * 60 + seconds) * 1000;
  }
}
