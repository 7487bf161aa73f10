// Shows the ends of a command's long output, and keeps the whole in the sandbox, where the model can page through it.
import { createHash } from 'node:crypto';
import { clip, count } from '../../base/text.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { writePath } from './sandbox-files.ts';
import { fileLines } from './text-file.ts';

/** Under the size of the largest file that `view` opens. */
export const KEPT_OUTPUT_BYTES = 4 * 2 ** 20;
export const SHOWN_OUTPUT_BYTES = 10_000;
/** The room that the note under a cut output needs. */
const NOTE_BYTES = 200;
const CUT = /\n\[… \d+ bytes left out …\]\n/;

/** Saves an output that is too long to show, and returns a function that gives it in about so many bytes. */
export async function keepOutput(
  sandbox: Sandbox,
  { command, output }: { command: string; output: string },
  signal: AbortSignal,
): Promise<(bytes: number) => string> {
  if (Buffer.byteLength(output) <= SHOWN_OUTPUT_BYTES) return (bytes) => clip(output, bytes);
  // The file is named after the command, so that a repeated command gives the same result and takes no more room.
  const name = createHash('sha256').update(command).digest('hex').slice(0, 8);
  const path = `${sandbox.paths.harness}/output/${name}.txt`;
  const trouble = await writePath(sandbox, path, Buffer.from(output), signal);
  if (trouble) return (bytes) => clip(output, bytes);

  const lines = count(fileLines(output).length, 'line');
  return (bytes) => {
    const shown = clip(output.trimEnd(), bytes - NOTE_BYTES);
    const cutLine = shown.slice(0, shown.search(CUT)).split('\n').length;
    return `${shown}\n[The output's ${lines} are in ${path}; view it from line ${cutLine}, or search it]`;
  };
}
