import { compareParses } from '../../../src/agent/checks/compare-parses.ts';
import type { Files } from '../../support/git.ts';
import { bash, call, create, edit, step } from '../../support/replies.ts';
import { GIVE_UP, solveWith } from '../../support/solve.ts';

/** Makes the calls in one step, and gives each result under its call's key. */
async function resultsOf<Key extends string>(files: Files, calls: Record<Key, ReturnType<typeof call>>) {
  const { results } = await solveWith([step(...Object.values<ReturnType<typeof call>>(calls)), GIVE_UP], {
    files,
  });
  return Object.fromEntries(Object.keys(calls).map((key, at) => [key, results[at]])) as Record<Key, string>;
}

const CART = `import math

class Cart:
    def total(self):
        # total is in cents
        return math.floor(1.5)

class Bill:
    def total(self):
        return Cart().total()
`;

test('definition and search follow the work tree, and reach dependencies', async () => {
  const got = await resultsOf(
    {
      'shop/cart.py': CART,
      'docs/cart.md': 'Call `total`.\n',
      'gone.py': 'def total(): pass\n',
      '.gitignore': 'node_modules\n.venv\n',
    },
    {
      moved: edit('shop/cart.py', 'import math', '# One more line\nimport math'),
      changed: bash(
        `rm gone.py; echo 'export const pay = (cart) => cart.total();' > pay.ts
        mkdir -p node_modules/left-pad/dist .venv/lib/python3/site-packages/my_lib
        echo dist > node_modules/left-pad/.gitignore
        echo 'function total() {}' > node_modules/left-pad/dist/index.js
        echo 'Pads a total.' > node_modules/left-pad/README.md
        echo 'def total(): pass' > .venv/lib/python3/site-packages/my_lib/core.py`,
      ),
      qualified: call('definition', { name: 'Bill.total()' }),
      both: call('definition', { name: 'total' }),
      imported: call('definition', { name: 'floor' }),
      absent: call('definition', { name: 'nowhere' }),
      uses: call('definition', { name: 'total', path: 'pay.ts' }),
      installed: call('definition', { name: 'total', dependency: 'My-Lib' }),
      searched: call('search', { pattern: 'total', dependency: 'left-pad' }),
      unknown: call('search', { pattern: 'total', dependency: 'not-installed-here' }),
    },
  );
  expect(got.qualified).toBe(
    'shop/cart.py:10-11 Bill.total\n10|    def total(self):\n11|        return Cart().total()',
  );
  expect(got.both.match(/^\S+:\d.*/gm)).toEqual([
    'shop/cart.py:5-7 Cart.total',
    'shop/cart.py:10-11 Bill.total',
  ]);
  expect(got.imported).toMatch(
    /^No definition of floor[^]*7\|return math.floor\(1.5\) {2}\[in Cart.total\]$/,
  );
  expect(got.absent).toBe('nowhere does not occur in the repository.');
  expect(got.uses).toMatch(/\n1 line in 1 file\npay.ts\n1\|export const pay/);
  expect(got.installed).toMatch(/site-packages\/my_lib\/core.py:1 total\n1\|def total/);
  expect(got.searched).toMatch(/^2 matches in 2 files\n.*README.md\n.*\n.*left-pad\/dist\/index.js\n/);
  expect(got.unknown).toContain('No installed package named not-installed-here');
});

