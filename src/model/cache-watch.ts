import type { Usage } from '../events/model-reply.ts';
import type { Habits } from './habits.ts';
import type { ModelRequest, ModelSettings } from './model.ts';

const MISSES_TO_WARN = 3;
const USUAL_LEAST_CACHED_TOKENS = 1024;

export type CacheWatch = (request: ModelRequest, usage: Usage, habits: Habits) => void;

/** Warns, once, of a paid model that is charged again for every prompt that it has already seen. */
export function createCacheWatch(settings: ModelSettings, warn?: (message: string) => void): CacheWatch {
  let misses = 0;
  let hasCached = false;
  return ({ messages }, usage, habits) => {
    hasCached ||= usage.cachedTokens > 0;
    const previous = messages.findLast((message) => message.role === 'assistant')?.reply.usage;
    const couldBeCached = (previous?.inputTokens ?? 0) >= leastCachedTokens(habits);
    if (hasCached || !couldBeCached || !usage.usd || usage.estimated) return;
    misses += 1;
    if (misses !== MISSES_TO_WARN) return;
    warn?.(
      `${settings.name} has reported no cached input in ${misses} steps that repeated a prompt, so each step pays for its whole history. ${cacheAdvice(settings, habits)}`,
    );
  };
}

export function leastCachedTokens(habits: Habits): number {
  return habits.leastCachedTokens ?? USUAL_LEAST_CACHED_TOKENS;
}

/** What to check when nothing is cached. */
export function cacheAdvice({ api }: ModelSettings, { needsCacheMarks }: Habits): string {
  if (api === 'messages') return 'Check that the server at ANTHROPIC_BASE_URL passes cache_control on.';
  if (needsCacheMarks)
    return 'Use a gateway that passes cache_control on, or set ANTHROPIC_API_KEY and FIXWRIGHT_MODEL_API=messages.';
  return 'Check that the server caches prompts for this model. If it is Claude, give it a name with "claude" in it.';
}
