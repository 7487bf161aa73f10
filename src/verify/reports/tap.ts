import { Parser, type FinalResults, type Result } from 'tap-parser';
import { stringify } from 'yaml';
import { NAME_SEPARATOR, type Report } from './report.ts';

/** Reads TAP from a command's output. Undefined when there is none. */
export function parseTap(output: string): Report | undefined {
  if (!/^(TAP version \d+|1\.\.\d+)/m.test(output) || !/^(not )?ok\b/m.test(output)) return undefined;
  const report: Report = { runner: 'tap', tests: [], faults: [], complete: true };
  // A script may run several programs, each with a stream of its own.
  for (const stream of output.split(/^(?=TAP version \d+)/m)) {
    if (!/^((not )?ok\b|1\.\.\d|TAP version)/m.test(stream)) continue;
    const parser = new Parser();
    listen(parser, [], report);
    parser.on('complete', ({ plan, count, bailout }: FinalResults) => {
      if (bailout || plan.end === null || plan.end !== count) report.complete = false;
    });
    parser.end(stream);
  }
  return report;
}

function listen(parser: Parser, titles: readonly string[], report: Report): void {
  parser.on('child', (child: Parser) => listen(child, [...titles, child.name], report));
  parser.on('assert', (result: Result) => {
    report.tests.push({
      name: [...titles, result.name || `test ${result.id}`].filter(Boolean).join(NAME_SEPARATOR),
      status: result.skip || result.todo ? 'skipped' : result.ok ? 'passed' : 'failed',
      message: !result.ok && result.diag ? stringify(result.diag) : undefined,
    });
  });
}
