// CTest, Meson and Make report on whole programs. Where a program prints its cases, those are the tests.
import { tryJson } from '../../../base/try-json.ts';
import {
  NAME_SEPARATOR,
  shimExitCode,
  UNFINISHED_MESSAGE,
  type Report,
  type TestResult,
} from '../../test-report.ts';
import { textAt } from '../manifest.ts';
import { descendants, parseXml, type XmlElement } from '../xml.ts';
import { casesIn } from './cases.ts';

const MESSAGE_CHARACTERS = 4000;
/** XML cannot hold the escape character that starts a colour, so CTest writes it out. */
const CTEST_COLOUR = /\[NON-XML-CHAR-0x1B\]\[[\d;]*m/g;
const AUTOMAKE_RESULT = /^(PASS|FAIL|SKIP|XFAIL|XPASS|ERROR): (.+)/gm;
const STATUSES: Record<string, TestResult['status']> = {
  OK: 'passed',
  PASS: 'passed',
  SKIP: 'skipped',
  XFAIL: 'skipped',
  EXPECTEDFAIL: 'skipped',
};

interface Program {
  name: string;
  status: TestResult['status'];
  output: string;
}

/** Reads CTest's JUnit XML. */
export function parseCtest(text: string): Report {
  const root = parseXml(text.replace(/\nfixwright: exit \d+\n$/, ''), 'testsuite');
  const programs = (root ? descendants(root, 'testcase') : []).map((test) => ({
    name: test.attribute('name') ?? '',
    status: statusInCtest(test),
    output: test.children
      .map((child) => child.text || (child.attribute('message') ?? ''))
      .join('\n')
      .replace(CTEST_COLOUR, ''),
  }));
  return reportOn('ctest', programs, root !== undefined && shimExitCode(text) !== undefined);
}

function statusInCtest(test: XmlElement): TestResult['status'] {
  const status = test.attribute('status');
  if (status === 'run') return 'passed';
  // CTest also writes `skipped` for a program that is missing, which it counts as a failure.
  const reason = descendants(test, 'skipped')[0]?.attribute('message') ?? '';
  return status === 'disabled' || reason.startsWith('SKIP_') ? 'skipped' : 'failed';
}

/** Reads Meson's log, which has a line of JSON for each program. */
export function parseMeson(text: string): Report {
  const programs = text.split('\n').flatMap((line): Program[] => {
    const entry = tryJson(line);
    const name = textAt(entry, 'name');
    if (name === undefined) return [];
    const output = ['stdout', 'stderr'].flatMap((stream) => textAt(entry, stream) ?? []).join('\n');
    return [{ name, status: STATUSES[textAt(entry, 'result') ?? ''] ?? 'failed', output }];
  });
  return reportOn('meson', programs, shimExitCode(text) !== undefined);
}

/** Reads the record of one program that Make ran: its name, its output and its exit code. */
export function parseMake(text: string): Report {
  const exitCode = shimExitCode(text);
  const [name = '', ...lines] = text.replace(/\nfixwright: exit \d+\n$/, '').split('\n');
  const printed = lines.join('\n').trim();
  const ending = exitCode === undefined ? UNFINISHED_MESSAGE : `It exited with code ${exitCode}.`;
  const program: Program =
    exitCode === 0
      ? { name, status: 'passed', output: printed }
      : { name, status: 'failed', output: `${printed}\n${ending}` };
  return reportOn('c', [program], exitCode !== undefined);
}

/** Reads what Automake, or any other command, lets its test programs print. */
export function parseProgramOutput(output: string): Report | undefined {
  const tests = /^Testsuite summary for /m.test(output) ? automakeResults(output) : casesIn(output);
  if (tests.length === 0) return undefined;
  const started = output.match(/\[={10}\] .*Running \d+ test/g) ?? [];
  const ended = output.match(/\[={10}\] .*\d+ test.* (ran|run)\./g) ?? [];
  return { runner: 'c', tests, faults: [], complete: started.length === ended.length };
}

function automakeResults(output: string): TestResult[] {
  const results = new Map<string, TestResult>();
  // With VERBOSE, Automake prints a failure a second time.
  for (const [, result = '', line = ''] of output.matchAll(AUTOMAKE_RESULT)) {
    const name = line.replace(/^(\S+) \d+ (- )?/, `$1${NAME_SEPARATOR}`);
    if (!results.has(line)) results.set(line, { name, status: STATUSES[result] ?? 'failed' });
  }
  return [...results.values()];
}

function reportOn(runner: string, programs: readonly Program[], complete: boolean): Report {
  const report: Report = { runner, tests: [], faults: [], complete };
  for (const { name, status, output } of programs) {
    const cases = casesIn(output);
    const message = status === 'failed' ? output.trim().slice(-MESSAGE_CHARACTERS) : undefined;
    const hasFailedCase = cases.some((each) => each.status === 'failed');
    const [first] = cases;
    if (first && cases.length === 1 && output.includes(`Google Test filter = ${first.name}\n`)) {
      // CMake made a program of this one case. Its own name for it may hold a parameter's bytes, which vary.
      report.tests.push({
        name: first.name,
        status: first.status === 'skipped' ? 'skipped' : status,
        message,
      });
    } else if (!first || (status !== 'failed' && hasFailedCase)) {
      // A program that is meant to fail has only its own result.
      report.tests.push({ name, status, message });
    } else {
      report.tests.push(...cases.map((each) => ({ ...each, name: name + NAME_SEPARATOR + each.name })));
      // A sanitizer may fail a program after all its cases have passed.
      if (message !== undefined && !hasFailedCase) report.faults.push({ name, scope: name, message });
    }
  }
  return report;
}
