import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { ModelReply } from '../../../src/events/model-reply.ts';
import { createModel, type ModelOptions } from '../../../src/model/create-model.ts';
import type { Message, Model, ModelRequest, ModelSettings } from '../../../src/model/model.ts';
import type { RetryTiming } from '../../../src/model/retry-timing.ts';
import type { Provider } from '../../support/model/providers.ts';
import {
  type Responder,
  inOrder,
  type ScriptedReply,
  type ServerBehaviour,
  startModelServer,
} from '../../support/model/server.ts';

export const API_KEY = 'test-key-0123456789';
export const OPENING: Message[] = [{ role: 'user', text: 'Fix the bug.' }];
const QUICK = { firstWaitMs: 1, longestWaitMs: 5 };

const closers: (() => unknown)[] = [];
afterEach(() => Promise.all(closers.splice(0).map((close) => close())));

type Options = Pick<ModelSettings, 'api'> &
  Partial<ModelSettings> & { patience?: Partial<RetryTiming>; onWarning?: ModelOptions['onWarning'] };
type Script = Responder | (ScriptedReply | Responder)[];

export function modelAt(url: string, { patience, onWarning, ...settings }: Options) {
  const baseUrl = settings.api === 'messages' ? url.replace(/\/v1$/, '') : url;
  return createModel(
    { name: 'gpt-5', apiKey: API_KEY, ...settings, baseUrl },
    { ...QUICK, ...patience, onWarning },
  );
}

export async function scripted(script: Script, options: Options, behaviour?: ServerBehaviour) {
  const server = await startModelServer(Array.isArray(script) ? inOrder(script) : script, behaviour);
  closers.push(server.close);
  return { ...server, model: modelAt(server.url, options) };
}

/** The provider's stand-in is on loopback, so the model knows it only by name and by its answers, as behind a proxy. */
export function standIn(provider: Provider, script: Script, options: Partial<Options> = {}) {
  return scripted(script, { ...provider.settings, ...options }, provider.behaviour());
}

export type RawReply = (response: ServerResponse) => void;

/** For replies that no well-behaved server gives. The last one repeats. */
export async function raw(replies: RawReply[], options: Options) {
  const bodies: Record<string, unknown>[] = [];
  const server = createServer(async (request, response) => {
    bodies.push((await json(request)) as Record<string, unknown>);
    replies[Math.min(bodies.length, replies.length) - 1]!(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  closers.push(close);
  return {
    bodies,
    close,
    model: modelAt(`http://127.0.0.1:${(server.address() as AddressInfo).port}`, options),
  };
}

export function events(list: object[], ending: 'end' | 'hang' | 'reset' = 'end'): RawReply {
  return (response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.write(list.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''), () => {
      if (ending === 'end') response.end();
      if (ending === 'reset') response.destroy();
    });
  };
}

export function plain(body: object): RawReply {
  return (response) =>
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

export function requestOf(messages: Message[]): ModelRequest {
  return {
    instructions: 'Be careful.',
    messages,
    actions: [{ name: 'bash', description: 'Runs a command.', parameters: { type: 'object' } }],
    cacheKey: 'round-1',
    signal: new AbortController().signal,
  };
}

export function ask(model: Model, messages = OPENING, overrides: Partial<ModelRequest> = {}) {
  return model.complete({ ...requestOf(messages), ...overrides });
}

export async function replyTo(model: Model, messages = OPENING) {
  const result = await ask(model, messages);
  if (result.kind !== 'reply') throw new Error(`${result.kind}: ${result.message}`);
  return result.reply;
}

/** The history after a reply, which passes through JSON as it does in the run's log. */
export function after(reply: ModelReply, messages = OPENING): Message[] {
  const results = reply.calls.map(({ id }): Message => ({ role: 'result', callId: id, text: 'ok' }));
  return [
    ...messages,
    { role: 'assistant', reply: JSON.parse(JSON.stringify(reply)) },
    ...(results.length > 0 ? results : [{ role: 'user' as const, text: 'Go on.' }]),
  ];
}
