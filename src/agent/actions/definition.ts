import { z } from 'zod';
import { count, joinLines, paragraphs } from '../../base/text.ts';
import { flattenOutline, languageOf, type CodeSymbol, type OutlineSymbol } from '../../locate/source.ts';
import type { Workspace } from '../../worktree/workspace.ts';
import { defineAction, failed, type Action, type ActionResult, type WorkspaceAccess } from '../action.ts';
import { notInstalled, searchTargets } from '../files/dependencies.ts';
import { findMentions, parseFile, partsOf, type Mention } from '../files/find-name.ts';
import { lineWindow, shortenLine } from '../files/line-window.ts';
import { rangeOf, renderOutline } from '../files/outline.ts';
import { pathArgument, processText } from './arguments.ts';

const MOST_FILES = 20;
const MOST_BODIES = 3;
const MOST_LISTED = 30;
const BODY_LINES = 150;
const REFERENCE_LINES = 60;
const KEYWORDS =
  'def|class|function\\*?|func|fn|type|struct|enum|union|trait|interface|module|mod|namespace|record|const|let|var|define';

const schema = z.object({
  name: processText,
  path: pathArgument.optional(),
  dependency: processText.optional(),
});

interface Hits {
  workspace: Workspace;
  parts: string[];
  word: string;
  mentions: Mention[];
}

export function definitionAction(access: WorkspaceAccess): Action {
  return defineAction({
    name: 'definition',
    description: 'Show the source of a function, class or constant, such as Parser.parse.',
    schema,
    run: (query) => lookUp(access, query),
  });
}

function lookUp(
  access: WorkspaceAccess,
  { name, path = '.', dependency }: z.output<typeof schema>,
): Promise<ActionResult> {
  return access.use(async (workspace) => {
    const { sandbox } = workspace;
    const parts = partsOf(name);
    const word = parts.at(-1);
    if (!word || /\s/.test(word)) return failed('`name` must be one identifier. For other text use search.');
    const targets = await searchTargets(workspace, { path, dependency }, access.signal);
    if (targets.length === 0) return failed(notInstalled(dependency));
    const { mentions, isPartial } = await findMentions(sandbox, { word, targets }, access);
    const where = dependency ?? (path === '.' ? 'the repository' : path);
    const found =
      mentions.length > 0
        ? await showDefinitions({ workspace, parts, word, mentions }, access.signal)
        : `${word} does not occur in ${where}.`;
    return { output: paragraphs(found, isPartial && '[The search was cut short. Narrow it with `path`.]') };
  });
}

interface Definition {
  path: string;
  symbol: OutlineSymbol;
  lines: string[];
}

async function showDefinitions(hits: Hits, signal: AbortSignal): Promise<string> {
  const { workspace, parts, word } = hits;
  const isExact = ({ path, symbol }: Definition): boolean =>
    `.${path.replace(/(\/(__init__|index|mod))?\.\w+$/, '').replaceAll('/', '.')}.${symbol.qualifiedName}`.endsWith(
      `.${parts.join('.')}`,
    );
  const candidates = await likeliestFirst(hits, signal);
  const all: Definition[] = [];
  let read = 0;
  for (const { path, likelihood } of candidates.slice(0, MOST_FILES)) {
    // Files that only seem to use the name are read as a last resort.
    if (likelihood === 0 && all.length > 0) break;
    read += 1;
    const { lines, facts } = await parseFile(workspace.sandbox, path, signal);
    all.push(...named(facts?.outline ?? [], word).map((symbol) => ({ path, symbol, lines })));
  }
  if (all.length === 0) {
    const uses = await showReferences(hits, signal);
    return `No definition of ${word} was found. If it is imported, name its package as \`dependency\`.\n${uses}`;
  }

  // The qualifier may be a variable, a subclass or a package that re-exports the name.
  const exact = all.filter(isExact);
  const found = exact.length > 0 ? exact : all;
  const length = found.reduce((sum, { symbol }) => sum + symbol.endLine - symbol.startLine + 2, 0);
  const isShort = length <= BODY_LINES;
  const shown = isShort || found.length <= MOST_BODIES ? found : [];
  const unread = candidates.slice(read).filter(({ likelihood }) => likelihood > 0).length;
  const listed = found
    .slice(shown.length, MOST_LISTED)
    .map(({ path, symbol }) => `${path}:${rangeOf(symbol)} ${symbol.qualifiedName}: ${symbol.signature}`);
  return paragraphs(
    exact.length === 0 && `Nothing is defined as ${parts.join('.')}, but ${word} is:`,
    ...shown.map((definition) => showBody(definition, isShort ? BODY_LINES : BODY_LINES / shown.length)),
    listed.length > 0 &&
      `${count(found.length, 'definition')}. Narrow by name or \`path\`, or view the lines.\n${listed.join('\n')}`,
    unread > 0 &&
      (parts.length === 1 || exact.length === 0) &&
      `[${count(unread, 'more file')} may define it. Narrow the search with \`path\`.]`,
  );
}

