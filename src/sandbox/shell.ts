import { Readable } from 'node:stream';
import type { SerialQueue } from '../base/serial-queue.ts';
import { BoundedOutput } from './bounded-output.ts';
import {
  CommandServer,
  type Execution,
  type ExecutionResult,
  type ServerConnector,
} from './command-server.ts';
import {
  SandboxLostError,
  type CommandOptions,
  type CommandResult,
  type Sandbox,
  type ScriptOptions,
  type ScriptResult,
} from './sandbox.ts';
import type { Variables } from './variables.ts';

const DEFAULT_OUTPUT_BYTES = 16 * 1024;
const UPLOAD_TIMEOUT_MS = 30 * 60_000;
const TIMED_OUT = 124;
const KILLED = 137;
const RESTART_NOTE = "\n[The sandbox's shell was killed or stuck, so every running process was ended.]\n";

type Request = Pick<Execution, 'text' | 'stdout' | 'stderr' | 'input'> & { inputBytes?: number };

/** Runs commands through a command server, and replaces the server when a command kills or hangs it. */
export class Shell {
  readonly #connector: ServerConnector;
  readonly #paths: Sandbox['paths'];
  readonly #variables: Variables;
  #server: CommandServer | undefined;
  #closed = false;

  constructor(connector: ServerConnector, paths: Sandbox['paths'], variables: Variables) {
    this.#connector = connector;
    this.#paths = paths;
    this.#variables = variables;
  }

  /** Starts a new server, which ends every process of the one before. */
  async start(): Promise<CommandServer> {
    this.#throwIfClosed();
    const previous = this.#server;
    // The old stream is closed only afterwards: a server that sees it end kills everything, the new one too.
    const server = await CommandServer.start(this.#connector, this.#scratch).finally(() =>
      previous?.destroy(),
    );
    this.#server = server;
    if (this.#closed) server.destroy();
    this.#throwIfClosed();
    return server;
  }

  async run(text: string, options: Parameters<Sandbox['run']>[1]): Promise<CommandResult> {
    const startedAt = performance.now();
    const output = new BoundedOutput(options.maxOutputBytes ?? DEFAULT_OUTPUT_BYTES);
    const outcome = await this.#execute({ text, stdout: (bytes) => output.write(bytes) }, options);
    if (outcome.exitCode === undefined) output.write(Buffer.from(RESTART_NOTE));
    const durationMs = Math.round(performance.now() - startedAt);
    return { ...endingOf(outcome), ...output.finish(), durationMs };
  }

  async script(text: string, options: ScriptOptions): Promise<ScriptResult> {
    const stdout: Buffer[] = [];
    const { input, maxBytes, onOutput = (bytes) => stdout.push(bytes) } = options;
    const stderr = new BoundedOutput(DEFAULT_OUTPUT_BYTES);
    let stdoutBytes = 0;
    const keep = (bytes: Buffer) => {
      if (stdoutBytes < maxBytes) onOutput(bytes.subarray(0, maxBytes - stdoutBytes));
      stdoutBytes += bytes.length;
    };
    const outcome = await this.#execute(
      { text, input, inputBytes: input?.length, stdout: keep, stderr: (bytes) => stderr.write(bytes) },
      options,
    );
    const { ending, exitCode } = endingOf(outcome);
    if (ending === 'timed-out') stderr.write(Buffer.from(`\n[Timed out after ${options.timeoutMs} ms.]\n`));
    if (ending === 'out-of-memory') stderr.write(Buffer.from('\n[Out of memory.]\n'));
    if (outcome.exitCode === undefined) stderr.write(Buffer.from(RESTART_NOTE));
    const overflowed = stdoutBytes > maxBytes;
    return { exitCode, stdout: Buffer.concat(stdout), stderr: stderr.finish().output, overflowed };
  }

