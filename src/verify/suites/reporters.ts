import { readdir, readFile } from 'node:fs/promises';
import { join, posix, relative } from 'node:path';
import { packageFile } from '../../base/package-files.ts';
import { ECOSYSTEMS } from '../../environment/detect/choose-project.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { parseCargoTest } from './reports/cargo.ts';
import { parseEvents } from './reports/events.ts';
import { parseGoTest } from './reports/go.ts';
import { parseJunit } from './reports/junit.ts';
import type { Report } from './reports/report.ts';
import { parseTap } from './reports/tap.ts';
import { selectionFiles, type TestSelection } from './selection.ts';

const SCRIPT_TIMEOUT_MS = 120_000;
const MAX_REPORT_BYTES = 128 * 1024 * 1024;

// Both scripts pass each file as a name and a content, each ended by NUL.
const INSTALL = `
set -e
mkdir -p "\${@:2}" && cd "$1"
while IFS= read -r -d '' name && IFS= read -r -d '' content; do printf %s "$content" >"$name"; done
: >started
`;

// JUnit files count only if this run wrote them, and only if no runner reported for itself.
const COLLECT = `
send() { printf '%s\\0' "$1"; tr -d '\\0' <"$1"; printf '\\0'; }
shopt -s nullglob
reports=("$1"/reports/*)
for file in "\${reports[@]}"; do send "$file"; done
((\${#reports[@]} == 0)) || exit 0
find . \\( -name .git -o -name node_modules -o -name test-classes -o -name resources \\) -prune -o \\
  -type f -name '*.xml' -newer "$1/started" -print0 | LC_ALL=C sort -z |
  while IFS= read -r -d '' file; do
    if [[ $(head -c 2000 "$file") == *'<testsuite'* ]]; then send "$file"; fi
  done
`;

const PARSERS: Record<string, (text: string) => Report> = {
  events: parseEvents,
  go: parseGoTest,
  cargo: parseCargoTest,
  xml: parseJunit,
  ...Object.fromEntries(ECOSYSTEMS.flatMap(({ reporter }) => Object.entries(reporter?.parsers ?? {}))),
};

/** Reads the tests from a command's output, for a run in which no runner wrote a report. */
export function parseOutput(output: string): Report | undefined {
  return parseTap(output) ?? ECOSYSTEMS.map(({ reporter }) => reporter?.parseOutput?.(output)).find(Boolean);
}

function directoryIn(sandbox: Sandbox): string {
  return `${sandbox.paths.harness}/reporters`;
}

let packed: Promise<string> | undefined;

/** The reporters' files, in the format that `INSTALL` reads. */
export function packedReporters(): Promise<string> {
  return (packed ??= packReporters());
}

async function packReporters(): Promise<string> {
  const root = packageFile('assets/reporters');
  const entries = await readdir(root, { recursive: true, withFileTypes: true });
  const files = entries
    .filter((entry) => entry.isFile() && /\.(sh|py|rb|php|gradle|[cm]js)$/.test(entry.name))
    .map((entry) => join(entry.parentPath, entry.name));
  const contents = files
    .sort()
    .map(async (file) => `${relative(root, file)}\0${await readFile(file, 'utf8')}\0`);
  return (await Promise.all(contents)).join('');
}

/** Puts the reporters in the sandbox, and returns the command with them switched on. */
export async function withReporters(
  sandbox: Sandbox,
  command: string,
  { signal, ...selection }: TestSelection & { signal?: AbortSignal } = {},
): Promise<string> {
  const directory = directoryIn(sandbox);
  const narrowing = selectionFiles(selection, sandbox.paths.work).map(([name, text]) => `${name}\0${text}\0`);
  const reporters = await packedReporters();
  const input = Buffer.from([reporters, ...narrowing].join(''));
  const names = reporters.split('\0').filter((_, index) => index % 2 === 0);
  const folders = new Set(names.map((name) => posix.join(directory, posix.dirname(name))));
  const options = {
    args: [directory, ...folders],
    input,
    timeoutMs: SCRIPT_TIMEOUT_MS,
    maxBytes: 1024,
    signal,
  };
  const { exitCode, stderr } = await sandbox.script(INSTALL, options);
  if (exitCode !== 0) throw new Error(`The test reporters could not be put in the sandbox: ${stderr}`);

  // A command that sets PYTHONPATH would otherwise drop the Python reporters.
  const kept = command.replace(/(?<=^|[\s;&(])PYTHONPATH=(?=\S)/g, 'PYTHONPATH=$FIXWRIGHT_REPORTERS/python:');
  return `. '${directory.replaceAll("'", `'\\''`)}/activate.sh'; ${kept}`;
}

export async function collectReports(sandbox: Sandbox, signal?: AbortSignal): Promise<Report[]> {
  const { stdout, exitCode, overflowed } = await sandbox.script(COLLECT, {
    args: [directoryIn(sandbox)],
    timeoutMs: SCRIPT_TIMEOUT_MS,
    maxBytes: MAX_REPORT_BYTES,
    signal,
  });
  const fields = stdout.toString().split('\0');
  const reports: Report[] = [];
  for (let i = 0; i + 1 < fields.length; i += 2) {
    const parse = PARSERS[fields[i]?.split('.').pop() ?? ''];
    if (parse) reports.push(parse(fields[i + 1] ?? ''));
  }
  if (overflowed || exitCode !== 0)
    reports.push({ runner: 'unknown', tests: [], faults: [], complete: false });
  return reports;
}
