// Anthropic's Messages API.
import type {
  ContentBlockParam,
  ImageBlockParam,
  TextBlockParam,
  ToolUseBlockParam,
} from '@anthropic-ai/sdk/resources/messages';
import { z } from 'zod';
import type { Image } from '../events/image.ts';
import type { Call, ModelReply } from '../events/model-reply.ts';
import type { Adapter, ClaimId, UnpricedReply } from './adapter.ts';
import { placesToMark, withLastMarked } from './cache-marks.ts';
import { errorInReply } from './failure.ts';
import { argumentsText, callName, EMPTY_REPLY, NO_TEXT, replayableCall } from './history.ts';
import { assembleMessage } from './messages-stream.ts';
import type { ActionSpec, Message, ModelSettings } from './model.ts';

/** The API requires a limit, which thinking counts against. Every model since Claude 4 accepts this one. */
const DEFAULT_OUTPUT_TOKENS = 32_000;
/** Servers such as vLLM refuse a request whose prompt and limit together exceed the window. */
const WINDOW_SHARE = 1 / 4;
const CUT_OFF_REASONS = ['max_tokens', 'model_context_window_exceeded'];

const count = z.number().nullish();
const blockSchema = z.looseObject({
  type: z.string(),
  text: z.string().nullish(),
  thinking: z.string().nullish(),
  id: z.string().nullish(),
  name: z.string().nullish(),
});
type Block = z.infer<typeof blockSchema>;

const messageSchema = z.object({
  content: z.array(blockSchema),
  stop_reason: z.string().nullish(),
  stop_details: z.object({ category: z.string().nullish(), explanation: z.string().nullish() }).nullish(),
  usage: z
    .object({
      input_tokens: count,
      cache_read_input_tokens: count,
      cache_creation_input_tokens: count,
      output_tokens: count,
    })
    .nullish(),
});

interface Turn {
  role: 'user' | 'assistant';
  content: object[];
}

export const messagesAdapter: Adapter = {
  api: 'messages',
  path: '/v1/messages',
  optional: ['cache_control', 'display', 'thinking', 'effort', 'output_config'],

  body(request, settings, { refused }) {
    const mark = (blocks: object[]): object[] =>
      refused.includes('cache_control') ? blocks : withLastMarked(blocks);
    const turns = toTurns(request.messages);
    const marked = placesToMark(turns);
    const system = toBlocks(request.instructions);
    const takesEffort = !refused.includes('effort') && !refused.includes('output_config');
    return {
      model: settings.name,
      stream: true,
      max_tokens: outputLimit(settings),
      // Without `display`, newer models leave the text of their thinking out, and the trace would have none.
      thinking: refused.includes('thinking')
        ? undefined
        : { type: 'adaptive', display: refused.includes('display') ? undefined : 'summarized' },
      output_config:
        settings.reasoningEffort && takesEffort ? { effort: settings.reasoningEffort } : undefined,
      tools: request.actions.length > 0 ? request.actions.map(toTool) : undefined,
      // The tools come before the instructions in the prompt, so this mark caches both for other conversations.
      system: system.length > 0 ? mark(system) : undefined,
      messages: turns.map((turn, index) =>
        marked.includes(index) ? { ...turn, content: mark(turn.content) } : turn,
      ),
    };
  },

  assemble: assembleMessage,
  read,
};

function outputLimit({ maxOutputTokens, contextTokens = Infinity }: ModelSettings): number {
  return maxOutputTokens ?? Math.min(DEFAULT_OUTPUT_TOKENS, Math.floor(contextTokens * WINDOW_SHARE));
}

function toTool({ name, description, parameters }: ActionSpec): object {
  return { name, description, input_schema: { type: 'object', ...parameters } };
}

/** All results of a step must be in the one turn that follows it, so messages from one side are joined. */
function toTurns(messages: readonly Message[]): Turn[] {
  const turns: Turn[] = [];
  for (const message of messages) {
    const role = message.role === 'assistant' ? 'assistant' : 'user';
    const last = turns.at(-1);
    if (last?.role === role) last.content.push(...toContent(message));
    else turns.push({ role, content: toContent(message) });
  }
  return turns;
}

