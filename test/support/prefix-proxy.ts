import { once } from 'node:events';
import { request as forward } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { selfSignedCertificate } from './certificate.ts';

/** An HTTPS proxy on loopback that serves `target()` under `prefix`, and nothing outside it. */
export async function startPrefixProxy(prefix: string, target: () => string) {
  const server = createServer(selfSignedCertificate(), (request, response) => {
    const { url = '', method } = request;
    if (url !== prefix && !url.startsWith(`${prefix}/`)) return void response.writeHead(418).end();
    const headers = { ...request.headers, 'x-forwarded-proto': 'https' };
    const onward = forward(target() + url.slice(prefix.length), { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
    );
    request.pipe(onward).on('error', () => response.writeHead(502).end());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
