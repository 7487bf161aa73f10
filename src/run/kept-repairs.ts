import { createHash, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { repairSchema, type Repair } from '../events/run-event.ts';
import type { EnvironmentOptions } from '../workspace/prepare-environment.ts';

/** Keyed by what was detected too, so that a repair lapses when the repository's own recipe changes. */
function fileFor(dataDir: string, { repository, recipe }: EnvironmentOptions): string {
  const key = createHash('sha256').update(
    JSON.stringify([repository.key, recipe.commands, recipe.image, recipe.directory]),
  );
  return join(dataDir, 'recipes', `${key.digest('hex').slice(0, 32)}.json`);
}

/** This is a cache, so a damaged entry counts as none. */
export async function findRepair(dataDir: string, detected: EnvironmentOptions): Promise<Repair | undefined> {
  try {
    return repairSchema.parse(JSON.parse(await readFile(fileFor(dataDir, detected), 'utf8')));
  } catch {
    return undefined;
  }
}

export async function keepRepair(
  dataDir: string,
  detected: EnvironmentOptions,
  repair: Repair,
): Promise<void> {
  const file = fileFor(dataDir, detected);
  const partial = `${file}.${randomUUID()}`;
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await writeFile(partial, JSON.stringify(repair));
  await rename(partial, file);
}

/** Whether the tests were seen to start, or the model has already tried and failed to make them. */
export function isChecked(dataDir: string, detected: EnvironmentOptions): boolean {
  return existsSync(`${fileFor(dataDir, detected)}.checked`);
}

export async function markChecked(dataDir: string, detected: EnvironmentOptions): Promise<void> {
  const file = `${fileFor(dataDir, detected)}.checked`;
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await writeFile(file, '');
}
