import { unlessAborted } from '../sandbox/deferred.ts';

/** Runs tasks that share a key one after another, within this process. */
export class KeyedLock {
  readonly #tails = new Map<string, Promise<unknown>>();

  /** An aborted caller stops waiting at once, and those behind it keep their places. */
  async run<T>(key: string, signal: AbortSignal | undefined, task: () => Promise<T>): Promise<T> {
    const previous = this.#tails.get(key) ?? Promise.resolve();
    const result = unlessAborted(previous, signal).then(task);
    const tail = Promise.allSettled([previous, result]).then(() => {
      if (this.#tails.get(key) === tail) this.#tails.delete(key);
    });
    this.#tails.set(key, tail);
    return result;
  }
}
