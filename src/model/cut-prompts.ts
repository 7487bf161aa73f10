// Ollama drops the oldest messages of a prompt that is too long, the issue first, and counts only what is left.
import { LRUCache } from 'lru-cache';
import { imagesIn } from './images.ts';
import type { ModelRequest } from './model.ts';
import { estimate, leastTokens } from './usage.ts';

/** A cut leaves at least half of a window, and the smallest has 2,048 tokens. A lower count has another cause. */
const LEAST_TOKENS_LEFT = 1024;
const REMEMBERED_CONVERSATIONS = 1000;

interface Prompt {
  /** A lower bound for the tokens that were sent. */
  least: number;
  counted: number;
  messages: number;
  images: number;
}

/** Given the tokens that the server counted for a request, says how many it had at least, if some are missing. */
export type CutDetector = (request: ModelRequest, counted: number) => number | undefined;

export function createCutDetector(): CutDetector {
  const lastPrompts = new LRUCache<string, Prompt>({ max: REMEMBERED_CONVERSATIONS });
  return (request, counted) => {
    const { cacheKey, messages } = request;
    const prompt = {
      least: leastTokens(request),
      counted,
      messages: messages.length,
      images: imagesIn(messages).length,
    };
    const expected = Math.max(prompt.least, leastAfter(lastPrompts.get(cacheKey), prompt, request));
    if (counted >= LEAST_TOKENS_LEFT && counted < expected) return expected;
    lastPrompts.set(cacheKey, prompt);
    return undefined;
  };
}

/** A closer bound for a prompt that extends the last one, whose count is exact. Zero for any other. */
function leastAfter(last: Prompt | undefined, prompt: Prompt, request: ModelRequest): number {
  if (!last || prompt.images < last.images) return 0;
  const start = { ...request, messages: request.messages.slice(0, last.messages) };
  if (leastTokens(start) !== last.least) return 0;
  // Chat templates may leave earlier reasoning out.
  const reasoning = start.messages.map((message) =>
    message.role === 'assistant' ? message.reply.reasoning : '',
  );
  return last.counted + (prompt.least - last.least) - estimate(reasoning.join(''));
}
