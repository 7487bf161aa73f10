import { describeScope } from '../../../src/render/scope.ts';
import type { RankedTest } from '../../../src/verify/ranking/rank-tests.ts';
import { combineScopes, relatedScopeOf } from '../../../src/verify/suites/describe-scope.ts';
import { budgetOf, fillBudget } from '../../../src/verify/suites/fill-budget.ts';
import { Outcomes } from '../../../src/verify/suites/outcomes.ts';
import { addRun } from '../../../src/verify/suites/record/add-run.ts';
import {
  estimateSuite,
  exceedsLimit,
  type FileEstimate,
} from '../../../src/verify/suites/record/estimate.ts';
import { nextPiece } from '../../../src/verify/suites/record/learn-suite.ts';
import { emptyRecord, type SuiteRecord } from '../../../src/verify/suites/record/suite-record.ts';
import type { Fault } from '../../../src/verify/suites/reports/report.ts';
import { simulateRun, type Simulation } from '../../support/simulated-suite.ts';

const DAY_MS = 24 * 3_600_000;
const nameOf = (index: number) => `test_${index}.py`;
const suiteOf = (...seconds: number[]) =>
  Object.fromEntries(seconds.map((each, index) => [nameOf(index), each]));
const evenSuite = (files: number, seconds: number) => suiteOf(...Array<number>(files).fill(seconds));
const filesOf = (seconds: Record<string, number>) =>
  Object.keys(seconds).map((path) => ({ path, id: 'id', sizeBytes: 999 }));

type Run = Partial<Simulation> &
  Pick<Simulation, 'seconds'> & { tree?: string; atMs?: number; isLearning?: boolean; limitMs?: number };

function recordOf(...runs: Run[]): SuiteRecord {
  return runs.reduce((record, { limitSeconds = 100, tree = 'one', atMs = 0, ...run }) => {
    const observed = {
      limitMs: limitSeconds * 1000,
      ...run,
      tree,
      atMs,
      entries: filesOf(run.seconds),
      isInside: () => true,
    };
    return addRun(record, { ...observed, run: simulateRun({ ...run, limitSeconds }) });
  }, emptyRecord());
}

function exceeds(
  record: SuiteRecord,
  seconds: Record<string, number>,
  { limit = 100, tree = 'two', nowMs = 0 } = {},
) {
  return exceedsLimit(record, filesOf(seconds), { limitMs: limit * 1000, tree, nowMs });
}

