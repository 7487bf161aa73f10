import { type Sandbox, SandboxLostError, type ScriptOptions, type ScriptResult } from '../sandbox/sandbox.ts';

const SCRIPT_TIMEOUT_MS = 10 * 60_000;
const DEFAULT_MAX_BYTES = 64 * 1024 * 1024;

/** Points git at the harness's own directory and index, away from every setting that a command could write. */
const PRELUDE = `
set -e -o pipefail
unset \${!GIT_@} XDG_CONFIG_HOME CDPATH
export GIT_DIR=$1/git GIT_WORK_TREE=$2 HOME=$1/git GIT_CONFIG_NOSYSTEM=1 GIT_ATTR_NOSYSTEM=1 LC_ALL=C
shift 2
[ -d "$GIT_WORK_TREE" ] || mkdir -p "$GIT_WORK_TREE"
cd "$GIT_WORK_TREE"
# An aborted script may have left one.
for lock in "$GIT_DIR"/*.lock; do [ ! -e "$lock" ] || rm -f "$lock"; done

# Makes a tree HEAD, so that \`git status\` is silent until a file differs from it.
mark() {
  marked=$(git commit-tree -m mark "$@")
  echo "$marked" >"$GIT_DIR/HEAD"
}
`;

const REQUIRE_CHECKOUT = `
[ -f "$GIT_DIR/index" ] && [ -f "$GIT_DIR/config" ] || { echo "$GIT_DIR was removed." >&2; exit 1; }
`;

export interface HarnessScriptOptions {
  args?: readonly string[];
  input?: Buffer | string;
  maxBytes?: number;
  onOutput?: ScriptOptions['onOutput'];
  signal?: AbortSignal;
}

/** Scripts that must work keep to git, POSIX utilities and bash 3.2, which is what macOS has. */
export function runHarnessScript(
  sandbox: Sandbox,
  script: string,
  options: HarnessScriptOptions,
): Promise<ScriptResult> {
  const { args = [], input, maxBytes = DEFAULT_MAX_BYTES, onOutput, signal } = options;
  return sandbox.script(PRELUDE + script, {
    args: [sandbox.paths.harness, sandbox.paths.work, ...args],
    input: typeof input === 'string' ? Buffer.from(input) : input,
    cwd: '/',
    timeoutMs: SCRIPT_TIMEOUT_MS,
    maxBytes,
    onOutput,
    signal,
  });
}

/** Runs a script that can fail only if the harness's files are damaged. A failure counts as a lost sandbox. */
export async function runInCheckout(
  sandbox: Sandbox,
  script: string,
  options: HarnessScriptOptions = {},
): Promise<ScriptResult> {
  const result = await runHarnessScript(sandbox, REQUIRE_CHECKOUT + script, options);
  if (result.exitCode === 0) return result;
  throw new SandboxLostError(`The sandbox's changes can no longer be tracked: ${result.stderr.trim()}`);
}

export function nulSeparated(fields: readonly string[]): string {
  return fields.map((field) => `${field}\0`).join('');
}
