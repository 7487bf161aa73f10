import { createHash, randomBytes } from 'node:crypto';
import { tryJson } from '../base/try-json.ts';
import type { ModelReply } from '../events/model-reply.ts';
import type { ClaimId } from './adapter.ts';
import type { Habits } from './habits.ts';
import type { Message, ModelSettings } from './model.ts';

/** Stands in for a reply with neither text nor calls, which servers refuse in a history. */
export const EMPTY_REPLY = '(no reply)';
/** Stands in for a blank message or result, where the server refuses one. */
export const NO_TEXT = '(empty)';

/** Anthropic takes no other characters, and OpenAI no longer ids. */
const PORTABLE_ID = /^[\w-]{1,40}$/;
const SHORT_ID = /^[a-z\d]{9}$/i;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isJsonObject(text: string): boolean {
  return isRecord(tryJson(text));
}

/** Some servers send arguments as an object, or nothing for an action that takes none. */
export function argumentsText(value: unknown): string {
  if (value === undefined || value === null || value === '') return '{}';
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** gpt-oss lets its own markup into a name, as in `functions.bash<|channel|>commentary`. */
export function callName(written: string | null | undefined): string {
  return (written ?? '')
    .replace(/<\|.*/s, '')
    .replace(/^functions\./, '')
    .trim();
}

/** Repairs a malformed call. A server that finds one in the history refuses that request and every later one. */
export function replayableCall(call: { name: string; arguments: string }): typeof call {
  return {
    name: call.name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed',
    arguments: isJsonObject(call.arguments) ? call.arguments : '{}',
  };
}

export function callIdClaimer(messages: readonly Message[]): ClaimId {
  const taken = new Set(
    messages.flatMap((message) =>
      message.role === 'assistant' ? message.reply.calls.map(({ id }) => id) : [],
    ),
  );
  return (proposed) => {
    let id = proposed;
    // Nine letters and digits suit every server, including Mistral's, which accepts nothing else.
    while (!id || taken.has(id)) id = randomBytes(5).toString('hex').slice(1);
    taken.add(id);
    return id;
  };
}

export function withoutNative(messages: readonly Message[]): Message[] {
  return messages.map((message) =>
    message.role === 'assistant' ? { ...message, reply: { ...message.reply, native: undefined } } : message,
  );
}

/**
 * The history as this model can take it. A reply keeps its native form only if the same model gave it through the same
 * API. Any other is sent as its text and calls, under ids that this server accepts.
 */
export function historyFor(
  messages: readonly Message[],
  { api, name }: Pick<ModelSettings, 'api' | 'name'>,
  habits: Habits,
): Message[] {
  const lastRefusal = messages.findLastIndex(
    (message) => message.role === 'assistant' && message.reply.native?.followsRefusal,
  );
  const idPattern = habits.needsShortCallIds ? SHORT_ID : PORTABLE_ID;
  const isOwn = ({ native, calls }: ModelReply): boolean =>
    native?.api === api &&
    (native.model ?? name) === name &&
    !(habits.needsPlainReplies && api === 'chat') &&
    (!habits.needsShortCallIds || calls.every(({ id }) => SHORT_ID.test(id)));

  const newIds = new Map<string, string>();
  return messages.map((message, index) => {
    if (message.role === 'user') return message;
    if (message.role === 'result')
      return { ...message, callId: newIds.get(message.callId) ?? message.callId };
    if (index >= lastRefusal && isOwn(message.reply)) return message;
    const calls = message.reply.calls.map((call) => {
      // A hash gives a call the same id in every request, so the prompt cache holds.
      const id = idPattern.test(call.id)
        ? call.id
        : createHash('sha256').update(call.id).digest('hex').slice(0, 9);
      newIds.set(call.id, id);
      return { ...call, id };
    });
    return { ...message, reply: { ...message.reply, calls, native: undefined } };
  });
}