describe('whether a suite fits', () => {
  const seconds = evenSuite(30, 10);
  const inPieces = (suite: Record<string, number>) =>
    Object.keys(suite).map((path) => ({ seconds: suite, selection: [path] }));

  it('is known from one timeout, at other commits too, and is not guessed from nothing', () => {
    expect(exceeds(emptyRecord(), seconds)).toBe(false);
    expect(exceeds(recordOf({ seconds }), seconds)).toBe(true);
    expect(exceeds(recordOf({ seconds, startup: 200 }), seconds)).toBe(true);
    expect(exceeds(recordOf({ seconds, limitSeconds: 400 }), seconds, { limit: 400 })).toBe(false);
  });

  it('is asked again under a higher limit, unless the measured files exceed that too', () => {
    expect(exceeds(recordOf({ seconds }), seconds, { limit: 200 })).toBe(false);
    const learned = recordOf({ seconds }, ...inPieces(seconds));
    expect([200, 400].map((limit) => exceeds(learned, seconds, { limit }))).toEqual([true, false]);
  });

  it('is known under a lowered limit', () => {
    expect(exceeds(recordOf({ seconds, limitSeconds: 400 }), seconds)).toBe(true);
  });

  it('is asked again when files have gone, or have become quicker', () => {
    expect(exceeds(recordOf({ seconds }), evenSuite(8, 10))).toBe(false);
    const quicker = evenSuite(30, 1);
    expect(exceeds(recordOf({ seconds }, ...inPieces(quicker)), quicker)).toBe(false);
  });

  it('is not asked again because the few files that were timed are quick', () => {
    const record = recordOf(
      { seconds, startup: 200 },
      { seconds: evenSuite(30, 0.1), selection: [nameOf(0)] },
    );
    expect(exceeds(record, seconds)).toBe(true);
  });

  it('is asked only once more when the files alone would fit, and the whole does not', () => {
    const quick = evenSuite(5, 1);
    const first = [{ seconds: quick, startup: 200 }, ...inPieces(quick)];
    expect(exceeds(recordOf(...first), quick)).toBe(false);
    expect(exceeds(recordOf(...first, { seconds: quick, startup: 200 }), quick)).toBe(true);
  });

  it('is asked again after a hang, once that file has changed or some days have passed', () => {
    const hanging = suiteOf(1, Infinity, 1);
    const record = recordOf({ seconds: hanging });
    const edited = filesOf(hanging).map((file) => (file.path === nameOf(1) ? { ...file, id: 'new' } : file));
    expect(exceeds(record, hanging)).toBe(true);
    expect(exceedsLimit(record, edited, { limitMs: 100_000, tree: 'two', nowMs: 0 })).toBe(false);
    expect(exceeds(record, hanging, { nowMs: 4 * DAY_MS })).toBe(false);
  });

  it('is asked again in three days after a timeout on a busy machine', () => {
    const [usual, busy] = [evenSuite(30, 2), evenSuite(30, 20)];
    for (const record of [recordOf({ seconds: busy }), recordOf({ seconds: usual }, { seconds: busy })])
      expect([2, 4].map((days) => exceeds(record, usual, { nowMs: days * DAY_MS }))).toEqual([true, false]);
  });

  it('is asked again in a month where finished files explain the timeout, and never where they exceed the limit', () => {
    const after = (record: SuiteRecord) =>
      [4, 40].map((days) => exceeds(record, seconds, { nowMs: days * DAY_MS }));
    expect(after(recordOf({ seconds }, ...inPieces(seconds).slice(0, 2)))).toEqual([true, false]);
    expect(after(recordOf({ seconds }, ...inPieces(seconds)))).toEqual([true, true]);
  });

  it('takes two timeouts to change for a suite that fitted with ease', () => {
    const runs = [{ seconds: evenSuite(30, 1) }, { seconds }];
    expect(['one', 'two'].map((tree) => exceeds(recordOf(...runs), seconds, { tree }))).toEqual([
      true,
      false,
    ]);
    expect(exceeds(recordOf(...runs, { seconds, tree: 'two' }), seconds, { tree: 'three' })).toBe(true);
  });

  it('is not changed by a trial with a shorter limit', () => {
    const trial = { seconds, limitSeconds: 60, limitMs: 400_000 };
    expect(exceeds(recordOf(trial), seconds, { limit: 400 })).toBe(false);
    expect(recordOf({ seconds, limitSeconds: 400 }, trial).whole).toMatchObject({ timedOut: false });
  });
});

