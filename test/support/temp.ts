import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const directories: string[] = [];

afterAll(() => {
  for (const directory of directories) rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
});

/** Removed when the test file ends. */
export function tempDirectory() {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'fixwright-test-')));
  directories.push(directory);
  return directory;
}