/** The files with a grammar, by how much a line looks like the definition and whether they have the qualifier. */
async function likeliestFirst(
  { workspace, parts, word, mentions }: Hits,
  signal: AbortSignal,
): Promise<{ path: string; likelihood: number }[]> {
  const name = word.replace(/[^\p{L}\p{N}_]/gu, '\\$&').replaceAll('\\-', '-');
  const declared = new RegExp(`\\b(${KEYWORDS})\\s+(\\([^)]*\\)\\s*|self\\.)?${name}(?!\\w)`);
  const bound = new RegExp(
    `^\\s*${name}\\s*[:=]|\\.${name} = |^(?!\\s*(return|if|await|assert|new|raise|throw)\\b)[^=(.]*(?<!\\w)${name}\\s*[(<].*([{,(]|\\))\\s*$`,
  );
  const scored = mentions
    .filter(({ path }) => languageOf(path))
    .map(({ path, lines }) => {
      const has = (pattern: RegExp): boolean => lines.some(({ text }) => pattern.test(text));
      const isPython = languageOf(path) === 'python';
      const mayBind = has(isPython ? new RegExp(`^ {0,4}${name}\\s*(: .*| = .*)$`) : bound);
      return { path, likelihood: has(declared) ? 2 : Number(mayBind) };
    });
  const qualifier = parts.at(-2);
  const likely = scored.filter(({ likelihood }) => likelihood > 0).slice(0, 1000);
  if (qualifier && likely.length > 1) {
    const { stdout } = await workspace.sandbox.script('grep -lwFZ -e "$1" -- "${@:2}"', {
      args: [qualifier, ...likely.map(({ path }) => path)],
      maxBytes: 2 ** 18,
      timeoutMs: 30_000,
      signal,
    });
    const qualified = new Set(stdout.toString().split('\0'));
    for (const file of likely)
      if (qualified.has(file.path) || file.path.includes(qualifier)) file.likelihood += 2;
  }
  return scored.sort((a, b) => b.likelihood - a.likelihood);
}

function named(outline: readonly OutlineSymbol[], word: string): OutlineSymbol[] {
  return outline.flatMap((symbol) => [
    ...(symbol.name === word && symbol.kind !== 'test' ? [symbol] : []),
    ...named(symbol.children, word),
  ]);
}

/** Shows a definition. A long class is shown as its opening and its members, which say more than its first methods. */
function showBody({ path, symbol, lines }: Definition, room: number): string {
  const { startLine, endLine, children } = symbol;
  const isSummed = endLine - startLine >= room && symbol.kind === 'class' && children.length > 0;
  const { text, last } = lineWindow(
    lines,
    startLine,
    Math.min(endLine, startLine + (isSummed ? 20 : room) - 1),
  );
  return joinLines(
    `${path}:${rangeOf(symbol)} ${symbol.qualifiedName}`,
    text,
    last < endLine && `[${count(endLine - last, 'more line')}; view from line ${last + 1}]`,
    isSummed && `Its members:\n${renderOutline(children, 4000)}`,
  );
}

async function showReferences({ workspace, word, mentions }: Hits, signal: AbortSignal): Promise<string> {
  const files: { path: string; rows: string[] }[] = [];
  for (const { path, lines } of mentions.slice(0, MOST_FILES)) {
    const facts = languageOf(path) && (await parseFile(workspace.sandbox, path, signal)).facts;
    const used =
      facts && new Set(facts.identifiers.filter(({ name }) => name === word).map(({ line }) => line));
    const symbols = flattenOutline(facts?.outline ?? []);
    const rows = lines
      .filter(({ line }) => used?.has(line) ?? true)
      .map(({ line, text }) => `${line}|${shortenLine(text.trim(), 160)}${within(symbols, line)}`);
    if (rows.length > 0) files.push({ path, rows });
  }
  const total = files.reduce((sum, { rows }) => sum + rows.length, 0);
  const share = total <= REFERENCE_LINES ? total : Math.floor(REFERENCE_LINES / files.length);
  const more = mentions.slice(MOST_FILES).map(({ path }) => path);
  return joinLines(
    total > 0
      ? `${count(total, 'line')} in ${count(files.length, 'file')}`
      : `${word} is only in comments or strings; search shows those.`,
    ...files.flatMap(({ path, rows }) => [
      rows.length > share ? `${path} (${share} of ${rows.length} shown)` : path,
      ...rows.slice(0, share),
    ]),
    more.length > 0 &&
      `[The word is also in ${count(more.length, 'more file')}: ${more.slice(0, 15).join(' ')}${more.length > 15 ? ' …' : ''}]`,
  );
}

function within(symbols: readonly CodeSymbol[], line: number): string {
  const around = symbols.findLast(({ startLine, endLine }) => startLine < line && line <= endLine);
  return around ? `  [in ${around.qualifiedName}]` : '';
}
