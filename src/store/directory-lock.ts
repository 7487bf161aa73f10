import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, readdir, realpath, rm, symlink } from 'node:fs/promises';
import { connect, createServer, type Server } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export type Unlock = () => Promise<void>;

/** macOS allows a socket's path 103 bytes; this leaves room for its name. */
const MAX_DIRECTORY_BYTES = 80;

/**
 * Takes a lock for as long as this process lives; undefined if another holds it.
 *
 * The lock is a listening socket, which the kernel closes however the process ends. A pid file would be
 * fooled by containers, where pids repeat, and a timestamp would make the start after a crash wait.
 */
export async function lockDirectory(directory: string): Promise<Unlock | undefined> {
  await mkdir(directory, { recursive: true });
  const real = await realpath(directory);
  if (process.platform === 'win32') return lockByPipe(real);
  if (Buffer.byteLength(real) <= MAX_DIRECTORY_BYTES) return lockBySocket(real, real);

  const alias = join(tmpdir(), `fixwright-${randomName()}`);
  await symlink(real, alias);
  try {
    return await lockBySocket(real, alias);
  } finally {
    await rm(alias);
  }
}

/** Each contender listens first and looks for others second, so two can never both win. */
async function lockBySocket(directory: string, shortPath: string): Promise<Unlock | undefined> {
  const own = randomName();
  const server = await listen(join(shortPath, own));
  const unlock = async () => {
    await once(server.close(), 'close');
    await rm(join(directory, own), { force: true });
  };
  for (const name of await readdir(directory)) {
    if (name === own) continue;
    if (await isListening(join(shortPath, name))) {
      await unlock();
      return undefined;
    }
    await rm(join(directory, name), { force: true });
  }
  return unlock;
}

async function lockByPipe(directory: string): Promise<Unlock | undefined> {
  try {
    const server = await listen(
      `\\\\.\\pipe\\fixwright-${createHash('sha256').update(directory).digest('hex')}`,
    );
    return async () => void (await once(server.close(), 'close'));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return undefined;
    throw error;
  }
}

async function listen(path: string): Promise<Server> {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(path), 'listening');
  return server.unref();
}

async function isListening(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, 'connect');
    return true;
  } catch (error) {
    // Any other failure leaves the holder's fate unknown, and two writers would ruin the database.
    return !['ECONNREFUSED', 'ENOENT', 'ENOTSOCK'].includes((error as NodeJS.ErrnoException).code ?? '');
  } finally {
    socket.destroy();
  }
}

function randomName(): string {
  return randomBytes(6).toString('hex');
}
