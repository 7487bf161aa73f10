// Fetches GitHub's OpenAPI description for the contract checks. Its package is 398 MB unpacked, too much
// for a dependency, so only the one file that the tests read is kept.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const VERSION = '24.0.0';
const MEMBER = 'package/generated/api.github.com.json';
const TIMEOUT_MS = 170_000;

const root = fileURLToPath(new URL('..', import.meta.url));
export const specPath = join(root, 'node_modules/.cache/github-spec', `api.github.com-${VERSION}.json`);

export function fetchSpec() {
  if (existsSync(specPath)) return;
  mkdirSync(dirname(specPath), { recursive: true });
  // Each caller works in its own folder and renames at the end, so nobody can read half a file.
  const scratch = mkdtempSync(join(dirname(specPath), 'fetch-'));
  try {
    const options = { cwd: root, encoding: 'utf8', stdio: 'pipe', timeout: TIMEOUT_MS };
    const pack = ['pack', `@octokit/openapi@${VERSION}`, '--loglevel=error', '--pack-destination', scratch];
    execFileSync('npm', pack, options);
    execFileSync('tar', ['-xzf', `octokit-openapi-${VERSION}.tgz`, MEMBER], { ...options, cwd: scratch });
    renameSync(join(scratch, MEMBER), specPath);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  fetchSpec();
  console.log(specPath);
}
