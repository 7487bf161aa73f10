// Anthropic's Messages API: what it refuses, and how it replies. The rules are those of its SDK's types and of its
// guides to thinking and to prompt caching.
import { createHash } from 'node:crypto';
import { z } from 'zod';
import { tryJson } from '../../../src/base/try-json.ts';
import { callsOf, newId, tokens } from '../../../src/demo/model-response.ts';
import { type MarkedCache, withoutMarks } from './marked-cache.ts';
import type { Entry, SeenRequest } from './request.ts';
import { namedFrame, pieces, type ScriptedAnswer, type WireReply } from './wire.ts';

const mark = { cache_control: z.strictObject({ type: z.literal('ephemeral') }).optional() };
const idSchema = z.string().regex(/^[\w-]+$/);
const nameSchema = z.string().regex(/^[\w-]{1,128}$/);
const textSchema = z.strictObject({
  type: z.literal('text'),
  text: z.string().regex(/\S/, 'text content blocks must contain non-whitespace text'),
  ...mark,
});
const imageSchema = z.strictObject({
  type: z.literal('image'),
  source: z.strictObject({
    type: z.literal('base64'),
    media_type: z.enum(['image/png', 'image/jpeg', 'image/gif', 'image/webp']),
    data: z.base64(),
  }),
  ...mark,
});
const blockSchema = z.discriminatedUnion('type', [
  textSchema,
  imageSchema,
  // Thinking cannot be marked for the cache.
  z.strictObject({ type: z.literal('thinking'), thinking: z.string(), signature: z.string() }),
  z.strictObject({ type: z.literal('redacted_thinking'), data: z.string() }),
  z.strictObject({
    type: z.literal('tool_use'),
    id: idSchema,
    name: nameSchema,
    input: z.looseObject({}),
    ...mark,
  }),
  z.strictObject({
    type: z.literal('tool_result'),
    tool_use_id: idSchema,
    content: z.array(z.union([textSchema, imageSchema])),
    ...mark,
  }),
]);
type Block = z.infer<typeof blockSchema>;

const contentSchema = z.union([
  z.string().transform((text): Block[] => [{ type: 'text', text }]),
  z.array(blockSchema).min(1),
]);
const requestSchema = z.strictObject({
  model: z.string(),
  max_tokens: z.number(),
  stream: z.boolean().optional(),
  thinking: z
    .strictObject({ type: z.literal('adaptive'), display: z.literal('summarized').optional() })
    .optional(),
  output_config: z.strictObject({ effort: z.enum(['low', 'medium', 'high', 'xhigh', 'max']) }).optional(),
  system: z.array(textSchema).default([]),
  tools: z
    .array(
      z.strictObject({
        name: nameSchema,
        description: z.string(),
        input_schema: z.looseObject({ type: z.literal('object') }),
      }),
    )
    .default([]),
  messages: z.array(z.strictObject({ role: z.enum(['user', 'assistant']), content: contentSchema })).min(1),
});
type Request = z.infer<typeof requestSchema>;

/** Throws, with the reason, on a request that Anthropic would refuse. */
export function readMessages(body: unknown): { actions: string[]; entries: Entry[] } {
  const request = requestSchema.parse(body);
  const { system, tools, messages } = request;
  if (/-4-5/.test(request.model) && request.thinking)
    throw new Error('adaptive thinking is not supported on this model');
  if (/haiku-4-5/.test(request.model) && request.output_config)
    throw new Error('This model does not support the effort parameter.');
  if (messages[0]?.role !== 'user') throw new Error('The first message must use the "user" role.');
  if (messages.at(-1)?.role !== 'user')
    throw new Error('This model does not support assistant message prefill.');
  for (const index of messages.keys()) checkThinking(request, index);

  const instructions: Entry = { kind: 'system', text: system.map(({ text }) => text).join('') };
  const said = messages.flatMap(({ role, content }) => content.map((block) => toEntry(role, block)));
  return { actions: tools.map(({ name }) => name), entries: [instructions, ...said.flat()] };
}

function checkThinking(request: Request, index: number): void {
  const { content } = request.messages[index]!;
  if (content.at(-1)?.type.endsWith('thinking'))
    throw new Error('The final block in an assistant message cannot be `thinking`.');
  for (const [place, block] of content.entries()) {
    const where = `messages.${index}.content.${place}`;
    if (block.type === 'thinking' && block.signature !== signature(request, index, block.thinking))
      throw new Error(`${where}: Invalid \`signature\` in \`thinking\` block`);
    if (block.type === 'redacted_thinking' && block.data !== signature(request, index, ''))
      throw new Error(`${where}: Invalid \`data\` in \`redacted_thinking\` block`);
  }
}

