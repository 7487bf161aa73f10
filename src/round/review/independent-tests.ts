import { remainingMs } from '../../agent/budget.ts';
import { clip } from '../../base/text.ts';
import { ledgerOf } from '../../events/ledger.ts';
import { pack, unpack } from '../../events/packed-text.ts';
import type { Counterexample, Design, Trial } from '../../events/review.ts';
import { startOf } from '../../events/round-state.ts';
import { expectedReview } from '../../events/run-state.ts';
import type { Submission } from '../../events/submission.ts';
import { diffBaseOf } from '../../git/merge.ts';
import { classifyPaths } from '../../git/path-kinds.ts';
import type { Change, Patch } from '../../git/repository.ts';
import type { Outcomes } from '../../verify/suites/outcomes.ts';
import { isInScope, type TestResult } from '../../verify/suites/reports/report.ts';
import { describeSuiteRun } from '../../verify/suites/suite-run.ts';
import { mentions, missingName } from '../../verify/verdict/missing-names.ts';
import type { RoundContext } from '../context.ts';
import { preparedBase } from '../prepare/prepare.ts';
import { submittedPatch } from '../submitted-patch.ts';

const MESSAGE_BYTES = 1500;
/** What the progress lines call the tests, unless they are a candidate's. */
const DESIGNERS = "the designer's tests";

/** Keeps only the tests of the designer's work, and finds out which of them fail on the base and which pass. */
export async function tryOnBase(context: RoundContext, work: Patch, label = DESIGNERS): Promise<Design> {
  const { repository } = context.repoState;
  const changes = (await testChanges(context, work)).filter(({ after }) => after);
  if (changes.length === 0) return { patch: pack(''), failing: [], unloaded: [] };
  const tests = await repository.diff(work.baseTree, await repository.withChanges(work.baseTree, changes));
  const outcomes = await run(context, tests.tree, tests, `${label} on the base`);

  const failures = outcomes.tests.filter(({ status }) => status === 'failed');
  const failing = await designersOwn(context, tests, failures);
  const guards = await designersOwn(context, tests, outcomes.passed, { onlyNew: true });
  // A build that the new tests break names neither tests nor files.
  const faults = outcomes.run.kind === 'per-test' ? outcomes.faults : [{ scope: '', file: undefined }];
  const unloaded = faults.filter(({ file }) => !file || touches(tests, file)).map(({ scope }) => scope);
  const namesOf = (results: TestResult[]): string[] => results.map(({ name }) => name);
  return { patch: pack(tests.text), failing: namesOf(failing), unloaded, guards: namesOf(guards) };
}

/** Runs the designer's tests on a copy of the patch. It decides no verdict, and leaves the patch as it is. */
export async function tryOnPatch(
  context: RoundContext,
  design: Design & { commit: string },
  submission: Submission,
  label = DESIGNERS,
): Promise<Trial> {
  const { repository } = context.repoState;
  const base = diffBaseOf(startOf(context.journal.round));
  const tests = await repository.applyPatch(design.commit, unpack(design.patch));
  const patch = await submittedPatch(context, submission);
  const tryOver = async (tree: string): Promise<Trial> => {
    const combined = await repository.withChanges(tree, tests.changes);
    const outcomes = await run(context, combined, tests, `${label} on the patch`);
    const trial = await sortResults(context, { design, tests, submission, outcomes });
    return design.commit === base ? trial : withoutStaleGuards(context, trial, tests);
  };

  // Where both wrote the same file, the designer's version is the one whose results are read.
  const trial = await tryOver(patch.tree);
  const hasRun = trial.failed.some(({ name, isGuard }) => isGuard || design.failing.includes(name));
  if (hasRun || passedCount(trial) > 0) return trial;

  // Nothing of worth ran. In a compiled package, two tests of one name are enough for that.
  const own = await testChanges(context, patch);
  const reverts = own
    .filter(({ path }) => !touches(tests, path))
    .map(({ path, before }) => ({ path, after: before }));
  if (reverts.length === 0) return trial;
  const alone = await tryOver(await repository.withChanges(patch.tree, reverts));
  return passedCount(alone) + alone.failed.length > 0 ? alone : trial;
}

