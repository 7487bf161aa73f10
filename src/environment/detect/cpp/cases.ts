// The test cases that one C or C++ program printed.
import { stripVTControlCharacters } from 'node:util';
import { UNFINISHED_MESSAGE, type TestResult } from '../../test-report.ts';
import { descendants, parseXml, type XmlElement } from '../xml.ts';

const GOOGLE_START = /\[ RUN {6}\] (\S+)\r?\n/;
const GOOGLE_END = /\[ +(OK|FAILED|SKIPPED|ERROR) +\] (\S+?),?(?= |\r?$)/gm;
const BOOST_EVENT = /(Entering|Leaving) test (suite|case) "(.*)"|Test case "(.*)" is skipped/g;
const BOOST_FAILURE = /^.*\berror: in ".*/gm;
const UNITY_RESULT = /^(\S+\.c(?:pp)?):\d+:([^:\n]+):(PASS|FAIL|IGNORE)\b:? ?(.*)/gm;
const STATUSES: Record<string, TestResult['status']> = {
  OK: 'passed',
  PASS: 'passed',
  SKIPPED: 'skipped',
  IGNORE: 'skipped',
};

/** Empty when the program uses none of GoogleTest, cmocka, Catch2, doctest, Boost.Test and Unity. */
export function casesIn(output: string): TestResult[] {
  const text = stripVTControlCharacters(output);
  return [...googleCases(text), ...xmlCases(text), ...boostCases(text), ...unityCases(text)];
}

/** cmocka prints the same lines as GoogleTest. */
function googleCases(output: string): TestResult[] {
  const cases: TestResult[] = [];
  const [, ...parts] = output.split(GOOGLE_START);
  for (let index = 0; index < parts.length; index += 2) {
    const [name = '', text = ''] = parts.slice(index, index + 2);
    const end = [...text.matchAll(GOOGLE_END)].find((match) => match[2] === name);
    const status = STATUSES[end?.[1] ?? ''] ?? 'failed';
    const message = end ? text.slice(0, end.index).trim() : `${UNFINISHED_MESSAGE}\n${text.trim()}`;
    cases.push({ name, status, message: status === 'failed' ? message : undefined });
  }
  return cases;
}

/** Reads the XML of Catch2 and doctest case by case, since a crash may cut the document short. */
function xmlCases(output: string): TestResult[] {
  if (!/<Catch(2TestRun)? name=|<doctest binary=/.test(output)) return [];
  const parts = output.split(/(?=<TestCase name=)/).slice(1);
  return parts.flatMap((part): TestResult[] => {
    const opening = /^.*/.exec(part)?.[0] ?? '';
    const end = part.indexOf('</TestCase>');
    const whole = end < 0 ? undefined : parseXml(`${part.slice(0, end)}</TestCase>`, 'TestCase');
    const test = whole ?? parseXml(opening.replace(/\/?>\s*$/, '/>'), 'TestCase');
    if (!test) return [];
    const identity = { name: test.attribute('name') ?? '', file: test.attribute('filename') };
    if (test.attribute('skipped') === 'true') return [{ ...identity, status: 'skipped' }];
    const result = test.children.find(
      ({ name }) => name === 'OverallResult' || name === 'OverallResultsAsserts',
    );
    if (!result) return [{ ...identity, status: 'failed', message: UNFINISHED_MESSAGE }];
    const verdict = result.attribute('success') ?? result.attribute('test_case_success');
    // An older doctest gives only the number of failed assertions.
    const passed = verdict
      ? verdict === 'true'
      : result.attribute('failures') === '0' && descendants(test, 'Exception').length === 0;
    if (!passed) return [{ ...identity, status: 'failed', message: failureIn(test) }];
    return [{ ...identity, status: Number(result.attribute('skips') ?? 0) > 0 ? 'skipped' : 'passed' }];
  });
}

function failureIn(test: XmlElement): string {
  const assertions = descendants(test, 'Expression').map((each) => {
    const [original, expanded] = each.children.map(({ text }) => text);
    return `${each.attribute('filename')}:${each.attribute('line')}: ${each.attribute('type')}(${original}) failed: ${expanded}`;
  });
  const others = ['Exception', 'FatalErrorCondition', 'Failure'].flatMap((name) => descendants(test, name));
  return [...assertions, ...others.map(({ text }) => text)].join('\n');
}

function boostCases(output: string): TestResult[] {
  const cases: TestResult[] = [];
  const path: string[] = [];
  let start: number | undefined;
  for (const { 1: event, 2: unit, 3: name = '', 4: skipped, index } of output.matchAll(BOOST_EVENT)) {
    if (skipped !== undefined) cases.push({ name: skipped, status: 'skipped' });
    else if (event === 'Entering') {
      path.push(name);
      if (unit === 'case') start = index;
    } else {
      if (unit === 'case') {
        const message = output.slice(start, index).match(BOOST_FAILURE)?.join('\n');
        cases.push({ name: path.join('/'), status: message ? 'failed' : 'passed', message });
        start = undefined;
      }
      path.pop();
    }
  }
  if (start !== undefined)
    cases.push({ name: path.join('/'), status: 'failed', message: UNFINISHED_MESSAGE });
  return cases;
}

function unityCases(output: string): TestResult[] {
  return [...output.matchAll(UNITY_RESULT)].map(([, file, name = '', result = '', message]) => ({
    name,
    file,
    status: STATUSES[result] ?? 'failed',
    message: message || undefined,
  }));
}