/** Thinking is bound to its text, its model and the whole prompt before it, as on the newest models. */
function signature({ model, tools, system, messages }: Request, index: number, thinking: string): string {
  const signed = withoutMarks([model, tools, system, messages.slice(0, index), thinking]);
  return createHash('shake256', { outputLength: 240 }).update(signed).digest('base64');
}

function toEntry(role: 'user' | 'assistant', block: Block): Entry[] {
  switch (block.type) {
    case 'text':
      return [{ kind: role, text: block.text }];
    case 'image':
      return [];
    case 'thinking':
    case 'redacted_thinking':
      return [{ kind: 'reasoning' }];
    case 'tool_use':
      return [{ kind: 'call', id: block.id, arguments: JSON.stringify(block.input) }];
    case 'tool_result': {
      const text = block.content.map((part) => (part.type === 'text' ? part.text : '')).join('');
      return [{ kind: 'result', id: block.tool_use_id, text }];
    }
  }
}

export function messagesReply(answer: ScriptedAnswer, { body }: SeenRequest, cache: MarkedCache): WireReply {
  const request = requestSchema.parse(body);
  const { model, tools, system, messages } = request;
  const prompt = [...system, ...messages.flatMap(({ content }) => content)];
  const { fresh, read, written } = cache.use([model, tools], prompt);
  const input = { input_tokens: fresh, cache_read_input_tokens: read, cache_creation_input_tokens: written };
  const counted = (usage: object): object | undefined => (answer.omitUsage ? undefined : usage);

  const blocks = blocksOf(answer, (thinking) => signature(request, messages.length, thinking));
  const stopReason = answer.cutOff ? 'max_tokens' : answer.calls?.length ? 'tool_use' : 'end_turn';
  const head = { id: newId('msg'), type: 'message', role: 'assistant', model };
  const events = [
    {
      type: 'message_start',
      message: { ...head, content: [], stop_reason: null, usage: counted({ ...input, output_tokens: 1 }) },
    },
    { type: 'ping' },
    ...blocks.flatMap(({ empty, deltas }, index) => [
      { type: 'content_block_start', index, content_block: empty },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ]),
    {
      type: 'message_delta',
      delta: { stop_reason: stopReason },
      usage: counted({ output_tokens: tokens(answer) }),
    },
    { type: 'message_stop' },
  ];
  return {
    whole: {
      ...head,
      content: blocks.map(({ whole }) => whole),
      stop_reason: stopReason,
      usage: counted({ ...input, output_tokens: tokens(answer) }),
    },
    frames: events.map(namedFrame),
  };
}

interface StreamedBlock {
  empty: object;
  deltas: object[];
  whole: object;
}

function blocksOf(answer: ScriptedAnswer, sign: (thinking: string) => string): StreamedBlock[] {
  const { reasoning, text } = answer;
  const blocks: StreamedBlock[] = [];
  if (reasoning) {
    blocks.push({
      empty: { type: 'thinking', thinking: '', signature: '' },
      deltas: [
        ...pieces(reasoning).map((thinking) => ({ type: 'thinking_delta', thinking })),
        { type: 'signature_delta', signature: sign(reasoning) },
      ],
      whole: { type: 'thinking', thinking: reasoning, signature: sign(reasoning) },
    });
  }
  if (answer.hasRedactedThinking) {
    const whole = { type: 'redacted_thinking', data: sign('') };
    blocks.push({ empty: whole, deltas: [], whole });
  }
  if (text) {
    const deltas = pieces(text).map((piece) => ({ type: 'text_delta', text: piece }));
    blocks.push({ empty: { type: 'text', text: '' }, deltas, whole: { type: 'text', text } });
  }
  for (const { name, arguments: written } of callsOf(answer)) {
    const empty = { type: 'tool_use', id: newId('toolu'), name, input: {} };
    const deltas = ['', ...pieces(written)].map((piece) => ({
      type: 'input_json_delta',
      partial_json: piece,
    }));
    blocks.push({ empty, deltas, whole: { ...empty, input: tryJson(written) ?? {} } });
  }
  return blocks;
}
