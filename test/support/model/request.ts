import type { IncomingHttpHeaders } from 'node:http';
import { z } from 'zod';
import { tryJson } from '../../../src/base/try-json.ts';
import { readMessages } from './anthropic.ts';

export interface SeenMessage {
  role: 'user' | 'assistant' | 'result';
  text: string;
}

export interface SeenRequest {
  api: 'responses' | 'chat' | 'messages';
  /** The parsed JSON, as it was sent. */
  body: Record<string, unknown>;
  headers: IncomingHttpHeaders;
  instructions: string;
  /** The names of the actions on offer. */
  actions: string[];
  /** One entry for each reply, even if it holds only calls, whichever the API. */
  messages: SeenMessage[];
  /** The Base64 of each image, in order. */
  images: string[];
}

/** A history in the terms that all APIs share. */
export type Entry =
  | { kind: 'system' | 'user' | 'assistant'; text: string }
  | { kind: 'reasoning' }
  | { kind: 'call'; id: string; arguments: string }
  | { kind: 'result'; id: string; text: string };

const textSchema = z
  .union([z.string(), z.array(z.object({ text: z.string().default('') }))])
  .transform((content) => (typeof content === 'string' ? content : content.map(({ text }) => text).join('')));
const nameSchema = z.string().regex(/^[\w-]+$/);
const idSchema = z.string().min(1);

const responsesSchema = z.object({
  instructions: z.string().default(''),
  tools: z.array(z.object({ name: nameSchema })).default([]),
  input: z.array(
    z.union([
      z
        .object({ role: z.enum(['system', 'user', 'assistant']), content: textSchema })
        .transform(({ role, content }): Entry => ({ kind: role, text: content })),
      z
        .object({ type: z.literal('reasoning'), encrypted_content: z.string() })
        .transform((): Entry => ({ kind: 'reasoning' })),
      z
        .object({
          type: z.literal('function_call'),
          call_id: idSchema,
          name: nameSchema,
          arguments: z.string(),
        })
        .transform((call): Entry => ({ kind: 'call', id: call.call_id, arguments: call.arguments })),
      z
        .object({ type: z.literal('function_call_output'), call_id: idSchema, output: textSchema })
        .transform((result): Entry => ({ kind: 'result', id: result.call_id, text: result.output })),
    ]),
  ),
});

const chatCallSchema = z
  .object({ id: idSchema, function: z.object({ name: nameSchema, arguments: z.string() }) })
  .transform((call): Entry => ({ kind: 'call', id: call.id, arguments: call.function.arguments }));

const chatSchema = z.object({
  tools: z.array(z.object({ function: z.object({ name: nameSchema }) })).default([]),
  messages: z.array(
    z.discriminatedUnion('role', [
      z
        .object({ role: z.enum(['system', 'user']), content: textSchema })
        .transform(({ role, content }): Entry[] => [{ kind: role, text: content }]),
      z
        .object({
          role: z.literal('assistant'),
          content: textSchema.nullish(),
          tool_calls: z.array(chatCallSchema).min(1).optional(),
        })
        .refine((message) => message.content || message.tool_calls, 'needs content or tool_calls')
        .transform(({ content, tool_calls: calls = [] }): Entry[] => [
          { kind: 'assistant', text: content ?? '' },
          ...calls,
        ]),
      z
        .object({ role: z.literal('tool'), tool_call_id: idSchema, content: textSchema })
        .transform((result): Entry[] => [{ kind: 'result', id: result.tool_call_id, text: result.content }]),
    ]),
  ),
});

const READERS = { responses: readResponses, chat: readChat, messages: readMessages };
const IMAGE = /"(?:data:image\/\w+;base64,|image\/\w+","data":")([^"]+)"/g;

/** Throws, with the reason, on a request that a real server would refuse. */
export function readRequest(
  api: SeenRequest['api'],
  json: string,
  headers: IncomingHttpHeaders,
): SeenRequest {
  const body = JSON.parse(json) as Record<string, unknown>;
  const { actions, entries } = READERS[api](body);
  checkHistory(entries);
  const instructions = entries.flatMap((entry) => (entry.kind === 'system' ? [entry.text] : [])).join('\n');
  const images = [...json.matchAll(IMAGE)].map(([, data]) => data!);
  return { api, body, headers, instructions, actions, messages: toMessages(entries), images };
}

function readResponses(body: unknown): { actions: string[]; entries: Entry[] } {
  const { instructions, tools, input } = responsesSchema.parse(body);
  return {
    actions: tools.map(({ name }) => name),
    entries: [{ kind: 'system', text: instructions }, ...input],
  };
}

function readChat(body: unknown): { actions: string[]; entries: Entry[] } {
  const { tools, messages } = chatSchema.parse(body);
  return { actions: tools.map((tool) => tool.function.name), entries: messages.flat() };
}

function checkHistory(entries: Entry[]): void {
  const used = new Set<string>();
  const unanswered = new Set<string>();
  const requireAnswers = () => {
    if (unanswered.size > 0) throw new Error(`No tool output found for call ${[...unanswered].join(', ')}.`);
  };

  for (const [index, entry] of entries.entries()) {
    if (entry.kind === 'result') {
      if (!unanswered.delete(entry.id)) throw new Error(`No tool call found for output ${entry.id}.`);
      continue;
    }
    if (!isFromModel(entry) || !isFromModel(entries[index - 1])) requireAnswers();
    if (entry.kind === 'reasoning' && !isFromModel(entries[index + 1])) {
      throw new Error('A reasoning item was provided without its required following item.');
    }
    if (entry.kind === 'call') {
      if (used.has(entry.id)) throw new Error(`Duplicate call id ${entry.id}.`);
      if (tryJson(entry.arguments) === undefined)
        throw new Error(`The arguments of call ${entry.id} are not JSON.`);
      used.add(entry.id);
      unanswered.add(entry.id);
    }
  }
  requireAnswers();
}

function toMessages(entries: Entry[]): SeenMessage[] {
  const messages: SeenMessage[] = [];
  for (const entry of entries) {
    if (entry.kind === 'user' || entry.kind === 'result')
      messages.push({ role: entry.kind, text: entry.text });
    if (!isFromModel(entry)) continue;
    const text = entry.kind === 'assistant' ? entry.text : '';
    const last = messages.at(-1);
    if (last?.role === 'assistant') last.text += text;
    else messages.push({ role: 'assistant', text });
  }
  return messages;
}

function isFromModel(entry: Entry | undefined): boolean {
  return entry?.kind === 'assistant' || entry?.kind === 'reasoning' || entry?.kind === 'call';
}
