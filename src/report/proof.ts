import type { TestStatus, Verification } from '../events/verification.ts';
import { bullets, code, plain, table } from './markdown.ts';
import { count, paragraphs } from './text.ts';

const MOST_ROWS = 12;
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

/** How the suite was run and how it went. */
export function suiteSummary(verification: Verification, sandbox: 'docker' | 'host' | undefined): string {
  const { verdict, command, evidence, totals, reason } = verification;
  if (verdict === 'unverified' || verdict === 'rejected' || !command) return plain(reason, 1000);
  const ran = `Fixwright ran ${code(command)} in a clean ${sandbox === 'host' ? 'directory' : 'container'}`;
  if (evidence !== 'per-test') return `${ran}; it exited with 0.`;
  const results = [
    `${totals.passed.toLocaleString('en-US')} passed`,
    totals.failed > 0 && `${totals.failed} failed that did not pass before either`,
    totals.skipped > 0 && `${totals.skipped} skipped`,
    'no regressions',
  ];
  return `${ran}: ${results.filter(Boolean).join(', ')}.`;
}

export function warningList(verifications: readonly Verification[]): string {
  const lines = verifications.flatMap(({ warnings, flaky }) => [
    ...warnings.map(
      ({ path, message }) =>
        `${path && !message.includes(path) ? `${code(path)}: ` : ''}${plain(message, 300)}`,
    ),
    ...flaky.map((name) => `${code(name)} is flaky, so it counted neither way.`),
  ]);
  return lines.length === 0 ? '' : `**Look closely at**\n\n${bullets([...new Set(lines)], 8)}`;
}

/** One verification in full, as the check run shows it. */
export function renderProof(verification: Verification, sandbox: 'docker' | 'host' | undefined): string {
  return paragraphs(
    proofTable(proofRows(verification)),
    suiteSummary(verification, sandbox),
    warningList([verification]),
  );
}
