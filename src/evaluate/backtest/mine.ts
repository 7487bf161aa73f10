// Turns a repository's recent fixes into tasks.
import { z } from 'zod';
import { count, oneLine } from '../../base/text.ts';
import { SetupError, type Environment } from '../../environment/environment.ts';
import type { RepoState } from '../../round/forge.ts';
import { ImageError } from '../../sandbox/sandbox.ts';
import { causeOf } from '../../verify/verdict/failure-line.ts';
import { mentions } from '../../verify/verdict/missing-names.ts';
import type { Task } from '../tasks/task.ts';
import { DROP_REASONS, dropSchema, type Drop, type DroppedChange, type DropReason } from './drops.ts';
import { landedChangesOf, unlessIncomplete, type LandedChange } from './history.ts';
import { kindOfLabels, ownWordsOf, subjectLineOf, type Kind } from './messages.ts';
import type { MiningCache } from './mining-cache.ts';
import { createPrefilter, type CandidateFix } from './prefilter.ts';
import { pastIssueSchema, statementOf, type IssueSource, type PastIssue } from './statement.ts';
import { validatedFixSchema, validate, type ValidatedFix } from './validate.ts';

/** These reasons say more about the machine or the configuration than about the change, so they are not cached. */
const ENVIRONMENTAL: readonly DropReason[] = ['environment', 'tests-do-not-run', 'exit-code-only'];
/** These reasons show that the tests can be run. */
const TESTED: readonly DropReason[] = ['nothing-fails-first', 'flaky', 'unstated-name'];
/** Mining stops after so many broken environments, since older commits only get harder to set up. */
const MOST_FAILURES_IN_A_ROW = 4;

/** A SWE-bench task, and where it came from. */
export interface MinedTask extends Task {
  created_at: string;
  origin: {
    commit: string;
    subject: string;
    kind: Kind;
    /** What the problem statement was made from. */
    text: 'issue' | 'commit';
    issues: string[];
    flaky: string[];
    /** Messages that the real tests expect word for word, and the statement does not give. */
    unstatedWording: string[];
  };
}

export interface Mining {
  tasks: MinedTask[];
  dropped: DroppedChange[];
  /** Why the search ended. */
  end: 'enough' | 'depth' | 'history' | 'shallow' | 'environment';
}

export interface MiningOptions {
  /** `owner/name`. */
  name: string;
  /** The search starts at this state's base. */
  repoState: RepoState;
  wanted: number;
  /** The most changes to look at. */
  depth: number;
  features: boolean;
  issues: IssueSource | undefined;
  cache: MiningCache;
  /** All that decides how tests run besides the commit. What was found under other conditions is not reused. */
  conditions: unknown;
  prepare(commit: string): Promise<Environment>;
  signal: AbortSignal;
  onProgress: (line: string) => void;
}

export async function mine(options: MiningOptions): Promise<Mining> {
  const { repoState, wanted, depth, signal, onProgress } = options;
  const prefilter = createPrefilter(repoState.repository);
  const tasks: MinedTask[] = [];
  const dropped: DroppedChange[] = [];
  let failuresInARow = 0;

  for await (const landed of landedChangesOf(repoState.repository, repoState.base.commit)) {
    signal.throwIfAborted();
    const filtered = await prefilter(landed);
    const found = 'dropped' in filtered ? filtered : await examine(filtered, options);
    if ('dropped' in found) {
      const { dropped: reason, detail } = found;
      dropped.push({ commit: landed.commit, subject: titleOf(landed), reason, detail });
      if (ENVIRONMENTAL.includes(reason)) failuresInARow += 1;
      else if (TESTED.includes(reason)) failuresInARow = 0;
      if (filtered !== found)
        onProgress(`Left out ${labelOf(landed)}\n  ${DROP_REASONS[reason]}${detail ? `: ${detail}` : ''}`);
    } else {
      tasks.push(found);
      failuresInARow = 0;
      const tests = count(found.FAIL_TO_PASS.length, 'test fails', 'tests fail');
      onProgress(`Task ${tasks.length} of ${wanted}: ${labelOf(landed)}\n  ${tests} without the fix`);
    }
    if (tasks.length >= wanted) return { tasks, dropped, end: 'enough' };
    if (failuresInARow >= MOST_FAILURES_IN_A_ROW) return { tasks, dropped, end: 'environment' };
    if (tasks.length + dropped.length >= depth) return { tasks, dropped, end: 'depth' };
  }
  const { stdout } = await repoState.repository.git(['rev-parse', '--is-shallow-repository']);
  return { tasks, dropped, end: stdout.includes('true') ? 'shallow' : 'history' };
}

