// The parts of the brief that say where to look and which rules hold.
import { oneLine, paragraphs } from '../../base/text.ts';
import type { Guide } from '../../events/run-event.ts';
import type { RankedFile } from '../../locate/code-index.ts';
import type { OutlineSymbol } from '../../locate/source.ts';
import { rangeOf } from '../files/outline.ts';
import { asData } from './untrusted.ts';

export const MAP_CHARACTERS = 1500;
const PLACES_BYTES = 6000;
const OUTLINE_CHARACTERS = 400;

export interface RankedPlace extends Pick<RankedFile, 'path' | 'symbols' | 'tests'> {
  /** The file's outline. Only the first few places have one. */
  outline?: readonly OutlineSymbol[];
}

export interface CodeHints {
  /** Undefined when the index failed or was not ready. */
  ranking?: { places: readonly RankedPlace[]; map: string };
  guides: readonly Guide[];
}

export function describeMap({ ranking }: CodeHints): string | undefined {
  const map = ranking?.map;
  return map && `Folders, with their numbers of files:\n${asData('untrusted', { kind: 'map' }, map)}`;
}

export function describePlaces({ ranking }: Pick<CodeHints, 'ranking'>): string {
  if (!ranking) return '# Where to look\nNo ranking of the files could be made in time. Begin with search.';
  let room = PLACES_BYTES;
  const places = ranking.places
    .map(describePlace)
    .filter((text) => (room -= Buffer.byteLength(text) + 1) >= 0);
  if (places.length === 0) return '';
  return [
    '# Where to look',
    'The likeliest places, best first, with their lines. They were ranked by words and names alone, so the cause may lie elsewhere.',
    asData('untrusted', { kind: 'places' }, places.join('\n')),
  ].join('\n');
}

function describePlace({ path, symbols, tests, outline }: RankedPlace): string {
  const best = symbols.slice(0, outline ? 5 : 2).map((symbol) => {
    const { kind, name, qualifiedName, signature } = symbol;
    if (kind === 'lines') return rangeOf(symbol);
    const owner =
      qualifiedName === name ? '' : `  [in ${oneLine(qualifiedName.slice(0, -name.length - 1), 80)}]`;
    return `${rangeOf(symbol)} ${oneLine(signature.replace(/(?<=\() | (?=\))/g, ''), 100)}${owner}`;
  });
  const others = (outline ?? [])
    .filter(
      ({ kind, startLine }) => kind !== 'variable' && !symbols.some((best) => best.startLine === startLine),
    )
    .map(({ name, startLine }) => `${name} ${startLine}`);
  return [
    oneLine(path, 300),
    ...best,
    ...(others.length > 0 ? [`also defines: ${oneLine(others.join(', '), OUTLINE_CHARACTERS)}`] : []),
    ...(tests.length > 0 ? [`tests: ${oneLine(tests.slice(0, outline ? 3 : 1).join(' '), 400)}`] : []),
  ].join('\n  ');
}

export function describeGuides({ guides }: CodeHints): string {
  if (guides.length === 0) return '';
  return paragraphs(
    "# The repository's own rules\nFrom its default branch. Follow what they say about code, tests and documents; branches, commits and the pull request are the harness's job.",
    ...guides.map(({ path, text, isCut }) =>
      asData('maintainer', { path }, isCut ? `${text}\n[This is a part. The file has more.]` : text),
    ),
  );
}
