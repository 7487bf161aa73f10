import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { officialImageOf } from '../../../src/evaluate/resolve/official-image.ts';
import { fileNameOf } from '../../../src/evaluate/resolve/out-directory.ts';
import { readPredictions } from '../../../src/evaluate/resolve/predictions.ts';
import { timeLeftMs } from '../../../src/evaluate/resolve/progress.ts';
import { wilson } from '../../../src/base/statistics.ts';
import { cloneMissing } from '../../../src/evaluate/tasks/clones.ts';
import { readTasks, taskSchema } from '../../../src/evaluate/tasks/task.ts';
import { createTestFinder } from '../../../src/evaluate/tasks/test-names.ts';
import { serveRepositories } from '../../support/git-server.ts';
import { createRepository, git } from '../../support/git.ts';
import { tempDirectory } from '../../support/temp.ts';

const ROW = { instance_id: 'a__b-1', repo: 'a/b', base_commit: 'abc1234', problem_statement: 'Broken' };
const line = (more = {}) => JSON.stringify({ ...ROW, ...more });

function saved(content: string | Buffer) {
  const path = join(tempDirectory(), 'tasks');
  writeFileSync(path, content);
  return path;
}

test.each([
  ['JSONL with a mark, CRLF and blank lines', `\uFEFF${line()}\r\n\r\n`],
  ['UTF-16', Buffer.from(`\uFEFF${line()}`, 'utf16le')],
  ['a JSON list', JSON.stringify([ROW], null, 2)],
  ['one indented object', JSON.stringify(ROW, null, 2)],
  ['a map by id', JSON.stringify({ 'a__b-1': { ...ROW, instance_id: undefined } })],
  ['nulls', line({ patch: null, version: null, PASS_TO_PASS: null, image: null, test_files: null })],
])('reads %s', async (_, content) => {
  expect(await readTasks(saved(content))).toEqual([
    { ...ROW, version: '', patch: '', test_patch: '', FAIL_TO_PASS: [], PASS_TO_PASS: [] },
  ]);
});

test.each([
  { FAIL_TO_PASS: ['t[a, b]', "it's"] },
  { FAIL_TO_PASS: `["t[a, b]", "it's"]` },
  { FAIL_TO_PASS: `['t[a, b]', "it's"]` },
  { fail_to_pass: "t[a, b]\nit's\n" },
])('reads the list in %j', (given) => {
  expect(taskSchema.parse({ ...ROW, ...given }).FAIL_TO_PASS).toEqual(['t[a, b]', "it's"]);
});

