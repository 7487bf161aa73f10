import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { tempDirectory } from './temp.ts';

export type Files = Record<string, string | Buffer | null>;

export function git(cwd: string, ...args: string[]) {
  const settings = [
    'user.name=Test',
    'user.email=test@example.com',
    'commit.gpgsign=false',
    'core.autocrlf=false',
  ];
  const flags = settings.flatMap((setting) => ['-c', setting]);
  return execFileSync('git', [...flags, ...args], { cwd, encoding: 'utf8', stdio: 'pipe' }).trim();
}

/** Null deletes. */
export function writeFiles(directory: string, files: Files) {
  for (const [path, content] of Object.entries(files)) {
    const file = join(directory, path);
    mkdirSync(dirname(file), { recursive: true });
    if (content === null) rmSync(file);
    else writeFileSync(file, content);
  }
}

export function commitFiles(directory: string, files: Files, message = 'Change files') {
  writeFiles(directory, files);
  git(directory, 'add', '--all');
  git(directory, 'commit', '--quiet', '--allow-empty', '--message', message);
  return git(directory, 'rev-parse', 'HEAD');
}

export function createRepository(files: Files) {
  const directory = tempDirectory();
  git(directory, 'init', '--quiet', '--initial-branch', 'main');
  commitFiles(directory, files, 'Start');
  return directory;
}
