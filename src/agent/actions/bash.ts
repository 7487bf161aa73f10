import { z } from 'zod';
import { joinLines } from '../../base/text.ts';
import type { CommandResult } from '../../sandbox/sandbox.ts';
import { defineAction, type Action, type WorkspaceAccess } from '../action.ts';
import { keepOutput, KEPT_OUTPUT_BYTES, SHOWN_OUTPUT_BYTES } from '../files/long-output.ts';
import { countArgument, processText } from './arguments.ts';

export function bashAction(access: WorkspaceAccess): Action {
  const { commandSeconds, testSeconds } = access.limits;
  const mostSeconds = Math.max(commandSeconds, testSeconds);
  return defineAction({
    name: 'bash',
    description:
      "Run a command in a fresh shell at the repository's top, with no input. Start a server with &.",
    schema: z.object({
      command: processText,
      seconds: countArgument.describe(`Default ${commandSeconds}, at most ${mostSeconds}.`),
    }),
    run: ({ command, seconds }) =>
      access.use(async ({ sandbox }) => {
        const limitSeconds = Math.min(seconds || commandSeconds, mostSeconds);
        const result = await sandbox.run(command, {
          timeoutMs: limitSeconds * 1000,
          maxOutputBytes: KEPT_OUTPUT_BYTES,
          signal: access.signal,
        });
        const hasFailed = result.ending !== 'exited' || result.exitCode !== 0;
        const cutTo = await keepOutput(sandbox, { command, output: result.output }, access.signal);
        const show = (bytes: number): string =>
          describeCommandResult(
            { ...result, output: cutTo(Math.min(bytes, SHOWN_OUTPUT_BYTES)) },
            limitSeconds,
          );
        return {
          tag: hasFailed ? 'command-failed' : undefined,
          output: show(SHOWN_OUTPUT_BYTES),
          shorten: show,
        };
      }),
  });
}

export function describeCommandResult(
  { ending, exitCode, output }: CommandResult,
  limitSeconds: number,
): string {
  const note = {
    exited: exitCode === 0 ? '' : `[exit code ${exitCode}]`,
    'timed-out': `[timed out after ${limitSeconds} s and was killed; any output above is partial]`,
    'out-of-memory': '[killed: out of memory]',
  }[ending];
  return joinLines(output.trimEnd(), note) || '[exit code 0, no output]';
}
