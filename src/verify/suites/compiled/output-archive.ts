// Packs what cargo compiled in one sandbox, and unpacks it in another. The worker stores the archive and never opens it.
import { appendFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { fieldsOf } from '../../../git/git-process.ts';
import type { Sandbox } from '../../../sandbox/sandbox.ts';
import { nulSeparated, runHarnessScript, runInCheckout } from '../../../worktree/harness-git.ts';
import { portableOutput } from './cargo-output.ts';

/** This bounds the worker's disk space for one tree. */
const MOST_BYTES = 512 * 1024 * 1024;

const MARK = ': >"$GIT_DIR/compiling"';

// Prints the mark and all that changed after it. Writing into an image's folder changes the status of those above it.
const LIST_WRITTEN = `
format='%y %s %C@ %P\\0'
find "$GIT_DIR/compiling" -printf "$format"
find . -path ./.git -prune -o -name incremental -exec test -d {}/../.fingerprint ';' -prune -o \\
  '(' -type d -newer "$GIT_DIR/compiling" -o ! -type d -cnewer "$GIT_DIR/compiling" ')' -printf "$format"
`;

const PACK = 'tar -c --null --no-recursion -T - -f -';

// Cargo wants its output to be no older than the sources, nor than the output that it was made from.
const UNPACK = `${MARK}
tar -xf "$1" && rm "$1"
xargs -0 touch -c -r "$GIT_DIR/compiling" --
`;

export interface OutputArchive {
  file: string;
  sizeBytes: number;
  paths: string[];
  /** From the mark to the last of these files. */
  compileMs: number;
}

/** To be called before the build. */
export async function markStart(sandbox: Sandbox, signal?: AbortSignal): Promise<void> {
  await runInCheckout(sandbox, MARK, { signal });
}

/** Undefined where the output cannot serve another run, is too large, or cannot be packed, as without GNU find. */
export async function packOutput(
  sandbox: Sandbox,
  file: string,
  signal?: AbortSignal,
): Promise<OutputArchive | undefined> {
  const listing = await runHarnessScript(sandbox, LIST_WRITTEN, { signal });
  if (listing.exitCode !== 0 || listing.overflowed) return undefined;
  const [mark, ...written] = fieldsOf(listing.stdout).map((line) => {
    const [type, size, seconds, ...path] = line.split(' ');
    return {
      path: path.join(' '),
      isFolder: type === 'd',
      bytes: Number(size),
      atMs: Number(seconds) * 1000,
    };
  });
  const output = portableOutput(written);
  if (!mark || output.length === 0) return undefined;
  if (output.reduce((sum, { bytes }) => sum + bytes, 0) > MOST_BYTES) return undefined;

  const paths = output.map(({ path }) => path);
  let sizeBytes = 0;
  let isStored = true;
  function store(bytes: Buffer): void {
    sizeBytes += bytes.length;
    try {
      // Writing at once holds the sandbox back, so that the archive never piles up in memory.
      if (isStored) appendFileSync(file, bytes);
    } catch {
      isStored = false;
    }
  }
  const options = { input: nulSeparated(paths), onOutput: store, maxBytes: MOST_BYTES, signal };
  const { exitCode, overflowed } = await runHarnessScript(sandbox, PACK, options);
  if (exitCode !== 0 || overflowed || !isStored) return undefined;
  const compileMs = output.reduce((latest, { atMs }) => Math.max(latest, atMs - mark.atMs), 0);
  return { file, sizeBytes, paths, compileMs: Math.round(compileMs) };
}

/** Returns false when the archive is gone. */
export async function unpackOutput(
  sandbox: Sandbox,
  { file, sizeBytes, paths }: OutputArchive,
  signal?: AbortSignal,
): Promise<boolean> {
  const handle = await open(file).catch(() => undefined);
  if (!handle) return false;
  const copy = `${sandbox.paths.harness}/compiled.tar`;
  await sandbox.upload(copy, handle.createReadStream({ highWaterMark: 1024 * 1024 }), sizeBytes);
  await runInCheckout(sandbox, UNPACK, { args: [copy], input: nulSeparated(paths), signal });
  return true;
}
