import { markup, type Content, type Html } from '../view/html.ts';

const WIDTH = 400;
const HEIGHT = 170;
const LEFT = 62;
const TOP = 10;
const BOTTOM = 148;

interface Series {
  name: string;
  /** The class that gives its colour. */
  colour: string;
  /** One for each period; null where there is nothing to tell. */
  values: (number | null)[];
  /** For each period, the address of the runs that its value counts. */
  links: string[];
}

interface Chart {
  title: string;
  periods: readonly string[];
  series: readonly Series[];
  format: (value: number) => string;
}

export function stackedChart(chart: Chart): Html {
  const { periods, series, format } = chart;
  const sums = periods.map((_, index) => series.reduce((sum, { values }) => sum + (values[index] ?? 0), 0));
  const most = Math.ceil(Math.max(1, ...sums) / 2) * 2;
  const width = ((WIDTH - LEFT) / periods.length) * 0.8;
  const bars = periods.map((period, index) => {
    let stacked = 0;
    return series.map(({ name, colour, values, links }) => {
      const value = values[index];
      if (!value) return '';
      stacked += value;
      const height = ((BOTTOM - TOP) * value) / most;
      return linked(
        links[index],
        markup`<rect class="${colour}" x="${xOf(index, periods) - width / 2}" y="${yOf(stacked, most)}" width="${width}" height="${height}"><title>${period}, ${name}: ${format(value)}</title></rect>`,
      );
    });
  });
  return frame(chart, most, bars);
}

/** A line joins the periods that have a value. */
export function lineChart(chart: Chart, ceiling?: number): Html {
  const { periods, series, format } = chart;
  const most =
    ceiling ?? (Math.max(0, ...series.flatMap(({ values }) => values.map((value) => value ?? 0))) || 1);
  const lines = series.map(({ name, colour, values, links }) => {
    const points = values.flatMap((value, index) => {
      if (value === null) return [];
      const label = `${periods[index]}, ${name}: ${format(value)}`;
      return { x: xOf(index, periods), y: yOf(value, most), label, link: links[index] };
    });
    return markup`<g class="${colour}"><polyline points="${points.map(({ x, y }) => `${x},${y}`).join(' ')}"/>
${points.map(({ x, y, label, link }) => linked(link, markup`<circle cx="${x}" cy="${y}" r="2.5"><title>${label}</title></circle>`))}</g>`;
  });
  return frame(chart, most, lines);
}

/** The keyboard passes over a chart's hundreds of marks. The table by period has links that it reaches. */
function linked(address: string | undefined, mark: Html): Html {
  return markup`<a href="${address}" tabindex="-1">${mark}</a>`;
}

function frame({ title, periods, series, format }: Chart, most: number, marks: Content): Html {
  const drawn = series.filter(({ values }) => values.some((value) => value !== null));
  if (drawn.length === 0)
    return markup`<figure><figcaption>${title}</figcaption><p class="muted">Nothing to show yet.</p></figure>`;
  const grid = [0, most / 2, most].map(
    (value) =>
      markup`<line x1="${LEFT}" x2="${WIDTH}" y1="${yOf(value, most)}" y2="${yOf(value, most)}"/><text x="${LEFT - 6}" y="${yOf(value, most) + 4}" text-anchor="end">${value === 0 ? 0 : format(value)}</text>`,
  );
  return markup`<figure><figcaption>${title}</figcaption><svg viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="${title}. The figures are in the table by period.">${grid}${marks}
<text x="${LEFT}" y="${HEIGHT - 4}">${periods[0]}</text><text x="${WIDTH}" y="${HEIGHT - 4}" text-anchor="end">${periods.at(-1)}</text></svg>
<p class="legend">${drawn.map(({ name, colour }) => markup`<span class="${colour}">${name}</span>`)}</p></figure>`;
}

function xOf(index: number, periods: readonly string[]): number {
  return Math.round((LEFT + ((WIDTH - LEFT) * (index + 0.5)) / periods.length) * 10) / 10;
}

function yOf(value: number, most: number): number {
  return Math.round((BOTTOM - ((BOTTOM - TOP) * value) / most) * 10) / 10;
}
