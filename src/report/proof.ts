import type { AuditedHunk, TestStatus, Verification } from '../events/verification.ts';
import { bullets, code, folded, plain, plainWithCode, table } from './markdown.ts';
import { count, paragraphs } from './text.ts';

const MOST_ROWS = 12;
const MOST_OPEN_HUNKS = 4;
const MOST_OPEN_WARNINGS = 8;
const MOST_HUNKS = 50;
const STATUS: Record<TestStatus, string> = {
  passed: '✅ passes',
  failed: '❌ fails',
  skipped: 'skipped',
  missing: '❌ does not load',
};

export type ProofRow = Verification['tests'][number] & { commit?: string };

/** What the verdict shows, in a few words. */
export function verdictHeadline({ verdict, failToPass, evidence }: Verification): string {
  switch (verdict) {
    case 'proven':
      return `Proven: ${failToPass.length === 1 ? '1 test fails before and passes' : `${failToPass.length} tests fail before and pass`} after`;
    case 'passing':
      return evidence === 'exit-code'
        ? 'Passing, not proven: the test command succeeds, but gave no result per test'
        : 'Passing, not proven: no test fails without this change';
    case 'unverified':
      return 'Unverified: no test has checked this change';
    case 'rejected':
      return 'Rejected';
  }
}

export function proofRows({ tests, failToPass }: Verification): ProofRow[] {
  return tests.filter(({ name }) => failToPass.includes(name));
}

export function proofTable(rows: readonly ProofRow[]): string {
  if (rows.length === 0) return '';
  const withCommit = new Set(rows.map(({ commit }) => commit)).size > 1;
  const cells = rows
    .slice(0, MOST_ROWS)
    .map(({ name, before, after, commit = '' }) => [
      code(name),
      STATUS[before],
      STATUS[after],
      ...(withCommit ? [commit] : []),
    ]);
  return paragraphs(
    table(['Test', 'Before', 'After', ...(withCommit ? ['Commit'] : [])], cells),
    rows.length > MOST_ROWS && `And ${count(rows.length - MOST_ROWS, 'more test')} like these.`,
  );
}

export const NEED: Record<AuditedHunk['status'], string> = {
  needed: 'the suite does not build or finish without it',
  unneeded: 'no test',
  'unneeded-nearby': 'none of the nearest tests',
  unchecked: 'not checked: out of time',
};

export function placeOf({ path, lines }: Pick<AuditedHunk, 'path' | 'lines'>): string {
  return lines ? `${path}:${lines.first}${lines.last > lines.first ? `-${lines.last}` : ''}` : path;
}

/** For each change, the test that fails when it alone is reverted. */
export function hunkTable(hunks: readonly (AuditedHunk & { commit?: string })[]): string {
  const [only] = hunks;
  // The proof has just said so.
  if (!only || (hunks.length === 1 && only.status === 'needed')) return '';
  const withCommit = new Set(hunks.map(({ commit }) => commit)).size > 1;
  const rows = hunks
    .slice(0, MOST_HUNKS)
    .map((hunk) => [
      code(placeOf(hunk)),
      hunk.test ? code(hunk.test) : `${hunk.status === 'needed' ? '' : '⚠️ '}${NEED[hunk.status]}`,
      ...(withCommit ? [hunk.commit ?? ''] : []),
    ]);
  const body = paragraphs(
    table(['Change', 'Needed by', ...(withCommit ? ['Commit'] : [])], rows),
    hunks.length > MOST_HUNKS && `And ${count(hunks.length - MOST_HUNKS, 'more change')}.`,
  );
  const needed = hunks.filter(({ status }) => status === 'needed').length;
  return hunks.length <= MOST_OPEN_HUNKS
    ? body
    : folded(`The tests need ${needed} of ${hunks.length} changes`, body);
}

/** Passing tests that are gone on the model's word, which a reviewer must see before anything else. */
export function removalNotice(verifications: readonly Verification[]): string {
  const reasons = new Map<string, string>();
  for (const { removed, tests } of verifications) {
    for (const { name, after } of tests) if (after === 'passed') reasons.delete(name);
    for (const { name, reason } of removed) reasons.set(name, reason);
  }
  if (reasons.size === 0) return '';
  const lines = [...new Set(reasons.values())].map((reason) => {
    const names = [...reasons.keys()].filter((name) => reasons.get(name) === reason);
    const more = names.length > MOST_ROWS ? ` and ${names.length - MOST_ROWS} more` : '';
    return `${names
      .slice(0, MOST_ROWS)
      .map((name) => code(name))
      .join(', ')}${more}: ${plain(reason, 400)}`;
  });
  return `⚠️ **This removes or skips ${count(reasons.size, 'passing test')}**\n\n${bullets(lines, 20)}`;
}

/** How the suite was run and how it went. */
export function suiteSummary(verification: Verification, sandbox: 'docker' | 'host' | undefined): string {
  const { verdict, command, evidence, totals, reason, scope } = verification;
  if (verdict === 'unverified' || verdict === 'rejected' || !command) return plainWithCode(reason, 1000);
  const ran = `Fixwright ran ${code(command)}${scope ? `, narrowed to ${count(scope.files.length, 'related test file')},` : ''} in a clean ${sandbox === 'host' ? 'directory' : 'container'}`;
  if (evidence !== 'per-test') return `${ran}; it exited with 0.`;
  const results = [
    `${totals.passed.toLocaleString('en-US')} passed`,
    totals.failed > 0 && `${totals.failed} failed that were already failing or flaky`,
    totals.skipped > 0 && `${totals.skipped} skipped`,
    'no regressions',
  ];
  return `${ran}: ${results.filter(Boolean).join(', ')}.`;
}

/** These describe a run rather than a change, so the latest run's word on them is the only one. */
const PASSING_WARNINGS = [
  'flaky',
  'old-failures',
  'related-tests-only',
  'exit-code-only',
  'check-not-run',
  'unexplained-exit',
];

/**
 * The last verification's warnings, then what still holds of the earlier ones', each with its commit.
 *
 * @param more Further lines, as Markdown.
 */
export function warningList(
  verifications: readonly (Verification & { commit?: string })[],
  more: readonly string[] = [],
): string {
  const lines = verifications.toReversed().flatMap(({ warnings, commit }, age) =>
    warnings
      .filter(({ kind }) => age === 0 || !PASSING_WARNINGS.includes(kind))
      .map(({ path, message }) => {
        const place = path && !message.includes(path) ? `${code(path)}: ` : '';
        return `${age > 0 && commit ? `In ${commit}: ` : ''}${place}${plainWithCode(message, 400)}`;
      }),
  );
  const all = [...new Set([...more, ...lines])];
  if (all.length === 0) return '';
  const rest = all.slice(MOST_OPEN_WARNINGS);
  return paragraphs(
    '**Look closely at**',
    bullets(all.slice(0, MOST_OPEN_WARNINGS), MOST_OPEN_WARNINGS),
    rest.length > 0 && folded(`${rest.length} more`, bullets(rest, 30)),
  );
}

/** One verification in full, as the check run shows it. */
export function renderProof(verification: Verification, sandbox: 'docker' | 'host' | undefined): string {
  return paragraphs(
    removalNotice([verification]),
    proofTable(proofRows(verification)),
    hunkTable(verification.hunks),
    suiteSummary(verification, sandbox),
    warningList([verification]),
  );
}
