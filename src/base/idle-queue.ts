interface IdleQueueOptions<Item> {
  /** Must end soon after `signal` aborts. It is then called again later, so it should keep what it has done. */
  handle: (item: Item, signal: AbortSignal) => Promise<void>;
  /** Asked before each item. While it is false, the items wait. */
  mayStart: () => Promise<boolean>;
  /** The item is dropped. */
  onError: (error: unknown, item: Item) => void;
  /** How long nothing else must have been done before an item starts. */
  quietMs: number;
}

/** Handles items one at a time, and only while no other work is being done. */
export class IdleQueue<Item> {
  readonly #options: IdleQueueOptions<Item>;
  readonly #waiting = new Map<string, Item>();
  #otherWork = 0;
  #isStopped = false;
  #timer: NodeJS.Timeout | undefined;
  #current: { controller: AbortController; done: Promise<void> } | undefined;

  constructor(options: IdleQueueOptions<Item>) {
    this.#options = options;
  }

  /** Replaces a waiting item of the same key, which keeps its place. */
  add(key: string, item: Item): void {
    this.#waiting.set(key, item);
    this.#schedule();
  }

  /** Does `work` at once. The item in hand is aborted, and goes to the end of the queue. */
  async giveWayTo<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#otherWork += 1;
    this.#interrupt();
    try {
      return await work();
    } finally {
      this.#otherWork -= 1;
      this.#schedule();
    }
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    this.#interrupt();
    await this.#current?.done;
  }

  #interrupt(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#current?.controller.abort();
  }

  #schedule(): void {
    if (this.#isStopped || this.#otherWork > 0 || this.#current || this.#waiting.size === 0) return;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      const controller = new AbortController();
      const done = this.#handleNext(controller.signal).finally(() => {
        this.#current = undefined;
        this.#schedule();
      });
      this.#current = { controller, done };
    }, this.#options.quietMs);
  }

  async #handleNext(signal: AbortSignal): Promise<void> {
    const { handle, mayStart, onError } = this.#options;
    if (!(await mayStart().catch(() => false)) || signal.aborted) return;
    const [next] = this.#waiting;
    if (!next) return;
    const [key, item] = next;
    this.#waiting.delete(key);
    try {
      await handle(item, signal);
    } catch (error) {
      if (!signal.aborted) onError(error, item);
      else if (!this.#waiting.has(key)) this.#waiting.set(key, item);
    }
  }
}
