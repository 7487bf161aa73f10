import type { FunctionTool, ResponseInputItem } from 'openai/resources/responses/responses';
import { z } from 'zod';
import type { Image } from '../events/image.ts';
import type { Call, ModelReply } from '../events/model-reply.ts';
import type { Adapter, ClaimId, UnpricedReply } from './adapter.ts';
import { CACHE_MARK } from './cache-marks.ts';
import { errorInReply } from './failure.ts';
import { argumentsText, callName, EMPTY_REPLY, replayableCall } from './history.ts';
import { dataUrl } from './images.ts';
import type { ActionSpec, Message } from './model.ts';

const count = z.number().nullish();
const partsSchema = z.array(z.looseObject({ text: z.string().nullish(), refusal: z.string().nullish() }));
const itemSchema = z.looseObject({
  type: z.string(),
  content: partsSchema.nullish(),
  summary: partsSchema.nullish(),
  call_id: z.string().nullish(),
  name: z.string().nullish(),
});
type Item = z.infer<typeof itemSchema>;

const responseSchema = z.object({
  status: z.string().nullish(),
  output: z.array(itemSchema),
  usage: z
    .object({
      input_tokens: count,
      output_tokens: count,
      input_tokens_details: z.object({ cached_tokens: count, cache_write_tokens: count }).nullish(),
    })
    .nullish(),
});

const eventSchema = z.looseObject({
  type: z.string().optional(),
  item: z.unknown().optional(),
  response: z.looseObject({ output: z.array(z.unknown()).nullish() }).nullish(),
});

export const responsesAdapter: Adapter = {
  api: 'responses',
  path: '/responses',
  optional: ['prompt_cache_key', 'include', 'reasoning.summary', 'reasoning', 'cache_control'],

  body: (request, settings, { refused, needsCacheMarks }) => ({
    model: settings.name,
    stream: true,
    store: false,
    prompt_cache_key: refused.includes('prompt_cache_key') ? undefined : request.cacheKey,
    // This API has no marks within a prompt. Gateways that take one here put it on the last message.
    cache_control: needsCacheMarks && !refused.includes('cache_control') ? CACHE_MARK : undefined,
    include: refused.includes('include') ? undefined : ['reasoning.encrypted_content'],
    reasoning: refused.includes('reasoning')
      ? undefined
      : {
          effort: settings.reasoningEffort,
          summary: refused.includes('reasoning.summary') ? undefined : 'auto',
        },
    max_output_tokens: settings.maxOutputTokens,
    instructions: request.instructions.toWellFormed(),
    tools: request.actions.length > 0 ? request.actions.map(toTool) : undefined,
    input: request.messages.flatMap(toItems),
  }),

  async assemble(events) {
    const finished: unknown[] = [];
    let whole: unknown;
    for await (const raw of events) {
      const { type, item, response } = eventSchema.parse(raw);
      if (type === 'error') throw errorInReply(raw);
      if (type === 'response.failed') throw errorInReply(response?.error);
      if (type === 'response.output_item.done') finished.push(item);
      if (type === 'response.completed' || type === 'response.incomplete') {
        // Some gateways leave the closing event's output empty, having sent each item already.
        whole = { ...response, output: response?.output?.length ? response.output : finished };
      }
    }
    return whole;
  },

  read,
};

function toTool({ name, description, parameters }: ActionSpec): FunctionTool {
  // Strict mode, the default here, would make every optional argument required.
  return { type: 'function', name, description, parameters, strict: false };
}

function toItems(message: Message): unknown[] {
  switch (message.role) {
    case 'user':
      return [{ role: 'user', content: toContent(message.text, message.images) }];
    case 'result':
      return [
        {
          type: 'function_call_output',
          call_id: message.callId,
          output: toContent(message.text, message.images),
        },
      ];
    case 'assistant': {
      const { native } = message.reply;
      return native?.items.length ? native.items : rebuild(message.reply);
    }
  }
}

function toContent(text: string, images: readonly Image[] = []): unknown {
  if (images.length === 0) return text.toWellFormed();
  return [
    { type: 'input_text', text: text.toWellFormed() },
    ...images.map((image) => ({ type: 'input_image', image_url: dataUrl(image), detail: 'auto' })),
  ];
}

function rebuild({ text, calls }: ModelReply): ResponseInputItem[] {
  const items = calls.map((call): ResponseInputItem => ({
    type: 'function_call',
    call_id: call.id,
    ...replayableCall(call),
  }));
  if (text.trim()) return [{ role: 'assistant', content: text.toWellFormed() }, ...items];
  return items.length > 0 ? items : [{ role: 'assistant', content: EMPTY_REPLY }];
}

function read(whole: unknown, claimId: ClaimId): UnpricedReply {
  const { status, output, usage } = responseSchema.parse(whole);
  const calls: Call[] = [];
  const items = output.filter(isReplayable).map((item) => {
    if (item.type !== 'function_call') return item;
    const call = {
      id: claimId(item.call_id),
      name: callName(item.name),
      arguments: argumentsText(item.arguments),
    };
    calls.push(call);
    return { ...item, call_id: call.id, ...replayableCall(call) };
  });
  // The server refuses reasoning that is not followed by the item it led to.
  while (items.at(-1)?.type === 'reasoning') items.pop();

  const ofType = (type: string) => output.filter((item) => item.type === type);
  return {
    text: textOf(ofType('message').flatMap((item) => item.content ?? [])),
    reasoning: textOf(
      ofType('reasoning').flatMap((item) => (item.summary?.length ? item.summary : (item.content ?? []))),
    ),
    calls,
    cutOff: status === 'incomplete',
    items,
    usage: {
      input: usage?.input_tokens,
      cached: usage?.input_tokens_details?.cached_tokens,
      cacheWrite: usage?.input_tokens_details?.cache_write_tokens,
      output: usage?.output_tokens,
    },
  };
}

function isReplayable(item: Item): boolean {
  // With nothing stored, reasoning that carries no content is a reference to nothing.
  if (item.type === 'reasoning') return Boolean(item.encrypted_content) || Boolean(item.content?.length);
  return item.type !== 'message' || Boolean(item.content?.length);
}

function textOf(parts: z.infer<typeof partsSchema>): string {
  return parts
    .map((part) => part.text ?? part.refusal)
    .filter(Boolean)
    .join('\n\n');
}
