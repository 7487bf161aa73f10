import type { TestStatus } from '../../events/verification.ts';
import { scopesOf, type Fault, type TestResult } from './reports/report.ts';
import type { TestSelection } from './selection.ts';
import { ranToEnd } from './suite-run.ts';
import type { ExecutedRun } from './executed-run.ts';

/** One run's results, by test name. */
export class Outcomes {
  readonly run: ExecutedRun;
  readonly tests: readonly TestResult[];
  readonly faults: readonly Fault[];
  readonly #selection: TestSelection;
  readonly #byName: ReadonlyMap<string, TestResult>;
  readonly #faultNames: ReadonlySet<string>;
  readonly #faultsByScope: ReadonlyMap<string, Fault>;
  #scopesThatRan: ReadonlySet<string> | undefined;

  /** @param selection What the run was narrowed to. */
  constructor(run: ExecutedRun, selection: TestSelection = {}) {
    this.#selection = selection;
    this.run = run;
    this.tests = run.kind === 'per-test' ? run.tests : [];
    this.faults = run.kind === 'per-test' ? run.faults : [];
    this.#byName = new Map(this.tests.map((test) => [test.name, test]));
    this.#faultNames = new Set(this.faults.map(({ name }) => name));
    this.#faultsByScope = new Map(this.faults.toReversed().map((fault) => [fault.scope, fault]));
  }

  /** The same run with other results. */
  with(results: { tests: TestResult[]; faults: Fault[] }): Outcomes {
    return this.run.kind === 'per-test' ? new Outcomes({ ...this.run, ...results }, this.#selection) : this;
  }

  get ranToEnd(): boolean {
    return ranToEnd(this.run);
  }

  get isByName(): boolean {
    return this.#selection.tests !== undefined;
  }

  get succeeded(): boolean {
    return this.ranToEnd && this.run.exitCode === 0;
  }

  get passed(): TestResult[] {
    return this.tests.filter((test) => test.status === 'passed');
  }

  /** The files that hold its tests, where the runner tells. */
  get files(): string[] {
    return [...new Set(this.tests.flatMap(({ file }) => file ?? []))];
  }

  /** The files that hold nothing but tests, unlike a product file with doctests. */
  get testOnlyFiles(): string[] {
    return this.tests.flatMap(({ file, inline }) => (file && !inline ? [file] : []));
  }

  get failures(): (TestResult | Fault)[] {
    return [...this.faults, ...this.tests.filter((test) => test.status === 'failed')];
  }

  get failedNames(): string[] {
    return this.failures.map(({ name }) => name);
  }

  test(name: string): TestResult | undefined {
    return this.#byName.get(name);
  }

  /** A test's status. The name of a fault counts as a failed test. */
  statusOf(name: string): TestStatus {
    return this.test(name)?.status ?? (this.#faultNames.has(name) ? 'failed' : 'missing');
  }

  /** Whether this narrowed run gave its tests the same results as the wider run did. */
  agreesWith(wider: Outcomes): boolean {
    const files = new Set(this.#selection.files);
    const due = this.#selection.tests ?? wider.tests.filter(({ file = '' }) => files.has(file));
    const names = [...this.tests, ...this.faults, ...due].map(({ name }) => name);
    return this.ranToEnd && names.every((name) => this.statusOf(name) === wider.statusOf(name));
  }

  /** The fault that may have kept this test from running. */
  faultOver(name: string): Fault | undefined {
    if (this.faults.length === 0) return undefined;
    return scopesOf(name)
      .map((scope) => this.#faultsByScope.get(scope))
      .find(Boolean);
  }

  /** The fault that kept this test and all its neighbours from running, as an import error does. */
  loadFaultOver(name: string): Fault | undefined {
    const fault = this.faultOver(name);
    if (!fault) return undefined;
    this.#scopesThatRan ??= new Set(
      this.tests.flatMap((test) => (test.status === 'skipped' ? [] : scopesOf(test.name))),
    );
    return this.#scopesThatRan.has(fault.scope) ? undefined : fault;
  }
}
