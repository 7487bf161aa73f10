import { ledgerOf, type Requirement } from '../events/ledger.ts';
import type { Submission } from '../events/round-state.ts';
import { commitsOf, currentRounds, type RoundCommit, type Run } from '../events/run-state.ts';
import { isPublishable } from '../events/verification.ts';
import { bullets, code, inert, plain, prose, proseOnTemplate, table } from './markdown.ts';
import {
  hunkTable,
  proofRows,
  proofTable,
  removalNotice,
  suiteSummary,
  verdictHeadline,
  warningList,
  type ProofRow,
} from './proof.ts';
import { openObjections, reviewSummary } from './review.ts';
import { spendingOf } from './spending.ts';
import { clip, count, oneLine, paragraphs } from './text.ts';

const TITLE_CHARACTERS = 100;

/** The model's title, else the issue's for the first commit and the summary's opening for later ones. */
export function titleOf(run: Run, submission: Submission): string {
  const opening = submission.summary
    .trim()
    .split(/(?<=\.)\s|\n/)[0]
    ?.replace(/\.$/, '');
  const isFirst = (commitsOf(run)[0]?.submission ?? submission) === submission;
  const title = submission.title?.trim() || (isFirst && run.issue?.title) || opening || 'Update';
  return inert(oneLine(title, TITLE_CHARACTERS));
}

export function commitMessage(run: Run, submission: Submission, signOff: string | undefined): string {
  const body = inert(clip(submission.summary.trim(), 4000)).replace(/(?=[^\n]{73})([^\n]{1,72}) +/g, '$1\n');
  return `${paragraphs(titleOf(run, submission), body, signOff && `Signed-off-by: ${signOff}`)}\n`;
}

/** The description without its traces: what changed and why, the proof, and what it cost. */
export function renderDescription(run: Run): string {
  const commits = commitsOf(run);
  const latest = commits.at(-1);
  if (!latest) return '';
  const ledger = ledgerOf(run);
  const proof = standingProof(commits, ledger);
  const verifications = commits.map(({ verification }) => verification);
  return paragraphs(
    removalNotice(verifications),
    typeof run.issue?.number === 'number' && `Fixes #${run.issue.number}`,
    account(commits),
    `### ${headline(latest, proof)}`,
    proofTable(proof),
    hunkTable(auditedHunks(commits, ledger)),
    proof.length > 0 && unproven(commits),
    suiteSummary(latest.verification, latest.round.preparation?.sandbox),
    ...commits.map(({ round, commit }) => reviewSummary(round, commits.length > 1 ? commit : undefined)),
    warningList(
      sinceLastMerge(commits).map(({ commit, verification }) => ({ ...verification, commit })),
      objections(commits),
    ),
    ledger.length > 1 && `### Requests\n\n${ledgerTable(ledger)}`,
    `<sub>${spendingOf(currentRounds(run))} · Comment or review to ask for changes; \`/agent help\` lists the commands.</sub>`,
  );
}

/** The model's latest description of the whole change, then what later commits added. */
function account(commits: readonly RoundCommit[]): string {
  const described = commits.findLastIndex(({ submission }) => submission.description);
  const [first, ...later] = commits.slice(Math.max(0, described));
  if (!first) return '';
  const { description, summary } = first.submission;
  const { template } = first.round.preparation ?? {};
  return paragraphs(
    description ? proseOnTemplate(clip(description, 8000), template) : prose(clip(summary, 6000)),
    bullets(
      later.map(({ commit, submission }) => `${commit}: ${prose(oneLine(submission.summary, 300))}`),
      20,
    ),
    // The model left the repository's template unfilled, so it is there for the maintainer.
    !description && template && proseOnTemplate(template, template),
  );
}

/** Earlier commits' proofs stand for as long as the latest verification still saw their tests pass. */
function headline({ verification }: RoundCommit, proof: readonly ProofRow[]): string {
  const stands =
    proof.length > 0 && verification.evidence === 'per-test' && isPublishable(verification.verdict);
  return verdictHeadline(
    stands ? { ...verification, verdict: 'proven', failToPass: proof.map(({ name }) => name) } : verification,
  );
}

/** A merge verifies the whole change again, which outdates what was found for the commits before it. */
function sinceLastMerge(commits: readonly RoundCommit[]): RoundCommit[] {
  return commits.slice(
    Math.max(
      0,
      commits.findLastIndex(({ round }) => round.start?.merge),
    ),
  );
}

/** A test that is gone vouches for nothing. */
function auditedHunks(
  commits: readonly RoundCommit[],
  ledger: readonly Requirement[],
): Parameters<typeof hunkTable>[0] {
  const gone = new Set([
    ...ledger.flatMap(({ retired = [] }) => retired),
    ...commits.flatMap(({ verification }) => verification.removed.map(({ name }) => name)),
  ]);
  return sinceLastMerge(commits)
    .flatMap(({ commit, verification }) => verification.hunks.map((hunk) => ({ ...hunk, commit })))
    .filter(({ test = '' }) => !gone.has(test));
}

/** Later commits are not reviewed again, so an objection then names the commit that it was made on. */
function objections(commits: readonly RoundCommit[]): string[] {
  return commits.flatMap(({ round, commit }) =>
    openObjections(round).map((line) => (commits.length > 1 ? `${commit}: ${line}` : line)),
  );
}

function unproven(commits: readonly RoundCommit[]): string {
  const lines = commits
    .filter(({ verification }) => verification.verdict !== 'proven')
    .map(({ commit, verification }) => `${commit}: ${verdictHeadline(verification)}.`);
  return bullets(lines, 10);
}

function standingProof(commits: readonly RoundCommit[], ledger: readonly Requirement[]): ProofRow[] {
  const rows = new Map<string, ProofRow>();
  for (const { commit, round, verification } of commits) {
    const settled = ledger.filter((requirement) => requirement.round === round.number);
    for (const name of settled.flatMap(({ retired = [] }) => retired)) rows.delete(name);
    for (const { name } of verification.removed) rows.delete(name);
    for (const row of proofRows(verification)) {
      // A merge proves the same tests again; they stay with the commit that made them pass.
      if (!round.start?.merge || !rows.has(row.name)) rows.set(row.name, { ...row, commit });
    }
  }
  return [...rows.values()];
}

function ledgerTable(ledger: readonly Requirement[]): string {
  const rows = ledger.slice(-40).map((requirement) => {
    const { id, text, url, note, tests, state } = requirement;
    const words = plain(text.replace(/```suggestion[\s\S]*?```/g, '(suggested change)'), 80);
    const asked = `${note?.inline ? `${code(note.inline.path, 50)}: ` : ''}${state === 'superseded' ? `~~${words}~~` : words}`;
    const [test, ...more] = state === 'done' ? tests : [];
    const covering = test
      ? `${code(test, 80)}${more.length > 0 ? ` and ${count(more.length, 'other')}` : ''}`
      : '';
    return [url ? `[${id}](${url})` : id, asked, stateOf(requirement), covering];
  });
  return table(['', 'Asked', 'State', 'Test'], rows);
}

function stateOf({ state, commit, supersededBy, retired = [] }: Requirement): string {
  const retiring = retired.length > 0 ? `, retiring ${code(retired.join(', '), 160)}` : '';
  if (state === 'done') return `done in ${commit}${retiring}`;
  if (state === 'superseded') return `superseded by ${supersededBy}`;
  return state === 'open' ? '**not done**' : state;
}
