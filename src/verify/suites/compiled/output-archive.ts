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

// A folder counts by its contents' time, since writing into an image's folder changes the status of those above it.
// This needs GNU find. With another it fails, and nothing is packed.
const LIST_WRITTEN = `
find . -path ./.git -prune -o -name incremental -exec test -d {}/../.fingerprint ';' -prune -o \\
  '(' -type d -newer "$GIT_DIR/compiling" -o ! -type d -cnewer "$GIT_DIR/compiling" ')' -printf '%y %s %P\\0'
`;

const PACK = 'tar -c --null --no-recursion -T - -f -';

// Cargo wants its output to be no older than the sources, nor than the output that it was made from.
const UNPACK = `${MARK}
tar -xf "$1"
rm "$1"
xargs -0 touch -c -r "$GIT_DIR/compiling" --
`;

export interface OutputArchive {
  file: string;
  sizeBytes: number;
  paths: string[];
}

/** To be called before the build. */
export async function markStart(sandbox: Sandbox, signal?: AbortSignal): Promise<void> {
  await runInCheckout(sandbox, MARK, { signal });
}

/** Undefined where the output cannot serve another run, is too large, or cannot be packed. */
export async function packOutput(
  sandbox: Sandbox,
  file: string,
  signal?: AbortSignal,
): Promise<OutputArchive | undefined> {
  const listing = await runHarnessScript(sandbox, LIST_WRITTEN, { signal });
  if (listing.exitCode !== 0 || listing.overflowed) return undefined;
  const written = fieldsOf(listing.stdout).map((line) => {
    const [type, size, ...path] = line.split(' ');
    return { path: path.join(' '), isFolder: type === 'd', bytes: Number(size) };
  });
  const output = portableOutput(written);
  if (output.length === 0 || output.reduce((sum, { bytes }) => sum + bytes, 0) > MOST_BYTES) return undefined;
  const paths = output.map(({ path }) => path);
  const sizeBytes = await storeArchive(sandbox, paths, file, signal);
  return sizeBytes === undefined ? undefined : { file, sizeBytes, paths };
}

/** Returns the archive's size, if all of it was stored. */
async function storeArchive(
  sandbox: Sandbox,
  paths: readonly string[],
  file: string,
  signal: AbortSignal | undefined,
): Promise<number | undefined> {
  const handle = await open(file, 'a').catch(() => undefined);
  if (!handle) return undefined;
  let sizeBytes: number | undefined = 0;
  const onOutput = (bytes: Buffer): void => {
    if (sizeBytes === undefined) return;
    try {
      // Writing at once holds the sandbox back, so that the archive never piles up in memory.
      appendFileSync(handle.fd, bytes);
      sizeBytes += bytes.length;
    } catch {
      sizeBytes = undefined;
    }
  };
  try {
    const options = { input: nulSeparated(paths), onOutput, maxBytes: MOST_BYTES, signal };
    const { exitCode, overflowed } = await runHarnessScript(sandbox, PACK, options);
    return exitCode === 0 && !overflowed ? sizeBytes : undefined;
  } finally {
    await handle.close();
  }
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
