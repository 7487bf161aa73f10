import { count } from '../../base/text.ts';
import type { Usage } from '../../events/model-reply.ts';
import { addUsage, NO_USAGE } from '../../events/round-state.ts';
import type { Model } from '../../model/model.ts';
import { dollars } from '../../render/spending.ts';

/** Parallel requests reserve extra, since replies cost more as a conversation grows and cannot be cancelled. */
const MARGIN = 2;

export class BudgetSpentError extends Error {
  override readonly name = 'BudgetSpentError';
}

/**
 * One limit on what all tasks spend. A reply's cost is known only afterwards, so each request reserves that of the
 * dearest reply so far. Near the limit requests go one at a time, so only the very last reply can take it past.
 */
export class Budget {
  readonly #limits: { usd: number; tokens: number };
  #spent = NO_USAGE;
  #dearest: { usd: number; tokens: number } | undefined;
  readonly #pending = new Set<Promise<unknown>>();

  constructor({ usd = Infinity, tokens = Infinity }: { usd?: number; tokens?: number } = {}) {
    this.#limits = { usd, tokens };
  }

  /** Counts one reply, which may be from an earlier run. */
  record(usage: Usage): void {
    this.#spent = addUsage(this.#spent, usage);
    this.#dearest = {
      usd: Math.max(this.#dearest?.usd ?? 0, usage.usd ?? 0),
      tokens: Math.max(this.#dearest?.tokens ?? 0, usage.inputTokens + usage.outputTokens),
    };
  }

  /** Why not even one more reply can be afforded. */
  get refusal(): string | undefined {
    return this.#refusalOf(1);
  }

  #refusalOf(replies: number): string | undefined {
    const { usd, inputTokens, outputTokens } = this.#spent;
    const dearest = this.#dearest ?? { usd: 0, tokens: 0 };
    const limits = this.#limits;
    if (usd === null && limits.usd < Infinity)
      return "A reply's price is unknown, so a budget in dollars cannot be kept. Set FIXWRIGHT_PRICE, or give one in tokens.";
    if ((usd ?? 0) + replies * dearest.usd > limits.usd || usd === limits.usd)
      return `The budget of ${dollars(limits.usd)} is used up. Raise it to go on.`;
    if (inputTokens + outputTokens + replies * dearest.tokens > limits.tokens)
      return `The budget of ${count(limits.tokens, 'token')} is used up. Raise it to go on.`;
    return undefined;
  }

  #mustWait(): boolean {
    const isLimited = this.#limits.usd < Infinity || this.#limits.tokens < Infinity;
    if (!isLimited || this.#pending.size === 0) return false;
    return !this.#dearest || this.#refusalOf(MARGIN * (this.#pending.size + 1)) !== undefined;
  }

  /** Wraps the model in this budget. A spent budget aborts `task`, whose round can then be resumed. */
  guard(model: Model, task: AbortController): Model {
    return {
      ...model,
      stronger: model.stronger && this.guard(model.stronger, task),
      reviewer: model.reviewer && this.guard(model.reviewer, task),
      complete: async (request) => {
        while (this.#mustWait()) await Promise.race(this.#pending);
        request.signal.throwIfAborted();
        const { refusal } = this;
        if (refusal) task.abort(new BudgetSpentError(refusal));
        task.signal.throwIfAborted();

        const asking = model.complete(request).then((result) => {
          if (result.kind === 'reply') this.record(result.reply.usage);
          return result;
        });
        const settled: Promise<unknown> = Promise.allSettled([asking]).then(() =>
          this.#pending.delete(settled),
        );
        this.#pending.add(settled);
        return asking;
      },
    };
  }
}
