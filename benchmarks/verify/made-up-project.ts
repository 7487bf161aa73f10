// What the made-up projects of the speed benchmarks have in common: 40 modules, each with a test file.
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { runGit } from '../../src/git/git-process.ts';

export const MODULES = 40;
export const TESTS_PER_MODULE = 8;
/**
 * Each test keeps a processor busy for this long, which makes 32 s in all on any machine. Tests that slept would gain
 * from running side by side on one core.
 */
export const TEST_SECONDS = 0.1;
/** In the middle of the suite's order, so that the place of its tests flatters nothing. */
export const CHANGED = MODULES / 2;

export type Files = Record<string, string>;

export interface MadeUpProject {
  command: string;
  base: Files;
  /** Two hunks, with a new test that needs both. */
  fix: Files;
  /** The test designer's file: one test that fails on the base, and one guard. */
  independentTests: Files;
}

export const nameOf = (index: number): string => `tariff_${String(index).padStart(2, '0')}`;

/** Makes `cwd` a repository with one commit of these files. */
export async function commitFiles(cwd: string, files: Files): Promise<string> {
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(cwd, path)), { recursive: true });
    await writeFile(join(cwd, path), text);
  }
  const author = ['-c', 'user.name=Fixwright', '-c', 'user.email=fixwright@example.com'];
  for (const args of [['init'], ['add', '.'], [...author, 'commit', '-m', 'Start']])
    await runGit(args, { cwd });
  return cwd;
}
