import { z } from 'zod';
import { tryJson } from '../../../base/try-json.ts';
import {
  NAME_SEPARATOR,
  shimExitCode,
  UNFINISHED_MESSAGE,
  type Fault,
  type NarrowingsByRunner,
  type Report,
  type TestResult,
} from './report.ts';

/** Go selects by name in all packages at once, so leaving out one file's tests would also leave out their namesakes. */
export const GO_NARROWINGS: NarrowingsByRunner = { go: ['files', 'tests'] };

const eventSchema = z.object({
  Action: z.string(),
  Package: z.string().default(''),
  Test: z.string().optional(),
  Output: z.string().default(''),
  ImportPath: z.string().optional(),
  FailedBuild: z.string().optional(),
});

const STATUSES: Record<string, TestResult['status']> = { pass: 'passed', fail: 'failed', skip: 'skipped' };
const MESSAGE_CHARACTERS = 4000;
const EXITED_EARLY = "The package's test program exited with 0 before it had run its tests.";

/** Reads `go test -json`. */
export function parseGoTest(text: string): Report {
  const tests = new Map<string, TestResult>();
  const outputs = new Map<string, string>();
  const failedPackages = new Map<string, string>();
  const explainedPackages = new Set<string>();
  /** The packages that `go test` calls ok, which it also does when `TestMain` exits with 0 before any test. */
  const okPackages = new Set<string>();
  /** The packages whose test program printed its own last line. */
  const finishedPackages = new Set<string>();
  const addOutput = (name: string, more: string): void => {
    const output = outputs.get(name) ?? '';
    if (output.length < MESSAGE_CHARACTERS) outputs.set(name, output + more);
  };

  for (const line of text.split('\n')) {
    // Before Go 1.24 a package that does not compile is reported in plain text.
    const unbuilt = /^FAIL\s+(\S+) \[(?:build|setup) failed\]/.exec(line)?.[1];
    if (unbuilt) failedPackages.set(unbuilt, unbuilt);
    const { data: event } = eventSchema.safeParse(tryJson(line));
    if (!event) continue;

    const name = event.Test
      ? event.Package + NAME_SEPARATOR + event.Test
      : (event.ImportPath ?? event.Package);
    const status = STATUSES[event.Action];
    if (event.Output) {
      addOutput(name, event.Output);
      if (!event.Test && event.Output.startsWith('ok  \t')) okPackages.add(name);
      // What a test printed last without ending its line comes before that word.
      if (/(PASS|FAIL)\n$/.test(event.Output) && !event.Test) finishedPackages.add(name);
    } else if (!event.Test) {
      if (status === 'failed') failedPackages.set(name, event.FailedBuild ?? name);
    } else if (event.Action === 'run' && !event.Test.startsWith('Benchmark')) {
      if (tests.get(name)?.status === 'failed') continue;
      tests.set(name, { name, status: 'skipped', message: UNFINISHED_MESSAGE });
    } else if (status && tests.get(name)?.status !== 'failed') {
      tests.set(name, { name, status });
      if (status !== 'failed') continue;
      explainedPackages.add(event.Package);
      // A test that fails through a subtest has no message of its own.
      if (event.Test.includes('/')) addOutput(name.slice(0, name.lastIndexOf('/')), outputs.get(name) ?? '');
    }
  }

  const results = [...tests.values()].map((test): TestResult => {
    if (test.status !== 'failed' && !test.message) return test;
    return { ...test, status: 'failed', message: `${outputs.get(test.name) ?? ''}${test.message ?? ''}` };
  });
  const faults = [...new Set([...failedPackages.keys(), ...okPackages])].flatMap((name): Fault[] => {
    const source = failedPackages.get(name);
    const output = outputs.get(source ?? name) ?? '';
    const fault = {
      name,
      scope: name,
      message: source === undefined ? `${EXITED_EARLY}\n${output}` : output,
    };
    if (!finishedPackages.has(name)) return [{ ...fault, stoppedEarly: true }];
    return source === undefined || explainedPackages.has(name) ? [] : [fault];
  });
  return { runner: 'go', tests: results, faults, complete: shimExitCode(text) !== undefined };
}
