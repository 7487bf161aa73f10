// Cuts the log of a GitHub Actions job to its failure.
import { stripVTControlCharacters } from 'node:util';
import { head, joinLines, paragraphs, tail } from '../../../base/text.ts';

const SHOWN_BYTES = 8000;
const READ_BYTES = 4 * 2 ** 20;
const MOST_STEPS = 3;
const LINES_BEFORE = 2;
const LINES_AFTER = 15;
const LINE_BYTES = 500;

const ERROR = '##[error]';
const TIMESTAMP = /^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z /gm;
const STEP_START = /^(?=##\[group\]Run )/m;
/** A step opens with its command, and then a group that holds its script and environment. */
const STEP_HEADER = /^##\[group\](Run .*)\n[^]*?^##\[endgroup\]\n/m;
/** How the runner, test runners and compilers begin the report of a failure. */
const FAILURE =
  /^\s*(##\[error\]|not ok |(--- )?FAIL(ED)?\b|ERROR\b|Traceback |E {3}|[●✖✗] |panic: |thread .* panicked)|\berror(\[\w+\]| TS\d+)?: /;

/** The steps that failed, without the setup before them and the clean-up after. */
export function failureInLog(log: string): string {
  const text = stripVTControlCharacters(tail(upToLastError(log), READ_BYTES))
    .replace(/\r$/gm, '')
    .replace(TIMESTAMP, '');
  const failed = text.split(STEP_START).filter((step) => step.includes(ERROR));
  const steps = failed.length > 0 ? failed.slice(0, MOST_STEPS) : [text];
  return paragraphs(...steps.map((step) => cutStep(upToLastError(step), SHOWN_BYTES / steps.length)));
}

function upToLastError(text: string): string {
  const error = text.lastIndexOf(ERROR);
  const lineEnd = error < 0 ? -1 : text.indexOf('\n', error);
  return lineEnd < 0 ? text : text.slice(0, lineEnd);
}

/** A long step keeps its end, which has the summary, and the first failures, which may be far above it. */
function cutStep(step: string, bytes: number): string {
  const [header = '', command = ''] = STEP_HEADER.exec(step) ?? [];
  const output = step.replace(header, '');
  const shownCommand = head(command, LINE_BYTES);
  if (Buffer.byteLength(output) <= bytes) return joinLines(shownCommand, output);

  const end = tail(output, Math.floor(bytes / 2)).replace(/^.*\n(?=.)/, '');
  const failures = aroundFailures(output.slice(0, -end.length).split('\n'));
  return joinLines(shownCommand, head(failures, Math.floor(bytes / 2)), '[…]', end);
}

function aroundFailures(lines: readonly string[]): string {
  const kept: string[] = [];
  let next = 0;
  for (const [index, line] of lines.entries()) {
    if (!FAILURE.test(line.slice(0, LINE_BYTES))) continue;
    const first = Math.max(next, index - LINES_BEFORE);
    if (first > next) kept.push('[…]');
    next = index + LINES_AFTER + 1;
    kept.push(...lines.slice(first, next).map((shown) => head(shown, LINE_BYTES)));
  }
  return kept.join('\n');
}
