// Checks in the sandbox, with the verifier's own parts, that a change's tests fail without its fix and pass with it.
import { z } from 'zod';
import type { Environment } from '../../environment/environment.ts';
import { isNamedLikeTests, isTestable } from '../../git/path-kinds.ts';
import type { Repository } from '../../git/repository.ts';
import { splitPatch, type SplitPatch } from '../../verify/changes/split-patch.ts';
import type { Outcomes } from '../../verify/suites/outcomes.ts';
import { describeSuiteRun } from '../../verify/suites/suite-run.ts';
import { RunMemory } from '../../verify/suites/run-memory.ts';
import { createSuite, type TreeToTest, type Suite } from '../../verify/suites/suite.ts';
import { confirmProofs, findUnsteady } from '../../verify/verdict/confirm.ts';
import { causeOf } from '../../verify/verdict/failure-line.ts';
import { missingName } from '../../verify/verdict/missing-names.ts';
import type { Drop } from './drops.ts';
import type { CandidateFix } from './prefilter.ts';

export const validatedFixSchema = z.object({
  /** The real fix, and the real tests, each as a diff against the base. */
  patch: z.string(),
  testPatch: z.string(),
  /** The test files that the runs were narrowed to. Empty for the whole suite. */
  files: z.array(z.string()),
  failToPass: z.array(z.string()),
  passToPass: z.array(z.string()),
  /** Flaky tests, which are in neither list above. */
  flaky: z.array(z.string()),
  /** The names and messages that the fix introduces and its tests depend on. */
  newNames: z.array(z.string()),
  newWording: z.array(z.string()),
});
export type ValidatedFix = z.infer<typeof validatedFixSchema>;

interface Subjects {
  start: TreeToTest;
  before: TreeToTest;
  patched: TreeToTest;
}

interface Proof extends Pick<ValidatedFix, 'failToPass' | 'passToPass' | 'flaky'> {
  /** What the proving tests said without the fix. */
  complaints: string[];
  /** Where the proving tests are, which is a product file for a doctest. */
  provingFiles: string[];
}

export async function validate(
  environment: Environment,
  { base: commit, patch }: CandidateFix,
  signal: AbortSignal,
): Promise<ValidatedFix | Drop> {
  const { repository, recipe } = environment;
  const command = recipe.commands.test?.trim();
  if (!command) return { dropped: 'environment', detail: 'no test command is configured or detected' };
  const split = await splitPatch(repository, recipe, patch, new Set());
  const changedTests = split.testChanges.filter(({ role }) => role === 'test').map(({ path }) => path);
  if (changedTests.length === 0) return { dropped: 'no-tests' };
  if (!split.sourceChanges.some(({ path }) => isTestable(path))) return { dropped: 'no-code' };

  const subjects = {
    start: { commit, tree: patch.baseTree, label: 'the base' },
    before: { commit, tree: split.testsOnlyTree, label: 'the real tests' },
    patched: { commit, tree: patch.tree, label: 'the real fix' },
  };
  const whole = createSuite({ environment, command, memory: new RunMemory(), signal });
  const files = changedTests.filter((path) => patch.changes.some((one) => one.path === path && one.after));
  // A changed fixture or helper can make a test in any file fail without the fix.
  const mayLieElsewhere = !files.every(isNamedLikeTests);
  let trial = files.length === 0 ? whole : whole.within(files);
  let found = await prove(trial, subjects, split);
  if ('dropped' in found && found.dropped !== 'flaky' && trial !== whole && mayLieElsewhere) {
    const { run } = await trial.run(subjects.patched);
    if (run.ending === 'exited' && run.kind !== 'unprepared') {
      trial = whole;
      found = await prove(trial, subjects, split);
    }
  }
  if ('dropped' in found) return found;

  const { complaints, provingFiles, ...lists } = found;
  // Grading lays the real tests over the model's files, so an edited comment among them could undo the model's fix.
  const holdsTests = new Set([...split.testChanges.map(({ path }) => path), ...provingFiles]);
  const testsTree = await repository.withChanges(
    split.testsOnlyTree,
    patch.changes
      .filter(({ path }) => isTestable(path) && !holdsTests.has(path))
      .map(({ path, before }) => ({ path, after: before })),
  );
  const [fix, tests] = await Promise.all([
    repository.diff(testsTree, patch.tree),
    repository.diff(patch.baseTree, testsTree),
  ]);
  const missingNames = complaints.flatMap((message) => missingName(message) ?? []);
  return {
    patch: fix.text,
    testPatch: tests.text,
    files: [...(trial.files ?? [])],
    ...lists,
    newNames: await absentFrom(repository, patch.baseTree, missingNames, ['--word-regexp']),
    newWording: await absentFrom(repository, patch.baseTree, sharedPhrases(fix.text, tests.text)),
  };
}

