import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { ConfigError } from '../config/errors.ts';
import { packageFile } from '../config/package-files.ts';
import { quote } from './shell-words.ts';
import type { Variables } from './variables.ts';

const SERVER_SOURCE = readFileSync(packageFile('docker/command-server.sh'), 'utf8');
const SHELL_NAME = /^(?!(?:E?UID|PPID|SHELLOPTS|BASHOPTS)$)[A-Za-z_]\w*$/;

export interface ServerLaunch {
  argv: [string, ...string[]];
  env: Variables;
}

export interface Command {
  text: string;
  args: readonly string[];
  cwd: string;
  env: Variables;
  streams: 'merged' | 'apart';
  inputBytes: number;
}

/** Starts with a byte that text rarely ends in, so that output is seldom held back as a possible marker. */
export function createNonce(): string {
  return `\x1e${randomBytes(16).toString('hex')}`;
}

/** The source travels in a variable, which keeps it out of `ps` and out of reach of `pkill -f`. */
export function serverLaunch(prelude: string, scratch: string, nonce: string): ServerLaunch {
  return {
    argv: ['bash', '-c', 'eval "unset FIXWRIGHT_SERVER; $FIXWRIGHT_SERVER"', 'fixwright', scratch, nonce],
    env: { FIXWRIGHT_SERVER: `${prelude}\n${SERVER_SOURCE}` },
  };
}

export function encodeRequest(call: string): string {
  return `${call.length}\n${call}`;
}

export function executeCall(nonce: string, command: Command): string {
  const { streams, inputBytes, cwd, text } = command;
  return `execute ${[nonce, streams, String(inputBytes), cwd, startCode(command), text].map(quote).join(' ')}`;
}

function startCode({ env, args }: Command) {
  const exported: string[] = [];
  const unassignable: string[] = [];
  for (const [name, value] of Object.entries(env)) {
    if (!/^[^=-][^=]*$/.test(name)) {
      throw new ConfigError(`"${name}" cannot name an environment variable. Use letters, digits and "_".`);
    }
    (SHELL_NAME.test(name) ? exported : unassignable).push(quote(`${name}=${value}`));
  }
  return [
    `export ${exported.join(' ')}; exec`,
    ...(unassignable.length > 0 ? ['/usr/bin/env', ...unassignable] : ['-a bash']),
    `"$BASH" -c 'eval "unset FIXWRIGHT_COMMAND; $FIXWRIGHT_COMMAND"' bash`,
    ...args.map(quote),
  ].join(' ');
}
