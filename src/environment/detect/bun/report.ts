import { posix } from 'node:path';
import { NAME_SEPARATOR, type Fault, type Report, type TestResult } from '../../test-report.ts';
import { parseXml, type XmlElement } from '../xml.ts';

const XML_FOLLOWS = '\nfixwright: junit\n';
const FILE_HEADING = /^(?:::group::)?(\S.*\.[cm]?[jt]sx?):$/m;
const RESULT_LINE = /^\((pass|fail|skip|todo)\) (.*?)(?: \[[\d.]+m?s\])?$/m;
const UNHANDLED_ERROR = /^# Unhandled error between tests\n-+\n([^]*?)\n-{5,}$/m;

/**
 * Reads the folder in which `bun test` ran, its output and its JUnit XML. The XML has the results, but only the output
 * has the failures' messages and the files that did not load.
 */
export function parseBunTest(text: string): Report {
  const end = text.lastIndexOf(XML_FOLLOWS);
  const root = end < 0 ? undefined : parseXml(text.slice(end + XML_FOLLOWS.length), 'testsuites');
  const folder = text.slice(0, text.indexOf('\n'));
  const outputs = outputByFile(end < 0 ? text : text.slice(0, end));
  const tests = (root?.children ?? []).flatMap((suite) => {
    const file = suite.attribute('file') ?? suite.attribute('name') ?? '';
    return readSuite(suite, [], posix.join(folder, file), messagesIn(outputs.get(file) ?? ''));
  });
  const faults = [...outputs].flatMap(([name, output]): Fault[] => {
    const file = posix.join(folder, name);
    const message = UNHANDLED_ERROR.exec(output)?.[1];
    return message === undefined ? [] : [{ name: file, scope: file, file, message }];
  });
  return { runner: 'bun', tests, faults, complete: /^Ran \d+ tests? across/m.test(text) };
}

function readSuite(
  suite: XmlElement,
  outer: readonly string[],
  file: string,
  messages: ReadonlyMap<string, string>,
): TestResult[] {
  return suite.children.flatMap((child): TestResult[] => {
    const titles = [...outer, child.attribute('name') ?? ''];
    if (child.name === 'testsuite') return readSuite(child, titles, file, messages);
    // Newer releases also list an error outside the tests as a test. It is read from the output, as a fault.
    if (child.name !== 'testcase' || child.attribute('name') === '(unhandled error)') return [];
    const has = (name: string): boolean => child.children.some((each) => each.name === name);
    const status = has('failure') || has('error') ? 'failed' : has('skipped') ? 'skipped' : 'passed';
    return [
      {
        name: [file, ...titles].join(NAME_SEPARATOR),
        file,
        status,
        message: messages.get(titles.join(' > ')),
      },
    ];
  });
}

function outputByFile(output: string): Map<string, string> {
  const outputs = new Map<string, string>();
  const [, ...parts] = output.split(FILE_HEADING);
  for (let index = 0; index < parts.length; index += 2) {
    const file = parts[index] ?? '';
    outputs.set(file, (outputs.get(file) ?? '') + parts[index + 1]);
  }
  return outputs;
}

/** Bun prints a failure's error before the line with its result. */
function messagesIn(output: string): Map<string, string> {
  const messages = new Map<string, string>();
  const parts = output.split(RESULT_LINE);
  for (let index = 0; index + 2 < parts.length; index += 3) {
    const [before = '', result, title = ''] = parts.slice(index, index + 3);
    if (result === 'fail' && !messages.has(title)) messages.set(title, before.trim());
  }
  return messages;
}
