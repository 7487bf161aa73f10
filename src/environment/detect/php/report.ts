import { NAME_SEPARATOR, type Report, type TestResult } from '../../test-report.ts';
import { descendants, parseXml, type XmlElement } from '../xml.ts';

/** Reads the JUnit XML of PHPUnit and Pest. They write it at their end, so a fatal error leaves it empty. */
export function parsePhpunit(xml: string): Report {
  const root = parseXml(xml, 'testsuites');
  const tests = root ? descendants(root, 'testcase').map(readCase) : [];
  return { runner: 'phpunit', tests, faults: [], complete: root !== undefined };
}

function readCase(test: XmlElement): TestResult {
  // PHPUnit 9 writes a risky test, such as one with no assertion, as an error, but does not fail for it.
  const problems = test.children.filter(
    (child) => /^(failure|error)$/.test(child.name) && !/\\RiskyTest/.test(child.attribute('type') ?? ''),
  );
  const isSkipped = test.children.some(({ name }) => name === 'skipped' || name === 'warning');
  return {
    name: [test.attribute('class'), test.attribute('name')].filter(Boolean).join(NAME_SEPARATOR),
    // Pest puts the test's title after the file.
    file: test.attribute('file')?.replace(/::.*/s, ''),
    status: problems.length > 0 ? 'failed' : isSkipped ? 'skipped' : 'passed',
    message: problems.map(({ text }) => text).join('\n') || undefined,
  };
}
