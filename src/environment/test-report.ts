// What a test runner reported. It is below the verifier, so that an ecosystem can hold its own parser.
export interface TestResult {
  name: string;
  status: 'passed' | 'failed' | 'skipped';
  /** From the repository's top, where the runner tells. */
  file?: string;
  /** The test lives in a product file, as doctests and Rust's unit tests do. */
  inline?: boolean;
  message?: string;
  /** Its time, with its share of the fixtures, where the runner tells. */
  durationMs?: number;
  /** The first line of its docstring, which unittest prints in place of its name. */
  description?: string;
  /** The test was marked to fail and did, so it counts as skipped. */
  failedAsExpected?: boolean;
  /** The subtests of a failing Python test. One with no name is a failure outside the others. */
  subtests?: Pick<TestResult, 'name' | 'status' | 'message'>[];
}

/** A failure outside any one test: a file that does not load, a package that does not compile, a hook. */
export interface Fault {
  name: string;
  /** The start of the names of the tests that the fault may have kept from running. Empty for all tests. */
  scope: string;
  file?: string;
  message: string;
  /** A whole package did not build or ended its process, so any number of its tests are unreported. */
  stoppedEarly?: boolean;
}

/** What one start of one runner reported. */
export interface Report {
  runner: string;
  tests: TestResult[];
  faults: Fault[];
  /** The runner says that it spreads its tests over several processes. */
  hasWorkers?: boolean;
  /** The runner reached its own end. */
  complete: boolean;
}

/** A part of a selection: the only files to run, the only tests to run, or the files to leave out. */
export type Narrowing = 'files' | 'tests' | 'except';

/** What each runner's reporter honours, which may depend on how the runner was started. */
export type NarrowingsByRunner = Record<
  string,
  readonly Narrowing[] | ((run: { command: string; tests: readonly TestResult[] }) => readonly Narrowing[])
>;

export const ALL_NARROWINGS: readonly Narrowing[] = ['files', 'tests', 'except'];

export const NAME_SEPARATOR = ' › ';

export const UNFINISHED_MESSAGE =
  'The test started and never finished: it hung, crashed or ended the process.';

/** The exit code that the shim wrote under a tool's output. Undefined when the tool never returned. */
export function shimExitCode(text: string): number | undefined {
  const code = /\nfixwright: exit (\d+)\n$/.exec(text.slice(-40))?.[1];
  return code === undefined ? undefined : Number(code);
}
