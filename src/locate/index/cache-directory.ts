import { createHash } from 'node:crypto';
import { stat } from 'node:fs/promises';
import { resolve } from 'node:path';

/** Where one repository's index is kept. */
export function indexDirectory(dataDir: string, repositoryKey: string): string {
  return resolve(dataDir, 'index', createHash('sha256').update(repositoryKey).digest('hex').slice(0, 32));
}

/** Whether indexing of the repository began before this time, so that only what has changed since may be left to do. */
export async function wasIndexedBefore(
  dataDir: string,
  repositoryKey: string,
  atMs: number,
): Promise<boolean> {
  const stats = await stat(indexDirectory(dataDir, repositoryKey)).catch(() => undefined);
  return stats !== undefined && stats.birthtimeMs < atMs;
}
