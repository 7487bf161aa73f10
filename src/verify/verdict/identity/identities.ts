import { groupBy } from '../../../base/collections.ts';
import { SerialQueue } from '../../../base/serial-queue.ts';
import type { Outcomes } from '../../suites/outcomes.ts';
import type { Fault, TestResult } from '../../suites/reports/report.ts';
import type { Suite, TreeToTest } from '../../suites/suite.ts';
import { splitName, withOnly, wordsOf } from './name-parts.ts';
import { ALL_MASKS, maskedKey, SAFE_MASKS, TestPairing, type Mask } from './pairing.ts';
import type { TestsAndFaults } from './subtests.ts';
import type { TextEdits } from './text-edits.ts';

interface IdentitiesOptions {
  /** The edits from this tree to the patched one. */
  readEdits: (tree: string) => Promise<TextEdits>;
  resultsOf: (outcomes: Outcomes) => TestsAndFaults;
}

interface Tree {
  /** Maps each test, as the runner first named it on this tree, to its identity. */
  tests: Map<TestResult, TestResult>;
  edits?: TextEdits;
}

/**
 * Gives each test one name in all the runs of a verification, so that runs can be compared by name. A test keeps
 * the name from the first adopted run that has it, so the patch's run must be adopted first.
 */
export class Identities {
  readonly #options: IdentitiesOptions;
  readonly #tests = new Map<string, TestResult>();
  readonly #trees = new Map<string, Tree>();
  readonly #renamed = new Map<Outcomes, Outcomes>();
  /** The names that changed between two runs of one tree, and the words in them that stayed the same. */
  readonly #varying = new Set<string>();
  readonly #steadyWords = new Set<string>();
  /** Runs end at any time, and each is paired with those before it. */
  readonly #adoptions = new SerialQueue();

  constructor(options: IdentitiesOptions) {
    this.#options = options;
  }

