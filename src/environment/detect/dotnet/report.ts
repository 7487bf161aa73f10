import { NAME_SEPARATOR, type Report, type TestResult } from '../../test-report.ts';
import { descendants, parseXml, type XmlElement } from '../xml.ts';

const STATUSES: Record<string, TestResult['status']> = {
  Passed: 'passed',
  NotExecuted: 'skipped',
  Inconclusive: 'skipped',
};

/** Reads the TRX file that `dotnet test` writes for one test project and framework. */
export function parseTrx(xml: string): Report {
  const root = parseXml(xml.replace(/^\uFEFF/, ''), 'TestRun');
  if (!root) return { runner: 'dotnet', tests: [], faults: [], complete: false };
  const classes = new Map(
    descendants(root, 'UnitTest').map((test) => [
      test.attribute('id'),
      descendants(test, 'TestMethod')[0]?.attribute('className'),
    ]),
  );
  const tests = descendants(root, 'UnitTestResult')
    // MSTest wraps the rows of a data-driven test in one more result.
    .filter((result) => descendants(result, 'UnitTestResult').length === 0)
    .map((result) => readResult(result, classes.get(result.attribute('testId'))))
    // Tests finish in any order.
    .sort((a, b) => a.name.localeCompare(b.name, 'en'));
  // Not every error here ends the run, since xUnit adds one for each failed test.
  const wasAborted = descendants(root, 'RunInfo').some(
    (info) =>
      /run was aborted|^Testhost process .* exited/i.test(textOf(info, 'Text')) ||
      (info.attribute('outcome') === 'Error' && tests.length === 0),
  );
  return { runner: 'dotnet', tests, faults: [], complete: !wasAborted };
}

function readResult(result: XmlElement, owner = ''): TestResult {
  // xUnit's names start with the class, and those of NUnit and MSTest do not.
  const shown = result.attribute('testName') ?? '';
  const title = shown.startsWith(`${owner}.`) ? shown.slice(owner.length + 1) : shown;
  const status = STATUSES[result.attribute('outcome') ?? ''] ?? 'failed';
  const message =
    status === 'failed' ? `${textOf(result, 'Message')}\n${textOf(result, 'StackTrace')}`.trim() : undefined;
  return { name: [owner, title].filter(Boolean).join(NAME_SEPARATOR), status, message };
}

function textOf(element: XmlElement, name: string): string {
  return descendants(element, name)[0]?.text ?? '';
}
