import { setTimeout as sleep } from 'node:timers/promises';
import type { ModelReply } from '../events/model-reply.ts';
import { withCallsAsText } from './calls-as-text.ts';
import { chatAdapter } from './chat-adapter.ts';
import { classify, type ModelFailure, REMEDIES } from './failure.ts';
import { callIdClaimer, withoutNative } from './history.ts';
import {
  isSmall,
  type Model,
  type ModelRequest,
  type ModelResult,
  type ModelSettings,
  settingsOfOther,
} from './model.ts';
import { responsesAdapter } from './responses-adapter.ts';
import { backOff, DEFAULT_RETRY_TIMING, type RetryTiming } from './retry-timing.ts';
import { createSender } from './send-request.ts';
import { publishedContextTokens, usageOf } from './usage.ts';
import { findWrittenCalls } from './written-calls.ts';

/** Shorter keys are placeholders such as "ollama", and hiding them would garble messages. */
const MIN_SECRET_LENGTH = 12;

export function createModel(settings: ModelSettings, overrides: Partial<RetryTiming> = {}): Model {
  const timing = { ...DEFAULT_RETRY_TIMING, ...overrides };
  const adapter = settings.api === 'responses' ? responsesAdapter : chatAdapter;
  const send = createSender(settings, adapter, timing.stallMs);
  const contextTokens = settings.contextTokens ?? publishedContextTokens(settings);
  // A small model's output is capped, since it may repeat itself until the window is full.
  const shareTokens = contextTokens && isSmall({ contextTokens }) ? Math.floor(contextTokens / 4) : undefined;
  const capped = { ...settings, maxOutputTokens: settings.maxOutputTokens ?? shareTokens };
  const refused = new Set<string>();
  let hasReplied = false;

  async function attempt(
    request: ModelRequest,
  ): Promise<ModelFailure | { kind: 'reply'; reply: ModelReply }> {
    request.signal.throwIfAborted();
    const optional = adapter.optional.filter((name) => !refused.has(name));
    const sent = settings.callsAsText ? withCallsAsText(request) : request;
    const body = adapter.body(sent, capped, refused);
    const claimId = callIdClaimer(request.messages);
    let draft;
    try {
      draft = adapter.read(await send(body, request.signal), claimId);
    } catch (error) {
      request.signal.throwIfAborted();
      const failure = classify(error, optional);
      return { ...failure, message: hideKey(failure.message, settings.apiKey) };
    }
    hasReplied = true;
    const { text, reasoning, calls, cutOff, items } = draft;
    const usage = usageOf(draft, sent, settings);
    const written = calls.length === 0 && findWrittenCalls(text, { ...sent, actions: request.actions });
    if (written) {
      // The reply gets no native form, so that the history shows the written calls as proper ones.
      const made = written.calls.map((call) => ({ id: claimId(undefined), ...call }));
      return { kind: 'reply', reply: { text: written.text, reasoning, calls: made, cutOff, usage } };
    }
    return {
      kind: 'reply',
      reply: { text, reasoning, calls, cutOff, usage, native: { api: settings.api, items } },
    };
  }

  function budgetMs(kind: 'rate-limit' | 'outage'): number {
    if (kind === 'rate-limit') return timing.rateLimitMs;
    return hasReplied ? timing.outageMs : timing.firstContactMs;
  }

  async function complete(original: ModelRequest): Promise<ModelResult> {
    if (!settings.apiKey && !settings.baseUrl) {
      return { kind: 'failed', message: 'No model key is set.', remedy: REMEDIES.key };
    }
    const nextWaitMs = backOff(timing);
    let request = original;
    for (;;) {
      const outcome = await attempt(request);
      switch (outcome.kind) {
        case 'parameter':
          refused.add(outcome.name);
          break;
        case 'foreign-reasoning':
          if (request !== original)
            return { kind: 'failed', message: outcome.message, remedy: REMEDIES.request };
          request = { ...original, messages: withoutNative(original.messages) };
          break;
        case 'rate-limit':
        case 'outage': {
          const { kind, message, retryAfterMs } = outcome;
          const waitMs = nextWaitMs(budgetMs(kind), retryAfterMs);
          if (waitMs === undefined)
            return { kind: 'failed', message, remedy: REMEDIES[kind], outage: { retryAfterMs } };
          request.onWait?.(message, waitMs);
          await sleep(waitMs, undefined, { signal: request.signal }).catch(() =>
            original.signal.throwIfAborted(),
          );
          break;
        }
        default:
          return outcome;
      }
    }
  }

  const stronger = settings.stronger && createModel(settingsOfOther(settings, settings.stronger), overrides);
  const reviewer = settings.reviewer && createModel(settingsOfOther(settings, settings.reviewer), overrides);
  return {
    name: settings.name,
    contextTokens,
    seesImages: settings.seesImages,
    stronger,
    reviewer,
    complete,
  };
}

/** A server's words end up in public comments, and some servers quote the key they were sent. */
function hideKey(message: string, apiKey = ''): string {
  return apiKey.length >= MIN_SECRET_LENGTH ? message.replaceAll(apiKey, '[redacted]') : message;
}
