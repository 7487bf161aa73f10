import { type ChildProcess, type Serializable, spawn } from 'node:child_process';

interface Options<Received> {
  nodeArguments: readonly string[];
  /** It is ended after this long with nothing to do. Default: never. */
  idleMs?: number;
  onMessage: (message: Received) => void;
  onLost: (why: string) => void;
}

/** A Node process that works for this one. It gets none of its environment, and ends with it. */
export class SideProcess<Sent extends Serializable, Received> {
  readonly #child: ChildProcess;
  readonly #options: Options<Received>;
  #idle: NodeJS.Timeout | undefined;
  isLost = false;

  constructor(options: Options<Received>) {
    this.#options = options;
    this.#child = spawn(process.execPath, options.nodeArguments, {
      cwd: '/',
      env: {},
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      serialization: 'advanced',
      // Ctrl-C is for this process to act on, which may need the other to wind down.
      detached: true,
    });
    this.#child.on('message', (message) => options.onMessage(message as Received));
    this.#child.on('error', (error) => this.#lose(error.message));
    this.#child.on('exit', (code, signal) => this.#lose(signal ?? `exit code ${code}`));
  }

  send(message: Sent): void {
    if (this.#child.connected) this.#child.send(message);
  }

  /** An idle one must not keep a finished command from exiting. */
  setBusy(isBusy: boolean): void {
    clearTimeout(this.#idle);
    if (this.isLost) return;
    const hold = isBusy ? 'ref' : 'unref';
    this.#child[hold]();
    this.#child.channel?.[hold]();
    const { idleMs } = this.#options;
    if (!isBusy && idleMs) this.#idle = setTimeout(() => this.#lose('it was idle'), idleMs).unref();
  }

  async stop(): Promise<void> {
    if (this.isLost) return;
    this.#child.ref();
    const ended = new Promise((resolve) => this.#child.once('exit', resolve));
    this.#lose('it was stopped');
    await ended;
  }

  #lose(why: string): void {
    if (this.isLost) return;
    this.isLost = true;
    this.#child.kill('SIGKILL');
    this.#options.onLost(why);
  }
}
