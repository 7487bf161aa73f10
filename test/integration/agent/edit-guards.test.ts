import { editingActions } from '../../../src/agent/actions/sets.ts';
import { viewAction } from '../../../src/agent/actions/view.ts';
import type { Workspace } from '../../../src/worktree/workspace.ts';
import { createEnvironment } from '../../support/environment.ts';
import { changedPaths, sh } from '../worktree/workspace-steps.ts';

const LONG_LINE = Array.from({ length: 185 }, (_, index) => `${index + 100},`).join('');
/** "# 温度 ソ" and "unit = C". The second byte of ソ is that of a backslash. */
const SHIFT_JIS = Buffer.from('232089b7937820835c0a756e6974203d20430a', 'hex');

const FILES = {
  '.gitattributes':
    '*.psd filter=lfs\n*.sjis working-tree-encoding=SHIFT-JIS\n*.ps1 working-tree-encoding=UTF-16\n*.rc working-tree-encoding=UTF-16LE\n',
  '.gitignore': '*.key\nbuild/\n',
  '.github/workflows/ci.yml': 'on: push\n',
  'README.md': 'one\n',
  'OLD.md': 'one\n',
  'vendor/a.txt': 'one\n',
  'long.txt': `${LONG_LINE}\nend\n`,
  'japanese.txt': SHIFT_JIS,
  'plain.sjis': 'one\n',
  'price.txt': 'first\ntotal: 5\u00a0kg of flour\n',
  'data.json': '{\n  "a": 1\n}\n',
};

let workspace: Workspace;
let act: (name: string, args: object) => Promise<string>;

beforeAll(async () => {
  const { open, config } = await createEnvironment({
    files: FILES,
    config: { protectedPaths: ['vendor', '*.key'] },
  });
  workspace = await open();
  const workspaceAccess = {
    limits: config.limits,
    signal: new AbortController().signal,
    use: <Result>(work: (opened: Workspace) => Promise<Result>) => work(workspace),
  };
  const actions = [viewAction(workspaceAccess), ...editingActions(workspaceAccess)];
  act = async (name, args) =>
    (await actions.find(({ spec }) => spec.name === name)!.run(JSON.stringify(args))).output;
});

afterEach(() => sh(workspace, 'git checkout -q .; git clean -fdxq'));

/** Has each editing action write the line, over `old` in the first line where it replaces text. */
async function throughEveryAction(path: string, old: string, line: string) {
  return [await act('edit', { path, old, new: line }), await act('create', { path, content: `${line}\n` })];
}

const bothTimes = (words: string) => Array(2).fill(expect.stringContaining(words));
const hex = (path: string) => sh(workspace, `od -An -v -tx1 ${path} | tr -d ' \\n'`);

test('a long line is not written back as it was shown, and a part of it can be edited', async () => {
  const [, shown = ''] = /^1\|(.*)/m.exec(await act('view', { path: 'long.txt' })) ?? [];
  expect(await throughEveryAction('long.txt', 'end', shown)).toEqual(bothTimes('cut for display'));
  expect(await act('edit', { path: 'long.txt', old: shown, new: 'x' })).toContain('cut for display');
  expect(await act('create', { path: 'copy.txt', content: shown })).toContain('cut for display');
  expect(await changedPaths(workspace)).toEqual([]);
  await act('edit', { path: 'long.txt', old: '101,', new: '' });
  expect(await sh(workspace, 'head -1 long.txt')).toBe(LONG_LINE.replace('101,', ''));
});

test('a file in a legacy encoding takes no new character beyond ASCII, and no edit of half a character', async () => {
  const path = 'japanese.txt';
  expect(await throughEveryAction(path, '= C', '= °C')).toEqual(bothTimes('U+00B0 (°)'));
  expect(await act('edit', { path, old: '\\', new: '/' })).toContain('inside a character');
  await act('edit', { path, old: '= C', new: '= K' });
  expect(await hex(path)).toBe(SHIFT_JIS.toString('hex').replace(/430a$/, '4b0a'));
});