function toContent(message: Message): object[] {
  if (message.role === 'assistant') return replay(message.reply);
  const content = toBlocks(message.text.trim() ? message.text : NO_TEXT, message.images);
  if (message.role === 'user') return content;
  return [{ type: 'tool_result', tool_use_id: message.callId, content } satisfies ContentBlockParam];
}

/** The server refuses a block of text that is blank. */
function toBlocks(text: string, images: readonly Image[] = []): (TextBlockParam | ImageBlockParam)[] {
  const imageBlocks = images.map(({ mediaType, data }): ImageBlockParam => ({
    type: 'image',
    source: { type: 'base64', media_type: mediaType, data },
  }));
  return text.trim() ? [{ type: 'text', text: text.toWellFormed() }, ...imageBlocks] : imageBlocks;
}

/** The reply's blocks in their first order, which the signatures of its thinking depend on. */
function replay({ text, calls, native }: ModelReply): object[] {
  const stored = z.array(blockSchema).parse(native?.items ?? []);
  const blocks = stored.flatMap((block): object[] =>
    block.type === 'tool_use' ? calls.filter(({ id }) => id === block.id).map(toToolUse) : [block],
  );
  if (blocks.length > 0) return blocks;
  const rebuilt = [...toBlocks(text), ...calls.map(toToolUse)];
  return rebuilt.length > 0 ? rebuilt : toBlocks(EMPTY_REPLY);
}

function toToolUse(call: Call): ToolUseBlockParam {
  const { name, arguments: text } = replayableCall(call);
  const input: unknown = JSON.parse(text, (_key, value: unknown) =>
    typeof value === 'string' ? value.toWellFormed() : value,
  );
  return { type: 'tool_use', id: call.id, name, input };
}

function read(whole: unknown, claimId: ClaimId): UnpricedReply {
  const { content, stop_reason: stopReason, stop_details: details, usage } = messageSchema.parse(whole);
  if (stopReason === 'refusal') {
    const category = details?.category ? ` (${details.category})` : '';
    const message = `The model declined the request${category}. ${details?.explanation ?? ''}`.trim();
    throw errorInReply({ code: 'content_policy', message });
  }

  const calls: Call[] = [];
  const items = content.filter(isReplayable).map((block): Block => {
    if (block.type === 'text') return { type: 'text', text: block.text?.toWellFormed() };
    if (block.type !== 'tool_use') return block;
    const id = claimId(block.id);
    calls.push({ id, name: callName(block.name), arguments: argumentsText(block.input) });
    // Only the call's place is stored. Its arguments are kept once, as text, whose order of keys no store changes.
    return { type: 'tool_use', id };
  });
  // The server refuses a reply in a history that ends in thinking.
  while (items.at(-1)?.type.endsWith('thinking')) items.pop();

  const cached = usage?.cache_read_input_tokens ?? 0;
  const cacheWrite = usage?.cache_creation_input_tokens ?? 0;
  return {
    text: joined(content.map((block) => block.text)),
    reasoning: joined(content.map((block) => block.thinking)),
    calls,
    cutOff: CUT_OFF_REASONS.includes(stopReason ?? ''),
    items,
    usage: {
      // Unlike OpenAI's, this API leaves what it read from the cache, or wrote to it, out of the input.
      input: (usage?.input_tokens ?? 0) + cached + cacheWrite,
      cached,
      cacheWrite,
      output: usage?.output_tokens,
    },
  };
}

function isReplayable(block: Block): boolean {
  if (block.type === 'text') return Boolean(block.text?.trim());
  // Thinking that was cut off has no signature.
  return block.type !== 'thinking' || Boolean(block.signature);
}

function joined(texts: readonly (string | null | undefined)[]): string {
  return texts.filter(Boolean).join('\n\n');
}
