// Calls written as text, for servers whose chat template silently drops tools and the calls in a history.
import type { Call } from '../events/model-reply.ts';
import { replayableCall } from './history.ts';
import type { ActionSpec, Message, ModelRequest } from './model.ts';

const FORM = '<tool_call>[{"name": "NAME", "arguments": {"ARGUMENT": "VALUE"}}]</tool_call>';
const HOW_TO_CALL = `End every reply with a call to one of the tools, in exactly this form, and write nothing after it:\n${FORM}`;

/** The same request in plain messages: the actions in the instructions, and calls and results in tags. */
export function withCallsAsText(request: ModelRequest): ModelRequest {
  const messages: Message[] = [];
  for (const message of request.messages.map(asText)) {
    const last = messages.at(-1);
    // Many templates refuse two turns in a row from one side.
    if (last?.role === 'user' && message.role === 'user') {
      last.text += `\n\n${message.text}`;
      if (message.images) last.images = [...(last.images ?? []), ...message.images];
    } else {
      messages.push(message);
    }
  }
  for (const message of messages) if (message.role === 'user') message.text += `\n\n${HOW_TO_CALL}`;
  // After a reply without a call, a schema forces one. A small model would otherwise copy its prose for good.
  const last = request.messages.findLast((message) => message.role === 'assistant');
  return {
    ...request,
    replySchema: last?.reply.calls.length === 0 ? { anyOf: request.actions.map(callSchema) } : undefined,
    instructions: withActions(request.instructions, request.actions),
    actions: [],
    messages,
  };
}

function withActions(instructions: string, actions: readonly ActionSpec[]): string {
  const tools = actions.map((action) => JSON.stringify(action)).join('\n');
  return `${instructions}\n\nYou have access to the following tools:\n<tools>\n${tools}\n</tools>\n\n${HOW_TO_CALL}`;
}

function callSchema({ name, parameters }: ActionSpec): object {
  return {
    type: 'object',
    properties: { name: { const: name }, arguments: parameters },
    required: ['name', 'arguments'],
  };
}

function asText(message: Message): Message {
  if (message.role === 'user') return { ...message };
  if (message.role === 'result') {
    // An output must not close its wrapper and go on in the user's voice.
    const output = message.text.replace(/<(?=\s*\/\s*tool_response)/gi, '&lt;');
    return { role: 'user', text: `<tool_response>\n${output}\n</tool_response>`, images: message.images };
  }
  const { reply } = message;
  const written = reply.calls.length > 0 && `<tool_call>[${reply.calls.map(write).join(', ')}]</tool_call>`;
  const text = [reply.text, written].filter(Boolean).join('\n');
  return { role: 'assistant', reply: { ...reply, text, calls: [], native: undefined } };
}

function write(call: Call): string {
  const { name, arguments: args } = replayableCall(call);
  return `{"name": "${name}", "arguments": ${args}}`;
}
