import { jest } from '@jest/globals';
import { failure, ok, type CheckGroup, type Diagnosis } from '../../../src/base/diagnosis.ts';
import { checksPart } from '../../../src/web/setup/checklist-page.ts';
import { Checklist } from '../../../src/web/setup/checklist.ts';

const DOWN = failure('It is down.', 'Start it.');

function group(name: string, answers: Diagnosis[], watched?: string[]): CheckGroup & { starts: number } {
  return {
    starts: 0,
    watched,
    start() {
      return { [name]: Promise.resolve(answers[this.starts++]) };
    },
  };
}

afterEach(() => jest.restoreAllMocks());

test('repeats a watched failure until it is mended, and a paid check only when asked', async () => {
  const docker = group('docker', [DOWN, ok('Up.'), ok('Up.')], ['docker']);
  const model = group('model', [DOWN, ok('It answers.')]);
  const checks = new Checklist([docker, model], (text) => text);
  const statuses = async () => (await checks.readSoon()).map(({ finding }) => finding?.status);
  expect(model.starts).toBe(0);
  expect(await statuses()).toEqual(['failed', 'failed']);
  expect(await statuses()).toEqual(['failed', 'failed']);

  for (const minutes of [1, 2]) {
    jest.spyOn(Date, 'now').mockReturnValue(new Date().getTime() + minutes * 60_000);
    expect(await statuses()).toEqual(['ok', 'failed']);
  }
  expect([docker.starts, model.starts]).toEqual([2, 1]);

  checks.reset();
  expect(await statuses()).toEqual(['ok', 'ok']);
});

test('shows a check that throws as failed, without its secrets', async () => {
  const throwing = {
    start: () => ({ model: Promise.reject(new Error('The key sk-1 was refused. Renew sk-1.')) }),
  };
  const [check] = await new Checklist([throwing], (text) => text.replace('sk-1', '[hidden]')).readSoon();
  expect(check.finding).toEqual(failure('The key [hidden] was refused.', 'Renew [hidden].'));
});

test.each([
  [{ docker: DOWN, installations: DOWN, model: undefined }, '1 check failed (docker)'],
  [{ docker: ok('Up.'), model: undefined }, 'Checking.'],
  [{ docker: ok('Up.'), installations: DOWN }, 'install it, then label an issue'],
  [{ docker: ok('Up.'), installations: ok('Serves acme.') }, 'No check failed.'],
])('sums up %j', (findings, words) => {
  const checks = Object.entries(findings).map(([name, finding]) => ({ name, finding }));
  expect(checksPart(checks, {}).source).toContain(words);
});
