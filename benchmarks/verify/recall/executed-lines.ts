// The ground truth: which test files execute which lines, in one run of the whole suite.
import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { z } from 'zod';
import { packageFile } from '../../../src/base/package-files.ts';
import type { Environment } from '../../../src/environment/environment.ts';
import { parseLines } from '../../../src/evaluate/tasks/rows.ts';
import type { Patch, Repository } from '../../../src/git/repository.ts';
import { withSyntaxTree } from '../../../src/locate/source.ts';
import { compareLines } from '../../../src/verify/changes/hunks.ts';
import { commandOf, WHOLE_SUITE_SECONDS, type LargeSuite } from './large-suites.ts';

/** The file is "" for what ran before the first test. A file may have several rows. */
const rowSchema = z.object({
  file: z.string(),
  seconds: z.number(),
  lines: z.custom<Record<string, number[] | undefined>>(),
});

export interface ExecutedLines {
  rows: z.infer<typeof rowSchema>[];
  /** Of every test file. */
  seconds: Map<string, number>;
}

/** Runs the whole suite, unless `file` has the result already. */
export async function executedLinesOf(
  suite: LargeSuite,
  file: string,
  { environment, signal }: { environment: Environment; signal: AbortSignal },
): Promise<ExecutedLines> {
  if (!existsSync(file)) {
    const workspace = await environment.open({ commit: suite.later }, signal);
    try {
      const { sandbox } = workspace;
      const script = `${sandbox.paths.harness}/executed_lines.py`;
      const input = await readFile(packageFile('benchmarks/verify/recall/executed_lines.py'));
      const options = { args: [script], timeoutMs: WHOLE_SUITE_SECONDS * 1000, maxBytes: 1024 ** 3, signal };
      await sandbox.script('cat >"$1"', { ...options, input });
      const result = await sandbox.run(commandOf(suite, `${script} ${script}.out`), options);
      if (result.exitCode > 1)
        throw new Error(`The suite of ${suite.repo} did not finish:\n${result.output}`);
      await writeFile(file, (await sandbox.script('cat "$1.out"', options)).stdout);
    } finally {
      await workspace.close();
    }
  }
  const rows = parseLines(await readFile(file, 'utf8'), rowSchema, file);
  const seconds = new Map<string, number>();
  for (const row of rows) if (row.file) seconds.set(row.file, (seconds.get(row.file) ?? 0) + row.seconds);
  return { rows, seconds };
}

/** The test files that may notice the patch: those that execute what it changes, then all if that runs at import too. */
export async function suspectsOf(
  { rows, seconds }: ExecutedLines,
  repository: Repository,
  patch: Patch,
): Promise<string[]> {
  const executing = new Set<string>();
  for (const { path, before, after } of patch.changes) {
    if (!before || !after) continue;
    const { oldLines, edits } = await compareLines(repository, before.id, after.id, 0);
    const spans = await withSyntaxTree(
      path,
      Buffer.from(oldLines.join(''), 'latin1').toString(),
      (root) =>
        edits.map(({ old, now }) => {
          const isOneLine = old.end - old.start === 1 && now.end - now.start === 1;
          const first = Math.max(0, old.start === old.end ? old.start - 1 : old.start);
          const column = oldLines[first]?.search(/\S|$/) ?? 0;
          // One line is reached with its statement. A larger edit may change any path through its function.
          let node = root.descendantForPosition({ row: first, column });
          const holder = isOneLine ? /_statement$|_clause$|_definition$/ : /^function_definition$/;
          while (node && !holder.test(node.type)) node = node.parent;
          const body = isOneLine ? node : node?.childForFieldName('body');
          if (!body || first < body.startPosition.row || old.end > body.endPosition.row + 1) return undefined;
          return { first: body.startPosition.row + 1, last: body.endPosition.row + 1 };
        }),
      { timeoutMs: 60_000 },
    );
    for (const span of spans ?? [undefined]) {
      if (!span) executing.add('');
      const isInside = (line: number): boolean => !span || (line >= span.first && line <= span.last);
      for (const { file, lines } of rows) if (lines[path]?.some(isInside)) executing.add(file);
    }
  }
  return [...new Set([...executing, ...(executing.has('') ? seconds.keys() : [])])].filter(Boolean);
}
