import { packageFile } from '../config/package-files.ts';
import { SideProcess } from './side-process.ts';

const MAX_STDERR_BYTES = 8192;

export interface Launch {
  file: string;
  args: readonly string[];
  cwd: string;
  env: Record<string, string>;
  input?: Buffer | string;
  /** An absolute path that takes standard output. */
  outputFile?: string;
}

export interface Finished {
  /** -1 when a signal ended it. */
  exitCode: number;
  stdout: Buffer;
  /** Only its end. */
  stderr: string;
}

export interface Launched {
  finished: Promise<Finished>;
  /** Kills the process group; `finished` follows once it is gone. */
  kill(): void;
}

type Report = { id: number } & (
  | { kind: 'started'; pid: number }
  | { kind: 'stdout' | 'stderr'; bytes: Buffer }
  | { kind: 'closed'; exitCode: number }
  | { kind: 'failed'; message: string; code?: string; syscall?: string }
);

interface Job {
  pid?: number;
  stdout: Buffer[];
  stderr: Buffer;
  resolve(finished: Finished): void;
  reject(error: Error): void;
}

/**
 * A small process that starts others for this one. Forking copies the page tables and blocks the event loop
 * meanwhile: over 20 ms a time once the embedded database is loaded. It ends with this process, and so do its children.
 */
class Launcher {
  readonly #jobs = new Map<number, Job>();
  #lastId = 0;
  readonly process = new SideProcess<{ id: number; launch?: Launch }, Report>({
    nodeArguments: [packageFile('assets/process-launcher.js')],
    onMessage: (report) => this.#receive(report),
    onLost: (why) => this.#failAll(why),
  });

  start(launch: Launch): Launched {
    const id = ++this.#lastId;
    const finished = new Promise<Finished>((resolve, reject) => {
      this.#jobs.set(id, { stdout: [], stderr: Buffer.alloc(0), resolve, reject });
    });
    this.process.setBusy(true);
    this.process.send({ id, launch });
    return { finished, kill: () => this.process.send({ id }) };
  }

  #receive(report: Report): void {
    const job = this.#jobs.get(report.id);
    if (!job) return;
    switch (report.kind) {
      case 'started':
        job.pid = report.pid;
        return;
      case 'stdout':
        job.stdout.push(report.bytes);
        return;
      case 'stderr':
        job.stderr = Buffer.concat([job.stderr, report.bytes]).subarray(-MAX_STDERR_BYTES);
        return;
      case 'closed':
        job.resolve({
          exitCode: report.exitCode,
          stdout: Buffer.concat(job.stdout),
          stderr: String(job.stderr),
        });
        break;
      case 'failed':
        job.reject(Object.assign(new Error(report.message), { code: report.code, syscall: report.syscall }));
    }
    this.#jobs.delete(report.id);
    this.process.setBusy(this.#jobs.size > 0);
  }

  #failAll(why: string): void {
    for (const job of this.#jobs.values()) {
      try {
        if (job.pid !== undefined) process.kill(-job.pid, 'SIGKILL');
      } catch {
        // It has ended by itself.
      }
      job.reject(new Error(`The process that starts git was killed or could not start (${why}).`));
    }
    this.#jobs.clear();
  }
}

let launcher: Launcher | undefined;

/** Runs a program in a process group of its own. */
export function launch(program: Launch): Launched {
  if (!launcher || launcher.process.isLost) launcher = new Launcher();
  return launcher.start(program);
}
