import { z } from 'zod';
import { count } from '../../report/text.ts';
import type { Sandbox, ScriptResult } from '../../sandbox/sandbox.ts';
import { defineAction, failed, type Action, type Desk } from '../action.ts';
import { shortenLine } from '../line-window.ts';
import { absolutePath, repositoryPath } from '../sandbox-files.ts';
import { pathArgument, processText } from './arguments.ts';

const MOST_LINES = 60;
const MOST_FILES = 40;
const FEW_MATCHES = 5;
const CONTEXT_LINES = 4;
const MISSING = 3;
// Git is the one search tool that every sandbox has; --no-index keeps it working when .git is gone.
const SEARCH = `
[ -e "$1" ] || exit ${MISSING}
target=$1; pattern=$2; glob=$3; shift 3
case $target in /*) if [ -d "$target" ]; then cd "$target"; target=.; else cd "\${target%/*}/"; target=\${target##*/}; fi; echo -n "$PWD/";; esac
echo
if [ -d "$target" ]; then spec=":(glob)$target/**/\${glob:-*}"; else spec=":(literal)$target"; fi
skip=(':(exclude,glob)**/node_modules/**' ':(exclude,glob)**/.venv/**'); ignore=--exclude-standard
case /$target/ in */node_modules/*|*/.venv/*) skip=(); ignore=--no-exclude-standard;; esac
git check-ignore -q "$target" 2>/dev/null && ignore=--no-exclude-standard
git grep --no-index $ignore --no-color -I -n -z "$@" -e "$pattern" -- "$spec" "\${skip[@]}"`;

interface Query {
  pattern: string;
  path?: string;
  glob?: string;
  ignoreCase?: boolean;
}

export function searchAction(desk: Desk): Action {
  return defineAction({
    name: 'search',
    description:
      'Search file contents. Matches are grouped by file and capped, and a few come with their surroundings; ignored files are skipped.',
    schema: z.object({
      pattern: processText.describe(
        'A regular expression. If it matches nothing, it is tried as plain text.',
      ),
      path: pathArgument
        .describe('A file or directory to search in. Default: the whole repository.')
        .optional(),
      glob: processText.describe('Only files with such a name, as in *.py.').optional(),
      ignoreCase: z.boolean().optional(),
    }),
    run: (query) =>
      desk.use(async ({ sandbox }) => {
        const grep = (...flags: string[]): Promise<ScriptResult> => runGrep(sandbox, query, flags, desk);
        let syntax = '-P';
        let result = await grep(syntax);
        // Some builds of git lack Perl's syntax.
        if (/PCRE|Perl/.test(result.stderr)) result = await grep((syntax = '-E'));
        if (result.exitCode === MISSING) return failed(`${query.path} does not exist.`);
        if (result.exitCode !== 0 && !result.overflowed) result = await grep((syntax = '-F'));
        if (result.exitCode === 1) return { output: 'No matches.' };
        if (result.exitCode !== 0 && !result.overflowed)
          return failed(`The search failed: ${result.stderr.trim()}`);

        const files = linesByFile(result);
        const total = [...files.values()].reduce((sum, lines) => sum + lines.length, 0);
        const heading = `${result.overflowed ? 'Over ' : ''}${count(total, 'match', 'matches')} in ${count(files.size, 'file')}`;
        // A few matches are probably the place itself, and their surroundings save a step.
        const isFew = total <= FEW_MATCHES;
        const shown = isFew ? linesByFile(await grep(syntax, `-C${CONTEXT_LINES}`)) : files;
        return { output: [heading, ...listing(shown, isFew ? 0 : total)].join('\n') };
      }),
  });
}

function runGrep(
  sandbox: Sandbox,
  query: Query,
  flags: readonly string[],
  desk: Desk,
): Promise<ScriptResult> {
  const { pattern, path = '.', glob = '', ignoreCase } = query;
  const target = (repositoryPath(sandbox, path) ?? absolutePath(sandbox, path)) || '.';
  return sandbox.script(SEARCH, {
    args: [target, pattern, glob, ...flags, ...(ignoreCase ? ['-i'] : [])],
    maxBytes: 2 ** 21,
    timeoutMs: desk.limits.commandSeconds * 1000,
    signal: desk.signal,
  });
}

/** Lines keep their indentation, so that they can be quoted in an edit. */
function linesByFile({ stdout }: ScriptResult): Map<string, string[]> {
  const [directory = '', ...rows] = stdout.toString().split('\n');
  const files = new Map<string, string[]>();
  for (const row of rows) {
    const [path, line, text] = row.split('\0');
    if (text === undefined) continue;
    const lines = files.get(directory + path) ?? [];
    lines.push(`${line}|${shortenLine(text.trimEnd(), 200)}`);
    files.set(directory + path, lines);
  }
  return files;
}

function listing(files: ReadonlyMap<string, readonly string[]>, matches: number): string[] {
  const shown = [...files].slice(0, MOST_FILES);
  // Every file gets its share, so that one file's many matches cannot hide the others.
  const share = matches <= MOST_LINES ? Infinity : Math.max(1, Math.floor(MOST_LINES / shown.length));
  const groups = shown.flatMap(([path, lines]) => [
    lines.length > share ? `${path} (${share} of ${lines.length} shown)` : path,
    ...lines.slice(0, share),
  ]);
  const unseen = files.size > shown.length ? `${count(files.size - shown.length, 'file')} not shown. ` : '';
  return matches > MOST_LINES || unseen
    ? [...groups, `[${unseen}Narrow the pattern, path or glob to see more.]`]
    : groups;
}
