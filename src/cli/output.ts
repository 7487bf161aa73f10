import { stripVTControlCharacters } from 'node:util';
import { CommanderError } from 'commander';
import { DiskFullError } from '../base/disk.ts';
import { ConfigError, messageOf } from '../base/errors.ts';
import { createRedactor } from '../base/redact.ts';
import { PatchError } from '../git/repository.ts';
import { EngineUnavailableError, ImageError } from '../sandbox/sandbox.ts';

export interface Result {
  exitCode: number;
  json: object;
  /** For standard error: what a person needs to know. */
  summary?: string;
  /** For standard output without `--json`: what a person may pipe on. */
  output?: string;
}

/** Commands add the operator's secrets as soon as they have read them. */
export const redactor = createRedactor([]);

/** `--json` is read from the raw arguments, so that a usage error is JSON too. */
export const wantsJson = process.argv.includes('--json');

/** The model and the repository write some of these lines, so none may steer the terminal. */
export function progress(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function warn(text: string): void {
  progress(`Warning: ${text}`);
}

export function printable(text: string): string {
  return stripVTControlCharacters(redactor.text(text)).replace(/[^\P{Cc}\n\t]/gu, '');
}

export async function finish({ exitCode, json, summary, output = '' }: Result): Promise<void> {
  if (summary) progress(summary);
  // A reader that has gone, as with `| head`, is no failure.
  process.stdout.on('error', () => undefined);
  await new Promise((resolve) =>
    process.stdout.write(wantsJson ? `${JSON.stringify(json, null, 2)}\n` : output, resolve),
  );
  await new Promise((resolve) => process.stderr.write('', resolve));
  process.exit(exitCode);
}

export function fail(error: unknown, { isShown }: { isShown: boolean }): Promise<void> {
  const isUsage = [
    CommanderError,
    ConfigError,
    PatchError,
    ImageError,
    EngineUnavailableError,
    DiskFullError,
  ].some((kind) => error instanceof kind);
  const message = redactor.text(messageOf(error));
  return finish({
    exitCode: isUsage ? 2 : 1,
    json: { verdict: null, error: message },
    summary: isShown ? undefined : `fixwright: ${message}`,
  });
}

/** Aborts on the first Ctrl-C or SIGTERM, so that sandboxes are removed; a second one ends the process at once. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) {
    process.on(name, () =>
      controller.signal.aborted ? process.exit(1) : controller.abort(new Error('Interrupted.')),
    );
  }
  return controller.signal;
}
