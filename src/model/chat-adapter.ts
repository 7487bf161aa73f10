import type { ChatCompletionTool } from 'openai/resources/chat/completions';
import { z } from 'zod';
import type { Call } from '../events/model-reply.ts';
import type { Adapter, ClaimId, UnpricedReply } from './adapter.ts';
import { assistantMessage, chatMessages } from './chat-history.ts';
import { assembleChat, contentText } from './chat-stream.ts';
import { errorInReply } from './failure.ts';
import { argumentsText, callName, replayableCall } from './history.ts';
import type { ActionSpec } from './model.ts';

const count = z.number().nullish();
const callSchema = z.looseObject({
  id: z.string().nullish(),
  function: z.looseObject({ name: z.string().nullish() }).nullish(),
});
const choiceSchema = z.object({
  finish_reason: z.string().nullish(),
  error: z.unknown().optional(),
  message: z.looseObject({
    tool_calls: z.array(callSchema).nullish(),
    reasoning_details: z.array(z.looseObject({})).nullish(),
  }),
});
const completionSchema = z.object({
  system_fingerprint: z.string().optional().catch(undefined),
  choices: z.tuple([choiceSchema], z.unknown()),
  usage: z
    .object({
      prompt_tokens: count,
      completion_tokens: count,
      total_tokens: count,
      prompt_tokens_details: z.object({ cached_tokens: count, cache_write_tokens: count }).nullish(),
      // DeepSeek's name for cached tokens, and the names that gateways pass on from Anthropic.
      prompt_cache_hit_tokens: count,
      cache_read_input_tokens: count,
      cache_creation_input_tokens: count,
    })
    .nullish(),
});

export const chatAdapter: Adapter = {
  api: 'chat',
  path: '/chat/completions',
  optional: [
    'cache_control',
    'stream_options',
    'prompt_cache_key',
    'reasoning_effort',
    'max_completion_tokens',
    'store',
    'response_format',
  ],

  body(request, settings, habits) {
    const takes = (parameter: string): boolean => !habits.refused.includes(parameter);
    return {
      model: settings.name,
      stream: true,
      store: takes('store') ? false : undefined,
      stream_options: takes('stream_options') ? { include_usage: true } : undefined,
      prompt_cache_key: takes('prompt_cache_key') ? request.cacheKey : undefined,
      reasoning_effort: takes('reasoning_effort') ? settings.reasoningEffort : undefined,
      [takes('max_completion_tokens') ? 'max_completion_tokens' : 'max_tokens']: settings.maxOutputTokens,
      tools: request.actions.length > 0 ? request.actions.map(toTool) : undefined,
      response_format:
        request.replySchema && takes('response_format')
          ? { type: 'json_schema', json_schema: { name: 'call', schema: request.replySchema } }
          : undefined,
      messages: chatMessages(request, habits),
    };
  },

  assemble: assembleChat,
  read,
};

function toTool({ name, description, parameters }: ActionSpec): ChatCompletionTool {
  return { type: 'function', function: { name, description, parameters } };
}

function read(whole: unknown, claimId: ClaimId): UnpricedReply {
  const { choices, usage, system_fingerprint: fingerprint } = completionSchema.parse(whole);
  const [{ message, error, finish_reason: finishReason }] = choices;
  if (error || finishReason === 'error') throw errorInReply(error);

  const { tool_calls: rawCalls, ...fields } = message;
  const calls: Call[] = [];
  const toolCalls = (rawCalls ?? []).map((raw) => {
    const call = {
      id: claimId(raw.id),
      name: callName(raw.function?.name),
      arguments: argumentsText(raw.function?.arguments),
    };
    calls.push(call);
    // The index belongs to the stream, and strict servers refuse it in a history.
    const kept = Object.fromEntries(Object.entries(raw).filter(([key]) => key !== 'index'));
    return { ...kept, id: call.id, type: 'function', function: { ...raw.function, ...replayableCall(call) } };
  });
  const text = contentText(message.content) || contentText(message.refusal);
  const details = (message.reasoning_details ?? []).map((detail) =>
    contentText(detail.summary ?? detail.text),
  );
  const present = Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));

  return {
    text,
    reasoning:
      contentText(message.reasoning_content) ||
      contentText(message.reasoning) ||
      details.filter(Boolean).join('\n\n'),
    calls,
    cutOff: finishReason === 'length' || finishReason === 'content_filter',
    items: [{ ...present, ...assistantMessage(text, toolCalls) }],
    fingerprint,
    usage: {
      input: usage?.prompt_tokens,
      cached:
        usage?.prompt_tokens_details?.cached_tokens ??
        usage?.prompt_cache_hit_tokens ??
        usage?.cache_read_input_tokens,
      cacheWrite: usage?.prompt_tokens_details?.cache_write_tokens ?? usage?.cache_creation_input_tokens,
      output: usage?.completion_tokens,
      total: usage?.total_tokens,
    },
  };
}
