// Where `doctor --init` writes. It never replaces a file.
import { lstat, mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { ConfigError, messageOf } from '../../base/errors.ts';
import { joinLines } from '../../base/text.ts';
import { REPO_CONFIG_PATHS } from '../../config/repo-config.ts';
import type { FoundConfig } from './found-config.ts';

/** Called before the check, which may take minutes. Throws `ConfigError` if the file cannot be made. */
export async function newConfigPath(workTree: string | undefined): Promise<string> {
  if (!workTree) throw new ConfigError('A bare repository has no place for the file. Run --init in a clone.');
  const find = (path: string) => lstat(path).catch(() => undefined);
  for (const name of REPO_CONFIG_PATHS) {
    if (!(await find(join(workTree, name)))) continue;
    throw new ConfigError(
      `${join(workTree, name)} exists, and --init never replaces it. Move it away first, and pass it as --config to keep its settings.`,
    );
  }
  const path = join(workTree, REPO_CONFIG_PATHS[0]);
  const folder = await find(dirname(path));
  if (folder && !folder.isDirectory())
    throw new ConfigError(`${dirname(path)} is a file or a link, so --init cannot write in it.`);
  return path;
}

/** Returns what to tell the user. */
export async function writeConfig(
  path: string,
  { text, withheld, differences }: FoundConfig,
): Promise<string> {
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text, { flag: 'wx' });
  } catch (cause) {
    throw new ConfigError(`Could not write ${path}: ${messageOf(cause)}`, { cause });
  }
  return joinLines(
    `Wrote ${path}. Read it, and commit it to the default branch.`,
    withheld.length > 0 && `Left out, as they look like secrets: ${withheld.join(', ')}.`,
    differences.length > 0 &&
      `With the file, these differ from what was checked: ${differences.join(', ')}. Run doctor again to check it.`,
  );
}
