import { markup, type Content, type Html } from '../../web/view/html.ts';
import { wilson } from '../../base/statistics.ts';
import { percent } from '../resolve/summary.ts';

const WIDTH = 400;
const ROW = 40;
const AXIS = 20;
const BINS = 10;

function figure(title: string, height: number, marks: Content, legend?: Content): Html {
  return markup`<figure><figcaption>${title}</figcaption><svg viewBox="0 0 ${WIDTH} ${height}" role="img" aria-label="${title}. The figures are in the tables.">${marks}</svg>${legend && markup`<p class="legend">${legend}</p>`}</figure>`;
}

function rounded(value: number): number {
  return Math.round(value * 10) / 10;
}

export interface Share {
  label: string;
  count: number;
  of: number;
  /** The class that gives its colour. */
  colour?: string;
}

/** Each share as a dot, on the bar of its 95% interval. */
export function intervalPlot(title: string, shares: readonly Share[]): Content {
  const drawn = shares.filter(({ of }) => of > 0);
  if (drawn.length === 0) return '';
  const xOf = (share: number): number => rounded(16 + share * (WIDTH - 36));
  const bottom = drawn.length * ROW;
  const axis = [0, 0.25, 0.5, 0.75, 1].map(
    (share) =>
      markup`<text x="${xOf(share)}" y="${bottom + 15}" text-anchor="middle">${percent(share)}</text>`,
  );
  const rows = drawn.map(({ label, count, of, colour = 'series-0' }, at) => {
    const { low, high } = wilson(count, of);
    const y = at * ROW + 27;
    return markup`<g class="${colour}"><text x="${xOf(0)}" y="${y - 11}">${label}: ${count} of ${of} (${percent(count / of)})</text>
<line x1="${xOf(0)}" x2="${xOf(1)}" y1="${y}" y2="${y}"/><rect x="${xOf(low)}" y="${y - 4}" width="${rounded(xOf(high) - xOf(low))}" height="8" rx="2" opacity="0.35"><title>95% interval: ${percent(low)} to ${percent(high)}</title></rect>
<circle cx="${xOf(count / of)}" cy="${y}" r="5"/></g>`;
  });
  return figure(title, bottom + AXIS, [rows, axis], 'Bars are 95% Wilson intervals.');
}

export function barPlot(
  title: string,
  bars: readonly { label: string; value: number; colour?: string }[],
  format: (value: number) => string = String,
): Content {
  if (bars.length === 0) return '';
  const left = 190;
  const height = 24;
  const most = Math.max(...bars.map(({ value }) => value)) || 1;
  const rows = bars.map(({ label, value, colour = 'series-0' }, at) => {
    const width = rounded((value / most) * (WIDTH - left - 50));
    const y = at * height;
    return markup`<text x="${left - 8}" y="${y + 16}" text-anchor="end">${label}</text><rect class="${colour}" x="${left}" y="${y + 4}" width="${width}" height="16" rx="2"/><text x="${left + width + 6}" y="${y + 16}">${format(value)}</text>`;
  });
  return figure(title, bars.length * height, rows);
}

/** 1, 2 or 5 times a power of ten. */
function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** How many values fall in each range, the groups stacked. No range is narrower than `finest`. */
export function histogram(
  title: string,
  groups: readonly { name: string; colour: string; values: readonly number[] }[],
  { format, finest }: { format: (value: number) => string; finest: number },
): Content {
  const all = groups.flatMap(({ values }) => values);
  if (all.length === 0) return '';
  const left = 34;
  const right = WIDTH - 26;
  const top = 10;
  const bottom = 128;
  const step = roundStep(Math.max(finest, (Math.max(...all) * 1.0001) / BINS));
  const countIn = (values: readonly number[], bin: number): number =>
    values.filter((value) => Math.floor(value / step + 1e-9) === bin).length;
  const bins = Array.from({ length: BINS }, (_, bin) => bin);
  const most = Math.ceil(Math.max(...bins.map((bin) => countIn(all, bin))) / 2) * 2;
  const xOf = (bin: number): number => left + ((right - left) * bin) / BINS;
  const yOf = (count: number): number => rounded(bottom - ((bottom - top) * count) / most);

  const grid = [0, most / 2, most].map(
    (count) =>
      markup`<line x1="${left}" x2="${right}" y1="${yOf(count)}" y2="${yOf(count)}"/><text x="${left - 6}" y="${yOf(count) + 4}" text-anchor="end">${count}</text>`,
  );
  const axis = [0, 2, 4, 6, 8, 10].map(
    (bin) =>
      markup`<text x="${xOf(bin)}" y="${bottom + 16}" text-anchor="middle">${bin && format(bin * step)}</text>`,
  );
  const bars = bins.map((bin) => {
    let stacked = 0;
    return groups.map(({ name, colour, values }) => {
      const count = countIn(values, bin);
      stacked += count;
      return (
        count > 0 &&
        markup`<rect class="${colour}" x="${xOf(bin) + 1}" y="${yOf(stacked)}" width="${xOf(1) - left - 2}" height="${rounded(bottom - yOf(count))}"><title>From ${format(bin * step)} to under ${format((bin + 1) * step)}: ${count} ${name}</title></rect>`
      );
    });
  });
  const shown = groups.filter(({ values }) => values.length > 0);
  const legend = shown.map(({ name, colour }) => markup`<span class="${colour}">${name}</span>`);
  return figure(title, bottom + AXIS, [grid, bars, axis], legend);
}
