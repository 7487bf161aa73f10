import { isAuxiliary, type Folder } from './folder.ts';

const SETTINGS_FILE = /(^|\/)(settings|config|conftest)\w*(\/[\w/]+)?\.py$|^config\/database\.yml$/;
const MAX_SETTINGS_FILES = 40;

/** The text of the files that usually hold an application's settings, joined. */
export async function readSettingsFiles(folder: Folder): Promise<string> {
  const files = folder.files.filter((file) => SETTINGS_FILE.test(file) && !isAuxiliary(file));
  const texts = await Promise.all(files.slice(0, MAX_SETTINGS_FILES).map((file) => folder.text(file)));
  return texts.join('\n');
}
