import { createHash } from 'node:crypto';
import type { Files } from '../../support/git.ts';
import { bash, call, create, edit, step } from '../../support/replies.ts';
import { GIVE_UP, solveWith } from '../../support/solve.ts';

/** The result of each call, made in one step. */
async function resultsOf(files: Files, ...calls: ReturnType<typeof call>[]) {
  return (await solveWith([step(...calls), GIVE_UP], { files })).results.slice(0, -1);
}

const numbered = (count: number, word = 'line') =>
  Array.from({ length: count }, (_, index) => `${word} ${index + 1}\n`).join('');
const hex = (path: string) => bash(`od -An -v -tx1 '${path}' | tr -d ' \\n'`);
const blobId = (path: string) => bash(`git hash-object --no-filters '${path}'`);
const blobIdOf = (bytes: Buffer) =>
  createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex');

test('view shows a numbered window and how to go on', async () => {
  const files = {
    'long.txt': numbered(450),
    'empty.txt': '',
    'image.png': Buffer.from([137, 0, 1]),
    'wide.txt': 'x'.repeat(2000),
  };
  const view = (args: object) => call('view', args);
  const [first, window, past, empty, binary, wide, directory, missing] = await resultsOf(
    files,
    view({ path: 'long.txt' }),
    view({ path: 'long.txt', line: '449', count: null }),
    view({ path: 'long.txt', line: 451 }),
    view({ path: 'empty.txt' }),
    view({ path: 'image.png' }),
    view({ path: 'wide.txt' }),
    view({ path: 'src' }),
    view({ path: 'lib/split.js' }),
  );
  expect(first).toMatch(
    /^long\.txt, lines 1-100 of 450\n1\|line 1\n[^]*\n100\|line 100\n\[350 more lines; continue at line 101\]$/,
  );
  expect(window).toBe('long.txt, lines 449-450 of 450\n449|line 449\n450|line 450');
  expect([past, empty, binary, directory]).toEqual([
    'long.txt has only 450 lines.',
    'empty.txt is empty.',
    'image.png is binary (3 bytes).',
    'split.js',
  ]);
  expect(wide).toContain('[1500 more characters]');
  expect(missing).toBe('lib/split.js does not exist. Did you mean src/split.js?');
});

