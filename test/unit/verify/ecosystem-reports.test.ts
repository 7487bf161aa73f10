// What the runners that CI does not install wrote for the sample projects.
import { readFileSync } from 'node:fs';
import { ECOSYSTEMS } from '../../../src/environment/detect/choose-project.ts';
import { parseProgramOutput } from '../../../src/environment/detect/cpp/report.ts';
import { parseEvents } from '../../../src/verify/suites/reports/events.ts';
import { mergeReports } from '../../../src/verify/suites/reports/merge.ts';
import { SAMPLES } from '../../support/ecosystems/samples.ts';

const PLACES = {
  work: '/sandbox/repo',
  project: '/sandbox/repo',
  home: '/sandbox/home',
  harness: '/sandbox/harness',
};

const fixture = (name: string) =>
  readFileSync(new URL(`../../fixtures/reports/${name}`, import.meta.url), 'utf8');

function read(name: string, text = fixture(name)) {
  const extension = name.split('.').at(-1) ?? '';
  const parse = ECOSYSTEMS.map(({ reporter }) => reporter?.parsers?.[extension]).find(Boolean) ?? parseEvents;
  return mergeReports([parse(text)], PLACES);
}

const recordings = Object.values(SAMPLES).flatMap(({ recorded, results }) =>
  recorded ? { recorded, results } : [],
);

describe.each(recordings)('$recorded', ({ recorded, results }) => {
  it('gives each test, and a message for each failure', () => {
    const { tests, faults, complete } = read(recorded);
    expect({ faults, complete }).toEqual({ faults: [], complete: true });
    expect(Object.fromEntries(tests.map(({ name, status }) => [name, status]))).toEqual(
      Object.fromEntries(Object.entries(results).map(([name, result]) => [name, result.split(' ')[0]])),
    );
    expect(tests.filter(({ status, message }) => status === 'failed' && !message)).toEqual([]);
  });

  it('is incomplete when it is cut short', () => {
    const text = fixture(recorded);
    expect(read(recorded, text.slice(0, text.length / 2)).complete).toBe(false);
  });
});

test('a .NET run whose test host did not start is incomplete', () => {
  expect(read('dotnet-no-host.trx')).toMatchObject({ tests: [], complete: false });
});

test("Automake's output gives each program once", () => {
  const { tests = [], complete } = parseProgramOutput(fixture('automake.txt')) ?? {};
  expect(complete).toBe(true);
  expect(tests.map(({ name, status }) => `${name} ${status}`)).toEqual([
    'test_sum passed',
    'test_sign failed',
    'test_later skipped',
  ]);
});
