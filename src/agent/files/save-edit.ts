import { createHash } from 'node:crypto';
import { joinLines } from '../../base/text.ts';
import type { Workspace } from '../../worktree/workspace.ts';
import { failed, type ActionResult } from '../action.ts';
import { checkEdit, type Edit } from '../checks/check-edit.ts';
import { undefinedNamesCheck } from '../checks/undefined-names.ts';
import { describeCharacter } from './closest-match.ts';
import { cutTextReason, lineWindow } from './line-window.ts';
import { absolutePath, writePath } from './sandbox-files.ts';
import {
  findUnencodable,
  ownDeclaration,
  fileLines,
  withDeclaredEncoding,
  type TextFile,
} from './text-file.ts';

const CONTEXT_LINES = 4;

interface Rewrite {
  path: string;
  /** The file as it was read just now. */
  file: TextFile;
  after: string;
  /** The part of the file's text that the model's own text takes the place of. */
  replaced: string;
}

/** Edits refused once for a syntax error. A repeat is written: a parser may be wrong, or a fixture broken on purpose. */
const refused = new WeakMap<Workspace, Set<string>>();

/** Writes the new text, unless the path is forbidden or the text would damage the file. Warnings follow `success`. */
export async function saveEdit(
  workspace: Workspace,
  rewrite: Rewrite,
  success: string,
  signal: AbortSignal,
): Promise<ActionResult> {
  const { path, after, replaced } = rewrite;
  const { refusal, encoding: attribute } = await workspace.writeRules(
    absolutePath(workspace.sandbox, path),
    signal,
  );
  if (refusal) return failed(`Nothing changed: ${path} may not be written. ${refusal}`);
  const encoding = attribute ?? ownDeclaration(path, rewrite.file, after);
  const file = withDeclaredEncoding(rewrite.file, encoding);
  if (!file) {
    return failed(
      `Nothing changed: .gitattributes gives ${path} the encoding ${encoding}. Write it with bash and iconv.`,
    );
  }
  const cut = cutTextReason(file.text, after);
  if (cut) return failed(`Nothing changed: in the new ${path}, ${cut}`);
  const [unencodable] = findUnencodable(file, after, replaced) ?? '';
  if (unencodable) {
    return failed(
      `Nothing changed: ${path} is not UTF-8, and its encoding ${encoding ? `(${encoding}) ` : ''}lacks a character of the new text ` +
        `or has other bytes for it: ${describeCharacter(unencodable)}. Write that character as an escape, or use bash and iconv.`,
    );
  }

  const edit = { path, before: file.text, after, encode: file.encode };
  const { error, undefinedNames } = await checkEdit(workspace, edit, signal);
  if (error?.isNew && isFirstTry(workspace, edit)) {
    const lines = fileLines(after);
    const line = Math.min(error.line, lines.length);
    return failed(
      `Nothing changed: this would add a syntax error to ${path} at line ${line}: ${error.message}\n` +
        `It would read:\n${lineWindow(lines, line - CONTEXT_LINES, line + CONTEXT_LINES).text}\n` +
        'Correct the call. If the text is meant as it is, repeat the call unchanged and it will be written.',
    );
  }
  const trouble = await writePath(workspace.sandbox, path, file.encode(after), signal);
  if (trouble) return failed(trouble);

  const output = joinLines(
    success,
    error && `Warning: line ${error.line} may have a syntax error: ${error.message}`,
  );
  if (undefinedNames.length === 0) return { output };
  return { output, check: undefinedNamesCheck(workspace.sandbox, edit, signal) };
}

function isFirstTry(workspace: Workspace, { path, after }: Edit): boolean {
  const seen = refused.get(workspace) ?? new Set();
  const key = createHash('sha256').update(`${path}\0${after}`).digest('hex');
  const isFirst = !seen.has(key);
  refused.set(workspace, seen.add(key));
  return isFirst;
}