/** The guards passed on an older commit. One that fails without this patch too was broken by someone else's change. */
async function withoutStaleGuards(context: RoundContext, trial: Trial, tests: Patch): Promise<Trial> {
  const known = lastTrial(context)?.failed.map(({ name }) => name) ?? [];
  const broken = trial.failed.filter(({ name, isGuard }) => isGuard && !known.includes(name));
  if (broken.length === 0) return trial;
  const base = diffBaseOf(startOf(context.journal.round));
  const tree = await context.repoState.repository.withChanges(base, tests.changes);
  const before = await run(context, tree, tests, "the designer's tests without the patch");
  const stale = broken.filter(({ name }) => before.statusOf(name) !== 'passed');
  return {
    ...trial,
    failed: trial.failed.filter((failure) => !stale.includes(failure)),
    setAside: [...trial.setAside, ...stale.map(({ name }) => name)],
  };
}

function lastTrial({ journal: { run, round } }: RoundContext): Trial | undefined {
  return expectedReview(run, round).trial;
}

function passedCount({ passed, kept = [] }: Trial): number {
  return passed.length + kept.length;
}

async function sortResults(
  context: RoundContext,
  facts: { design: Design; tests: Patch; submission: Submission; outcomes: Outcomes },
): Promise<Trial> {
  const { design, tests, submission, outcomes } = facts;
  const loaded = outcomes.tests.filter(({ name }) => design.unloaded.some((scope) => isInScope(name, scope)));
  const programmers = loaded.every(({ file }) => file) ? [] : await testsOfPatch(context, submission);
  const nowLoading = loaded.filter(({ name, file }) => file !== undefined || !programmers.includes(name));
  const found = await designersOwn(context, tests, nowLoading, { onlyNew: true });
  const { guards = [] } = design;
  const trial: Required<Trial> = { tree: submission.tree, passed: [], kept: [], failed: [], setAside: [] };

  // A test that failed before must be accounted for, even if its file no longer loads and so names no test.
  const failedBefore = (lastTrial(context)?.failed ?? []).filter(({ isLoadFault }) => !isLoadFault);
  const due = [...design.failing, ...guards, ...[...found, ...failedBefore].map(({ name }) => name)];
  for (const name of new Set(due)) {
    const { status, message = '', file } = outcomes.test(name) ?? {};
    const isGuard = guards.includes(name) || undefined;
    if (status === 'passed') trial[isGuard ? 'kept' : 'passed'].push(name);
    else if (!status && isCutShort(outcomes, name))
      trial.failed.push(counterexample({ name, message: explainCut(outcomes, name), isGuard }));
    else if (status !== 'failed' || (!isGuard && (await isGuess(context, tests, message))))
      trial.setAside.push(name);
    else trial.failed.push(counterexample({ name, message, file, isGuard }));
  }
  // A file that still does not load counts only if it lacks something that was asked for by name.
  for (const fault of outcomes.faults) {
    if (fault.file ? !touches(tests, fault.file) : !design.unloaded.includes(fault.scope)) continue;
    const name = missingName(fault.message);
    if (name && isAskedFor(context, name)) trial.failed.push({ ...counterexample(fault), isLoadFault: true });
    else trial.setAside.push(fault.name);
  }
  return trial;
}

/** Names that are the programmer's and not the designer's. Before the verdict, only a run of the patch alone tells. */
async function testsOfPatch(context: RoundContext, submission: Submission): Promise<string[]> {
  if (submission.verification) return submission.verification.tests.map(({ name }) => name);
  const patch = await submittedPatch(context, submission);
  const changes = await testChanges(context, patch);
  const outcomes = await run(context, patch.tree, { ...patch, changes }, 'the patch');
  return outcomes.tests.map(({ name }) => name);
}