describe("a file's record", () => {
  it('comes from a run that timed out, and gives the others an estimate by size', () => {
    const seconds = suiteOf(40, 40, 40, 40);
    const record = recordOf({ seconds });
    expect(record).toMatchObject({ runners: ['pytest'], canNarrow: true });
    expect(record.files.get(nameOf(0))).toEqual({
      state: 'partial',
      durationMs: 40_000,
      tests: 10,
      failures: 0,
    });
    expect(estimateSuite(record, filesOf(seconds)).files.get(nameOf(3))).toMatchObject({ basis: 'size' });
  });

  it('is not lowered by a run that ended in the middle of it, and goes with the file', () => {
    const seconds = suiteOf(80, 40, 5);
    const timed = { seconds, selection: [nameOf(1), nameOf(2)], startup: 3 };
    const record = recordOf(timed, { seconds: suiteOf(80, 40) });
    expect(record.files.get(nameOf(1))).toMatchObject({ state: 'finished', durationMs: 40_000 });
    expect(record.files.has(nameOf(2))).toBe(false);
    expect(record.startupMs).toBe(3000);
  });

  it('is not stuck any more once the whole suite has had another try', () => {
    const stuck = { seconds: suiteOf(200, Infinity), selection: [nameOf(1)] };
    const whole = { seconds: suiteOf(200, 1) };
    const stateAfter = (run: Run) => recordOf(stuck, run).files.get(nameOf(1))?.state;
    expect(stateAfter({ ...whole, limitSeconds: 60, limitMs: 100_000 })).toBe('stuck');
    expect(stateAfter(whole)).toBeUndefined();
  });

  it("takes nothing from the base's run of only the files that a patch adds", () => {
    expect(recordOf({ seconds: suiteOf(1), selection: ['test_new.py'], startup: 200 })).toEqual(
      emptyRecord(),
    );
  });

  it.each(['pytest', 'jest'] as const)('shows where a narrowed run of %s was stuck', (runner) => {
    const seconds = suiteOf(1, Infinity, 1);
    const record = recordOf({ seconds, runner, selection: [nameOf(0), nameOf(1)] });
    expect([...record.files].map(([path, { state }]) => [path, state])).toEqual([
      [nameOf(0), 'partial'],
      [nameOf(1), 'stuck'],
    ]);
  });
});

it('learns the stalest files first, within the length of a piece, and a stuck one last and alone', () => {
  const seconds = suiteOf(10, 10, Infinity, 10, 10);
  const learn = (index: number, atMs: number, tree = 'one') => ({
    seconds,
    selection: [nameOf(index)],
    isLearning: true,
    atMs,
    tree,
  });
  const record = recordOf(learn(0, 3), learn(2, 1), learn(1, 2), learn(4, 4, 'two'));
  const facts = { record, estimate: estimateSuite(record, filesOf(seconds)) };
  const pieceAfter = (...tried: number[]) =>
    nextPiece(facts, { tree: 'two', pieceMs: 25_000, tried: new Set(tried.map(nameOf)), alone: new Set() });
  expect(pieceAfter()).toEqual([3, 1].map(nameOf));
  expect(pieceAfter(3, 1)).toEqual([nameOf(0)]);
  expect(pieceAfter(3, 1, 0)).toEqual([nameOf(2)]);
  expect(pieceAfter(3, 1, 0, 2)).toEqual([]);
});

describe('the budget', () => {
  it.each([
    ['a tenth of the suite', 1200, 900, 0, 120],
    ['at least 20 s', 100, 90, 0, 20],
    ['at most half of the limit', 1200, 150, 0, 75],
    ['what is configured', 1200, 900, 300, 300],
    ['within the limit, whatever is configured', 1200, 100, 300, 80],
  ])('is %s', (_, suiteSeconds, testSeconds, relatedTestSeconds, expected) => {
    const estimate = { files: new Map(), totalMs: suiteSeconds * 1000, startupMs: 0 };
    expect(budgetOf(estimate, { testSeconds, relatedTestSeconds })).toBe(expected * 1000);
  });

  function fill(
    files: Record<string, [seconds: number, isTied: boolean, basis?: FileEstimate['basis']]>,
    own: string[] = [],
  ) {
    const entries = Object.entries(files);
    const ranked = entries.map(([path, [, isTied]]): RankedTest => ({
      path,
      evidence: isTied ? ['imports'] : [],
    }));
    const estimates = new Map(
      entries.map(([path, [seconds, , basis = 'measured']]) => [
        path,
        { durationMs: seconds * 1000, tests: 1, basis },
      ]),
    );
    return fillBudget(ranked, own, estimates, 100_000);
  }

  it('is filled in order, past a file that does not fit', () => {
    expect(fill({ a: [40, true], b: [40, true], c: [40, true], d: [10, true], e: [5, false] })).toEqual([
      'a',
      'b',
      'd',
      'e',
    ]);
  });

  it('goes to one slow file only after the others with evidence, and to no file that is stuck or is a mere guess', () => {
    expect(fill({ slow: [90, true], a: [20, true] })).toEqual(['a']);
    expect(fill({ slow: [70, true], a: [20, true], b: [20, false] })).toEqual(['a', 'slow']);
    expect(fill({ a: [1, true, 'stuck'], b: [1, false, 'size'], c: [1, true, 'size'] })).toEqual(['c']);
  });

  it("always holds the pull request's own tests, and leaves room beside slow ones", () => {
    expect(fill({ a: [30, true], b: [30, true], own: [500, true, 'stuck'] }, ['own'])).toEqual(['own', 'a']);
  });
});

