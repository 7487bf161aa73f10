import { at, keysAt, listAt } from '../manifest.ts';

type Cell = Record<string, unknown>;

const MAX_CELLS = 256;
const OTHER_SYSTEM = /"(windows|macos|osx|win32|darwin)/i;
const UNSTABLE =
  /"(experimental|allow[-_]failures?)":"true"|nightly|pypy|canary|[-."](dev|head|main|master|beta|alpha|rc\d*)"/i;

/** A job's combinations that run on Linux, those with released versions first. Without a matrix, one empty cell. */
export function cellsOf(matrix: unknown): Cell[] {
  const axes = keysAt(matrix).filter((key) => key !== 'include' && key !== 'exclude');
  let cells: Cell[] = [{}];
  for (const axis of axes) {
    const values = listAt(matrix, axis).filter((value) => !OTHER_SYSTEM.test(JSON.stringify(value)));
    cells = cells.flatMap((cell) => values.map((value) => ({ ...cell, [axis]: value }))).slice(0, MAX_CELLS);
  }
  const agrees = (cell: Cell, entry: unknown, keys: string[]): boolean =>
    keys.every((key) => JSON.stringify(cell[key]) === JSON.stringify(at(entry, key)));
  cells = cells.filter(
    (cell) => !listAt(matrix, 'exclude').some((entry) => agrees(cell, entry, keysAt(entry))),
  );

  const included = listAt(matrix, 'include').filter((entry): entry is Cell => keysAt(entry).length > 0);
  if (axes.length === 0 && included.length > 0) cells = [];
  const added: Cell[] = [];
  for (const entry of included) {
    const shared = axes.filter((axis) => axis in entry);
    const extended = cells.filter((cell) => agrees(cell, entry, shared));
    for (const cell of extended) Object.assign(cell, entry);
    if (extended.length === 0) added.push(entry);
  }
  const isUnstable = (cell: Cell): number => Number(UNSTABLE.test(JSON.stringify(cell)));
  return [...cells, ...added]
    .filter((cell) => !OTHER_SYSTEM.test(JSON.stringify(cell)))
    .sort((a, b) => isUnstable(a) - isUnstable(b));
}
