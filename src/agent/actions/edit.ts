import { z } from 'zod';
import { REDACTED } from '../../base/redact.ts';
import { count } from '../../base/text.ts';
import { defineAction, failed, type Action, type ActionResult, type WorkspaceAccess } from '../action.ts';
import { closestMatch } from '../files/closest-match.ts';
import { lineWindow } from '../files/line-window.ts';
import { readPath, readTextFile, repositoryPath } from '../files/sandbox-files.ts';
import { saveEdit } from '../files/save-edit.ts';
import {
  EMPTY_FILE,
  findMatches,
  lineEndingAt,
  maySplitCharacter,
  replaceMatches,
  fileLines,
  withLf,
} from '../files/text-file.ts';
import { pathArgument } from './arguments.ts';

const CONTEXT_LINES = 2;
const LONGEST_SHOWN = 4;

export function editAction(access: WorkspaceAccess): Action {
  return defineAction({
    name: 'edit',
    description:
      'Replace exact text that occurs once in a file, or everywhere with `all`. Syntax is checked.',
    schema: z.object({ path: pathArgument, old: z.string(), new: z.string(), all: z.boolean().optional() }),
    run: ({ path, old, new: replacement, all }) =>
      access.use(async (workspace) => {
        if (old === '')
          return failed('`old` is empty. To add lines, quote one beside them. For a new file, use create.');
        if (withLf(old) === withLf(replacement))
          return failed('`old` and `new` are the same, so nothing changed.');
        const file = await readTextFile(workspace.sandbox, path, access.signal);
        if (typeof file === 'string') return failed(file);
        const { text } = file;
        const offsets = findMatches(text, old);
        const lineAt = (offset = 0): number => withLf(text).slice(0, offset).split('\n').length;
        if (offsets.length === 0)
          return failed(`Nothing changed: \`old\` does not occur in ${path}. ${closestMatch(text, old)}`);
        if (offsets.length > 1 && !all) {
          const places = offsets.slice(0, 10).map(lineAt).join(', ');
          return failed(
            `Nothing changed: \`old\` occurs ${offsets.length} times in ${path} (lines ${places}). Quote more of its surroundings, or set all.`,
          );
        }

        const split = file.encoding === 'unknown' ? findSplit(withLf(text), offsets, withLf(old)) : undefined;
        if (split !== undefined) {
          return failed(
            `Nothing changed: ${path} is not UTF-8, and in line ${lineAt(split)} \`old\` may start or end inside a character of several bytes. Quote more of its surroundings.`,
          );
        }

        const changed = replaceMatches(text, offsets, old, replacement);
        const first = lineAt(offsets[0]);
        const last = first + Math.max(0, fileLines(replacement).length - 1);
        const heading =
          offsets.length > 1
            ? `Edited ${path} in ${offsets.length} places. The first now reads:`
            : `Edited ${path}. It now reads:`;
        const report = `${heading}\n${showEdited(changed, first, last)}`;
        return saveEdit(workspace, { path, file, after: changed, replaced: old }, report, access.signal);
      }),
  });
}

export function createAction(access: WorkspaceAccess): Action {
  return defineAction({
    name: 'create',
    description: 'Write a whole file.',
    schema: z.object({ path: pathArgument, content: z.string() }),
    run: ({ path, content }) =>
      access.use(async (workspace) => {
        const { sandbox } = workspace;
        const reading = await readPath(sandbox, path, access.signal);
        if (reading.kind === 'directory') return failed(`${path} is a directory.`);
        const old = reading.kind === 'text' ? reading.file : undefined;
        const hidden = old && hidesText(path, old.text, content);
        if (hidden) return hidden;
        const edit = {
          path,
          file: old ?? EMPTY_FILE,
          after: old ? withLf(content).replaceAll('\n', lineEndingAt(old.text, 0)) : content,
          replaced: old?.text ?? '',
        };

        const inRepository = repositoryPath(sandbox, path);
        const ignored = reading.kind === 'missing' && inRepository && (await workspace.ignores(inRepository));
        const verb = reading.kind === 'missing' ? 'Created' : 'Replaced';
        const report = `${verb} ${path} (${count(fileLines(content).length, 'line')}).${ignored ? ' It is ignored, so it will not be part of the patch.' : ''}`;
        return saveEdit(workspace, edit, report, access.signal);
      }),
  });
}

/** The first match that may begin or end within a character. */
function findSplit(text: string, offsets: readonly number[], old: string): number | undefined {
  return offsets.find(
    (offset) => maySplitCharacter(text, offset) || maySplitCharacter(text, offset + old.length),
  );
}

/** Refuses an edit that would write the redaction mark over the secret that it stands for. */
function hidesText(path: string, before: string, written: string): ActionResult | undefined {
  if (!written.includes(REDACTED) || before.includes(REDACTED)) return undefined;
  return failed(
    `Not written: ${REDACTED} stands for text of ${path} that you were not shown. Use edit on the lines around it.`,
  );
}

/** Shows the edited lines. Of a long passage it shows only both ends, since the model has just written the rest. */
function showEdited(text: string, first: number, last: number): string {
  const lines = fileLines(text);
  const show = (from: number, to: number): string => lineWindow(lines, from, to).text;
  return last - first < LONGEST_SHOWN
    ? show(first - CONTEXT_LINES, last + CONTEXT_LINES)
    : `${show(first - CONTEXT_LINES, first)}\n…\n${show(last, last + CONTEXT_LINES)}`;
}