test('an edit that adds a syntax error is refused, unless it is valid after all or meant', async () => {
  const fixture = create('fixture.java', 'class A { int }\n');
  const got = await resultsOf(
    { 'cart.py': CART, 'broken.js': 'let a = (;\nlet b = 1;\n', 'view.jsx': 'export const a = <p>Hi</p>;\n' },
    {
      bracket: edit('src/split.js', 'Math.round(cents / people)', 'Math.round(cents / people'),
      indented: edit('cart.py', 'floor(1.5)', 'floor(1.5)\n          x = 1'),
      dialect: edit('view.jsx', '</p>;', '</p>);'),
      untouched: bash('git status --short'),
      alreadyBroken: edit('broken.js', 'b = 1', 'b = 2'),
      // The grammar rejects this, and bash does not.
      unusual: create('run.sh', 'cat <<A; cat <<B\na\nA\nb\nB\n'),
      refused: fixture,
      insisted: fixture,
      unimported: edit('cart.py', 'import math\n\n', ''),
    },
  );
  expect(got.bracket).toMatch(
    /^Nothing changed: this would add a syntax error to src\/split.js at line \d+: [^]*\d\| {2}const share = Math.round\(cents \/ people;/,
  );
  expect(got.indented).toMatch(/at line 7: unexpected indent\n[^]*\n7\| {10}x = 1\n/);
  expect(got.dialect).toContain('syntax error to view.jsx at line 1');
  expect(got.untouched).toBe('[exit code 0, no output]');
  expect(got.alreadyBroken).toBe('Edited broken.js. It now reads:\n1|let a = (;\n2|let b = 2;');
  expect(
    (await compareParses({ path: 'run.sh', before: '', after: 'cat <<A; cat <<B\na\nA\nb\nB\n' }))?.errors,
  ).not.toEqual([]);
  expect(got.unusual).toBe('Created run.sh (5 lines).');
  expect(got.refused).toMatch(/^Nothing changed/);
  expect(got.insisted).toMatch(/^Created fixture.java \(1 line\).\nWarning: line 1 may have a syntax error/);
  expect(got.unimported).toMatch(/\nWarning: .*: math \(line 4\)$/);
});

test('undefined names are reported once, at the end of the step, unless a later action has mended them', async () => {
  const got = await resultsOf(
    { 'a.py': 'x = 1\ny = 2\n', 'b.py': 'x = 1\n' },
    {
      mended: edit('a.py', 'x = 1', 'x = math.pi'),
      left: edit('./a.py', 'y = 2', 'y = os.sep'),
      imported: edit('a.py', 'x =', 'import math\nx ='),
      mendedByCommand: edit('b.py', 'x = 1', 'x = re.I'),
      last: bash("printf 'import re\\nx = re.I\\n' > b.py; echo written"),
    },
  );
  expect(Object.values(got).filter((output) => output.includes('Warning'))).toEqual([
    'written\nWarning: now used but not defined or imported in a.py: os (line 3)',
  ]);
});

const PYTHON = `import os.path, a.b as c
from x import (y, z as w)
def f[T](p: T, q=y, *rest, k: int = 0, **more) -> w:
    global late
    late = [i + j for i, (j, _) in rest if (n := i)]
    with open(p) as (g, h), c.lock: print(g, h, n, sep=k, **more)
    try: os.go(lambda u, v=q: u + v)
    except ValueError as e: raise KeyError(f"{e!r} {BAD1}")
    match p:
        case {"k": [m, *ms]}: return m, ms, __name__
    BAD2.field = BAD3[p] = 1
class K(BAD4):
    BAD5 = 1
    twice = BAD5 * late
    def m(self): return BAD5, K, self.other
def other(BAD6): pass
BAD6
`;
const SCRIPT = `/* global fromPage */
import d, * as ns from 'a';
import { x as y, type Z } from 'b';
export { elsewhere } from 'c';
export { y as renamed };
enum E { A, B = A }
type M<T> = { [K in keyof T]: T[K] extends Array<infer U> ? U : Partial<Z> };
interface I { (a: number): void; [key: string]: unknown; m(b: ns.Thing): [first: BAD1] }
function f<T>({ a, b: [c = d], ...rest }: M<T>, e?: I, ...more: E[]): e is I {
  for (const [k, v] of more) try { hoisted(k, v) } catch ({ message }) { console.log(message, arguments) }
  function hoisted(BAD2) {}
  if (typeof maybe !== 'undefined') maybe(fromPage, { a, c, rest, key: BAD2, BAD3 });
  label: for (;;) break label;
  return <div id={e}><BAD4 on={(n) => n.field} /><ns.Item /></div>;
}
class C extends BAD5 { field = function own() { return own } ; m(p = BAD6) { return new C(p, f) } }
`;

test.each([
  ['a.py', PYTHON],
  ['a.tsx', SCRIPT],
])(
  'in %s only the names that nothing binds are reported, and only when they are new',
  async (path, after) => {
    const names = async (before: string) =>
      (await compareParses({ path, before, after }))?.undefinedNames.map(({ name }) => name).sort();
    expect(await names('')).toEqual(['BAD1', 'BAD2', 'BAD3', 'BAD4', 'BAD5', 'BAD6']);
    expect(await names(after.replace('BAD3', 'OLD'))).toEqual(['BAD3']);
  },
);

test('JSX may have an attribute named class', async () => {
  const after = 'export const a = <div id="a" class="b"><span class={c}>Hi</span></div>;\n';
  expect(await compareParses({ path: 'a.jsx', before: '', after })).toMatchObject({
    errors: [],
    undefinedNames: [{ name: 'c' }],
  });
});

test('a star import may define anything', async () => {
  const comparison = await compareParses({
    path: 'a.py',
    before: '',
    after: 'from x import *\nanything()\n',
  });
  expect(comparison?.undefinedNames).toEqual([]);
});
