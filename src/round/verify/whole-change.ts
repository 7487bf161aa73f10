// A pull request's proof is of all that it changes, whoever wrote it, against where it left the base branch.
import { ledgerOf, retiredBy, type Requirement } from '../../events/ledger.ts';
import type { Answer } from '../../events/outcome.ts';
import { pack } from '../../events/packed-text.ts';
import type { WholeChange } from '../../events/proof.ts';
import { notesOf } from '../../events/request.ts';
import { activeRound, commitsOf, type RoundCommit, type Run } from '../../events/run-state.ts';
import type { FixClaim, Removal } from '../../events/verification.ts';
import { diffBaseOf, isAncestor } from '../../git/merge.ts';
import { isReservedPath } from '../../git/patch-policy.ts';
import type { Repository } from '../../git/repository.ts';
import type { StandingTests } from '../../verify/request.ts';
import type { Allowances } from '../../verify/verdict/removals.ts';
import type { PreparedBase, RunContext } from '../context.ts';

/** Every push to a pull request logs its whole diff, so a large one is left to GitHub to show. */
const MOST_LOGGED_CHARACTERS = 1_000_000;

/** What a submission says that it changes in the tests, and what it claims to show. */
export interface Declarations {
  answers?: readonly Answer[];
  removes?: readonly Removal[];
  shows?: FixClaim;
}

/** Whether the round under way serves a comment. A CI repair or a merge does not. */
export function hasMaintainersWord(run: Run): boolean {
  return activeRound(run)?.requests.some((request) => notesOf(request).length > 0) ?? false;
}

/** Without a new word from a maintainer, an answer to an old request replaces no request and retires no test. */
export function permittedAnswers(run: Run, answers: readonly Answer[] = []): Answer[] {
  return answers.map((answer) =>
    hasMaintainersWord(run) ? answer : { ...answer, retires: undefined, supersedes: undefined },
  );
}

/** The tests that may be absent: those that this submission, an earlier round or a person's push took away. */
export function allowancesOf(run: Run, { answers = [], removes = [] }: Declarations): Allowances {
  const ledger = ledgerOf(run);
  return {
    retired: [...ledger.flatMap((entry) => entry.retired ?? []), ...retiredBy(ledger, answers)],
    removals: [
      ...removes,
      ...commitsOf(run).flatMap(({ verification }) => verification.removed),
      ...(((run.pull ?? run.adopted) && run.proof?.verification.removed) ?? []),
    ],
  };
}

/** A claim is about the whole pull request, so the latest one is measured again on every head. */
export function claimOf(run: Run, { shows }: Declarations): FixClaim | undefined {
  return shows ?? commitsOf(run).findLast(({ submission }) => submission.shows)?.submission.shows;
}

/** The tests of the requests that earlier commits served, but for those that a maintainer has just `released`. */
export async function standingTests(
  repository: Repository,
  run: Run,
  { head, base, released }: { head: string; base: string | undefined; released: readonly string[] },
): Promise<StandingTests[]> {
  const ledger = ledgerOf(run);
  const standing: StandingTests[] = [];
  for (const made of commitsOf(run)) {
    const { round, commit } = made;
    const served = ledger.filter((entry) => entry.state === 'done' && entry.commit === commit);
    const all = [...served.flatMap((entry) => entry.tests), ...sharedTests(run, ledger, made)];
    const tests = [...new Set(all)].filter((name) => !released.includes(name));
    if (tests.length === 0 || !round.start) continue;
    // After a person's force-push, the commit may be gone from the branch and from the mirror.
    const isOnBranch = await isAncestor(repository, commit, head);
    const origins = base ? [base] : [];
    standing.push(
      isOnBranch
        ? { tests, commit, origins: [...origins, diffBaseOf(round.start)] }
        : { tests, commit: head, origins },
    );
  }
  return standing;
}

/**
 * A commit that served several requests need not say which test is whose, so no later request can be seen to replace
 * one. Where no maintainer has asked for anything, none is replaced, and all of them stand.
 */
function sharedTests(run: Run, ledger: readonly Requirement[], made: RoundCommit): string[] {
  const served = ledger.filter(({ commit }) => commit === made.commit);
  if (hasMaintainersWord(run) || served.length === 0 || served.some(({ state }) => state !== 'done'))
    return [];
  return made.verification.tests.filter(({ after }) => after === 'passed').map(({ name }) => name);
}

export async function verifyWhole(
  { journal, signal }: RunContext,
  { environment, verifier }: PreparedBase,
  { base, treeish }: { base: string; treeish: string },
  declarations: Declarations,
): Promise<WholeChange> {
  const patch = await environment.repository.diff(base, treeish);
  const verification = await verifier.verify({
    ...allowancesOf(journal.run, declarations),
    commit: base,
    patch,
    claim: claimOf(journal.run, declarations),
    extent: 'whole',
    signal,
  });
  const changedRules = patch.changes.map(({ path }) => path).filter(isReservedPath);
  const logged = patch.text.length <= MOST_LOGGED_CHARACTERS && { patch: pack(patch.text) };
  return { base, verification, ...logged, ...(changedRules.length > 0 && { changedRules }) };
}
