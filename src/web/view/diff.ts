import { count } from '../../base/text.ts';
import { unpack } from '../../events/packed-text.ts';
import { breakable, displayLines, fold, patchDiff } from './blocks.ts';
import { markup, type Content } from './html.ts';

/** Files are unfolded while they fit into this many lines, so that the timeline stays within reach. */
const MOST_OPEN_LINES = 400;
const MOST_CHARACTERS = 1_500_000;

/** A packed diff, file by file. */
export function diffView(title: string, packed: string, { isFolded = false } = {}): Content {
  const files = unpack(packed)
    .split(/(?<=\n)(?=diff --git )/)
    .filter(Boolean)
    .map(fileOf);
  if (files.length === 0) return false;
  let [lines, characters] = [0, 0];
  const views = files.map((file) => {
    const fits = characters + file.body.length <= MOST_CHARACTERS;
    if (fits) characters += file.body.length;
    const isOpen = fits && lines + file.lines <= MOST_OPEN_LINES;
    if (isOpen) lines += file.lines;
    const label = markup`<code>${breakable(file.path)}</code> ${tally([file])}`;
    return fold(label, fits ? patchDiff(file.body) : markup`<pre>This is too large to show.</pre>`, isOpen);
  });
  const label = markup`<b>${title}</b> · ${count(files.length, 'file')} ${tally(files)}`;
  return markup`<div class="files">${fold(label, views, !isFolded)}</div>`;
}

/** No pattern here has the `m` flag, with which a carriage return inside a changed line could pass for a new one. */
function fileOf(section: string): {
  path: string;
  body: string;
  lines: number;
  added: number;
  removed: number;
} {
  const [, header = '', rest = section] = /^diff --git ([^\n]*)\n([^]*)$/.exec(section) ?? [];
  const body = rest.replace(/\nGIT binary patch\n[^]*/, '\nA binary file');
  const lines = displayLines(body);
  const firstHunk = lines.findIndex((line) => line.startsWith('@@'));
  const signs = firstHunk < 0 ? [] : lines.slice(firstHunk).map((line) => line[0]);
  const counted = (sign: string): number => signs.filter((each) => each === sign).length;
  const path = header.replace(/^a\/(.+) b\/\1$/, '$1');
  return { path, body, lines: lines.length, added: counted('+'), removed: counted('-') };
}

function tally(files: readonly { added: number; removed: number }[]): Content {
  const sum = (side: 'added' | 'removed'): number => files.reduce((all, file) => all + file[side], 0);
  return markup`<span class="tally"><span class="is-passed">+${sum('added')}</span> <span class="is-failed">−${sum('removed')}</span></span>`;
}
