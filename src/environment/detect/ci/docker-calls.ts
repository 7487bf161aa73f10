// Reads the command lines of `docker` and `docker compose`.
import { shellWords } from '../../../base/shell.ts';
import type { Variables } from '../../../sandbox/variables.ts';

const OPTION_WITHOUT_VALUE =
  /^(-[ditqTPV]+|--(detach|rm|init|privileged|interactive|tty|wait|build|verbose|compatibility|service-ports|use-aliases|(no|quiet|force|remove|renew|abort)-[\w-]+))$|^-[\w-]+=/;

export interface DockerOptions {
  has(flag: RegExp): boolean;
  valuesOf(...flags: string[]): string[];
  /** The words after the options. */
  rest: string[];
}

export interface DockerCall extends DockerOptions {
  verb: string;
  /** The options before the verb. Undefined for a call of `docker` itself. */
  compose?: DockerOptions;
  isDetached: boolean;
}

export function readDockerCall(command: string): DockerCall | undefined {
  const [call, isCompose, args = ''] = /^(?:sudo )?docker([ -]compose)? ([^]*)/.exec(command) ?? [];
  if (call === undefined) return undefined;
  const general = readDockerOptions(shellWords(args));
  const [verb = '', ...words] = general.rest;
  const options = readDockerOptions(words);
  const isDetached = options.has(/^(-[it]*d[it]*|--detach|--wait)$/);
  return { ...options, verb, isDetached, ...(isCompose && { compose: general }) };
}

export function readDockerOptions(words: readonly string[]): DockerOptions {
  const rest = [...words];
  const options: [string, string][] = [];
  while (rest[0]?.startsWith('-')) {
    const word = rest.shift() ?? '';

    const [flag = '', value = ''] = OPTION_WITHOUT_VALUE.test(word)
      ? word.split(/=(.*)/)
      : [word, rest.shift()];
    options.push([flag, value]);
  }
  return {
    has: (pattern) => options.some(([flag]) => pattern.test(flag)),
    valuesOf: (...flags) => options.filter(([flag]) => flags.includes(flag)).map(([, value]) => value),
    rest,
  };
}

/** Reads `NAME=value`. A name alone takes its value from `inherited`. */
export function readAssignments(items: readonly string[], inherited: Variables = {}): Variables {
  const pairs = items.map((item) => {
    const [name = '', value = inherited[name]] = item.split(/=(.*)/s, 2);
    return [name, value];
  });
  return Object.fromEntries(pairs.filter(([, value]) => value !== undefined)) as Variables;
}
