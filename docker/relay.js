// The sandbox's HTTP proxy port. Each connection becomes an HTTP/2 CONNECT stream on this process's standard
// streams; the worker at their other end reads the request and decides. Nothing here is trusted.
import { connect } from 'node:http2';
import { createServer } from 'node:net';
import { Duplex } from 'node:stream';

const WINDOW_BYTES = 1024 * 1024;

const server = createServer({ allowHalfOpen: true, noDelay: true });

// The worker takes the start of the session to mean that the port is open.
server.listen(Number(process.argv[2]), '127.0.0.1', () => {
  const worker = connect('http://worker', {
    createConnection: () => Duplex.from({ readable: process.stdin, writable: process.stdout }),
    settings: { initialWindowSize: WINDOW_BYTES },
    maxSessionMemory: 128,
  });
  worker.on('connect', () => worker.setLocalWindowSize(16 * WINDOW_BYTES));
  worker.on('close', () => process.exit());
  process.stdin.on('end', () => process.exit());

  server.on('connection', (client) => {
    const stream = worker.request({ ':method': 'CONNECT', ':authority': 'proxy:80' });
    client.pipe(stream).pipe(client);
    client.on('error', () => stream.destroy());
    stream.on('error', () => client.destroy());
    stream.on('close', () => client.destroySoon());
  });
});
