import { unlessAborted } from './deferred.ts';

export interface Watcher {
  signal?: AbortSignal;
  onProgress?: (line: string) => void;
}

interface Job<Result> {
  done: Promise<Result>;
  watchers: Set<Watcher>;
  cancel: AbortController;
}

/** Does a job once however many ask at the same time, and cancels it only when all of them have left. */
export class SharedWork<Result = void> {
  readonly #jobs = new Map<string, Job<Result>>();
  readonly #awaitsCleanUp: boolean;

  /** With `awaitsCleanUp`, the caller whose abort cancels a job waits until that job has ended. */
  constructor({ awaitsCleanUp = false } = {}) {
    this.#awaitsCleanUp = awaitsCleanUp;
  }

  async join(
    key: string,
    caller: Watcher,
    work: (watcher: Required<Watcher>) => Promise<Result>,
  ): Promise<Result> {
    caller.signal?.throwIfAborted();
    const job = this.#jobs.get(key) ?? this.#start(key, work);
    const watcher = { ...caller };
    job.watchers.add(watcher);
    try {
      return await unlessAborted(job.done, watcher.signal);
    } finally {
      job.watchers.delete(watcher);
      if (job.watchers.size === 0) {
        this.#jobs.delete(key);
        if (watcher.signal?.aborted) job.cancel.abort();
        if (this.#awaitsCleanUp) await job.done.catch(() => undefined);
      }
    }
  }

  #start(key: string, work: (watcher: Required<Watcher>) => Promise<Result>): Job<Result> {
    const watchers = new Set<Watcher>();
    const cancel = new AbortController();
    // Callers may share one listener, which is told each line once.
    const onProgress = (line: string): void =>
      new Set([...watchers].map((watcher) => watcher.onProgress)).forEach((listener) => listener?.(line));
    const done = Promise.resolve().then(() => work({ signal: cancel.signal, onProgress }));
    const job = { done, watchers, cancel };
    this.#jobs.set(key, job);
    return job;
  }
}