test('the encoding that .gitattributes declares is written, or the edit is refused', async () => {
  expect(await throughEveryAction('plain.sjis', 'one', '°')).toEqual(bothTimes('SHIFT-JIS'));
  expect(await act('create', { path: 'a.rc', content: 'x\n' })).toContain('UTF-16LE');
  await act('create', { path: 'a.ps1', content: '°\n' });
  expect(await hex('a.ps1')).toBe('fffeb0000a00');
  expect(await changedPaths(workspace)).toEqual(['a.ps1']);
});

test.each([
  ['new.py', '#!/bin/python\n# -*- coding: latin-1 -*-\n# X\n', 'latin1'],
  ['new.xml', '<?xml version="1.0" encoding="ISO-8859-1"?>\n<a>X</a>\n', 'latin1'],
  ['new.py', '# coding: utf-8\n# X\n', 'utf8'],
  ['new.md', '# Decoding: latin-1\nX\n', 'utf8'],
] as const)('%s with %j is written as %s', async (path, content, encoding) => {
  await act('create', { path, content });
  await act('edit', { path, old: 'X', new: '° Y' });
  await act('edit', { path, old: ' Y', new: ' é' });
  expect(await hex(path)).toBe(Buffer.from(content.replace('X', '° é'), encoding).toString('hex'));
});

test.each(['latin-1', 'shift_jis'])('a file that declares %s takes no euro sign', async (name) => {
  await act('create', { path: 'new.rb', content: `# encoding: ${name}\n# X\n` });
  expect(await act('edit', { path: 'new.rb', old: 'X', new: '€' })).toMatch(/^Nothing changed.*U\+20AC/);
});

test('a character that only looks like the one in `old` is named', async () => {
  expect(await act('edit', { path: 'price.txt', old: 'total: 5 kg of flour', new: 'x' })).toContain(
    'Line 2 has U+00A0 (no-break space), and `old` does not.',
  );
});

test('an edit that breaks a data file is refused once', async () => {
  expect(await throughEveryAction('data.json', '"a": 1', '"b": 2,,')).toEqual(
    bothTimes('syntax error to data.json'),
  );
  expect(await changedPaths(workspace)).toEqual([]);
  expect(await act('edit', { path: 'data.json', old: '"a": 1', new: '"b": 2,,' })).toMatch(/^Edited/);
});

test('a file that no patch may change is refused at once, by whatever path it is reached', async () => {
  expect(await throughEveryAction('.github/workflows/ci.yml', 'push', 'a: b')).toEqual(
    bothTimes('Actions workflows'),
  );
  await sh(workspace, 'ln -s .github/workflows flows; ln -s flows/new.yml link');
  const refused = {
    [`${workspace.sandbox.paths.work}/vendor/../.github/fixwright.yml`]: 'judged',
    'flows/ci.yml': 'Actions workflows',
    link: 'Actions workflows',
    'vendor/a.txt': 'protects it (vendor)',
    '.gitmodules': 'submodules',
    'art/new.psd': 'LFS',
    'src/nul.txt': 'for a device',
    'Readme.md': 'differs from README.md',
    'Vendor2/../.GITHUB/a': 'differs from .github',
  };
  for (const [path, words] of Object.entries(refused))
    expect(await act('create', { path, content: 'a: b\n' })).toContain(words);
  expect(await changedPaths(workspace)).toEqual(['flows', 'link']);
});

test('what stays out of the patch, and a rename by letter case, are not refused', async () => {
  await sh(workspace, 'rm OLD.md; mkdir build');
  for (const path of ['Old.md', 'BUILD', 'test.key', 'build/nul', '~/nul', '.git/info/notes'])
    expect(await act('create', { path, content: 'x\n' })).toMatch(/^Created/);
});