async function prove(trial: Suite, subjects: Subjects, split: SplitPatch): Promise<Drop | Proof> {
  const after = await trial.run(subjects.patched);
  const trouble = reasonToDrop(after);
  if (trouble) return trouble;
  const before = await trial.run(subjects.before);
  // The base matters only where the new tests keep old ones from loading.
  const isWhole = before.ranToEnd && before.run.kind === 'per-test' && before.faults.length === 0;
  const base = isWhole ? before : await trial.run(subjects.start);

  const { proofs, flaky } = await confirmProofs(trial, subjects, { base, before, after }, split);
  const befores = trial.known(subjects.before);
  const afters = trial.known(subjects.patched);
  const failToPass = proofs.map(({ name }) => name);
  if (failToPass.length === 0) {
    if (flaky.length > 0) return { dropped: 'flaky', detail: flaky.slice(0, 3).join(', ') };
    const detail = `without the fix, ${describeSuiteRun(before.run)}; with it, ${describeSuiteRun(after.run)}`;
    return { dropped: 'nothing-fails-first', detail };
  }
  const alwaysPasses = (runs: readonly Outcomes[], name: string): boolean =>
    runs.every((run) => run.statusOf(name) === 'passed');
  const passToPass = after.passed
    // A test inside a product file would be the model's to edit.
    .filter(({ inline, name }) => !inline && !failToPass.includes(name))
    .map(({ name }) => name)
    .filter((name) => alwaysPasses(afters, name) && alwaysPasses(isWhole ? befores : [base], name));
  return {
    failToPass,
    passToPass,
    flaky: [...new Set([...flaky, ...findUnsteady(befores), ...findUnsteady(afters)])],
    provingFiles: failToPass.flatMap((name) => after.test(name)?.file ?? []),
    complaints: failToPass.map(
      (name) => (before.test(name) ?? before.faultOver(name))?.message || before.run.output,
    ),
  };
}

function reasonToDrop(after: Outcomes): Drop | undefined {
  const { run } = after;
  const cause = causeOf(after.failures[0]?.message ?? run.output);
  const detail = `${describeSuiteRun(run)}${cause && `: ${cause}`}`;
  if (run.kind === 'unprepared') return { dropped: 'environment', detail };
  if (run.kind === 'exit-code' && after.succeeded) return { dropped: 'exit-code-only', detail: run.command };
  return after.ranToEnd && after.passed.length > 0 ? undefined : { dropped: 'tests-do-not-run', detail };
}

/** Messages that the fix spells out and its tests repeat. */
function sharedPhrases(fix: string, tests: string): string[] {
  const added = (diff: string): string => diff.match(/^\+(?!\+\+ ).*/gm)?.join('\n') ?? '';
  const inTests = added(tests);
  return [...added(fix).matchAll(/(["'`])(.+?)\1/g)]
    .flatMap(([, , literal = '']) => literal.split(/%\w|\$?\{[^}]*\}/))
    .map((phrase) => phrase.trim())
    .filter((phrase) => /\p{L}{2,} \p{L}{2,} \p{L}{2,}/u.test(phrase) && inTests.includes(phrase));
}

/** The texts that no file of the tree holds. `flags` go to `git grep`. */
async function absentFrom(
  repository: Repository,
  tree: string,
  texts: string[],
  flags: string[] = [],
): Promise<string[]> {
  const absent = [];
  for (const text of new Set(texts)) {
    const args = ['grep', '--quiet', '--fixed-strings', ...flags, '-e', text, tree];
    if ((await repository.git(args, { allowExit: [1] })).exitCode === 1) absent.push(text);
  }
  return absent;
}
