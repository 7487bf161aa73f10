import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { messageOf } from '../../../src/base/errors.ts';
import { messagesReply } from './anthropic.ts';
import { MarkedCache } from './marked-cache.ts';
import { readRequest, type SeenRequest } from './request.ts';
import {
  chatReply,
  type ChatStyle,
  dataFrame,
  responsesReply,
  type ScriptedAnswer,
  type WireReply,
} from './wire.ts';

export type { SeenRequest };

export interface ScriptedError {
  status: number;
  /** Sent as the body's `error` member. */
  error: object;
  headers?: Record<string, string>;
  /** Sent as an event of a stream with status 200. */
  isInStream?: boolean;
}
export type ScriptedReply = ScriptedAnswer | ScriptedError;
export type Responder = (request: SeenRequest) => ScriptedReply | Promise<ScriptedReply>;

/** What one provider does beyond its API's own rules. */
export interface ServerBehaviour {
  refuse?(request: SeenRequest): ScriptedError | undefined;
  errorBody?(error: object): object;
  chat?: ChatStyle;
}

export interface ModelServer {
  /** The base URL, ending in `/v1`. */
  url: string;
  /** The URL without `/v1`, as Anthropic's clients take it. */
  origin: string;
  /** The valid requests so far, oldest first. */
  requests: SeenRequest[];
  /** Why each of the other requests was refused. */
  refusals: string[];
  close(): Promise<void>;
}

const APIS: Record<string, SeenRequest['api']> = {
  'POST /v1/responses': 'responses',
  'POST /v1/chat/completions': 'chat',
  'POST /v1/messages': 'messages',
};

/** A scripted model on loopback that speaks OpenAI's two APIs and Anthropic's, and refuses the histories that they refuse. */
export async function startModelServer(
  answer: Responder,
  behaviour: ServerBehaviour = {},
): Promise<ModelServer> {
  const requests: SeenRequest[] = [];
  const refusals: string[] = [];
  const cache = new MarkedCache();

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const route = `${incoming.method} ${incoming.url}`;
    const api = APIS[route];
    if (!api) return refuse(response, { status: 404, error: { message: `Invalid URL (${route})` } });

    const request = readRequest(api, await text(incoming), incoming.headers);
    const refusal = behaviour.refuse?.(request);
    if (refusal) return refuse(response, refusal);
    requests.push(request);
    const reply = await answer(request);
    if ('status' in reply) return sendError(response, reply);

    const { whole, frames } = toWire(reply, request);
    if (!request.body.stream) return sendJson(response, 200, whole);
    sendStream(response, frames);
  }

  function toWire(reply: ScriptedAnswer, request: SeenRequest): WireReply {
    if (request.api === 'messages') return messagesReply(reply, request, cache);
    return request.api === 'chat'
      ? chatReply(reply, request, behaviour.chat)
      : responsesReply(reply, request);
  }

  function refuse(response: ServerResponse, refusal: ScriptedError): void {
    refusals.push(JSON.stringify(refusal.error));
    sendError(response, refusal);
  }

  function sendError(response: ServerResponse, { status, error, headers, isInStream }: ScriptedError): void {
    const isAnthropic = response.req.url === '/v1/messages';
    const body = behaviour.errorBody?.(error) ?? (isAnthropic ? { type: 'error', error } : { error });
    if (isInStream) sendStream(response, [`event: error\n${dataFrame(body)}`]);
    else sendJson(response, status, body, headers);
  }

  const server = createServer((incoming, response) => {
    // A script that throws gets a 400 too: a 500 would be retried, and hide the mistake.
    serve(incoming, response).catch((error: unknown) => refuse(response, badRequest(messageOf(error))));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url: `${origin}/v1`,
    origin,
    requests,
    refusals,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

/** Plays the replies one to a request. */
export function inOrder(replies: readonly (ScriptedReply | Responder)[]): Responder {
  let played = 0;
  return (request) => {
    const reply = replies[played++];
    if (!reply) return badRequest(`The script has ${replies.length} replies, and this is request ${played}.`);
    return typeof reply === 'function' ? reply(request) : reply;
  };
}

function badRequest(message: string): ScriptedError {
  return { status: 400, error: { message, type: 'invalid_request_error', param: null, code: null } };
}

function sendStream(response: ServerResponse, frames: readonly string[]): void {
  response.writeHead(200, { 'content-type': 'text/event-stream; charset=utf-8' });
  for (const frame of frames) response.write(frame);
  response.end();
}

function sendJson(
  response: ServerResponse,
  status: number,
  body: object,
  headers?: Record<string, string>,
): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}
