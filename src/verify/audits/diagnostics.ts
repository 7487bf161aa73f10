import { countEach, groupBy, takeOne } from '../../base/collections.ts';

const PLACE = /([\w@./-]+\.\w+)(?::\[?(\d+)|\((\d+),\d+\))/;
/** ESLint's default format names the file once, above its findings. */
const UNDER_A_HEADING = /^\s+\d+:\d+\s/;
/** rustc and Ruff put the place on the line after the message. */
const ARROW = /^\s*--> /;
const NOT_AN_ERROR = /^(warning|note|help)\b|(:|\d)\s+(warning|note)\b/;

/** The errors in a linter's or type checker's output, one line each, with their places. */
export function diagnosticsIn(output: string): string[] {
  const found: string[] = [];
  let heading = '';
  let previous = '';
  for (const line of output.split('\n')) {
    if (UNDER_A_HEADING.test(line)) found.push(`${heading}:${line.trim()}`);
    else if (ARROW.test(line)) found.push(`${previous} (${line.replace(ARROW, '')})`);
    else if (PLACE.test(line.slice(0, 500)) && !/^\s*\d*\s*\||^\s+at /.test(line)) found.push(line.trim());
    else if (/^\S/.test(line)) heading = line.trim();
    previous = line.trim();
  }
  return found.filter((line) => !NOT_AN_ERROR.test(line)).map((line) => line.replace(/\s+/g, ' '));
}

/**
 * The errors that `before` lacks. Numbers are ignored, since an edit moves every error below it.
 *
 * @param isWritten Whether the patch wrote that line. Of several errors that read the same, those are the new ones.
 */
export function newDiagnostics(
  before: string,
  after: string,
  isWritten: (path: string, line: number) => boolean = () => false,
): string[] {
  const old = countEach(diagnosticsIn(before).map(keyOf));
  const isOnWrittenLine = (error: string): boolean => {
    const [, path, line, lineInBrackets] = PLACE.exec(error.slice(0, 500)) ?? [];
    return path !== undefined && isWritten(path, Number(line ?? lineInBrackets));
  };
  const errors = diagnosticsIn(after);
  const oldestFirst = [
    ...errors.filter((error) => !isOnWrittenLine(error)),
    ...errors.filter(isOnWrittenLine),
  ];
  return oldestFirst.filter((error) => !takeOne(old, keyOf(error)));
}

/** The files in which some but not all of several errors that read the same are new. Only their lines can tell which. */
export function pathsOfLookAlikes(before: string, after: string): string[] {
  const old = countEach(diagnosticsIn(before).map(keyOf));
  return [...groupBy(diagnosticsIn(after), keyOf)]
    .filter(([key, errors]) => errors.length > (old.get(key) ?? Infinity))
    .flatMap(([, errors]) => errors.flatMap((error) => PLACE.exec(error.slice(0, 500))?.[1] ?? []));
}

function keyOf(error: string): string {
  return error.replace(/(?<![A-Za-z\d])\d+/g, '');
}
