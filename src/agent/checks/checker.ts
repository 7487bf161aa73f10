// Parsing takes place in a child process: off the thread that answers webhooks, and not behind a cold index.
import { spawn, type ChildProcess } from 'node:child_process';
import { nodeArguments } from '../../config/node-arguments.ts';
import type { Comparison, Revision } from './compare-parses.ts';

const ANSWER_MS = 20_000;
const IDLE_MS = 2 * 60_000;

interface Checker {
  child: ChildProcess;
  waiting: Map<number, (comparison?: Comparison) => void>;
  idle: NodeJS.Timeout;
  stop: () => void;
}

let current: Checker | undefined;
let lastId = 0;

/** Undefined when the parser fails or takes too long, which must not keep anyone from editing. */
export function compareElsewhere(revision: Revision): Promise<Comparison | undefined> {
  const { child, waiting, idle, stop } = (current ??= start());
  const id = ++lastId;
  idle.refresh();
  return new Promise((resolve) => {
    // This timer is also all that holds the event loop.
    const deadline = setTimeout(stop, ANSWER_MS);
    waiting.set(id, (comparison) => {
      clearTimeout(deadline);
      waiting.delete(id);
      resolve(comparison);
    });
    child.send({ id, revision }, (error) => error && stop());
  });
}

function start(): Checker {
  const child = spawn(process.execPath, nodeArguments('checker-main', import.meta.url), {
    cwd: '/',
    env: {},
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    serialization: 'advanced',
    detached: true,
  });
  const waiting: Checker['waiting'] = new Map();
  const stop = (): void => {
    if (current?.child === child) current = undefined;
    child.kill('SIGKILL');
    for (const answer of waiting.values()) answer();
  };
  child.on('message', ({ id, comparison }: { id: number; comparison?: Comparison }) =>
    waiting.get(id)?.(comparison),
  );
  child.on('error', stop).on('exit', stop).unref();
  child.channel?.unref();
  return { child, waiting, stop, idle: setTimeout(stop, IDLE_MS).unref() };
}
