// A conversation as the messages of a Chat Completions request, in the form that the server's habits call for.
import type { Image } from '../events/image.ts';
import type { ModelReply } from '../events/model-reply.ts';
import { placesToMark, withLastMarked } from './cache-marks.ts';
import type { Habits } from './habits.ts';
import { EMPTY_REPLY, isRecord, NO_TEXT, replayableCall } from './history.ts';
import { dataUrl, withImagesAfterResults } from './images.ts';
import type { Message, ModelRequest } from './model.ts';

/** Stands between results and a user's message. Adding that message to a result would give it an output's voice. */
const RESULTS_READ = 'I have read the results.';
/** Google's own placeholder, for a call that the model did not make itself. */
const NO_SIGNATURE = { google: { thought_signature: 'skip_thought_signature_validator' } };

interface ChatMessage {
  role: string;
  content?: string | object[] | null;
  tool_calls?: object[];
  [field: string]: unknown;
}

export function chatMessages({ instructions, messages }: ModelRequest, habits: Habits): ChatMessage[] {
  let turns = withImagesAfterResults(messages).map((message) => toChatMessage(message, habits));
  if (habits.needsAlternatingTurns) turns = alternating(turns);
  const all = [{ role: 'system', content: instructions.toWellFormed() }, ...turns];
  return habits.needsCacheMarks && !habits.refused.includes('cache_control') ? withCacheMarks(all) : all;
}

export function assistantMessage(text: string, toolCalls: object[]): ChatMessage {
  const content = text.trim() ? text.toWellFormed() : null;
  return toolCalls.length > 0
    ? { role: 'assistant', content, tool_calls: toolCalls }
    : { role: 'assistant', content: content ?? EMPTY_REPLY };
}

function toChatMessage(message: Message, habits: Habits): ChatMessage {
  switch (message.role) {
    case 'user':
      return { role: 'user', content: toContent(message.text, message.images) };
    case 'result':
      return { role: 'tool', tool_call_id: message.callId, content: message.text.toWellFormed() };
    case 'assistant':
      return withRequiredFields(replay(message.reply), habits);
  }
}

function toContent(text: string, images: readonly Image[] = []): string | object[] {
  if (images.length === 0) return text.toWellFormed();
  return [
    { type: 'text', text: text.toWellFormed() },
    ...images.map((image) => ({ type: 'image_url', image_url: { url: dataUrl(image) } })),
  ];
}

function replay({ text, calls, native }: ModelReply): ChatMessage {
  const [stored] = native?.items ?? [];
  if (isRecord(stored)) return { role: 'assistant', ...stored };
  const toolCalls = calls.map((call) => ({ id: call.id, type: 'function', function: replayableCall(call) }));
  return assistantMessage(text, toolCalls);
}

function withRequiredFields(reply: ChatMessage, habits: Habits): ChatMessage {
  const filled = { ...reply };
  if (habits.needsReasoningContent) filled.reasoning_content ??= '';
  const [first, ...others] = reply.tool_calls ?? [];
  if (habits.needsThoughtSignatures && first && !('extra_content' in first))
    filled.tool_calls = [{ ...first, extra_content: NO_SIGNATURE }, ...others];
  return filled;
}

function alternating(messages: readonly ChatMessage[]): ChatMessage[] {
  const turns: ChatMessage[] = [];
  for (const message of messages) {
    const last = turns.at(-1);
    if (message.role === 'user' && last?.role === 'user') {
      last.content = joined(last.content, message.content);
      continue;
    }
    if (message.role === 'user' && last?.role === 'tool') turns.push(assistantMessage(RESULTS_READ, []));
    turns.push({ ...message });
  }
  return turns;
}

function joined(first: ChatMessage['content'], second: ChatMessage['content']): string | object[] {
  if (typeof first === 'string' && typeof second === 'string') return `${first}\n\n${second}`;
  return [...toParts(first), ...toParts(second)];
}

/** Only a part can hold a mark. Unmarked messages are parts too, so that nothing but the marks ever changes. */
function withCacheMarks(messages: readonly ChatMessage[]): ChatMessage[] {
  const marked = [0, ...placesToMark(messages)];
  return messages.map((message, index) => {
    if (message.role === 'assistant') return message;
    const parts = toParts(message.content);
    return { ...message, content: marked.includes(index) ? withLastMarked(parts) : parts };
  });
}

function toParts(content: ChatMessage['content']): object[] {
  return Array.isArray(content) ? content : [{ type: 'text', text: content?.trim() ? content : NO_TEXT }];
}
