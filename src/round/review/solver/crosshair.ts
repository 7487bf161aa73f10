// Installs CrossHair beside a sandbox's project, and runs one search there. The sandbox's side is in assets/solver.
import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { packageFile } from '../../../base/package-files.ts';
import { shellWord } from '../../../base/shell.ts';
import { duration, oneLine, tail } from '../../../base/text.ts';
import { tryJson } from '../../../base/try-json.ts';
import type { Workspace } from '../../../worktree/workspace.ts';

const FILES = ['install.sh', 'requirements.txt', 'search.py', 'versions.py'];
const INSTALL_TIMEOUT_MS = 180_000;
/** Importing CrossHair and the project comes on top of the search's own time. */
const LOADING_MS = 60_000;
const MAX_ANSWER_BYTES = 64 * 1024;
const REASON_CHARACTERS = 300;

/** Each file comes as a name and a content, each ended by NUL. */
const PLACE_FILES = `
set -e
mkdir -p "$1"
while IFS= read -r -d '' name && IFS= read -r -d '' content; do printf %s "$content" >"$1/$name"; done
`;

/** A set's order must be the same in the search and in each replay. */
export const PYTHON_HASH_SEED = '0';

export type SolverGoal = 'contract' | 'difference';

export interface SolverRequest {
  goal: SolverGoal;
  code: string;
  seconds: number;
  /** The Python files that the patch changes, from the repository's top. */
  changed: readonly string[];
  /** For a difference, what those files held before the patch, in base64. */
  baseFiles: Record<string, string>;
}

const answerSchema = z.discriminatedUnion('outcome', [
  z.object({
    outcome: z.literal('found'),
    input: z.string(),
    /** What happened on that input, in words. */
    seen: z.string(),
    /** For a difference, the probe's result before the patch. */
    before: z.string().optional(),
  }),
  z.object({
    outcome: z.literal('nothing'),
    isOutOfTime: z.boolean(),
    paths: z.number(),
    /** Paths that went another way when they were run again, or with real values. */
    unrepeatable: z.number(),
  }),
  z.object({ outcome: z.literal('impure'), effect: z.string() }),
  z.object({ outcome: z.enum(['faulty', 'failed', 'unavailable']), reason: z.string() }),
]);
export type SolverAnswer = z.infer<typeof answerSchema>;

/** The answer comes from a sandbox that the patch and the model can write, so only a replay may be believed. */
export async function askCrossHair(
  workspace: Workspace,
  request: SolverRequest,
  signal: AbortSignal,
): Promise<SolverAnswer> {
  const { sandbox, projectDirectory } = workspace;
  const directory = `${sandbox.paths.harness}/solver`;
  const problem = await install(workspace, directory, signal);
  if (problem !== undefined) return { outcome: 'unavailable', reason: oneLine(problem, REASON_CHARACTERS) };

  const { stdout, stderr, exitCode } = await sandbox.script('python3 "$1/search.py"', {
    args: [directory],
    cwd: projectDirectory,
    maxBytes: MAX_ANSWER_BYTES,
    signal,
    env: { PYTHONHASHSEED: PYTHON_HASH_SEED },
    input: Buffer.from(JSON.stringify({ ...request, root: sandbox.paths.work })),
    timeoutMs: request.seconds * 1000 + LOADING_MS,
  });
  const answer = answerSchema.safeParse(tryJson(stdout.toString()));
  if (answer.success) return answer.data;
  const reason = `It ended with exit code ${exitCode} and no answer. ${tail(stderr.trim(), REASON_CHARACTERS)}`;
  return { outcome: 'failed', reason: reason.trim() };
}

/** Returns the reason if CrossHair cannot be had. A sandbox that has it already is left as it is. */
async function install(
  { sandbox, projectDirectory }: Workspace,
  directory: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const options = { cwd: projectDirectory, timeoutMs: INSTALL_TIMEOUT_MS, signal };
  const files = await Promise.all(
    FILES.map(async (name) => `${name}\0${await readFile(packageFile(`assets/solver/${name}`), 'utf8')}\0`),
  );
  const input = Buffer.from(files.join(''));
  const placed = await sandbox.script(PLACE_FILES, { ...options, args: [directory], input, maxBytes: 1024 });
  if (placed.exitCode !== 0) return placed.stderr;

  // Only `run` waits for the sandbox's network and its certificate authorities.
  const { ending, exitCode, output } = await sandbox.run(
    `bash ${shellWord(`${directory}/install.sh`)}`,
    options,
  );
  if (ending === 'timed-out') return `The installation took more than ${duration(INSTALL_TIMEOUT_MS)}.`;
  if (ending === 'out-of-memory') return 'The installation ran out of memory.';
  return exitCode === 0 ? undefined : (output.trim().split('\n').at(-1) ?? '');
}
