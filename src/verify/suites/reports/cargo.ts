import {
  ALL_NARROWINGS,
  NAME_SEPARATOR,
  shimExitCode,
  type NarrowingsByRunner,
  type Report,
  type TestResult,
} from './report.ts';

/** The script that tells the tests' files also narrows them. It is left out where a project has a runner of its own. */
export const CARGO_NARROWINGS: NarrowingsByRunner = {
  cargo: ({ tests }) => (tests.every(({ file }) => file) ? ALL_NARROWINGS : []),
};

const TARGET = /^ +(?:Running (?:unittests )?(\S+) \(.*\/([^/]+)-[0-9a-f]+\)|Doc-tests (\S+))$/;
const RESULT = /^test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. (ok|FAILED|ignored)\b/gm;
const OUTPUT = /^---- (.+) stdout ----\n([^]*?)(?=^---- |^failures:$|$(?![^]))/gm;
const FILE = /^fixwright: file (.+)\t(.*)$/gm;
const SUMMARY = /^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored/gm;
const STATUSES: Record<string, TestResult['status']> = { ok: 'passed', FAILED: 'failed' };

/** Reads `cargo test`'s text; its JSON format is not on stable Rust. */
export function parseCargoTest(text: string): Report {
  const exitCode = shimExitCode(text);
  const report: Report = { runner: 'cargo', tests: [], faults: [], complete: exitCode !== undefined };
  const sections = text.split(/^(?= +(?:Running (?:unittests )?\S+ \(|Doc-tests ))/m);
  for (const section of sections) readTarget(section, report);
  if (exitCode && /^error: could not compile/m.test(text) && report.tests.length === 0) {
    const message = text.slice(Math.max(0, text.search(/^error/m)));
    report.faults.push({ name: 'cargo test (compiling)', scope: '', message });
  }
  return report;
}

/** Whether the test is one of a Rust source file's own, and no doctest. */
export function isRustUnitTest({ name, file, inline }: TestResult): boolean {
  return inline === true && (file?.endsWith('.rs') ?? true) && !name.includes(` (doc)${NAME_SEPARATOR}`);
}

function readTarget(section: string, report: Report): void {
  const target = TARGET.exec(section.split('\n', 1)[0] ?? '');
  // A target with `harness = false` prints what it likes.
  if (!target || !/^running \d+ tests?$/m.test(section)) return;
  const [, source = '', binary, documentedCrate] = target;
  const isIntegration = source.startsWith('tests/');
  const scope = documentedCrate
    ? `${documentedCrate} (doc)`
    : isIntegration
      ? source
      : `${binary} (${source})`;

  const results = [...section.matchAll(RESULT)];
  // An item's doctests share a name, so they are numbered by their lines and not as they finish.
  if (documentedCrate) results.sort((a, b) => lineOf(a[1]) - lineOf(b[1]));
  const outputs = new Map([...section.matchAll(OUTPUT)].map(([, title, output]) => [title, output]));
  const files = new Map([...section.matchAll(FILE)].map(([, path, title]) => [title, path]));
  for (const [, title = '', outcome = ''] of results) {
    report.tests.push({
      // A doctest's line number moves with every edit above it.
      name: scope + NAME_SEPARATOR + title.replace(/ ?\(line \d+\)$/, ''),
      status: STATUSES[outcome] ?? 'skipped',
      inline: !isIntegration,
      file: documentedCrate ? title.split(' - ')[0] : (files.get(title) ?? files.get('')),
      message: outputs.get(title),
    });
  }
  const counts = [...section.matchAll(SUMMARY)].flatMap((summary) => summary.slice(1).map(Number));
  if (counts.length === 0 || counts.reduce((sum, count) => sum + count) > results.length) {
    report.faults.push({
      name: scope,
      scope,
      message: `Not every test reported.\n${section.replace(FILE, '').slice(-2000)}`,
    });
  }
}

function lineOf(title = ''): number {
  return Number(/\(line (\d+)\)$/.exec(title)?.[1] ?? 0);
}
