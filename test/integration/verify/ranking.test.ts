import { openLocalRepository, type LocalRepository } from '../../../src/git/local-repository.ts';
import { stopIndexer } from '../../../src/locate/process/indexer.ts';
import type { RecordedCoverage } from '../../../src/verify/ranking/coverage.ts';
import { rankTests, type RankingRequest } from '../../../src/verify/ranking/rank-tests.ts';
import { commitFiles, createRepository } from '../../support/git.ts';

const MONEY = `RATE = 2

class Purse:
    def spend(self):
        def inner():
            return 1
        return inner()

    def fill(self):
        return 5
`;

const FILES = {
  'shop/__init__.py': 'from .money import *\nfrom .stock import Shelf\nfrom .billing import Invoice\n',
  'shop/money.py': MONEY,
  'shop/billing.py': 'from .money import Purse\nclass Invoice: pass\n',
  'shop/post.py': 'from .billing import Invoice\nclass Letter: pass\n',
  'shop/stock.py': 'class Shelf: pass\n',
  'tests/test_alone.py': 'import os\n',
  'tests/test_package.py': 'from shop import Shelf\n',
  'tests/test_far.py': 'from shop.post import Letter\n',
  'tests/test_near.py': 'from shop import Invoice\n',
  'tests/test_exported.py': 'import shop\nshop.Purse\n',
  'tests/test_prices.py': '',
  'tests/test_money.py': '',
  'tax/tax.go': 'package tax\nfunc Levy() int { return 1 }\n',
  'tax/yearly_test.go': 'package tax\nfunc TestYearly() { Levy() }\n',
};
const python = (...names: string[]) => names.map((name) => `tests/test_${name}.py`);
const SPEND = { 'shop/money.py': MONEY.replace('return 1', 'return 2') };

let local: LocalRepository;
beforeAll(async () => {
  const directory = createRepository(FILES);
  commitFiles(directory, { 'shop/money.py': `${MONEY}\n`, 'tests/test_prices.py': '\n' });
  commitFiles(directory, { 'shop/money.py': MONEY });
  local = await openLocalRepository(directory);
});
afterAll(() => Promise.all([stopIndexer(), local.close()]));

async function rank(files: Record<string, string>, testFiles: string[], more: Partial<RankingRequest> = {}) {
  const { repository, head: commit } = local;
  const changes = [];
  for (const [path, text] of Object.entries(files)) {
    const id = await repository.writeBlob(Buffer.from(text));
    changes.push({ path, after: { id, mode: '100644', sizeBytes: text.length } });
  }
  const patch = await repository.diff(commit, await repository.withChanges(commit, changes));
  const ranked = await rankTests({ repository, commit, patch, testFiles, ...more });
  return ranked.map(({ path, evidence }) =>
    [path.replace(/^tests\/test_|\.py$/g, ''), ...evidence].join(' '),
  );
}

it('puts nearer importers first, and a package that re-exports everything does not make them equal', async () => {
  const tests = python('alone', 'package', 'far', 'near', 'exported', 'new');
  expect(await rank({ ...SPEND, 'tests/test_new.py': '' }, tests)).toEqual([
    'new changed',
    'exported imports mentions',
    'near imports-indirectly',
    'far imports-indirectly',
    'package imports-indirectly',
    'alone',
  ]);
});

it('finds tests by their names and by history', async () => {
  expect((await rank(SPEND, python('alone', 'money', 'prices'))).toSorted()).toEqual([
    'alone',
    'money named-after',
    'prices changed-with',
  ]);
});

it('counts the use of a name within a Go package as an import', async () => {
  const levy = { 'tax/tax.go': FILES['tax/tax.go'].replace('1', '2') };
  expect(await rank(levy, ['tax/yearly_test.go'])).toEqual(['tax/yearly_test.go imports mentions beside']);
});

describe('with coverage', () => {
  const tests = python('exported', 'far', 'alone');
  const coverage: RecordedCoverage = {
    testFiles: tests,
    functions: [
      ['shop/money.py', 'Purse.spend', [2]],
      ['shop/money.py', 'Purse.fill', [1]],
    ],
  };

  it('puts first the test that entered the changed function, though it imports nothing', async () => {
    expect((await rank(SPEND, tests, { coverage }))[0]).toBe('alone executes executes-file');
  });

  it('falls back on the file for a change outside any function', async () => {
    const rate = { 'shop/money.py': MONEY.replace('RATE = 2', 'RATE = 3') };
    expect(await rank(rate, tests, { coverage })).toEqual([
      'far executes-file imports-indirectly',
      'alone executes-file',
      'exported imports',
    ]);
  });
});

it('puts the shorter of two equal files first', async () => {
  const tests = python('alone', 'prices');
  const stock = { 'shop/stock.py': 'class Shelf: size = 1\n' };
  const durationsMs = new Map(tests.map((path, at) => [path, 9000 - at]));
  expect(await rank(stock, tests, { durationsMs })).toEqual(['prices', 'alone']);
});

it('goes by paths when the commit cannot be indexed, but not when it is stopped', async () => {
  const tests = python('exported', 'money');
  expect(await rank(SPEND, tests, { commit: 'f'.repeat(40) })).toEqual(['money named-after', 'exported']);
  await expect(rank(SPEND, tests, { signal: AbortSignal.abort(new Error('stopped')) })).rejects.toThrow(
    'stopped',
  );
});
