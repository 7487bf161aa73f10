import { z } from 'zod';
import { groupBy } from '../../base/collections.ts';
import { count } from '../../base/text.ts';
import { fileKindOfPath } from '../../locate/index/file-kinds.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { defineAction, failed, type Action, type WorkspaceAccess } from '../action.ts';
import { notInstalled, searchTargets } from '../files/dependencies.ts';
import { grepRows, type GrepRow } from '../files/find-name.ts';
import { shortenLine } from '../files/line-window.ts';
import { pathArgument, processText } from './arguments.ts';

const MOST_LINES = 60;
const MOST_FILES = 40;
const FEW_MATCHES = 5;
const CONTEXT_LINES = 4;
const MISSING = 3;
// Git is the one search tool that every sandbox has; --no-index keeps it working when .git is gone.
const SEARCH = `
[ -e "$1" ] || exit ${MISSING}
target=$1; pattern=$2; glob=$3; installed=$4; shift 4
case $target in /*) if [ -d "$target" ]; then cd "$target"; target=.; else cd "\${target%/*}/"; target=\${target##*/}; fi; echo -n "$PWD/";; esac
echo
if [ -d "$target" ]; then spec=":(glob)$target/**/\${glob:-*}"; else spec=":(literal)$target"; fi
skip=(':(exclude,glob)**/node_modules/**' ':(exclude,glob)**/.venv/**'); ignore=--exclude-standard
case /$target/ in */node_modules/*|*/.venv/*) installed=1;; esac
if [ "$installed" ]; then skip=(':(exclude,glob)**/*.map' ':(exclude,glob)**/*.min.js'); ignore=--no-exclude-standard; fi
git check-ignore -q "$target" 2>/dev/null && ignore=--no-exclude-standard
git grep --no-index $ignore --no-color -I -n -z "$@" -e "$pattern" -- "$spec" "\${skip[@]}"`;

const schema = z.object({
  pattern: processText,
  path: pathArgument.optional(),
  glob: processText.optional(),
  ignoreCase: z.boolean().optional(),
  dependency: processText.describe('An installed package to search instead, or *.').optional(),
});
type Query = z.output<typeof schema>;

export function searchAction(access: WorkspaceAccess): Action {
  return defineAction({
    name: 'search',
    description: 'Search the repository for a regular expression. Results are capped.',
    schema,
    run: (query) =>
      access.use(async (workspace) => {
        const { sandbox } = workspace;
        const { path = '.', dependency } = query;
        const targets = await searchTargets(workspace, query, access.signal);
        if (targets.length === 0) return failed(notInstalled(dependency));
        const grep = (...flags: string[]): Promise<Found> => grepAll(sandbox, targets, query, flags, access);
        let syntax = '-P';
        let found = await grep(syntax);
        // Some builds of git lack Perl's syntax.
        if (/PCRE|Perl/.test(found.error ?? '')) found = await grep((syntax = '-E'));
        if (found.isMissing) return failed(`${path} does not exist.`);
        if (found.files.size === 0) found = await grep((syntax = '-F'));
        const { files, error, overflowed } = found;
        if (files.size === 0 && error !== undefined) return failed(`The search failed: ${error}`);
        if (files.size === 0)
          return { output: `No matches${dependency ? ` in ${targets.join(', ')}` : ''}.` };

        const total = [...files.values()].reduce((sum, lines) => sum + lines.length, 0);
        const heading = `${overflowed ? 'Over ' : ''}${count(total, 'match', 'matches')} in ${count(files.size, 'file')}`;
        // A few matches are shown with their surroundings, which usually saves the model a step.
        const isFew = total <= FEW_MATCHES;
        const shown = isFew ? (await grep(syntax, `-C${CONTEXT_LINES}`)).files : files;
        return { output: [heading, ...listing(shown, isFew ? 0 : total)].join('\n') };
      }),
  });
}

interface Found {
  files: Map<string, string[]>;
  overflowed: boolean;
  isMissing: boolean;
  error: string | undefined;
}

async function grepAll(
  sandbox: Sandbox,
  targets: readonly string[],
  { pattern, glob = '', ignoreCase, dependency }: Query,
  flags: readonly string[],
  access: WorkspaceAccess,
): Promise<Found> {
  const results = await Promise.all(
    targets.map((target) =>
      sandbox.script(SEARCH, {
        args: [target, pattern, glob, dependency ? '1' : '', ...flags, ...(ignoreCase ? ['-i'] : [])],
        maxBytes: 2 ** 21,
        timeoutMs: access.limits.commandSeconds * 1000,
        signal: access.signal,
      }),
    ),
  );
  // Lines keep their indentation, so that they can be quoted in an edit.
  const show = ({ line, text }: GrepRow): string => `${line}|${shortenLine(text.trimEnd(), 200)}`;
  const matches = results.flatMap(({ stdout }) => [...groupBy(grepRows(stdout), ({ path }) => path)]);
  return {
    files: new Map(matches.map(([path, rows]) => [path, rows.map(show)])),
    overflowed: results.some(({ overflowed }) => overflowed),
    isMissing: results.every(({ exitCode }) => exitCode === MISSING),
    error: results.find(({ exitCode, overflowed }) => exitCode > 1 && !overflowed)?.stderr.trim(),
  };
}

/** Chooses the files to show. Source (twice as often), tests and docs take turns, so that no kind is crowded out. */
function fairChoice(paths: readonly string[]): Set<string> {
  const taken = new Map<string, number>();
  const turns = paths.map((path) => {
    const role = fileKindOfPath(path);
    const turn = (taken.get(role) ?? 0) + { source: 1, test: 2, docs: 2, data: 4, derived: 4 }[role];
    taken.set(role, turn);
    return { path, turn };
  });
  turns.sort((a, b) => a.turn - b.turn);
  return new Set(turns.slice(0, MOST_FILES).map(({ path }) => path));
}

function listing(files: ReadonlyMap<string, readonly string[]>, matches: number): string[] {
  const chosen = fairChoice([...files.keys()]);
  const shown = [...files].filter(([path]) => chosen.has(path));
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
