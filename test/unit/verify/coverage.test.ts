import { mergeCoverage } from '../../../src/verify/ranking/coverage.ts';
import { parseCoverage } from '../../../src/verify/ranking/record-coverage.ts';

const line = (file: string, names: string[], entered: number[]) =>
  `${JSON.stringify({ file, added: names.map((name) => ['m.py', name]), entered })}\n`;

it("joins the workers' coverage, each with its own numbers, up to a damaged line", () => {
  const first = line('a.py', ['f', 'g'], [0, 1]) + line('b.py', [], [1, 7]);
  const second = `${line('a.py', ['h'], [0])}{"file":\n${line('c.py', [], [0])}`;
  expect(parseCoverage([first, second, ''])).toEqual({
    testFiles: ['a.py', 'b.py'],
    functions: [
      ['m.py', 'f', [0]],
      ['m.py', 'g', [0, 1]],
      ['m.py', 'h', [0]],
    ],
  });
  expect(parseCoverage([''])).toBeUndefined();
});

it("replaces a test file's coverage by its newest, and forgets files that are gone", () => {
  const older = parseCoverage([
    line('a.py', ['f'], [0]) + line('b.py', ['g'], [1]) + line('gone.py', [], [0]),
  ]);
  const newer = parseCoverage([line('a.py', ['g'], [0])]);
  expect(mergeCoverage([older, undefined, newer], (path) => path !== 'gone.py')).toEqual({
    testFiles: ['b.py', 'a.py'],
    functions: [['m.py', 'g', [0, 1]]],
  });
});
