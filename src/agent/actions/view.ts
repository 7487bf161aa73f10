import { z } from 'zod';
import { defineAction, failed, type Action, type WorkspaceAccess } from '../action.ts';
import { lineWindow } from '../files/line-window.ts';
import { explainReading, readPath } from '../files/sandbox-files.ts';
import { fileLines } from '../files/text-file.ts';
import { countArgument, pathArgument } from './arguments.ts';
import { viewImage } from './view-image.ts';

const WINDOW_LINES = 100;
const MOST_ENTRIES = 300;

export function viewAction(access: WorkspaceAccess): Action {
  return defineAction({
    name: 'view',
    description: `Show a file from \`line\` on (${WINDOW_LINES} lines by default), an image, or a directory.`,
    schema: z.object({
      path: pathArgument,
      line: countArgument,
      count: countArgument,
    }),
    run: ({ path, line, count }) =>
      access.use(async ({ sandbox }) => {
        const reading = await readPath(sandbox, path, access.signal);
        if (reading.kind === 'directory') return { output: listing(reading.entries) };
        const viewed = reading.kind === 'unreadable' && reading.bytes && viewImage(path, reading.bytes);
        if (viewed) return viewed;
        if (reading.kind !== 'text')
          return failed(await explainReading(sandbox, path, reading, access.signal));

        const lines = fileLines(reading.file.text);
        const first = line || 1;
        if (lines.length === 0) return { output: `${path} is empty.` };
        if (first > lines.length) return failed(`${path} has only ${lines.length} lines.`);
        const show = (characters?: number): string => {
          const { text, last } = lineWindow(lines, first, first + (count || WINDOW_LINES) - 1, characters);
          const rest =
            last < lines.length ? `\n[${lines.length - last} more lines; continue at line ${last + 1}]` : '';
          return `${path}, lines ${first}-${last} of ${lines.length}\n${text}${rest}`;
        };
        return { output: show(), shorten: show };
      }),
  });
}

function listing(entries: readonly string[]): string {
  const more = entries.length > MOST_ENTRIES ? `\n[${entries.length - MOST_ENTRIES} more entries]` : '';
  return entries.length === 0 ? 'The directory is empty.' : entries.slice(0, MOST_ENTRIES).join('\n') + more;
}
