// Compiles src/ into a fresh dist/. Types are checked apart (`npm run typecheck`), which keeps this quick.
import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const compiler = createRequire(import.meta.url).resolve('typescript/bin/tsc');
rmSync('dist', { recursive: true, force: true });
execFileSync(process.execPath, [compiler, '--noCheck'], { stdio: ['ignore', 2, 2] });
chmodSync('dist/cli/main.js', 0o755);