/** It ran on the base, and with the patch the process hung or died before its result. */
function isCutShort(outcomes: Outcomes, name: string): boolean {
  if (outcomes.run.kind !== 'per-test') return false;
  return !outcomes.ranToEnd || (outcomes.faultOver(name) !== undefined && !outcomes.loadFaultOver(name));
}

function explainCut(outcomes: Outcomes, name: string): string {
  return `It did not finish: ${outcomes.faultOver(name)?.message || describeSuiteRun(outcomes.run)}`;
}

function counterexample({ name, message, file, isGuard }: Counterexample): Counterexample {
  return { name, message: clip(message.trim(), MESSAGE_BYTES), file, isGuard };
}

/** The test wants a name that neither the request nor the repository has, so a correct fix may well lack it. */
async function isGuess(context: RoundContext, tests: Patch, message: string): Promise<boolean> {
  const name = missingName(message);
  if (!name || !mentions(tests.text, name) || isAskedFor(context, name)) return false;
  const search = ['grep', '--quiet', '--word-regexp', '--fixed-strings', '-e', name, tests.baseTree];
  const { exitCode } = await context.repoState.repository.git(search, {
    allowExit: [1],
    signal: context.signal,
  });
  return exitCode === 1;
}

function isAskedFor({ journal: { run } }: RoundContext, name: string): boolean {
  const { body = '', discussion = [] } = run.issue ?? {};
  const texts = [
    body,
    ...discussion.map((comment) => comment.body),
    ...ledgerOf(run).map(({ text }) => text),
  ];
  return texts.some((text) => mentions(text, name));
}

/** Leaves out other people's tests, which a run may include. The base is consulted only where files do not tell. */
async function designersOwn(
  context: RoundContext,
  tests: Patch,
  results: readonly TestResult[],
  { onlyNew = false } = {},
): Promise<TestResult[]> {
  const isInNewFile = ({ file }: TestResult): boolean =>
    tests.changes.some(({ path, before }) => path === file && !before);
  const candidates = results.filter(({ file }) => !file || touches(tests, file));
  if (candidates.every(isInNewFile)) return candidates;
  const isTooSlow = await (await preparedBase(context)).verifier.exceedsLimit(tests.baseTree);
  const base = await run(context, tests.baseTree, isTooSlow ? tests : undefined, 'the base');
  return candidates.filter(({ name, file }) => {
    const status = base.statusOf(name);
    // An old test that the designer changed is its own too.
    return status === 'missing' || (status === 'passed' && file !== undefined && !onlyNew);
  });
}

function touches({ changes }: Patch, file: string): boolean {
  return changes.some(({ path }) => path === file);
}

/** Whole files only, and none that decide how tests run: laid over the patch, those could undo part of it. */
async function testChanges(context: RoundContext, patch: Patch): Promise<Change[]> {
  const { environment } = await preparedBase(context);
  const paths = (await environment.repository.listFiles(patch.tree)).map(({ path }) => path);
  const { roleOf } = classifyPaths(new Set(paths), new Set(), environment.recipe.directory);
  return patch.changes.filter(({ path }) => roleOf(path) === 'test');
}

async function run(
  context: RoundContext,
  tree: string,
  only: Patch | undefined,
  label: string,
): Promise<Outcomes> {
  const { journal, signal } = context;
  const { environment, verifier } = await preparedBase(context);
  const deadline = AbortSignal.timeout(
    Math.ceil(Math.max(0, remainingMs(journal.round, environment.limits))),
  );
  // Behind the patch's whole suite, early work would be early no more.
  const isOutOfTurn = Boolean(only && journal.role && journal.round.early[journal.role]);
  const outcomes = await verifier.outcomesOf(
    { commit: diffBaseOf(startOf(journal.round)), tree, label, isOutOfTurn },
    AbortSignal.any([signal, deadline]),
    only?.changes.map(({ path }) => path),
  );
  if (!outcomes) throw new Error('There is no test command.');
  return outcomes;
}
