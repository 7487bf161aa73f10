import { groupBy } from '../base/collections.ts';
import { clip, count, firstFew, paragraphs } from '../base/text.ts';
import type { Proof } from '../events/proof.ts';
import {
  isPublishable,
  untestedChangesOf,
  type AuditedHunk,
  type OtherProof,
  type Verification,
  type Warning,
} from '../events/verification.ts';
import { bullets, code, codeBlock, folded, plain, plainWithCode, table } from './markdown.ts';
import { describeScope } from './scope.ts';

const MOST_ROWS = 12;
const MOST_OPEN_HUNKS = 4;
const MOST_OPEN_WARNINGS = 8;
const MOST_HUNKS = 50;
const MOST_UNTESTED_IN_HEADLINE = 3;

const OTHER_PROOFS: Record<OtherProof['kind'], string> = {
  repeats: 'repeated runs show a flaky test steady',
  timings: 'timings show a command faster',
  diagnostics: 'lint or type errors are gone',
};

/**
 * What the verdict shows, in a few words. What was not tested comes first.
 *
 * @param quote Sets off a path.
 */
export function verdictHeadline(verification: Verification, quote = (path: string): string => path): string {
  const { label, detail } = claimOf(verification);
  const untested = untestedBy(verification);
  if (untested.length === 0) return detail ? `${label}: ${detail}` : label;
  const named = firstFew(untested, MOST_UNTESTED_IN_HEADLINE, { show: quote });
  const verb = untested.length === 1 ? 'was' : 'were';
  return `${named} changed and ${verb} not tested. ${label} for the rest: ${detail}`;
}

function claimOf(verification: Verification): { label: string; detail?: string } {
  const { verdict, failToPass, evidence } = verification;
  switch (verdict) {
    case 'proven': {
      const verbs = failToPass.length === 1 ? 'fails before and passes' : 'fail before and pass';
      return { label: 'Proven', detail: `${count(failToPass.length, 'test')} ${verbs} after` };
    }
    case 'passing': {
      const shown = [...new Set(verification.otherProofs?.map(({ kind }) => OTHER_PROOFS[kind]))];
      if (shown.length > 0) return { label: 'Passing, not proven by a test', detail: shown.join(', and ') };
      const exitCodeOnly = 'the test command succeeds, but gave no result per test';
      return {
        label: 'Passing, not proven',
        detail: evidence === 'exit-code' ? exitCodeOnly : 'no test shows a fix',
      };
    }
    case 'unverified':
      return { label: 'Unverified', detail: 'no test has checked this change' };
    case 'rejected': {
      const broken = brokenTests(verification).length;
      const detail = `${count(broken, 'test')} ${broken === 1 ? 'does' : 'do'} not pass`;
      return { label: 'Rejected', detail: broken > 0 ? detail : undefined };
    }
  }
}

/** What was not tested. Only a verdict in the patch's favour needs that qualification. */
function untestedBy(verification: Verification): string[] {
  return isPublishable(verification.verdict) ? untestedChangesOf(verification) : [];
}

/** Whether the proof is in the pull request's favour, and covers all that it changes. */
export function isGreen({ verification }: Pick<Proof, 'verification'>): boolean {
  return isPublishable(verification.verdict) && untestedBy(verification).length === 0;
}

/** The one headline of the description, the check and the round's comment: the claim, its commit and its limits. */
export function proofHeadline(proof: Proof, quote: (path: string) => string = code): string {
  const { commit, verification, substitution } = proof;
  const conditions = [
    `whole change at ${commit.slice(0, 7)}`,
    verification.scope && 'related tests only',
    substitution && 'on a substitute image',
  ];
  return `${verdictHeadline(verification, quote)} (${conditions.filter(Boolean).join('; ')})`;
}

/** The proving tests, each with its failure, so that a reviewer can see that it failed for the right reason. */
export function proofTable({ tests, failToPass }: Verification): string {
  const proving = new Set(failToPass);
  const rows = tests.filter(({ name }) => proving.has(name));
  const hasFailures = rows.some(({ failure }) => failure);
  return shortTable(
    ['Test', 'Before', 'After', ...(hasFailures ? ['Failure before'] : [])],
    rows.map(({ name, failure }) => [
      code(name),
      '❌ fails',
      '✅ passes',
      ...(hasFailures ? [failure ? code(failure) : ''] : []),
    ]),
  );
}

export function brokenTests({ regressions, failingNew }: Verification): string[] {
  return [...regressions, ...failingNew];
}

function brokenTable(verification: Verification): string {
  const regressions = new Set(verification.regressions);
  const results = new Map(verification.tests.map((test) => [test.name, test]));
  const rows = brokenTests(verification).map((name) => {
    const { after = 'failed', failureAfter } = results.get(name) ?? {};
    return [
      code(name),
      regressions.has(name) ? '✅ passes' : 'new',
      `❌ ${after === 'failed' ? 'fails' : after}`,
      failureAfter ? code(failureAfter) : '',
    ];
  });
  return shortTable(['Test', 'Before', 'After', 'Failure'], rows);
}

function shortTable(header: readonly string[], rows: readonly string[][]): string {
  return paragraphs(
    rows.length > 0 && table(header, rows.slice(0, MOST_ROWS)),
    rows.length > MOST_ROWS && `And ${count(rows.length - MOST_ROWS, 'more test')} like these.`,
  );
}

export const NEED: Record<AuditedHunk['status'], string> = {
  needed: 'the suite does not build, finish or pass without it',
  unneeded: 'no test',
  'unneeded-nearby': 'none of the nearest tests',
  unchecked: 'not checked: out of time',
};

