import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { messageOf } from '../../config/errors.ts';
import { nodeArguments } from '../../config/node-arguments.ts';
import type { Repository } from '../../workspace/repository.ts';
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
  readonly #process: ChildProcess;
  readonly #requests = new Map<number, Request>();
  #lastId = 0;
  #idle: NodeJS.Timeout | undefined;
  isLost = false;

  constructor() {
    this.#process = spawn(process.execPath, [ROOMY_NURSERY, ...nodeArguments('main', import.meta.url)], {
      cwd: '/',
      env: {},
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      serialization: 'advanced',
      // Ctrl-C is for this process to act on.
      detached: true,
    });
    this.#process.on('message', (message: FromIndexer) => this.#receive(message));
    this.#process.on('error', (error) => this.#lose(error.message));
    this.#process.on('exit', (code, signal) => this.#lose(signal ?? `exit code ${code}`));
  }

  async ask(operation: keyof Operations, args: unknown[], asker: Asker): Promise<unknown> {
    const id = ++this.#lastId;
    const abort = (): void => {
      this.#send({ kind: 'abort', id });
      this.#requests.get(id)?.reject(asker.signal?.reason);
    };
    asker.signal?.addEventListener('abort', abort);
    try {
      return await new Promise((resolve, reject) => {
        this.#requests.set(id, { ...asker, resolve, reject });
        this.#holdEventLoop();
        this.#send({ kind: 'request', id, operation, args });
      });
    } finally {
      asker.signal?.removeEventListener('abort', abort);
      this.#requests.delete(id);
      this.#holdEventLoop();
    }
  }

  async stop(): Promise<void> {
    if (this.isLost) return;
    this.#process.ref();
    const ended = once(this.#process, 'exit');
    this.#lose('it was stopped');
    await ended;
  }

  #send(message: ToIndexer): void {
    if (this.#process.connected) this.#process.send(message);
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
      this.#send({ kind: 'git-output', call, stdout });
    } catch (error) {
      this.#send({ kind: 'git-failed', call, message: messageOf(error) });
    }
  }

  /** An idle indexer must not keep a finished command from exiting. */
  #holdEventLoop(): void {
    clearTimeout(this.#idle);
    if (this.isLost) return;
    const hold = this.#requests.size > 0 ? 'ref' : 'unref';
    this.#process[hold]();
    this.#process.channel?.[hold]();
    if (hold === 'unref') this.#idle = setTimeout(() => this.#lose('it was idle'), IDLE_MS).unref();
  }

  #lose(why: string): void {
    this.isLost = true;
    this.#process.kill('SIGKILL');
    for (const request of this.#requests.values()) {
      request.reject(new Error(`The process that indexes code ended (${why}).`));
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
  if (!indexer || indexer.isLost) indexer = new Indexer();
  return (await indexer.ask(operation, args, asker)) as Awaited<ReturnType<Operations[Name]>>;
}

/** Frees its memory now. Requests under way fail, and the next one starts a new process. */
export async function stopIndexer(): Promise<void> {
  await indexer?.stop();
}
