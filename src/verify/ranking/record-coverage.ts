// Switches on assets/reporters/python/fixwright_coverage.py in a sandbox, and reads what it wrote.
import { z } from 'zod';
import { tryJson } from '../../base/try-json.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { quoteForBash } from '../../sandbox/server-protocol.ts';
import { CoverageBuilder, type RecordedCoverage } from './coverage.ts';

const RECORDING_RUNNERS = ['pytest', 'unittest'];
const SCRIPT_TIMEOUT_MS = 120_000;
const MAX_BYTES = 64 * 1024 * 1024;

const lineSchema = z.object({
  file: z.string(),
  added: z.array(z.tuple([z.string(), z.string()])),
  entered: z.array(z.number()),
});

const directoryIn = ({ paths }: Sandbox): string => `${paths.harness}/reporters/coverage`;

/** The command, with the recorder switched on. */
export function withCoverage(sandbox: Sandbox, command: string): string {
  const directory = directoryIn(sandbox);
  return `mkdir -p ${quoteForBash(directory)}; ln -s ${quoteForBash(sandbox.paths.work)} ${quoteForBash(`${directory}/root`)}; ${command}`;
}

/** Undefined if no runner recorded any. */
export async function collectCoverage(
  sandbox: Sandbox,
  runners: readonly string[],
  signal?: AbortSignal,
): Promise<RecordedCoverage | undefined> {
  if (!runners.some((runner) => RECORDING_RUNNERS.includes(runner))) return undefined;
  const { stdout } = await sandbox.script(`for file in "$1"/*.jsonl; do cat "$file"; printf '\\0'; done`, {
    args: [directoryIn(sandbox)],
    timeoutMs: SCRIPT_TIMEOUT_MS,
    maxBytes: MAX_BYTES,
    signal,
  });
  return parseCoverage(stdout.toString().split('\0'));
}

/** Reads one text for each process. A text ends at a damaged line, since later lines number what that one named. */
export function parseCoverage(texts: readonly string[]): RecordedCoverage | undefined {
  const builder = new CoverageBuilder();
  for (const text of texts) {
    const functions: Set<number>[] = [];
    for (const line of text.split('\n')) {
      const { data } = lineSchema.safeParse(tryJson(line));
      if (!data) break;
      for (const [path, name] of data.added) functions.push(builder.entrantsOf(path, name));
      const position = builder.testFile(data.file);
      for (const number of data.entered) functions[number]?.add(position);
    }
  }
  return builder.build();
}
