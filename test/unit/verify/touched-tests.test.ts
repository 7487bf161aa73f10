import { diagnosticsIn, pathsOfLookAlikes } from '../../../src/verify/audits/diagnostics.ts';
import { findTouchedTests } from '../../../src/verify/changes/touched-tests.ts';

function touched(beforeText: string, [from, to]: readonly string[], names: string[]) {
  const afterText = beforeText.replace(from ?? '', to ?? '');
  expect(afterText).not.toBe(beforeText);
  const change = { path: 'f', role: 'test', isNew: false, beforeText, afterText } as const;
  const tests = names.map((name) => ({ name, status: 'passed' }) as const);
  return findTouchedTests(change, tests)
    .map(({ name }) => /(\w+)(\[.*)?$/.exec(name)?.[1]?.replace('test_', ''))
    .join(' ');
}

describe('the tests that an edit touches', () => {
  const PYTHON = `from calc import add

LIMIT = 3

@pytest.mark.parametrize("n", [
    1,
])
def test_a(n):
    assert add(n, 0) == n

class TestMore:
    def setup_method(self):
        self.x = 1

    def test_b(
        self,
    ):
        assert add(self.x, 1) == 2

    def test_c(self):
        assert add(1, 2) == LIMIT
`;
  const PYTHON_TESTS = [
    'f.py::test_a[1]',
    'f.py::TestMore::test_b',
    'f.py::TestMore::test_c',
    'f.py::test_new',
  ];
  const ALL = 'a b c new';

  it.each([
    ['a new test', ['class T', 'def test_new():\n    assert add(0, 0) == 0\n\nclass T'], 'new'],
    ['an assertion added to an old test', ['== 2\n', '== 2\n        assert 1\n'], 'b'],
    ['a removed assertion', ['        assert add(1, 2) == LIMIT\n', ''], 'c'],
    ['a row of parameters', ['    1,\n', '    1,\n    2,\n'], 'a'],
    ['the setup of a class', ['x = 1', 'x = 2'], 'b c'],
    ['a widened import', ['import add', 'import add, sub'], ''],
    ['a new helper, and a comment', ['LIMIT = 3\n', 'LIMIT = 3\n# Why.\ndef helper():\n    return 1\n'], ''],
    ['an import from elsewhere', ['from calc', 'from maths'], ALL],
    ['an import from a submodule', ['from calc', 'from calc.legacy'], ALL],
    ['another function under the old name', ['import add', 'import plus as add'], ALL],
    ['an import that hides the old one', ['import add\n', 'import add\nfrom old import add\n'], ALL],
    ['a wildcard', ['import add\n', 'import add\nfrom old import *\n'], ALL],
    ['a new import', ['from calc', 'import os.path\nfrom calc'], ''],
    ['an import that grows to several lines', ['import add', 'import (  # noqa\n    add,\n    sub,\n)'], ''],
    ['a constant', ['LIMIT = 3', 'LIMIT = 4'], ALL],
    [
      'a fixture for all',
      ['LIMIT = 3\n', 'LIMIT = 3\n@fixture(autouse=True)\ndef fresh():\n    reset()\n'],
      ALL,
    ],
    ['a statement', ['LIMIT = 3\n', 'LIMIT = 3\ncalc.strict = False\n'], ALL],
  ])('in Python: %s', (_, edit, expected) => {
    expect(touched(PYTHON, edit, PYTHON_TESTS)).toBe(expected);
  });

  const SCRIPT = `import {
  add,
} from './calc.js';
const { reset } = require('./state');
describe('calc', () => {
  beforeEach(() => reset(1));
  it('adds a', () => {
    expect(add(1)).toBe(1);
  });
  it('adds b', () => expect(add(2)).toBe(2));
});
test('c', () => {});
`;
  it.each([
    [
      'a new test',
      ["  it('adds b'", "  it('new', () => {\n    expect(1).toBe(1);\n  });\n  it('adds b'"],
      'new',
    ],
    ['an expected value', ['toBe(1)', 'toBe(9)'], 'a'],
    ['a widened import', ['  add,\n', '  add,\n  sub,\n'], ''],
    ['a widened `require`', ['{ reset }', '{ reset, undo }'], ''],
    ['an import from elsewhere', ['./calc.js', './calc/old.js'], 'a b c new'],
    ['a hook', ['reset(1)', 'reset(2)'], 'a b new'],
  ])('in JavaScript: %s', (_, edit, expected) => {
    const names = ['calc › adds a', 'calc › adds b', 'c', 'calc › new'].map((title) => `f.js › ${title}`);
    expect(touched(SCRIPT, edit, names)).toBe(expected);
  });
});

it('needs written lines only for the files where some of several equal errors are new', () => {
  const before = 'a.py:1: unused\nb.py:1: unused\n';
  const after = 'a.py:1: unused\na.py:5: unused\nb.py:2: unused\nc.py:1: unused\nc.py:2: unused\n';
  expect(diagnosticsIn(after)).toHaveLength(5);
  expect(new Set(pathsOfLookAlikes(before, after))).toEqual(new Set(['a.py']));
});
