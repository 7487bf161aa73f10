import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { packageFile } from '../../config/package-files.ts';
import { deferred } from '../../sandbox/deferred.ts';

const KEPT_LINES = 20;

export interface WorkerProcess {
  pid: number;
  url: string;
  /** Resolves when it exits, or stops a round short. */
  stopped: Promise<void>;
  /** The end of its log. */
  lastLines(): string;
  close(): Promise<void>;
}

/** Runs `fixwright serve` as an operator would, with nothing added for the benchmark's sake. */
export async function startWorker(cwd: string, env: Record<string, string>): Promise<WorkerProcess> {
  const child = spawn(process.execPath, [packageFile('dist/cli/main.js'), 'serve'], {
    cwd,
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const closed = once(child, 'close');
  const lines: string[] = [];
  const lastLines = (): string => lines.slice(-KEPT_LINES).join('\n');
  const stopped = deferred();
  child.on('close', () => stopped.resolve());
  const url = await new Promise<string>((resolve, reject) => {
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => {
        lines.push(line);
        if (line.includes('Stopped: ')) stopped.resolve();
        const address = /is listening on (\S+)/.exec(line)?.[1];
        if (address) resolve(address);
      });
    }
    closed.then(() => reject(new Error(`The App did not start:\n${lastLines()}`)), reject);
  });
  return {
    pid: Number(child.pid),
    url,
    stopped: stopped.promise,
    lastLines,
    async close() {
      child.kill('SIGTERM');
      await closed;
    },
  };
}
