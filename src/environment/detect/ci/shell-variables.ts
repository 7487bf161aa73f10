import { posix } from 'node:path';
import { WORKSPACE } from './resolve-job.ts';
import type { Variables } from '../../../sandbox/variables.ts';

/** Writes out the variables that are known, and leaves the others as they are. */
export function expand(value: string, { env, directory }: { env: Variables; directory: string }): string {
  const known: Variables = { ...env, GITHUB_WORKSPACE: WORKSPACE, PWD: posix.join(WORKSPACE, directory) };
  return value
    .replace(/\$\(pwd\)|`pwd`/g, '${PWD}')
    .replace(
      /\$(?:(\w+)|\{(\w+)(?::?[-=]([^}]*))?\})/g,
      (reference, bare?: string, braced?: string, fallback?: string) =>
        known[bare ?? braced ?? ''] ?? fallback ?? reference,
    );
}

/** Writes out the usual ways in which a script finds its own folder or the repository's top. */
export function withOwnFolder(content: string, script: string): string {
  const folder = posix.join(WORKSPACE, posix.dirname(script));
  return content
    .replace(/\$\( ?git rev-parse --show-toplevel ?\)/g, () => WORKSPACE)
    .replace(/\$\( ?dirname (-- )?"?\$\{?(0|BASH_SOURCE(\[0\])?)\}?"? ?\)|\$\{0%\/\*\}/g, () => folder)
    .replace(
      /\$\( ?cd (?:-- )?"?(\$GITHUB_WORKSPACE[\w./-]*)"?([\w./-]*)[^()]*\bpwd(?: -P)? ?\)/g,
      (_, quoted: string, rest: string) => quoted + rest,
    );
}

/** Where a path leads from `directory`. Both that and the result are from the repository's top, which is `.`. */
export function resolvePath(directory: string, path: string): string {
  const fromTop = path.replace(/^\$\{?GITHUB_WORKSPACE\}?/, '.');
  if (posix.isAbsolute(path)) return path;
  return posix.join(fromTop === path ? directory : '.', fromTop).replace(/(.)\/$/, '$1');
}