export function placeOf({ path, lines }: Pick<AuditedHunk, 'path' | 'lines'>): string {
  return lines ? `${path}:${lines.first}${lines.last > lines.first ? `-${lines.last}` : ''}` : path;
}

/** For each change, the test that fails when it alone is reverted. */
function hunkTable(hunks: readonly AuditedHunk[]): string {
  const [only] = hunks;
  // A single needed hunk gets no table, since the proof above already shows that.
  if (!only || (hunks.length === 1 && only.status === 'needed')) return '';
  const rows = hunks
    .slice(0, MOST_HUNKS)
    .map((hunk) => [
      code(placeOf(hunk)),
      hunk.test ? code(hunk.test) : `${hunk.status === 'needed' ? '' : '⚠️ '}${NEED[hunk.status]}`,
    ]);
  const body = paragraphs(
    table(['Change', 'Needed by'], rows),
    hunks.length > MOST_HUNKS && `And ${count(hunks.length - MOST_HUNKS, 'more change')}.`,
  );
  const needed = hunks.filter(({ status }) => status === 'needed').length;
  return hunks.length <= MOST_OPEN_HUNKS
    ? body
    : folded(`The tests need ${needed} of ${hunks.length} changes`, body);
}

/** Passing tests that are gone, which a reviewer must see before anything else. */
export function removalNotice({ removed }: Pick<Verification, 'removed'>): string {
  if (removed.length === 0) return '';
  const lines = [...groupBy(removed, ({ reason }) => reason)].map(([reason, removals]) => {
    const names = removals.map(({ name }) => name);
    return `${firstFew(names, MOST_ROWS, { show: code })}: ${plain(reason, 400)}`;
  });
  return `⚠️ **This removes or skips ${count(removed.length, 'passing test')}**\n\n${bullets(lines, 20)}`;
}

/** Says that a change to the files that decide how it is judged had no effect on its own proof. */
export function rulesNotice({ changedRules }: Pick<Proof, 'changedRules'>): string {
  if (!changedRules) return '';
  return `⚠️ **This changes ${firstFew(changedRules, MOST_ROWS, { show: code })}.** It was judged by the default branch's workflows and configuration, so that change itself is not tested.`;
}

/** Whether the tests' results explain the verdict. If not, the verifier's reason and the output have to. */
function isExplainedByTests(verification: Verification): boolean {
  return isPublishable(verification.verdict) || brokenTests(verification).length > 0;
}

/** How the suite was run and how it went. */
function suiteSummary({ commit, base, verification, sandbox }: Proof): string {
  const { verdict, command, evidence, totals, reason, scope } = verification;
  if (!command || !isExplainedByTests(verification)) return plainWithCode(reason, 1000);
  const narrowing = scope ? `, narrowed to ${describeScope(scope)},` : '';
  const place = sandbox === 'host' ? 'directory' : 'container';
  const ran = `Fixwright ran ${code(command)}${narrowing} in a clean ${place} on ${commit}, against the base ${base}`;
  if (!isPublishable(verdict)) return `${ran}.`;
  if (evidence !== 'per-test') return `${ran}; it exited with 0.`;
  const results = [
    `${totals.passed.toLocaleString('en-US')} passed`,
    totals.failed > 0 && `${totals.failed} failed that were already failing or flaky`,
    totals.skipped > 0 && `${totals.skipped} skipped`,
    scope || verification.untested?.length ? 'no regressions among these' : 'no regressions',
  ];
  return `${ran}: ${results.filter(Boolean).join(', ')}.`;
}

/** The warnings that neither the headline nor an unfolded table of hunks has given already. */
export function furtherWarnings(verification: Verification): Warning[] {
  const untested = untestedBy(verification);
  const isSaid = ({ kind, path }: Warning): boolean =>
    (kind === 'untested-change' && untested.includes(path ?? '')) ||
    (kind === 'untested-hunk' && verification.hunks.length <= MOST_OPEN_HUNKS);
  return verification.warnings.filter((warning) => !isSaid(warning));
}

/** @param more Lines of Markdown that come before the warnings. */
export function warningList(warnings: readonly Warning[], more: readonly string[] = []): string {
  const lines = warnings.map(({ path, message }) => {
    const place = path && !message.includes(path) ? `${code(path)}: ` : '';
    // A bullet is one line, in which a list of errors would run together.
    return `${place}${plainWithCode(message.replace(/(?<![:.\n])\n+(?=\S)/g, '; '), 400)}`;
  });
  const all = [...new Set([...more, ...lines])];
  if (all.length === 0) return '';
  const rest = all.slice(MOST_OPEN_WARNINGS);
  return paragraphs(
    '**Look closely at**',
    bullets(all.slice(0, MOST_OPEN_WARNINGS)),
    rest.length > 0 && folded(`${rest.length} more`, bullets(rest, 30)),
  );
}

/** What stands under the headline, in the description and in the check. */
export function proofEvidence(proof: Proof): string {
  const { verification, substitution } = proof;
  const { hunks, output } = verification;
  const untested = untestedBy(verification).map((path) => code(path));
  const untouched = (verification.untouchedProjects ?? []).map((folder) => code(folder));
  return paragraphs(
    proofTable(verification),
    ...(verification.otherProofs ?? []).map(({ message }) => plainWithCode(message, 1000)),
    brokenTable(verification),
    hunkTable(hunks),
    suiteSummary(proof),
    untested.length > MOST_UNTESTED_IN_HEADLINE && `Not tested:\n\n${bullets(untested, 20)}`,
    untouched.length > 0 && `The tests of these unchanged projects did not run: ${untouched.join(', ')}.`,
    substitution && `⚠️ ${plainWithCode(substitution, 400)}`,
    !isExplainedByTests(verification) && output && folded('Output', codeBlock(clip(output, 6000))),
  );
}
