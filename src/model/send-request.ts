import type { Adapter } from './adapter.ts';
import { type Client, createClient } from './clients.ts';
import { errorInReply, NotTheApiError } from './failure.ts';
import { isRecord } from './history.ts';
import type { ModelSettings } from './model.ts';

const TAIL_BYTES = 64;

/** Sends one request and returns the whole reply, whether or not the server streamed it. */
export type SendRequest = (adapter: Adapter, body: object, signal: AbortSignal) => Promise<unknown>;

export function createSender(settings: ModelSettings, stallMs: number): SendRequest {
  let loading: Promise<Client> | undefined;

  return async (adapter, body, signal) => {
    const client = await (loading ??= createClient(settings));
    signal.throwIfAborted();
    const attempt = new AbortController();
    const stop = () => attempt.abort(signal.reason);
    const stall = setTimeout(
      () => attempt.abort(new Error(`The server sent nothing for ${stallMs / 1000} s.`)),
      stallMs,
    );
    signal.addEventListener('abort', stop);
    try {
      const response = await client.post(adapter.path, body, attempt.signal);
      return await readReply(response, {
        client,
        adapter,
        signal: attempt.signal,
        onBytes: () => stall.refresh(),
      });
    } catch (error) {
      attempt.signal.throwIfAborted();
      throw error;
    } finally {
      clearTimeout(stall);
      signal.removeEventListener('abort', stop);
    }
  };
}

interface Reading {
  client: Client;
  adapter: Adapter;
  signal: AbortSignal;
  onBytes: () => void;
}

async function readReply(
  response: Response,
  { client, adapter, signal, onBytes }: Reading,
): Promise<unknown> {
  let tail = '';
  const watcher = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      onBytes();
      tail = (tail + String.fromCharCode(...chunk.subarray(-TAIL_BYTES))).slice(-TAIL_BYTES);
      controller.enqueue(chunk);
    },
  });

  async function readStream(stream: Response): Promise<unknown> {
    const whole = await adapter.assemble(client.eventsOf(stream), () => /\ndata: ?\[DONE\]/.test(tail));
    if (whole === undefined) throw new Error('The reply ended before it was complete.');
    return whole;
  }

  const watched = new Response(response.body?.pipeThrough(watcher, { signal }));
  if (response.headers.get('content-type')?.includes('text/event-stream')) return readStream(watched);
  const text = (await watched.text()).trimStart();
  return /^(data|event)?:/.test(text) ? readStream(new Response(text)) : parseWhole(text);
}

function parseWhole(text: string): unknown {
  if (text && !text.startsWith('{')) {
    throw new NotTheApiError(`The server answered with something other than JSON: ${text.slice(0, 100)}`);
  }
  const whole: unknown = JSON.parse(text);
  if (isRecord(whole) && (whole.error || whole.status === 'failed')) throw errorInReply(whole.error);
  return whole;
}
