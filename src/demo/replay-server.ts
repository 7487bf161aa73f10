import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { completedResponse, type ModelAnswer } from './model-response.ts';

interface ReplayServer {
  /** The base URL, ending in `/v1`. */
  url: string;
  close(): Promise<void>;
}

/** Each of these actions ends one role's work, and no other role has it. */
const LAST_ACTIONS = ['submit', 'hand_in', 'report'];

/**
 * Roles work at once, so each gets its own answers in order. `answers` holds one role's after another's. The function
 * that is returned takes the names of a request's actions, which tell the role.
 */
export function replayByRole(
  answers: readonly ModelAnswer[],
): (actions: readonly string[]) => ModelAnswer | undefined {
  const lastActionOf = ({ calls = [] }: ModelAnswer): string[] =>
    calls.map(({ name }) => name).filter((name) => LAST_ACTIONS.includes(name));
  const remaining = answers.map((answer, at) => ({
    answer,
    end: answers.slice(at).flatMap(lastActionOf)[0],
  }));
  return (actions) => {
    const at = remaining.findIndex(({ end }) => end && actions.includes(end));
    return at < 0 ? undefined : remaining.splice(at, 1)[0]?.answer;
  };
}

/** A model on loopback that speaks the Responses API and replays these answers, whatever it is asked. */
export async function startReplayServer(answers: readonly ModelAnswer[]): Promise<ReplayServer> {
  const nextFor = replayByRole(answers);

  function reply(body: Record<string, unknown>, response: ServerResponse): void {
    const { tools = [] } = body as { tools?: { name: string }[] };
    const answer = nextFor(tools.map(({ name }) => name));
    if (!answer) {
      // The status is 400, because a 500 would be retried.
      const error = { message: 'The transcript has no more replies for this role.' };
      response.writeHead(400, { 'content-type': 'application/json' }).end(JSON.stringify({ error }));
      return;
    }
    const event = { type: 'response.completed', response: completedResponse(answer, body) };
    response.writeHead(200, { 'content-type': 'text/event-stream; charset=utf-8' });
    response.end(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  }

  const server = createServer((request, response) => {
    json(request)
      .then((body) => reply(body as Record<string, unknown>, response))
      .catch((error: Error) => response.destroy(error));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