async function examine(candidate: CandidateFix, options: MiningOptions): Promise<MinedTask | Drop> {
  const { name, features, cache: findings, conditions } = options;
  const { base, commit, commits } = candidate;
  const issues = await issuesOf(candidate, options);
  const kind = kindOfLabels(issues.flatMap(({ labels }) => labels)) ?? candidate.kind;
  if (kind === 'feature' && !features) return { dropped: 'feature' };
  const statement = statementOf(candidate, issues);
  if (!statement) return { dropped: 'no-description' };

  const proof = await findings.getOrFind(
    ['fix-and-tests', base, commit, conditions],
    z.union([validatedFixSchema, dropSchema]),
    () => check(candidate, options),
    (found) => !('dropped' in found && ENVIRONMENTAL.includes(found.dropped)),
  );
  if ('dropped' in proof) return proof;
  const unstated = proof.newNames.filter((newName) => !mentions(statement, newName));
  if (unstated.length > 0) return { dropped: 'unstated-name', detail: unstated.join(', ') };

  // The issue is in the id, so that a result for one text is never taken for a result for the other.
  const id = [name.replace('/', '__'), commit.slice(0, 10), ...issues.map(({ number }) => number)];
  return {
    instance_id: id.join('-'),
    repo: name,
    base_commit: base,
    problem_statement: statement,
    patch: proof.patch,
    test_patch: proof.testPatch,
    FAIL_TO_PASS: proof.failToPass,
    PASS_TO_PASS: proof.passToPass,
    version: '',
    test_files: proof.files,
    created_at: commits[0].committedAt,
    origin: {
      commit,
      subject: titleOf(candidate),
      kind,
      text: issues.length > 0 ? 'issue' : 'commit',
      issues: issues.map(({ url }) => url),
      flaky: proof.flaky,
      unstatedWording: proof.newWording.filter((phrase) => !statement.includes(phrase)),
    },
  };
}

async function issuesOf(
  candidate: CandidateFix,
  { issues, cache: findings }: MiningOptions,
): Promise<PastIssue[]> {
  if (!issues) return [];
  const found = await findings.getOrFind(
    ['issues', issues.repository, candidate.base, candidate.commit],
    z.array(pastIssueSchema),
    () => issues.issuesClosedBy(candidate),
    (answer) => answer !== undefined,
  );
  return found ?? [];
}

async function check(candidate: CandidateFix, options: MiningOptions): Promise<ValidatedFix | Drop> {
  options.onProgress(`Checking ${labelOf(candidate)}`);
  try {
    return await validate(await options.prepare(candidate.base), candidate, options.signal);
  } catch (error) {
    // An image that was asked for and cannot be had is a mistake in the configuration.
    if (error instanceof ImageError && options.repoState.config.image === undefined)
      return { dropped: 'environment', detail: oneLine(error.message, 300) };
    if (!(error instanceof SetupError)) return unlessIncomplete(error) ?? { dropped: 'files-missing' };
    const refused = `refused ${error.refusedHosts.join(', ')}; a private address must be in FIXWRIGHT_ALLOW_HOSTS`;
    const cause = error.refusedHosts.length > 0 ? refused : causeOf(error.result.output);
    return { dropped: 'environment', detail: `\`${error.command}\` failed${cause && `: ${cause}`}` };
  }
}

function titleOf({ commits }: LandedChange): string {
  const subjects = commits.map(({ message }) => subjectLineOf(ownWordsOf(message)));
  return oneLine(subjects.find(Boolean) ?? subjectLineOf(commits[0].message), 160);
}

const labelOf = (landed: LandedChange): string =>
  `${landed.commit.slice(0, 7)} ${oneLine(titleOf(landed), 80)}`;
