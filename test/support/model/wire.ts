import {
  callsOf,
  completedResponse,
  newId,
  nowSeconds,
  tokens,
  type ModelAnswer,
  type OutputItem,
} from '../../../src/demo/model-response.ts';
import type { SeenRequest } from './request.ts';

export interface ScriptedAnswer extends ModelAnswer {
  cutOff?: boolean;
  omitUsage?: boolean;
  /** Adds a block of encrypted thinking, in the Messages API. */
  hasRedactedThinking?: boolean;
}

/** How a server's Chat Completions replies differ from the usual. */
export interface ChatStyle {
  /** The deltas that carry these pieces of reasoning. */
  reasoning?(parts: string[]): object[];
  /** More fields for the call with this index, or another id. */
  call?(index: number): object;
  /** The part of the usage that counts the prompt. */
  input?(request: SeenRequest): { prompt_tokens: number };
  alwaysReportsUsage?: boolean;
  fingerprint?: string;
}

/** A reply in both of the forms that a request can ask for. */
export interface WireReply {
  whole: object;
  /** Server-sent events, each with its closing blank line. */
  frames: string[];
}

const PIECES = 3;

/** For each kind of streamed text in the Responses API, the part of its item that holds it. */
const PARTS = {
  reasoning_summary_text: {
    name: 'reasoning_summary_part',
    place: { summary_index: 0 },
    empty: { type: 'summary_text' },
  },
  output_text: {
    name: 'content_part',
    place: { content_index: 0 },
    empty: { type: 'output_text', annotations: [] },
  },
  function_call_arguments: undefined,
};

export function responsesReply(answer: ScriptedAnswer, request: SeenRequest): WireReply {
  const completed = completedResponse(answer, request.body);
  const status = answer.cutOff ? 'incomplete' : 'completed';
  const whole = {
    ...completed,
    status,
    incomplete_details: answer.cutOff ? { reason: 'max_output_tokens' } : null,
    output: completed.output.map((item) => (item.type === 'reasoning' ? item : { ...item, status })),
    usage: answer.omitUsage ? undefined : completed.usage,
  };
  const { id, object, created_at, model } = completed;
  const frames = [
    {
      type: 'response.created',
      response: { id, object, created_at, model, status: 'in_progress', output: [] },
    },
    ...whole.output.flatMap(itemEvents),
    { type: `response.${status}`, response: whole },
  ].map((event, index) => namedFrame({ ...event, sequence_number: index }));
  return { whole, frames };
}

function itemEvents(item: OutputItem, index: number): { type: string; [field: string]: unknown }[] {
  const { stream, text, empty } = streamOf(item);
  const place = { output_index: index };
  const part = PARTS[stream];
  const within = { ...place, item_id: item.id, ...part?.place };
  return [
    { type: 'response.output_item.added', ...place, item: { ...item, ...empty } },
    ...(part ? [{ type: `response.${part.name}.added`, ...within, part: { ...part.empty, text: '' } }] : []),
    ...pieces(text).map((delta) => ({ type: `response.${stream}.delta`, ...within, delta })),
    { type: `response.${stream}.done`, ...within, [part ? 'text' : 'arguments']: text },
    ...(part ? [{ type: `response.${part.name}.done`, ...within, part: { ...part.empty, text } }] : []),
    { type: 'response.output_item.done', ...place, item },
  ];
}

/** The item's streamed text, and its fields as they are before any of that has been sent. */
function streamOf(item: OutputItem): { stream: keyof typeof PARTS; text: string | undefined; empty: object } {
  const status = 'in_progress';
  switch (item.type) {
    case 'reasoning':
      return { stream: 'reasoning_summary_text', text: item.summary[0]?.text, empty: { summary: [] } };
    case 'message':
      return { stream: 'output_text', text: item.content[0]?.text, empty: { content: [], status } };
    case 'function_call':
      return { stream: 'function_call_arguments', text: item.arguments, empty: { arguments: '', status } };
  }
}

export function chatReply(answer: ScriptedAnswer, request: SeenRequest, style: ChatStyle = {}): WireReply {
  const calls = callsOf(answer);
  const finishReason = answer.cutOff ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop';
  const input = style.input?.(request) ?? { prompt_tokens: tokens(request.body) };
  const written = tokens(answer);
  const usage = answer.omitUsage
    ? undefined
    : { ...input, completion_tokens: written, total_tokens: input.prompt_tokens + written };
  const head = {
    id: newId('chatcmpl'),
    created: nowSeconds(),
    model: request.body.model,
    system_fingerprint: style.fingerprint,
  };
  const thoughts = pieces(answer.reasoning);

  const deltas = [
    { role: 'assistant', content: '' },
    ...(style.reasoning?.(thoughts) ?? thoughts.map((piece) => ({ reasoning_content: piece }))),
    ...pieces(answer.text).map((piece) => ({ content: piece })),
    ...calls.flatMap(({ id, name, arguments: text }, index) => [
      {
        tool_calls: [
          { index, id, type: 'function', function: { name, arguments: '' }, ...style.call?.(index) },
        ],
      },
      ...pieces(text).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
    ]),
  ];
  const chunks = [
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
    { choices: [{ index: 0, delta: {}, finish_reason: finishReason }] },
    ...(usage && (request.body.stream_options || style.alwaysReportsUsage) ? [{ choices: [], usage }] : []),
  ];
  const message = {
    role: 'assistant',
    content: answer.text ?? null,
    reasoning_content: answer.reasoning,
    tool_calls: calls.length
      ? calls.map(({ id, ...call }) => ({ id, type: 'function', function: call }))
      : undefined,
  };
  return {
    whole: {
      ...head,
      object: 'chat.completion',
      choices: [{ index: 0, message, finish_reason: finishReason }],
      usage,
    },
    frames: [
      ...chunks.map((chunk) => dataFrame({ ...head, object: 'chat.completion.chunk', ...chunk })),
      'data: [DONE]\n\n',
    ],
  };
}

export function pieces(text = ''): string[] {
  const characters = [...text];
  const size = Math.ceil(characters.length / PIECES);
  return Array.from({ length: PIECES }, (_, index) =>
    characters.slice(index * size, (index + 1) * size).join(''),
  ).filter(Boolean);
}

export function namedFrame<Event extends { type: string }>(event: Event): string {
  return `event: ${event.type}\n${dataFrame(event)}`;
}

export function dataFrame(data: object): string {
  return `data: ${JSON.stringify(data)}\n\n`;
}
