// Python compiles each module that it imports, and a fresh sandbox would do so again in every run.
import { classifyPaths } from '../git/path-kinds.ts';
import type { Layout } from '../git/tree-layout.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';

/** Fewer modules compile in a moment. */
const LEAST_MODULES = 100;
const TIMEOUT_MS = 60_000;

// Bytecode that is checked against a hash of its source cannot be stale, whatever a later tree's files' times are.
// Very large modules are mostly generated tables, which few runs import.
const COMPILE = `
python=$(type -P python || type -P python3) || exit 0
xargs -0 sh -c 'find "$@" -prune -type f -size -400' sh |
  "$python" -m compileall -qq --invalidation-mode checked-hash -i -
`;

/** Compiles the product's modules of a large Python project, for its snapshot. A failure costs only time. */
export async function compilePythonModules(
  sandbox: Sandbox,
  { files }: Pick<Layout, 'files'>,
  signal?: AbortSignal,
): Promise<void> {
  const paths = files.map(({ path }) => path);
  // Bytecode that the repository tracks must stay as it is.
  if (paths.some((path) => path.endsWith('.pyc'))) return;
  const { roleOf } = classifyPaths(new Set(paths));
  const modules = paths.filter((path) => /^.*\.py$/.test(path) && roleOf(path) === 'source');
  if (modules.length < LEAST_MODULES) return;
  await sandbox.script(COMPILE, {
    input: Buffer.from(modules.map((path) => `${sandbox.paths.work}/${path}\0`).join('')),
    cwd: sandbox.paths.home,
    timeoutMs: TIMEOUT_MS,
    maxBytes: 0,
    signal,
  });
}
