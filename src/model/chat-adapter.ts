import type { ChatCompletionMessageParam, ChatCompletionTool } from 'openai/resources/chat/completions';
import { z } from 'zod';
import type { Image } from '../events/image.ts';
import type { Call, ModelReply } from '../events/model-reply.ts';
import type { Adapter, ClaimId, UnpricedReply } from './adapter.ts';
import { assembleChat, contentText } from './chat-stream.ts';
import { errorInReply } from './failure.ts';
import { argumentsText, EMPTY_REPLY, replayableCall } from './history.ts';
import { dataUrl, withImagesAfterResults } from './images.ts';
import type { ActionSpec, Message } from './model.ts';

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
  choices: z.tuple([choiceSchema], z.unknown()),
  usage: z
    .object({
      prompt_tokens: count,
      completion_tokens: count,
      total_tokens: count,
      prompt_tokens_details: z.object({ cached_tokens: count, cache_write_tokens: count }).nullish(),
    })
    .nullish(),
});

export const chatAdapter: Adapter = {
  path: '/chat/completions',
  optional: [
    'stream_options',
    'prompt_cache_key',
    'reasoning_effort',
    'max_completion_tokens',
    'store',
    'response_format',
  ],

  body: (request, settings, refused) => ({
    model: settings.name,
    stream: true,
    store: refused.has('store') ? undefined : false,
    stream_options: refused.has('stream_options') ? undefined : { include_usage: true },
    prompt_cache_key: refused.has('prompt_cache_key') ? undefined : request.cacheKey,
    reasoning_effort: refused.has('reasoning_effort') ? undefined : settings.reasoningEffort,
    [refused.has('max_completion_tokens') ? 'max_tokens' : 'max_completion_tokens']: settings.maxOutputTokens,
    tools: request.actions.length > 0 ? request.actions.map(toTool) : undefined,
    response_format:
      request.replySchema && !refused.has('response_format')
        ? { type: 'json_schema', json_schema: { name: 'call', schema: request.replySchema } }
        : undefined,
    messages: [
      { role: 'system', content: request.instructions.toWellFormed() },
      ...withImagesAfterResults(request.messages).flatMap(toItems),
    ],
  }),

  assemble: assembleChat,
  read,
};

function toTool({ name, description, parameters }: ActionSpec): ChatCompletionTool {
  return { type: 'function', function: { name, description, parameters } };
}

function toItems(message: Message): unknown[] {
  switch (message.role) {
    case 'user':
      return [{ role: 'user', content: toContent(message.text, message.images) }];
    case 'result':
      return [{ role: 'tool', tool_call_id: message.callId, content: message.text.toWellFormed() }];
    case 'assistant': {
      const { native } = message.reply;
      return native?.api === 'chat' && native.items.length > 0 ? native.items : [rebuild(message.reply)];
    }
  }
}

function toContent(text: string, images: readonly Image[] = []): unknown {
  if (images.length === 0) return text.toWellFormed();
  return [
    { type: 'text', text: text.toWellFormed() },
    ...images.map((image) => ({ type: 'image_url', image_url: { url: dataUrl(image) } })),
  ];
}

function rebuild({ text, calls }: ModelReply): ChatCompletionMessageParam {
  const toolCalls = calls.map((call) => ({
    id: call.id,
    type: 'function' as const,
    function: replayableCall(call),
  }));
  return assistantMessage(text, toolCalls);
}

function assistantMessage<ToolCall>(text: string, toolCalls: ToolCall[]) {
  const content = text.trim() ? text.toWellFormed() : null;
  return toolCalls.length > 0
    ? { role: 'assistant' as const, content, tool_calls: toolCalls }
    : { role: 'assistant' as const, content: content ?? EMPTY_REPLY };
}

function read(whole: unknown, claimId: ClaimId): UnpricedReply {
  const { choices, usage } = completionSchema.parse(whole);
  const [{ message, error, finish_reason: finishReason }] = choices;
  if (error || finishReason === 'error') throw errorInReply(error);

  const { tool_calls: rawCalls, ...fields } = message;
  const calls: Call[] = [];
  const toolCalls = (rawCalls ?? []).map((raw) => {
    const call = {
      id: claimId(raw.id),
      name: raw.function?.name ?? '',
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
    usage: {
      input: usage?.prompt_tokens,
      cached: usage?.prompt_tokens_details?.cached_tokens,
      cacheWrite: usage?.prompt_tokens_details?.cache_write_tokens,
      output: usage?.completion_tokens,
      total: usage?.total_tokens,
    },
  };
}
