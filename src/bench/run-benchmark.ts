import { messageOf } from '../config/errors.ts';

/** Exits with 1 if `measure` finds a target missed, and with 2 if it cannot measure. */
export async function runBenchmark(measure: (signal: AbortSignal) => Promise<boolean>): Promise<void> {
  const interrupted = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => interrupted.abort());
  try {
    process.exitCode = (await measure(interrupted.signal)) ? 0 : 1;
  } catch (error) {
    process.stderr.write(`${messageOf(error)}\n`);
    process.exitCode = 2;
  }
}
