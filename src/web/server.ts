import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Logger } from 'pino';
import { ConfigError, messageOf } from '../base/errors.ts';
import { HttpError, sendErrorPage } from './respond.ts';

/** Returns whether this route answered the request. */
export type HttpRoute = (
  request: IncomingMessage,
  response: ServerResponse,
  url: URL,
) => boolean | Promise<boolean>;

export interface WebServer {
  /** The address at which this machine reaches the server. */
  url: string;
  close(): Promise<void>;
}

/** `routes` are tried in order, and may grow while the server runs. `healthProblem` gives `/healthz` its answer. */
export async function startWebServer(
  { host, port }: { host: string; port: number },
  routes: readonly HttpRoute[],
  logger: Logger,
  healthProblem: () => string | undefined = () => undefined,
): Promise<WebServer> {
  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = URL.parse(request.url ?? '', 'http://localhost');
    if (!url) return sendText(response, 400, 'Bad request');
    if (url.pathname === '/ping') return sendText(response, 200, 'PONG');
    if (url.pathname === '/healthz') {
      const problem = healthProblem();
      return sendText(response, problem ? 503 : 200, problem ?? 'ok');
    }
    for (const route of routes) if (await route(request, response, url)) return;
    await sendError(response, 404, 'Not found', 'There is no page at this address.');
  }

  const server = createServer((request, response) => {
    answer(request, response).catch((err: unknown) => {
      logger.error({ err }, 'A request failed');
      if (response.headersSent) return void response.destroy();
      return sendError(response, 500, 'Internal error', 'The server could not answer. Its log says why.');
    });
  });
  await once(server.listen(port, host), 'listening').catch((cause: unknown) => {
    throw new ConfigError(
      `Cannot listen on ${host}:${port} (${messageOf(cause)}). Set PORT or HOST to another.`,
      { cause },
    );
  });

  const reachable = /^(0\.0\.0\.0|::)$/.test(host) ? 'localhost' : host.includes(':') ? `[${host}]` : host;
  return {
    url: `http://${reachable}:${(server.address() as AddressInfo).port}`,
    async close() {
      // Deliveries being stored get their answers; a client that dawdles does not hold up the exit.
      const cutOff = setTimeout(() => server.closeAllConnections(), 2000);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(cutOff);
    },
  };
}

/** A browser gets a page with a way back, and any other client the bare `text`. */
async function sendError(
  response: ServerResponse,
  status: number,
  text: string,
  sentence: string,
): Promise<void> {
  if (response.req.headers.accept?.includes('text/html'))
    await sendErrorPage(response, new HttpError(status, sentence));
  else sendText(response, status, text);
}

function sendText(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(text);
}