  async upload(path: string, content: Readable, sizeBytes: number): Promise<void> {
    const input = Readable.from(exactly(sizeBytes, content), { objectMode: false });
    const output = new BoundedOutput(DEFAULT_OUTPUT_BYTES);
    const text = sizeBytes > 0 ? 'command -p mv -f -- "$2" "$1"' : ': >"$1"';
    try {
      const outcome = await this.#execute(
        { text, input, inputBytes: sizeBytes, stdout: (bytes) => output.write(bytes) },
        { timeoutMs: UPLOAD_TIMEOUT_MS, args: [path, `${this.#scratch}/input`] },
      );
      if (outcome.exitCode === 0 && !input.errored) return;
      const reason = input.errored?.message ?? (output.finish().output.trim() || 'its disk may be full');
      throw new Error(`Could not place ${path} in the sandbox: ${reason}`, { cause: input.errored });
    } finally {
      input.destroy();
      content.destroy();
    }
  }

  /** Ends every process, and deletes the last command and input, which may hold secrets. */
  async forget(): Promise<void> {
    await this.start();
    const options = { args: [this.#scratch], cwd: '/', timeoutMs: UPLOAD_TIMEOUT_MS, maxBytes: 0 };
    const { exitCode, stderr } = await this.script('command -p rm -rf -- "$1"', options);
    if (exitCode !== 0) throw new SandboxLostError(`Could not clear the sandbox's scratch files: ${stderr}`);
  }

  close(): void {
    this.#closed = true;
    this.#server?.destroy();
  }

  get #scratch() {
    return `${this.#paths.harness}/.shell`;
  }

  async #execute(request: Request, options: CommandOptions & { args?: readonly string[] }) {
    const { signal, timeoutMs, args = [], cwd = this.#paths.work } = options;
    const server = this.#server?.isUsable ? this.#server : await this.start();
    signal?.throwIfAborted();
    const outcome = await server.execute({
      ...request,
      inputBytes: request.inputBytes ?? 0,
      kind: request.stderr ? 'script' : 'command',
      cwd: cwd.startsWith('/') ? cwd : `${this.#paths.work}/${cwd}`,
      env: { ...this.#variables, ...options.env },
      args,
      timeoutMs,
      signal,
    });
    // Restarting at once ends the unwatched command, and tells a dead server from a dead sandbox.
    if (outcome.exitCode === undefined) await this.start().finally(() => signal?.throwIfAborted());
    signal?.throwIfAborted();
    return outcome;
  }

  #throwIfClosed() {
    if (this.#closed) throw new SandboxLostError('The sandbox has been closed.');
  }
}

/** A sandbox's calls on its shell, each waiting for its turn in `calls`. */
export function queuedCalls(
  shell: Shell,
  calls: SerialQueue,
): Pick<Sandbox, 'run' | 'script' | 'upload' | 'endProcesses'> {
  return {
    run: (command, options) => calls.run(() => shell.run(command, options), options.signal),
    script: (script, options) => calls.run(() => shell.script(script, options), options.signal),
    upload: (path, content, sizeBytes) => calls.run(() => shell.upload(path, content, sizeBytes)),
    endProcesses: () => calls.run(async () => void (await shell.start())),
  };
}

function endingOf({
  exitCode,
  outOfMemory,
  timedOut,
}: ExecutionResult): Pick<CommandResult, 'ending' | 'exitCode'> {
  if (outOfMemory) return { ending: 'out-of-memory', exitCode: exitCode ?? KILLED };
  if (timedOut) return { ending: 'timed-out', exitCode: TIMED_OUT };
  return { ending: 'exited', exitCode: exitCode ?? KILLED };
}

/** Throws unless the content has the stated size. A wrong size would put content where the server expects a request. */
async function* exactly(sizeBytes: number, content: AsyncIterable<Buffer | string>) {
  let seenBytes = 0;
  let last: Buffer | undefined;
  for await (const chunk of content) {
    const bytes = Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk);
    if (bytes.length === 0) continue;
    seenBytes += bytes.length;
    if (seenBytes > sizeBytes) break;
    if (last) yield last;
    last = bytes;
  }
  if (seenBytes !== sizeBytes) throw new Error(`its content is not the stated ${sizeBytes} bytes long`);
  if (last) yield last;
}
