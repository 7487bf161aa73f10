import { messageOf } from '../../config/errors.ts';
import { nodeArguments } from '../../config/node-arguments.ts';
import type { Repository } from '../../workspace/repository.ts';
import { SideProcess } from '../../workspace/side-process.ts';
import type { Context, Operations } from './operations.ts';
import type { FromIndexer, ToIndexer } from './protocol.ts';

/** Loading an index allocates fast, and would collect many times while V8 grew this by steps. */
const ROOMY_NURSERY = '--min-semi-space-size=16';
const IDLE_MS = 3 * 60_000;

type ArgumentsOf<Name extends keyof Operations> = Operations[Name] extends (
  context: Context,
  ...args: infer Args
) => unknown
  ? Args
  : never;

interface Asker {
  repository?: Repository;
  signal?: AbortSignal;
}

interface Request extends Asker {
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

/**
 * A process, not a thread: a parser that runs out of memory on someone's file must not take the App with it, and
 * WebAssembly gives memory back only by ending. It ends when idle, and with this process.
 */
class Indexer {
  readonly #requests = new Map<number, Request>();
  #lastId = 0;
  readonly process = new SideProcess<ToIndexer, FromIndexer>({
    nodeArguments: [ROOMY_NURSERY, ...nodeArguments('main', import.meta.url)],
    idleMs: IDLE_MS,
    onMessage: (message) => this.#receive(message),
    onLost: (why) => {
      for (const request of this.#requests.values())
        request.reject(new Error(`The process that indexes code ended (${why}).`));
    },
  });

  async ask(operation: keyof Operations, args: unknown[], asker: Asker): Promise<unknown> {
    const id = ++this.#lastId;
    const abort = (): void => {
      this.process.send({ kind: 'abort', id });
      this.#requests.get(id)?.reject(asker.signal?.reason);
    };
    asker.signal?.addEventListener('abort', abort);
    try {
      return await new Promise((resolve, reject) => {
        this.#requests.set(id, { ...asker, resolve, reject });
        this.process.setBusy(true);
        this.process.send({ kind: 'request', id, operation, args });
      });
    } finally {
      asker.signal?.removeEventListener('abort', abort);
      this.#requests.delete(id);
      this.process.setBusy(this.#requests.size > 0);
    }
  }

  #receive(message: FromIndexer): void {
    const request = this.#requests.get(message.id);
    if (message.kind === 'git') void this.#runGit(message, request);
    else if (message.kind === 'done') request?.resolve(message.value);
    else request?.reject(new Error(`The code could not be indexed: ${message.message}`));
  }

  async #runGit({ call, command }: FromIndexer & { kind: 'git' }, request?: Request): Promise<void> {
    try {
      if (!request?.repository) throw new Error('The request has ended.');
      const [args, options] = command;
      // A shared answer must not fail because one of those who wait for it has gone.
      const signal = options?.immutable ? undefined : request.signal;
      const { stdout } = await request.repository.git(args, { ...options, signal });
      this.process.send({ kind: 'git-output', call, stdout });
    } catch (error) {
      this.process.send({ kind: 'git-failed', call, message: messageOf(error) });
    }
  }
}

let indexer: Indexer | undefined;

export async function askIndexer<Name extends keyof Operations>(
  operation: Name,
  args: ArgumentsOf<Name>,
  asker: Asker = {},
): Promise<Awaited<ReturnType<Operations[Name]>>> {
  asker.signal?.throwIfAborted();
  if (!indexer || indexer.process.isLost) indexer = new Indexer();
  return (await indexer.ask(operation, args, asker)) as Awaited<ReturnType<Operations[Name]>>;
}

/** Frees its memory now. Requests under way fail, and the next one starts a new process. */
export async function stopIndexer(): Promise<void> {
  await indexer?.process.stop();
}
