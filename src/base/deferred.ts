import PQueue from 'p-queue';

export interface Deferred<T> {
  promise: Promise<T>;
  resolve: (value: T) => void;
}

/** `Promise.withResolvers`, which Node 20 lacks. */
export function deferred<T = void>(): Deferred<T> {
  let resolve!: (value: T) => void;
  const promise = new Promise<T>((settle) => (resolve = settle));
  return { promise, resolve };
}

/** `fallback`, unless `promise` settles in time. */
export async function within<T, F>(timeoutMs: number, promise: Promise<T>, fallback: F): Promise<T | F> {
  const late = deferred<F>();
  const timer = setTimeout(late.resolve, timeoutMs, fallback);
  try {
    return await Promise.race([promise, late.promise]);
  } finally {
    clearTimeout(timer);
  }
}

/** Stops waiting when `signal` aborts; the work itself goes on, since others may share it. */
export async function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return promise;
  const aborted = deferred();
  const onAbort = () => aborted.resolve();
  if (signal.aborted) onAbort();
  signal.addEventListener('abort', onAbort);
  try {
    await Promise.race([promise, aborted.promise]);
    signal.throwIfAborted();
    return await promise;
  } finally {
    signal.removeEventListener('abort', onAbort);
  }
}

/** Like `Promise.all`, but a failure is thrown only once all have settled, so that no work outlives the call. */
export async function allFinished<T extends readonly unknown[] | []>(
  promises: T,
): Promise<{ -readonly [Index in keyof T]: Awaited<T[Index]> }> {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}

/** Maps with at most `concurrency` calls under way. No call starts after one has failed, and none outlives this. */
export async function mapSideBySide<Item, Result>(
  items: readonly Item[],
  concurrency: number,
  map: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const queue = new PQueue({ concurrency });
  const failure = new AbortController();
  async function attempt(item: Item): Promise<Result> {
    failure.signal.throwIfAborted();
    return map(item).catch((error: unknown) => {
      failure.abort(error);
      throw error;
    });
  }
  return allFinished(items.map((item) => queue.add(() => attempt(item))));
}