  /** The same suite, with the tests of its runs renamed. */
  follow(suite: Suite): Suite {
    const adopt = (target: TreeToTest, outcomes: Outcomes): Promise<Outcomes> =>
      this.adopt(target, outcomes, () => suite.run(target, 1));
    return {
      ...suite,
      run: async (target, index) => adopt(target, await suite.run(target, index)),
      runLike: async (target, reference) => adopt(target, await suite.runLike(target, reference)),
      runs: async (target, count) => {
        const runs = [];
        for (const outcomes of await suite.runs(target, count)) runs.push(await adopt(target, outcomes));
        return runs;
      },
      known: (target) => {
        const tree = this.#trees.get(target.tree);
        return suite.known(target).map((outcomes) => (tree ? this.#rename(tree, outcomes) : outcomes));
      },
      probe: async (target, ...rest) => this.adopt(target, await suite.probe(target, ...rest)),
      within: (files) => this.follow(suite.within(files)),
      only: (tests) => this.follow(suite.only(tests)),
    };
  }

  /** @param repeat Another run of the same tree. It is made only if nothing else explains a name. */
  adopt(target: TreeToTest, outcomes: Outcomes, repeat?: () => Promise<Outcomes>): Promise<Outcomes> {
    return this.#adoptions.run(() => this.#adopt(target, outcomes, repeat));
  }

  async #adopt(target: TreeToTest, outcomes: Outcomes, repeat?: () => Promise<Outcomes>): Promise<Outcomes> {
    const known = this.#renamed.get(outcomes);
    if (known) return known;
    const tree: Tree = this.#trees.get(target.tree) ?? { tests: new Map() };
    this.#trees.set(target.tree, tree);
    const results = this.#options.resultsOf(outcomes);
    const entries = entriesOf(results);
    let pairing = this.#pair(tree, entries);
    if (!tree.edits && pairing.from.length > 0 && pairing.to.length > 0) {
      tree.edits = await this.#options.readEdits(target.tree);
      pairing = this.#pair(tree, entries);
    }
    if (repeat && outcomes.ranToEnd && tree.edits && mayVary(pairing, new Set(results.tests), tree.edits)) {
      this.#pairRepeats(entries, entriesOf(this.#options.resultsOf(await repeat())));
      pairing = this.#pair(tree, entries);
    }
    return this.#renamed.get(outcomes) ?? this.#record(tree, outcomes, results, entries, pairing);
  }

  /**
   * Finds the tests that a name from an earlier verification or from a person may mean: none, one, or some that
   * cannot be told apart.
   *
   * @param subjects The trees on which the name may have been given, the likeliest first.
   * @param isLoose Lets any one number in the name differ. Use it to protect a test, never to allow its removal.
   */
  createFinder(targets: readonly TreeToTest[], isLoose: boolean): (name: string) => string[] {
    const entries = targets.flatMap(({ tree }) => [...(this.#trees.get(tree)?.tests ?? [])]);
    const identities = new Map(entries);
    const tests = [...identities.keys()];
    const byName = groupBy(tests, ({ name }) => name);
    const places = new Set(tests.map((test) => splitName(test).place));
    const steady: Mask = (title) => withOnly(title, this.#steadyWords);
    const varying = tests.filter((test) => this.#varying.has(identities.get(test)?.name ?? ''));
    const searchIn = (homeOf?: () => string): Search[] => [
      ...(isLoose ? ALL_MASKS : SAFE_MASKS).map((mask) => createSearch(tests, maskedKey(mask, homeOf))),
      createSearch(varying, maskedKey(steady, homeOf)),
    ];
    const inPlace = searchIn();
    const anywhere = searchIn(() => '');

    return (name) => {
      const test: TestResult = { name, status: 'passed' };
      let found = byName.get(name)?.slice(0, 1);
      const mayHaveMoved = isLoose || !places.has(splitName(test).place);
      for (const search of mayHaveMoved ? [...inPlace, ...anywhere] : inPlace) found ??= search(test);
      return [...new Set(found?.flatMap((match) => identities.get(match)?.name ?? []))];
    };
  }

  #rename(tree: Tree, outcomes: Outcomes): Outcomes {
    const known = this.#renamed.get(outcomes);
    if (known) return known;
    const results = this.#options.resultsOf(outcomes);
    const entries = entriesOf(results);
    return this.#record(tree, outcomes, results, entries, this.#pair(tree, entries));
  }

  /** Pairs a run with the earlier runs of its tree, and what is left with the tests of other trees. */
  #pair(tree: Tree, entries: readonly TestResult[]): TestPairing {
    const repeats = this.#pairRepeats(entries, [...tree.tests.keys()], tree);
    const taken = new Set(tree.tests.values());
    const free = [...this.#tests.values()].filter((test) => !taken.has(test));
    const pairing = new TestPairing(repeats.from, free).byShiftedRows().byName();
    if (tree.edits) {
      const varies = (...tests: TestResult[]): boolean => tests.some(({ name }) => this.#varying.has(name));
      pairing.byEdits(tree.edits);
      if (this.#varying.size > 0) pairing.byVariation(tree.edits, this.#steadyWords, varies);
    }
    for (const [entry, earlier] of repeats.pairs)
      pairing.pairs.set(entry, tree.tests.get(earlier) ?? earlier);
    return pairing;
  }

  #pairRepeats(entries: readonly TestResult[], others: readonly TestResult[], tree?: Tree): TestPairing {
    const pairing = new TestPairing(entries, others).byName().byChance();
    for (const [entry, other] of pairing.pairs) {
      if (entry.name === other.name) continue;
      this.#varying.add(tree?.tests.get(other)?.name ?? entry.name);
      const words = new Set(wordsOf(splitName(other).title));
      for (const word of wordsOf(splitName(entry).title)) if (words.has(word)) this.#steadyWords.add(word);
    }
    return pairing;
  }

  #record(
    tree: Tree,
    outcomes: Outcomes,
    { tests, faults }: TestsAndFaults,
    entries: readonly TestResult[],
    { pairs }: TestPairing,
  ): Outcomes {
    const taken = new Set(tree.tests.values());
    const names = new Map<string, string>();
    for (const entry of entries) {
      const identity = pairs.get(entry) ?? this.#introduce(entry);
      if (!taken.has(identity)) tree.tests.set(entry, identity);
      if (this.#varying.has(entry.name)) this.#varying.add(identity.name);
      if (identity.name !== entry.name) names.set(entry.name, identity.name);
    }
    const nameOf = (name: string): string => names.get(name) ?? name;
    const renamed = outcomes.with({
      tests: tests.map((test) => (names.has(test.name) ? { ...test, name: nameOf(test.name) } : test)),
      faults: faults.map((fault) => ({ ...fault, name: nameOf(fault.name), scope: nameOf(fault.scope) })),
    });
    this.#renamed.set(outcomes, renamed);
    return renamed;
  }

  #introduce(entry: TestResult): TestResult {
    let identity = entry;
    // A renumbered row of a parameterized test may already have this name.
    while (this.#tests.has(identity.name)) identity = { ...entry, name: `${identity.name} (before)` };
    this.#tests.set(identity.name, identity);
    return identity;
  }
}

/** A run's tests and faults together. A fault's name can change too, as when a file that does not load is moved. */
function entriesOf({ tests, faults }: TestsAndFaults): TestResult[] {
  const asTest = ({ name, file }: Fault): TestResult => ({ name, file, status: 'failed' });
  return [...tests, ...faults.map(asTest)];
}

/** Whether a test is gone though the patch does not delete its title, while one that could be it is new. */
function mayVary({ from, to }: TestPairing, tests: ReadonlySet<TestResult>, edits: TextEdits): boolean {
  const places = new Set(to.map((test) => splitName(test).place));
  return from.some((test) => {
    const { place, title } = splitName(test);
    const hasRival = places.has(place) || (to.length > 0 && edits.movedFrom.size > 0);
    const ownWords = wordsOf(title.split(/ › |::/).at(-1) ?? '');
    return tests.has(test) && hasRival && !ownWords.every((word) => edits.removed.has(word));
  });
}

type Search = (test: TestResult) => TestResult[] | undefined;

/** The index is built when it is first needed, as most names are found unchanged. */
function createSearch(tests: readonly TestResult[], key: ReturnType<typeof maskedKey>): Search {
  let groups: Map<string, TestResult[]> | undefined;
  return (test) => (groups ??= groupBy(tests, key)).get(key(test) ?? '');
}
