import { rm } from 'node:fs/promises';
import { devNull, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { DiskFullError, fullerDisk, isDiskFull, rethrowAsDiskFull, saysOutOfSpace } from '../base/disk.ts';
import { ConfigError } from '../base/errors.ts';
import { makeTempDirectory } from '../base/leftovers.ts';
import { inheritedEnvironment } from '../config/inherited-environment.ts';
import { launch } from './launcher.ts';
import type { GitOptions, GitResult, Repository } from './repository.ts';

const DEFAULT_TIMEOUT_MS = 5 * 60_000;

const PROXY_VARIABLES = ['http_proxy', 'https_proxy', 'all_proxy', 'no_proxy'];
const INHERITED_VARIABLES = [
  ...['PATH', 'TMPDIR', 'SYSTEMROOT', 'GIT_EXEC_PATH'],
  ...['GIT_SSL_CAINFO', 'GIT_SSL_CAPATH', 'SSL_CERT_FILE', 'SSL_CERT_DIR', 'CURL_CA_BUNDLE'],
  ...PROXY_VARIABLES.flatMap((name) => [name, name.toUpperCase()]),
];

export class GitError extends Error {
  override readonly name = 'GitError';
  readonly stderr: string;

  constructor(message: string, stderr: string) {
    super(message);
    this.stderr = stderr;
  }
}

/** Settings as environment variables, which other users of the machine cannot list as they can arguments. */
export function configEnvironment(settings: Record<string, string>): Record<string, string> {
  const entries = Object.entries(settings);
  const env: Record<string, string> = { GIT_CONFIG_COUNT: String(entries.length) };
  for (const [index, [key, value]] of entries.entries()) {
    env[`GIT_CONFIG_KEY_${index}`] = key;
    env[`GIT_CONFIG_VALUE_${index}`] = value;
  }
  return env;
}

/** Runs git with none of the user's configuration, attributes, hooks or stored credentials. */
export function runGit(args: readonly string[], options: GitOptions & { cwd?: string }): Promise<GitResult> {
  const isolation = { HOME: devNull, GIT_CONFIG_NOSYSTEM: '1', GIT_ATTR_NOSYSTEM: '1' };
  return spawnGit(args, { ...options, env: { ...isolation, ...options.env } });
}

/** Runs git in the user's own repository, where their settings decide ownership and line endings. */
export function runUserGit(cwd: string, args: readonly string[], options?: GitOptions): Promise<GitResult> {
  const env = {
    ...inheritedEnvironment(['HOME', 'XDG_CONFIG_HOME', 'GIT_CONFIG_GLOBAL', 'GIT_CONFIG_NOSYSTEM']),
    ...configEnvironment({ 'core.fsmonitor': '', 'core.hooksPath': devNull }),
    // Without this, `git status` rewrites the index.
    GIT_OPTIONAL_LOCKS: '0',
  };
  return spawnGit(args, { ...options, cwd, env });
}

async function spawnGit(args: readonly string[], options: GitOptions & { cwd?: string }): Promise<GitResult> {
  const { signal, input, outputFile, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  const command = `git ${args.find((arg) => /^[a-z-]+$/.test(arg) && !arg.startsWith('-')) ?? ''}`;
  signal?.throwIfAborted();
  const git = launch({
    file: 'git',
    args,
    cwd: resolve(options.cwd ?? tmpdir()),
    env: {
      ...inheritedEnvironment(INHERITED_VARIABLES),
      LC_ALL: 'C',
      GIT_TERMINAL_PROMPT: '0',
      GIT_NO_REPLACE_OBJECTS: '1',
      ...options.env,
    },
    input,
    outputFile: outputFile && resolve(outputFile),
  });

  let stopReason: Error | undefined;
  const stop = (reason: Error) => {
    stopReason ??= reason;
    git.kill();
  };
  const onAbort = () => stop(signal?.reason as Error);
  signal?.addEventListener('abort', onAbort);
  const timer = setTimeout(
    () => stop(new GitError(`${command} did not finish within ${timeoutMs / 1000} seconds.`, '')),
    timeoutMs,
  );
  try {
    const result = await git.finished.catch((error: NodeJS.ErrnoException) => {
      const isMissing = error.code === 'ENOENT' && error.syscall === 'spawn git';
      throw isMissing ? new ConfigError('git was not found on PATH. Install git 2.31 or later.') : error;
    });
    const { exitCode, stderr } = result;
    if (stopReason) throw stopReason;
    if (exitCode === 0) return result;
    const cause = new GitError(`${command} failed with exit code ${exitCode}: ${stderr.trim()}`, stderr);
    // Before the allowed codes, which would make a full disk a patch that does not apply.
    if (saysOutOfSpace(stderr)) {
      const { disk, free } = fullerDisk(options.env?.GIT_DIR ?? options.cwd ?? tmpdir());
      if (isDiskFull(free, stderr)) throw new DiskFullError(disk, { cause });
    }
    if (options.allowExit?.includes(exitCode)) return result;
    throw cause;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', onAbort);
  }
}

export function textOf(result: GitResult): string {
  return result.stdout.toString().replace(/\n$/, '');
}

export function linesOf(result: GitResult): string[] {
  return result.stdout.toString().split('\n').filter(Boolean);
}

/** The fields of `-z` output. */
export function fieldsOf(output: Buffer, encoding: BufferEncoding = 'utf8'): string[] {
  return output.toString(encoding).split('\0').slice(0, -1);
}

export async function withTempDirectory<T>(use: (directory: string) => Promise<T>): Promise<T> {
  const directory = await makeTempDirectory('git').catch(rethrowAsDiskFull('temporary'));
  try {
    return await use(directory).catch(rethrowAsDiskFull('temporary'));
  } finally {
    await rm(directory, { recursive: true, force: true, maxRetries: 2 });
  }
}

/** Gives `use` a git whose private index starts as this tree, so that concurrent callers never meet. */
export function withIndex<T>(
  repository: Repository,
  treeish: string,
  use: (git: Repository['git']) => Promise<T>,
): Promise<T> {
  return withTempDirectory(async (directory) => {
    const env = { GIT_INDEX_FILE: join(directory, 'index') };
    const git: Repository['git'] = (args, options) =>
      repository.git(args, { ...options, env: { ...env, ...options?.env } });
    await git(['read-tree', '--end-of-options', treeish]);
    return use(git);
  });
}
