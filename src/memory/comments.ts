import { count, firstFew, paragraphs } from '../base/text.ts';
import type { Entry } from '../events/memory.ts';
import { code, exactCodeBlock, plain, table } from '../render/markdown.ts';
import { keysOfRepair } from '../render/setup-repair.ts';

/** A page has so few entries that it fits in one comment even when all are of the longest kind. */
const PAGE_ENTRIES = 25;
const MOST_PATHS = 3;

export const HOW_TO_FORGET =
  '`/agent forget ID` deletes an entry, or several with spaces between; `/agent forget all` deletes every one.';

const UNUSED = { lapsed: 'its files have changed', dormant: 'asked only once' };

/** An entry in the listing. `unused` says why the model is not shown it. */
export type ListedEntry = Entry & { unused?: keyof typeof UNUSED };

interface Listing {
  entries: readonly ListedEntry[];
  isOn: boolean;
  /** False when the default branch could not be read. */
  knowsLapses: boolean;
}

export function renderListing({ entries, isOn, knowsLapses }: Listing, page: number): string {
  const pages = Math.max(1, Math.ceil(entries.length / PAGE_ENTRIES));
  if (page < 1 || page > pages)
    return `There is no page ${page}: the list has ${count(pages, 'page')}, and \`/agent memory\` shows the first.`;
  const rows = entries
    .slice((page - 1) * PAGE_ENTRIES, page * PAGE_ENTRIES)
    .map((entry) => [
      code(entry.id),
      describe(entry) + (entry.unused ? ` _Not in use: ${UNUSED[entry.unused]}._` : ''),
      filesOf(entry),
      sourceOf(entry),
    ]);
  return paragraphs(
    !isOn && 'Memory is switched off here by `memory: false`, so nothing is read or added.',
    rows.length > 0
      ? table(['ID', 'What I remember', 'Files', 'Source'], rows)
      : 'I have nothing on record about this repository.',
    page < pages && `Page ${page} of ${pages}. \`/agent memory ${page + 1}\` shows the next.`,
    !knowsLapses && 'I could not read all of the default branch, so some of these may have lapsed.',
    rows.length > 0 && HOW_TO_FORGET,
  );
}

function describe({ fact }: Entry): string {
  switch (fact.kind) {
    case 'correction':
    case 'request':
      return `${code(fact.author ?? 'A maintainer')}: ${plain(fact.text, 400)}`;
    case 'fix':
      return `#${fact.pull} fixed its issue in these files.`;
    case 'closed':
      return `#${fact.pull} changed these files, and was closed unmerged.`;
    case 'regression':
      return `A rejected attempt broke the test ${code(fact.test)}.`;
    case 'flaky':
      return `The test ${code(fact.test)} is flaky.`;
    case 'commands': {
      const lookAgain = 'Forget this to have me look again.';
      if (!fact.repair)
        return fact.works
          ? 'The detected commands needed no repair.'
          : `No working commands were found. ${lookAgain}`;
      const given = Object.entries(keysOfRepair(fact.repair)).flatMap(([name, value]) =>
        value === '' ? [] : `${name} ${code(typeof value === 'string' ? value : JSON.stringify(value))}`,
      );
      return fact.works
        ? `These work: ${given.join(', ')}.`
        : `These are the best that were found, but do not fully work: ${given.join(', ')}. ${lookAgain}`;
    }
  }
}

function filesOf({ files, fact }: Entry): string {
  if (files.length === 0 && 'text' in fact) return 'The whole repository';
  const paths = files.map(({ path }) => path);
  return firstFew(paths, MOST_PATHS, { show: (path) => code(path, 100), separator: ' ' });
}

function sourceOf({ source, at }: Entry): string {
  return source.url ? `[${at.slice(0, 10)}](${source.url})` : at.slice(0, 10);
}

export function renderForgotten(asked: readonly string[] | 'all', forgotten: readonly string[]): string {
  if (asked === 'all') return `I have forgotten ${count(forgotten.length, 'entry', 'entries')}.`;
  const list = (ids: readonly string[]): string => ids.map((id) => code(id, 40)).join(', ');
  const found = asked.filter((id) => forgotten.includes(id));
  const unknown = asked.filter((id) => !forgotten.includes(id));
  const duplicates = forgotten.filter((id) => !asked.includes(id));
  return paragraphs(
    found.length > 0 &&
      `I have forgotten ${list(found)}${duplicates.length > 0 ? `, and ${list(duplicates)}, which said the same` : ''}.`,
    unknown.length > 0 && `There is no entry ${list(unknown)}. \`/agent memory\` lists them.`,
  );
}

/** Suggests adding a repeated rule to AGENTS.md. The first entry is the new one, and the second the earlier. */
export function renderRuleSuggestion(rule: string, { files }: Entry, { source }: Entry): string {
  const why =
    files.length > 0
      ? 'What I remember lapses when its files change; to make it last'
      : 'I will remember it; to tell people and other tools too';
  return paragraphs(
    `I was told this ${source.url ? `[once before](${source.url})` : 'once before'}. ${why}, add this line to \`AGENTS.md\`:`,
    exactCodeBlock(`- ${rule}`, 'markdown'),
  );
}
