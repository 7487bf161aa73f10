// Parsing takes place in a child process: off the thread that answers webhooks, and not behind a cold index.
import { nodeArguments } from '../../config/node-arguments.ts';
import { SideProcess } from '../../workspace/side-process.ts';
import type { Comparison, Revision } from './compare-parses.ts';

const ANSWER_MS = 20_000;
const IDLE_MS = 2 * 60_000;

type Checker = SideProcess<{ id: number; revision: Revision }, { id: number; comparison?: Comparison }>;

const waiting = new Map<number, (comparison?: Comparison) => void>();
let current: Checker | undefined;
let lastId = 0;

/** Undefined when the parser fails or takes too long, which must not keep anyone from editing. */
export function compareElsewhere(revision: Revision): Promise<Comparison | undefined> {
  const checker = current && !current.isLost ? current : (current = start());
  const id = ++lastId;
  return new Promise((resolve) => {
    const deadline = setTimeout(() => void checker.stop(), ANSWER_MS);
    waiting.set(id, (comparison) => {
      clearTimeout(deadline);
      waiting.delete(id);
      checker.setBusy(waiting.size > 0);
      resolve(comparison);
    });
    checker.setBusy(true);
    checker.send({ id, revision });
  });
}

function start(): Checker {
  return new SideProcess({
    nodeArguments: nodeArguments('checker-main', import.meta.url),
    idleMs: IDLE_MS,
    onMessage: ({ id, comparison }) => waiting.get(id)?.(comparison),
    onLost: () => waiting.forEach((answer) => answer()),
  });
}
