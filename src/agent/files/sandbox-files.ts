import { posix } from 'node:path';
import { formatBytes, SIZE_LIMITS } from '../../config/size-limits.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { decodeTextFile, type TextFile } from './text-file.ts';

const TIMEOUT_MS = 30_000;
/** Exit codes of the script that reads. */
const MISSING = 3;
const DIRECTORY = 4;
const READ = `
if [ -d "$1" ]; then LC_ALL=C ls -Ap "$1"; exit ${DIRECTORY}; fi
[ -f "$1" ] || exit ${MISSING}
exec head -c "$2" "$1"`;
// Files are written in place, so that their mode stays and a symlink is followed.
const WRITE = `mkdir -p "$2" && exec cat >"$1"`;

type PathContent =
  | { kind: 'text'; file: TextFile }
  | { kind: 'directory'; entries: string[] }
  | { kind: 'missing' }
  /** `bytes` is a binary file's content, or the start of a file that is too large. */
  | { kind: 'unreadable'; why: string; bytes?: Buffer };

export async function readPath(sandbox: Sandbox, path: string, signal: AbortSignal): Promise<PathContent> {
  const maxBytes = SIZE_LIMITS.fileBytes + 1;
  const args = [absolutePath(sandbox, path), String(maxBytes)];
  const { exitCode, stdout, stderr } = await sandbox.script(READ, {
    args,
    maxBytes,
    timeoutMs: TIMEOUT_MS,
    signal,
  });
  if (exitCode === MISSING) return { kind: 'missing' };
  if (exitCode === DIRECTORY)
    return { kind: 'directory', entries: stdout.toString().split('\n').filter(Boolean) };
  if (exitCode !== 0) return { kind: 'unreadable', why: `cannot be read: ${stderr.trim()}` };
  if (stdout.length >= maxBytes) {
    return {
      kind: 'unreadable',
      why: `is larger than ${formatBytes(SIZE_LIMITS.fileBytes)}; use bash on it`,
      bytes: stdout,
    };
  }
  const file = decodeTextFile(stdout);
  return file
    ? { kind: 'text', file }
    : { kind: 'unreadable', why: `is binary (${formatBytes(stdout.length)})`, bytes: stdout };
}

/** Writes a file in the sandbox. Returns the error, if there is one. */
export async function writePath(
  sandbox: Sandbox,
  path: string,
  content: Buffer,
  signal: AbortSignal,
): Promise<string | undefined> {
  const absolute = absolutePath(sandbox, path);
  const { exitCode, stderr } = await sandbox.script(WRITE, {
    args: [absolute, posix.dirname(absolute)],
    input: content,
    maxBytes: 0,
    timeoutMs: TIMEOUT_MS,
    signal,
  });
  return exitCode === 0 ? undefined : `${path} could not be written: ${stderr.trim()}`;
}

export function absolutePath(sandbox: Sandbox, path: string): string {
  return posix.resolve(sandbox.paths.work, path.replace(/^~(?=\/|$)/, sandbox.paths.home));
}

/** The path from the repository's top, or undefined for one outside it. */
export function repositoryPath(sandbox: Sandbox, path: string): string | undefined {
  const relative = posix.relative(sandbox.paths.work, absolutePath(sandbox, path));
  return relative === '..' || relative.startsWith('../') ? undefined : relative;
}

/** The text file at the path, or else the sentence that tells the model why there is none. */
export async function readTextFile(
  sandbox: Sandbox,
  path: string,
  signal: AbortSignal,
): Promise<TextFile | string> {
  const reading = await readPath(sandbox, path, signal);
  return reading.kind === 'text' ? reading.file : explainReading(sandbox, path, reading, signal);
}

/** Says why a path holds no text, and which files the model may have meant. */
export async function explainReading(
  sandbox: Sandbox,
  path: string,
  reading: Exclude<PathContent, { kind: 'text' }>,
  signal: AbortSignal,
): Promise<string> {
  if (reading.kind === 'directory') return `${path} is a directory.`;
  if (reading.kind === 'unreadable') return `${path} ${reading.why}.`;
  const { stdout } = await sandbox.script('git ls-files -z -- ":(glob,icase)**/$1"', {
    args: [posix.basename(path)],
    maxBytes: 4096,
    timeoutMs: TIMEOUT_MS,
    signal,
  });
  const similar = stdout.toString().split('\0').slice(0, -1).slice(0, 5);
  return `${path} does not exist.${similar.length > 0 ? ` Did you mean ${similar.join(' or ')}?` : ''}`;
}
