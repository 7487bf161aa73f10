import type { PriceCalculationResult } from '@pydantic/genai-prices';
import type { Usage } from '../events/model-reply.ts';
import type { UnpricedReply } from './adapter.ts';
import { imagesIn, imageTokens } from './images.ts';
import { type ModelRequest, type ModelSettings, settingsOfOther } from './model.ts';
import { publishedPrice } from './published-price.ts';

/** Prose has about four bytes a token. Code has fewer, and an estimate should rather be too high. */
const BYTES_PER_TOKEN = 3.5;
const MOST_BYTES_PER_TOKEN = 5;

interface Tokens {
  input: number;
  cached: number;
  cacheWrite: number;
  output: number;
}

export function usageOf(draft: UnpricedReply, request: ModelRequest, settings: ModelSettings): Usage {
  const reported = draft.usage;
  const reportedInput = positive(reported.input);
  // Gemini leaves reasoning out of the output count, but not out of the total.
  const reportedOutput = Math.max(
    positive(reported.output),
    reportedInput && positive(reported.total) - reportedInput,
  );
  const input = reportedInput || estimateInput(request);
  const output = reportedOutput || estimate([draft.text, draft.reasoning, draft.calls]);
  const cached = Math.min(positive(reported.cached), input);
  const cacheWrite = Math.min(positive(reported.cacheWrite), input - cached);
  return {
    inputTokens: input,
    cachedTokens: cached,
    outputTokens: output,
    estimated: !reportedInput || !reportedOutput,
    usd: priceUsd({ input, cached, cacheWrite, output }, settings),
  };
}

export function publishedContextTokens(settings: ModelSettings): number | undefined {
  return published({ input: 1, cached: 0, cacheWrite: 0, output: 1 }, settings)?.model.context_window;
}

/** The price of one request. Null where the model's price is unknown. */
export function priceUsd(tokens: Tokens, settings: ModelSettings): number | null {
  const { price } = settings;
  if (price) {
    const { input, cached, cacheWrite, output } = tokens;
    const plainUsd = (input - cached - cacheWrite) * price.input;
    const cacheUsd = cached * price.cachedInput + cacheWrite * (price.cacheWrite ?? price.input);
    return (plainUsd + cacheUsd + output * price.output) / 1e6;
  }
  // The data lists some models with no price at all; zero would switch the spending limit off.
  return published(tokens, settings)?.total_price || null;
}

/** The first of the configured models whose price is unknown. No budget in dollars can be kept then. */
export function unpricedIn(model: ModelSettings): ModelSettings | undefined {
  const others = [model.stronger, model.reviewer].filter((other) => other !== undefined);
  const models = [model, ...others.map((other) => settingsOfOther(model, other))];
  return models.find((each) => priceUsd({ input: 1, cached: 0, cacheWrite: 0, output: 1 }, each) === null);
}

function published(tokens: Tokens, settings: ModelSettings): PriceCalculationResult {
  const usage = {
    input_tokens: tokens.input,
    cache_read_tokens: tokens.cached,
    cache_write_tokens: tokens.cacheWrite,
    output_tokens: tokens.output,
  };
  return publishedPrice(usage, settings);
}

function estimateInput({ instructions, actions, messages }: ModelRequest): number {
  const texts = messages.map((message) =>
    message.role === 'assistant' ? [message.reply.text, message.reply.calls] : message.text,
  );
  return estimate([instructions, actions, texts]) + imageTokens(imagesIn(messages));
}

/** A lower bound for a prompt's tokens, so that one which fits a window is never taken for too long. */
export function leastTokens({
  instructions,
  actions,
  messages,
}: Pick<ModelRequest, 'instructions' | 'actions' | 'messages'>): number {
  const texts = messages.map((message) => ('text' in message ? message.text : message.reply.text));
  const text = [instructions, JSON.stringify(actions), ...texts].join().replace(/(\W)\1+/g, '$1');
  return Math.round(text.length / MOST_BYTES_PER_TOKEN);
}

export function estimate(content: unknown): number {
  return Math.ceil(Buffer.byteLength(JSON.stringify(content)) / BYTES_PER_TOKEN);
}

function positive(count: number | null | undefined): number {
  return Math.max(count ?? 0, 0);
}
