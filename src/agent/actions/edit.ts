import { z } from 'zod';
import { REDACTED } from '../../config/redact.ts';
import { count } from '../../report/text.ts';
import { defineAction, failed, type Action, type Desk } from '../action.ts';
import { lineWindow } from '../line-window.ts';
import { explainReading, readPath, repositoryPath, writePath } from '../sandbox-files.ts';
import { findMatches, lineEndingAt, linesOf, replaceMatches, withLf } from '../text-file.ts';
import { pathArgument } from './arguments.ts';

const CONTEXT_LINES = 3;
const UNENCODABLE =
  'is not UTF-8, and its encoding lacks a character of the new text. Write that character as an escape.';

export function editAction(desk: Desk): Action {
  return defineAction({
    name: 'edit',
    description:
      "Replace text that occurs exactly once in a file, and show the result. The file's line endings and encoding are kept.",
    schema: z.object({
      path: pathArgument,
      old: z.string().describe('The exact text, indentation included, without line numbers.'),
      new: z.string().describe('What replaces it.'),
      all: z.boolean().optional().describe('Replace every occurrence.'),
    }),
    run: ({ path, old, new: replacement, all }) =>
      desk.use(async ({ sandbox }) => {
        if (old === '')
          return failed(
            '`old` is empty. To insert, quote a neighbouring line and repeat it in `new`; for a new file use create.',
          );
        if (withLf(old) === withLf(replacement))
          return failed('`old` and `new` are the same, so nothing changed.');
        const reading = await readPath(sandbox, path, desk.signal);
        if (reading.kind !== 'text') return failed(await explainReading(sandbox, path, reading, desk.signal));

        const { text } = reading.file;
        const offsets = findMatches(text, old);
        const lineAt = (offset = 0): number => withLf(text).slice(0, offset).split('\n').length;
        if (offsets.length === 0)
          return failed(`Nothing changed: \`old\` does not occur in ${path}.${closestMatch(text, old)}`);
        if (offsets.length > 1 && !all) {
          const places = offsets.slice(0, 10).map(lineAt).join(', ');
          return failed(
            `Nothing changed: \`old\` occurs ${offsets.length} times in ${path} (lines ${places}). Quote more of its surroundings, or set all.`,
          );
        }

        const changed = replaceMatches(text, offsets, old, replacement);
        const bytes = reading.file.encode(changed);
        const error = bytes ? await writePath(sandbox, path, bytes, desk.signal) : `${path} ${UNENCODABLE}`;
        if (error) return failed(error);
        const first = lineAt(offsets[0]);
        const last = first + Math.max(0, linesOf(replacement).length - 1);
        const heading =
          offsets.length > 1
            ? `Edited ${path} in ${offsets.length} places. The first now reads:`
            : `Edited ${path}. It now reads:`;
        return {
          output: `${heading}\n${lineWindow(linesOf(changed), first - CONTEXT_LINES, last + CONTEXT_LINES).text}`,
        };
      }),
  });
}

export function createAction(desk: Desk): Action {
  return defineAction({
    name: 'create',
    description: 'Write a whole file, making its directories. Replaces a file that exists.',
    schema: z.object({ path: pathArgument, content: z.string() }),
    run: ({ path, content }) =>
      desk.use(async (workspace) => {
        const { sandbox } = workspace;
        const reading = await readPath(sandbox, path, desk.signal);
        if (reading.kind === 'directory') return failed(`${path} is a directory.`);
        if (reading.kind === 'text' && content.includes(REDACTED) && !reading.file.text.includes(REDACTED)) {
          return failed(
            `Not written: ${REDACTED} stands for text of ${path} that you were not shown. Use edit on the lines around it.`,
          );
        }
        const bytes =
          reading.kind === 'text'
            ? reading.file.encode(withLf(content).replaceAll('\n', lineEndingAt(reading.file.text, 0)))
            : Buffer.from(content);
        const error = bytes ? await writePath(sandbox, path, bytes, desk.signal) : `${path} ${UNENCODABLE}`;
        if (error) return failed(error);

        const inRepository = repositoryPath(sandbox, path);
        const ignored = reading.kind === 'missing' && inRepository && (await workspace.ignores(inRepository));
        const verb = reading.kind === 'missing' ? 'Created' : 'Replaced';
        return {
          output: `${verb} ${path} (${count(linesOf(content).length, 'line')}).${ignored ? ' It is ignored, so it will not be part of the patch.' : ''}`,
        };
      }),
  });
}

/** The place that shares most lines with `old`, spacing aside, so that the model can copy it exactly. */
function closestMatch(text: string, old: string): string {
  const squeeze = (line: string): string => line.replace(/^\d+\||\s+/g, '');
  const lines = linesOf(text);
  const wanted = linesOf(old).map(squeeze).slice(0, 200);
  const votes = new Map<number, number>();
  lines.map(squeeze).forEach((line, index) => {
    wanted.forEach((want, position) => {
      const alike =
        line === want || (want.length > 12 && line.includes(want.slice(0, Math.ceil(want.length / 2))));
      if (want && alike) votes.set(index - position, (votes.get(index - position) ?? 0) + want.length);
    });
  });
  const [best] = [...votes].sort((a, b) => b[1] - a[1]);
  if (!best) return ' View the file and copy the text exactly.';
  return ` The closest text is:\n${lineWindow(lines, best[0], best[0] + wanted.length + 1).text}`;
}