test.each([
  ['', /has no tasks/],
  [`${line()}\n${line()}`, /holds a__b-1 twice/],
  [`${line()}\n{"instance_id": `, /Line 2 of/],
  [`[${line()}, ${line({ repo: '../../etc' })}]`, /Entry 2 of.*owner\/name/s],
  [`[${line()},`, /is not valid.*JSON/],
  [line({ problem_statement: ' ' }), /issue's text.*problem_statement/s],
  [line({ base_commit: '--all' }), /base_commit/],
  [line({ FAIL_TO_PASS: '["a", "b' }), /list of names.*FAIL_TO_PASS/s],
  ['PAR1\0', /Parquet/],
])('refuses %j', async (content, message) => {
  await expect(readTasks(saved(content))).rejects.toThrow(message);
});

test('reads predictions as the official harness takes them, and refuses those for other tasks', async () => {
  const task = taskSchema.parse(ROW);
  const file = saved(JSON.stringify({ 'a__b-1': { model_name_or_path: 'm', model_patch: 'diff\r\n' } }));
  const { name, patchFor } = await readPredictions(file, [task]);
  expect([name, patchFor(task)]).toEqual(['m', 'diff\r\n']);
  await expect(readPredictions(file, [{ ...task, instance_id: 'other' }])).rejects.toThrow(
    /none of the tasks/,
  );
});

test('clones what is missing, and leaves nothing of a clone that fails', async () => {
  const app = createRepository({ a: 'a' });
  const { origin: server } = await serveRepositories({ app });
  const clones = join(tempDirectory(), 'new');
  const tasks = ['owner/gone', 'owner/app'].map((repo) => taskSchema.parse({ ...ROW, repo }));
  const lines: string[] = [];
  const options = {
    clones,
    server,
    signal: new AbortController().signal,
    onProgress: (text: string) => lines.push(text),
  };
  await cloneMissing(tasks, options);
  expect(readdirSync(clones)).toEqual(['owner__app']);
  expect(git(join(clones, 'owner__app'), 'rev-parse', 'HEAD')).toBe(git(app, 'rev-parse', 'HEAD'));
  expect(lines[1]).toMatch(/^Could not clone owner\/gone/);
});

describe('a listed name', () => {
  const find = createTestFinder([
    ...[
      ...['t/test_a.py::test_b[x y]', 't/test_a.py::test_b[z]', 't/test_a.py::test_p[/a/b/c.py]'],
      ...[
        't/test_a.py::Case::test_c',
        't/test_b.py::Case::test_c',
        'app.tests.Case.test_d',
        'test_e.Case.test_e',
      ],
      ...['test/http.js › http › gzip › is read', 'test/http.js › http › zlib › is read'],
      ...['example.com/gin › TestRoute', 'example.com/gin › TestRoute/no_slash', 'com.x.CalcTest › adds'],
    ].map((name) => ({ name })),
    { name: 'app.tests.Case.test_doc', description: 'Keys are  set.' },
  ]);

  test.each([
    ['t/test_a.py::test_b[x', ['t/test_a.py::test_b[x y]']],
    ['t/test_a.py::test_b', ['t/test_a.py::test_b[x y]', 't/test_a.py::test_b[z]']],
    ['t/test_a.py::test_p[/c.py]', ['t/test_a.py::test_p[/a/b/c.py]']],
    ['t/test_a.py::Case::()::test_c', ['t/test_a.py::Case::test_c']],
    ['test_c (t.test_b.Case)', ['t/test_b.py::Case::test_c']],
    ['test_c', ['t/test_a.py::Case::test_c', 't/test_b.py::Case::test_c']],
    ['test_d (app.tests.Case.test_d)', ['app.tests.Case.test_d']],
    ['test_x (app.tests.Case) ... test_d (app.tests.Case)', ['app.tests.Case.test_d']],
    ['tests/test_e.py::Case::test_e', ['test_e.Case.test_e']],
    ['Keys are set.', ['app.tests.Case.test_doc']],
    ['http gzip is read', ['test/http.js › http › gzip › is read']],
    ['http > zlib > is read', ['test/http.js › http › zlib › is read']],
    ['TestRoute', ['example.com/gin › TestRoute']],
    ['TestRoute/no_slash', ['example.com/gin › TestRoute/no_slash']],
    ['com.x.CalcTest#adds', ['com.x.CalcTest › adds']],
    ...[
      't/test_a.py::test_b[x]',
      't/test_z.py::Case::test_c',
      'test_d (app.tests.Other)',
      'gzip',
      'read',
    ].map((name): [string, string[]] => [name, []]),
  ])('%s stands for %j', (listed, names) => {
    expect(find(listed).map(({ name }) => name)).toEqual(names);
  });
});

test("names SWE-bench's image only for SWE-bench's kind of id", () => {
  const imageOf = (more: object) => officialImageOf(taskSchema.parse({ ...ROW, ...more }));
  expect(imageOf({ instance_id: 'PyCQA__flake8-12', repo: 'PyCQA/flake8' })).toBe(
    'swebench/sweb.eval.x86_64.pycqa_1776_flake8-12:latest',
  );
  expect(imageOf({ instance_id: 'secret-7' })).toBeUndefined();
  expect(imageOf({ image_name: 'mirror/one' })).toBe('mirror/one');
});

test('keeps files inside their folder, and apart', () => {
  const names = ['../x', '__/x', '.', 'a b', 'a_b'].map(fileNameOf);
  expect(new Set(names).size).toBe(5);
  for (const name of names) expect(name).toMatch(/^\w[\w.+-]*$/);
});

test.each([
  [81, 263, 0.2553, 0.3662],
  [15, 148, 0.0624, 0.1605],
  [0, 20, 0, 0.1611],
  [1, 29, 0.0061, 0.1718],
])("Wilson's interval for %d of %d", (hits, of, low, high) => {
  expect(wilson(hits, of)).toEqual({ low: expect.closeTo(low, 4), high: expect.closeTo(high, 4) });
});

test('estimates the time left from the tasks that really ran', () => {
  const broken = { cause: 'environment', durationMs: 0, gradingMs: 0 } as const;
  const results = [broken, { cause: 'resolved', durationMs: 90, gradingMs: 10 } as const];
  expect(timeLeftMs([broken], { waiting: 5, runningMs: [], jobs: 2 })).toBeUndefined();
  expect(timeLeftMs(results, { waiting: 5, runningMs: [40, 60], jobs: 2 })).toBe(300);
  expect(timeLeftMs(results, { waiting: 0, runningMs: [20], jobs: 8 })).toBe(80);
});
