import { createServer, type Http2Session, type Http2Stream } from 'node:http2';
import { Duplex } from 'node:stream';
import { deferred, within } from '../../base/deferred.ts';
import { BoundedOutput } from '../bounded-output.ts';
import { PROXY_PORT } from '../network/client-settings.ts';
import type { PolicyProxy } from '../network/policy-proxy.ts';
import { SandboxLostError } from '../sandbox.ts';
import { createContainer, HELD_OPEN, removeContainer } from './containers.ts';
import { reasonOf, type Engine } from './engine.ts';
import type { EngineImage, ImageStore } from './image-store.ts';
import type { Watcher } from '../../base/shared-work.ts';
import { attach } from './streams.ts';

const START_TIMEOUT_MS = 60_000;
const MEMORY_BYTES = 512 * 1024 * 1024;
const MAX_CONNECTIONS = 512;

export interface Relay {
  isAlive(): boolean;
  close(): Promise<void>;
}

export async function relayImage(engine: Engine, images: ImageStore, watcher: Watcher): Promise<EngineImage> {
  const base = await images.pulled(engine.settings.baseImage, watcher);
  return images.built({ kind: 'relay', base, files: ['relay.js'] }, watcher);
}

/** Starts `docker/relay.js` in the sandbox's network namespace, and hands its look-ups and connections to `proxy`. */
export async function startRelay(
  engine: Engine,
  image: EngineImage,
  sandboxId: string,
  proxy: PolicyProxy,
): Promise<Relay> {
  const container = await createContainer(engine, 'relay', {
    ...HELD_OPEN,
    Image: image.id,
    Cmd: [String(PROXY_PORT)],
    HostConfig: {
      NetworkMode: `container:${sandboxId}`,
      AutoRemove: true,
      ReadonlyRootfs: true,
      Memory: MEMORY_BYTES,
      MemorySwap: MEMORY_BYTES,
    },
  });

  const listening = deferred<boolean>();
  const complaints = new BoundedOutput(2048);
  let stream: Duplex | undefined;
  let session: Http2Session | undefined;
  let alive = true;
  // HTTP/2's own flow control bounds what is in flight.
  const channel = new Duplex({
    read: () => undefined,
    write: (chunk: Buffer, _encoding, done) => stream?.write(chunk, () => done()),
  });
  const end = () => {
    alive = false;
    listening.resolve(false);
    session?.destroy();
  };
  const close = async () => {
    end();
    await removeContainer(container).finally(() => stream?.destroy());
  };

  const server = createServer({ settings: { maxConcurrentStreams: MAX_CONNECTIONS }, maxSessionMemory: 128 });
  server.on('session', (opened) => {
    session = opened.once('remoteSettings', () => listening.resolve(true)).once('close', end);
  });
  server.on('stream', (client, { name, target }) => {
    if (typeof name === 'string') {
      client.on('error', () => client.destroy());
      client.respond({ ':status': 200, ports: proxy.lookUp(name).join(',') }, { endStream: true });
      return;
    }
    client.respond({ ':status': 200 });
    if (typeof target === 'string') proxy.acceptDirect(asSocket(client), target);
    else proxy.accept(asSocket(client));
  });

  try {
    stream = await attach(engine.docker, container.id, {
      stdout: (bytes) => alive && channel.push(bytes),
      stderr: (bytes) => complaints.write(bytes),
      end,
    });
    await container.start();
    server.emit('connection', channel);
    if (!(await within(START_TIMEOUT_MS, listening.promise, false)))
      throw new Error(complaints.finish().output);
  } catch (cause) {
    await close();
    throw new SandboxLostError(`The sandbox's network relay did not start: ${reasonOf(cause)}`, { cause });
  }
  return { isAlive: () => alive, close };
}

/**
 * Passes on one non-empty buffer at a time. Given the batches of strings that Node's HTTP/1 server writes,
 * an HTTP/2 stream sometimes sends the first bytes garbled.
 */
function asSocket(stream: Http2Stream) {
  const socket = new Duplex({
    read: () => stream.resume(),
    write: (chunk: Buffer, _encoding, done) => (chunk.length > 0 ? stream.write(chunk, done) : done()),
    final: (done) => stream.end(() => done()),
    destroy(error, done) {
      stream.destroy(error ?? undefined);
      done(error);
    },
  });
  stream.on('data', (chunk) => socket.push(chunk) || stream.pause());
  stream.on('end', () => socket.push(null));
  stream.on('aborted', () => socket.destroy()).on('error', () => socket.destroy());
  return socket;
}
