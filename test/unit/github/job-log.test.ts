import { failureInLog } from '../../../src/github/intake/checks/job-log.ts';

const stepOf = (command: string, ...output: string[]) => [
  `##[group]Run ${command}`,
  command,
  'env:',
  '  CI: true',
  '##[endgroup]',
  ...output,
];
const logOf = (...steps: string[][]) =>
  steps
    .flat()
    .map((line) => `2026-01-05T10:00:00.1234567Z ${line}\r\n`)
    .join('');
const passes = (from: number) => Array.from({ length: 3000 }, (_, index) => `ok ${from + index} - adds`);
const EXIT = '##[error]Process completed with exit code 1.';

test('only the step that failed is kept, without its environment', () => {
  const log = logOf(
    stepOf('npm ci', 'added 400 packages'),
    stepOf('npm run lint', '\x1b[31msrc/a.js: unused x\x1b[0m', EXIT),
    ['Post job cleanup.'],
  );
  expect(failureInLog(log)).toBe(`Run npm run lint\nsrc/a.js: unused x\n${EXIT}`);
});

test('a failure far above the end of its step is kept, and so is the summary', () => {
  const failure = ['not ok 3001 - splits', '  expected: 334', '  actual: 333'];
  const cut = failureInLog(
    logOf(stepOf('npm test', ...passes(1), ...failure, ...passes(3002), '# fail 1', EXIT)),
  );
  expect(cut).toContain(failure.join('\n'));
  expect(cut).toMatch(/^Run npm test\n\[…\]\nok 2999 [^]*\n\[…\]\nok \d+ [^]*# fail 1\n##\[error\].*$/);
  expect(cut.length).toBeLessThan(8000);
});

test('a later step that fails because of the first does not hide it', () => {
  const log = logOf(
    stepOf('pytest', 'FAILED test_a.py::test_sum', EXIT),
    stepOf('echo done', 'done'),
    stepOf('actions/upload-artifact@v4', '##[error]No files were found'),
  );
  expect(failureInLog(log)).toBe(
    `Run pytest\nFAILED test_a.py::test_sum\n${EXIT}\n\nRun actions/upload-artifact@v4\n##[error]No files were found`,
  );
});

test('a log that marks no error gives its end, even if that is one long line', () => {
  expect(failureInLog(logOf(passes(1), ['The runner has shut down.']))).toMatch(/shut down\.\n$/);
  expect(failureInLog(`${'x'.repeat(50_000)}end\n`)).toMatch(/^\[…\]\nx{3000,4000}end\n$/);
  expect(failureInLog('')).toBe('');
});