describe('the count of what ran', () => {
  const seconds = suiteOf(1, 1, 1);
  const [first, second, third] = [nameOf(0), nameOf(1), nameOf(2)];
  const ranked = [first, second].map((path): RankedTest => ({ path, evidence: ['imports'] }));
  const estimate = estimateSuite(recordOf({ seconds }), filesOf(seconds));

  function scopeOf(
    chosen: string[],
    reported: string[],
    more: { faults?: Fault[]; runners?: string[] } = {},
  ) {
    const run = { ...simulateRun({ seconds, limitSeconds: 100, selection: reported }), ...more };
    return relatedScopeOf(chosen, new Outcomes(run), { ranked, estimate });
  }

  it.each([
    ['by its path', { name: second, scope: second, file: second, message: '' }],
    ['as a module', { name: 'test_1', scope: 'test_1', message: '' }],
    ['not at all', { name: 'build', scope: '', message: '' }],
  ])('has no importer that failed to load, and is named %s', (_, fault) => {
    expect(scopeOf([first, second], [first], { faults: [fault] }).importers).toEqual({ all: 2, leftOut: 1 });
  });

  it('has no chosen file in which the command finds no test', () => {
    expect(scopeOf([first, second, 'test_data.json'], [first])).toMatchObject({
      files: [first],
      filesLeftOut: 1,
      importers: { all: 1, leftOut: 0 },
    });
  });

  it('has a file that ran unasked, but not one whose test class a chosen file imports', () => {
    const under = (runner: string) => scopeOf([first], [first, second, third], { runners: [runner] });
    expect(under('go')).toMatchObject({ filesLeftOut: 0, importers: { all: 2, leftOut: 0 } });
    expect(under('unittest')).toMatchObject({ filesLeftOut: 2, importers: { all: 2, leftOut: 1 } });
  });

  it('says nothing of the importers after a run that named no test', () => {
    expect(scopeOf([first, second], []).importers).toBeUndefined();
  });
});

describe('the words for a part of the suite', () => {
  const part = {
    kind: 'related' as const,
    files: ['a', 'b'],
    testsRun: 412,
    filesLeftOut: 598,
    testsLeftOut: 15_733,
  };

  it.each([
    [
      { importers: { all: 2, leftOut: 0 } },
      '412 of about 16,000 tests, with all that import the changed code directly',
    ],
    [
      { importers: { all: 9, leftOut: 7 } },
      '412 of about 16,000 tests, without 7 of the 9 test files that import the changed code directly',
    ],
    [{ importers: { all: 0, leftOut: 0 } }, '412 of about 16,000 tests'],
    [{ testsLeftOut: 2 }, '412 of about 414 tests'],
    [{ testsLeftOut: undefined }, '412 tests from 2 of 600 test files'],
    [{ testsRun: undefined }, '2 related test files'],
  ])('with %j', (more, words) => {
    expect(describeScope({ ...part, ...more })).toBe(words);
  });

  it('add up over projects, where each has the figure', () => {
    const other = { ...part, files: ['c'], testsLeftOut: undefined, importers: { all: 1, leftOut: 0 } };
    expect(describeScope(combineScopes([part, other])!)).toBe('824 tests from 3 of 1,199 test files');
  });
});
