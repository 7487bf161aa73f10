import { createHash } from 'node:crypto';
import type { Workspace } from '../workspace/environment.ts';
import { failed, type ActionResult } from './action.ts';
import { judgeEdit, type Edit } from './checks/judge-edit.ts';
import { lineWindow } from './line-window.ts';
import { writePath } from './sandbox-files.ts';
import { linesOf } from './text-file.ts';

const CONTEXT_LINES = 4;
const MOST_NAMES = 8;
const UNENCODABLE =
  'is not UTF-8, and its encoding lacks a character of the new text. Write that character as an escape.';

/** What was refused once. No parser knows all valid code, and a fixture may be broken on purpose. */
const refused = new WeakMap<Workspace, Set<string>>();

/** Writes the new text unless it adds a syntax error. What the checks noticed follows `success`. */
export async function saveEdit(
  workspace: Workspace,
  edit: Edit,
  success: string,
  signal: AbortSignal,
): Promise<ActionResult> {
  const { path, after } = edit;
  const bytes = edit.encode(after);
  if (!bytes) return failed(`${path} ${UNENCODABLE}`);
  const { error, undefinedNames } = await judgeEdit(workspace, edit, signal);
  if (error?.isNew && isFirstTry(workspace, edit)) {
    const lines = linesOf(after);
    const line = Math.min(error.line, lines.length);
    return failed(
      `Nothing changed: this would add a syntax error to ${path} at line ${line}: ${error.message}\n` +
        `It would read:\n${lineWindow(lines, line - CONTEXT_LINES, line + CONTEXT_LINES).text}\n` +
        'Correct the call. If the text is meant as it is, repeat the call unchanged and it will be written.',
    );
  }
  // A file that is not text has no `before`, and may be of any size.
  const oldBytes = edit.before === '' ? undefined : edit.encode(edit.before)?.length;
  const trouble = await writePath(workspace.sandbox, path, bytes, signal, oldBytes);
  if (trouble) return failed(trouble);

  const names = undefinedNames.slice(0, MOST_NAMES).map(({ name, line }) => `${name} (line ${line})`);
  const notes = [
    error && `Warning: line ${error.line} may have a syntax error: ${error.message}`,
    names.length > 0 && `Warning: now used but not defined or imported in this file: ${names.join(', ')}`,
  ];
  return { output: [success, ...notes].filter(Boolean).join('\n') };
}

function isFirstTry(workspace: Workspace, { path, after }: Edit): boolean {
  const seen = refused.get(workspace) ?? new Set();
  const key = createHash('sha256').update(`${path}\0${after}`).digest('hex');
  const isFirst = !seen.has(key);
  refused.set(workspace, seen.add(key));
  return isFirst;
}
