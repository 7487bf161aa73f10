// The indexing process. It has no environment and starts nothing: its parent runs git for it.
import { messageOf } from '../../config/errors.ts';
import type { Git } from '../index/blobs.ts';
import { operations, type Context, type Operations } from './operations.ts';
import type { FromIndexer, ToIndexer } from './protocol.ts';

const running = new Map<number, AbortController>();
const calls = new Map<number, { resolve(stdout: Buffer): void; reject(error: Error): void }>();
let lastCall = 0;

/** The parent's types have already matched each operation with its arguments. */
const untyped = operations as Record<
  keyof Operations,
  (context: Context, ...args: unknown[]) => Promise<unknown>
>;

function send(message: FromIndexer): void {
  if (process.connected) process.send?.(message);
}

async function serve({ id, operation, args }: ToIndexer & { kind: 'request' }): Promise<void> {
  const controller = new AbortController();
  running.set(id, controller);
  const git: Git = (...command) =>
    new Promise((resolve, reject) => {
      calls.set(++lastCall, { resolve, reject });
      send({ kind: 'git', id, call: lastCall, command });
    });
  try {
    const run = untyped[operation];
    send({ kind: 'done', id, value: await run({ git, signal: controller.signal }, ...args) });
  } catch (error) {
    send({ kind: 'failed', id, message: messageOf(error) });
    // The parser's memory cannot be trusted after a trap. The next request starts a new process.
    if (error instanceof Error && error.name === 'RuntimeError') process.disconnect();
  } finally {
    running.delete(id);
  }
}

process.on('message', (message: ToIndexer) => {
  if (message.kind === 'request') return void serve(message);
  if (message.kind === 'abort') return running.get(message.id)?.abort();
  const call = calls.get(message.call);
  calls.delete(message.call);
  if (message.kind === 'git-output') call?.resolve(message.stdout);
  else call?.reject(new Error(message.message));
});
process.on('disconnect', () => process.exit());