test('search groups by file, caps, and skips what is ignored', async () => {
  const files = {
    'many.txt': numbered(500, 'needle'),
    'src/one.py': '  a needle(\n',
    '.gitignore': 'out/\n',
  };
  const search = (args: object) => call('search', args);
  const [, capped, glob, literal, inFile, none, missing, , withoutGit] = await resultsOf(
    files,
    bash('mkdir -p out node_modules/x; echo needle > out/a; echo needle > node_modules/x/a'),
    search({ pattern: 'needle' }),
    search({ pattern: 'NEED\\w+', glob: '*.py', ignoreCase: true }),
    search({ pattern: 'needle(' }),
    search({ pattern: 'needle 500', path: 'many.txt' }),
    search({ pattern: '--absent' }),
    search({ pattern: 'needle', path: 'absent' }),
    bash('rm -rf .git'),
    search({ pattern: 'needle', path: 'src' }),
  );
  expect(capped).toMatch(
    /^501 matches in 2 files\nmany\.txt \(30 of 500 shown\)\n1\|needle 1\n[^]*src\/one\.py\n1\| {2}a needle\(\n\[Narrow/,
  );
  for (const result of [glob, literal, withoutGit])
    expect(result).toBe('1 match in 1 file\nsrc/one.py\n1|  a needle(');
  expect([inFile, none, missing]).toEqual([
    '1 match in 1 file\nmany.txt\n496|needle 496\n497|needle 497\n498|needle 498\n499|needle 499\n500|needle 500',
    'No matches.',
    'absent does not exist.',
  ]);
});

test('search reaches ignored and outside folders when they are named', async () => {
  const [, installed, ignored, outside] = await resultsOf(
    { '.gitignore': 'node_modules\nout\n' },
    bash('for d in node_modules/x out ~/lib; do mkdir -p $d; echo needle > $d/a; done'),
    ...['node_modules/x', 'out', '~/lib'].map((path) => call('search', { pattern: 'needle', path })),
  );
  expect([installed, ignored]).toEqual(
    ['node_modules/x/a', 'out/a'].map((path) => `1 match in 1 file\n${path}\n1|needle`),
  );
  expect(outside).toMatch(/^1 match in 1 file\n\/.*\/lib\/a\n1\|needle$/);
});

test('edit shows the result, and changes nothing on an ambiguous or absent match', async () => {
  const [done, ambiguous, near, all, after] = await resultsOf(
    { 'a.py': 'def f():\n    x = 1\n    return x\n\ndef g():\n    x = 1\n' },
    edit('a.py', 'return x', 'return "$&"'),
    edit('a.py', 'x = 1', 'x = 2'),
    edit('a.py', 'def g():\n  x = 1', 'pass'),
    call('edit', { path: 'a.py', old: 'x = 1', new: 'x = 3', all: true }),
    bash('cat a.py'),
  );
  expect(done).toBe('Edited a.py. It now reads:\n1|def f():\n2|    x = 1\n3|    return "$&"\n4|\n5|def g():');
  expect(ambiguous).toContain('occurs 2 times in a.py (lines 2, 6)');
  expect(near).toContain('The closest text is:\n4|\n5|def g():\n6|    x = 1');
  expect(all).toContain('in 2 places');
  expect(after).toBe('def f():\n    x = 3\n    return "$&"\n\ndef g():\n    x = 3');
});

test('edit keeps every other byte of a file', async () => {
  const forms: Record<string, (text: string) => Buffer> = {
    crlf: (text) => Buffer.from(text.replaceAll('\n', '\r\n')),
    mixed: (text) => Buffer.from(text.replace('\n', '\r\n')),
    bom: (text) => Buffer.from(`\ufeff${text}`),
    latin1: (text) => Buffer.from(text, 'latin1'),
    utf16: (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le'),
    control: (text) => Buffer.from(`\x01\x7f%s\\n${text}\n\n`),
    long: (text) => Buffer.from(text + 'é'.repeat(9000)),
    unterminated: (text) => Buffer.from(text.trimEnd()),
  };
  const names = Object.keys(forms);
  const files = Object.fromEntries(names.map((name) => [name, forms[name]!('café\nold\nend\n')]));
  const results = await resultsOf(
    files,
    ...names.map((name) => edit(name, 'café\nold\n', 'café\nnéw\nmore\n')),
    ...names.map(blobId),
  );
  expect(results.slice(names.length)).toEqual(
    names.map((name) => blobIdOf(forms[name]!('café\nnéw\nmore\nend\n'))),
  );
});

test('edit refuses a character that the encoding lacks', async () => {
  const [result, bytes] = await resultsOf(
    { latin: Buffer.from('é\n', 'latin1') },
    edit('latin', 'é', '€'),
    hex('latin'),
  );
  expect([result, bytes]).toEqual([expect.stringContaining('lacks a character'), 'e90a']);
});

test('create makes folders, keeps the endings of a file that it replaces, and says when the file is ignored', async () => {
  const results = await resultsOf(
    { 'dos.txt': 'a\r\n', '.gitignore': '*.log\n' },
    create('deep/er/new.txt', 'one\ntwo\n'),
    create('dos.txt', 'b\n'),
    hex('dos.txt'),
    create('debug.log', 'x'),
    create('src', 'x'),
  );
  expect(results).toEqual([
    'Created deep/er/new.txt (2 lines).',
    'Replaced dos.txt (1 line).',
    '620d0a',
    'Created debug.log (1 line). It is ignored, so it will not be part of the patch.',
    'src is a directory.',
  ]);
});

test('a long output is shown by its ends, and the rest can be viewed and searched', async () => {
  const { results } = await solveWith([
    step(bash("seq -f 'row %g' 20000; exit 2")),
    ({ messages }) => {
      const [, path, line] = /are in (\S+); view it from line (\d+)/.exec(messages.at(-1)!.text)!;
      return step(call('view', { path, line, count: 2 }), call('search', { pattern: '^row 12345$', path }));
    },
    step(bash('git status --short')),
    GIVE_UP,
  ]);
  const [shown = '', viewed, found, status] = results;
  expect(shown).toMatch(/^row 1\n[^]*\nrow 20000\n+\[The output's 20,000 lines .*\n\[exit code 2\]$/);
  expect(shown.length).toBeLessThan(10_100);
  const lastWhole = Number(/row (\d+)\n.*\n\[… /.exec(shown)![1]);
  expect(viewed).toContain(`\n${lastWhole + 1}|row ${lastWhole + 1}\n`);
  expect(found).toContain('12345|row 12345');
  expect(status).toBe('[exit code 0, no output]');
});

test('bash runs a program as one action, and reports exit codes and deadlines', async () => {
  const results = await resultsOf(
    {},
    bash("node <<'END'\nfor (const name of ['a', 'b']) console.log(name.repeat(2))\nEND"),
    bash('echo bad >&2; exit 3'),
    bash('true'),
    call('bash', { command: 'echo started; sleep 60', seconds: 1 }),
  );
  expect(results).toEqual([
    'aa\nbb',
    'bad\n[exit code 3]',
    '[exit code 0, no output]',
    expect.stringMatching(/^started\n\[timed out after 1 s/),
  ]);
});
