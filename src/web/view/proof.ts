import { count } from '../../base/text.ts';
import type { TestStatus, Verification } from '../../events/verification.ts';
import type { Doubt } from '../../render/doubts.ts';
import { NEED, placeOf, verdictHeadline } from '../../render/proof.ts';
import { breakable, card, elapsed, fold, outputBlock, proseBlock } from './blocks.ts';
import { badge, list, markup, htmlTable, type Content, type Html } from './html.ts';

const MOST_OPEN_ROWS = 12;
const STATUS: Record<TestStatus, string> = {
  passed: 'passes',
  failed: 'fails',
  skipped: 'skipped',
  missing: 'missing',
};

/** `output` explains a bad verdict, and is shown whole unless the caller folds it. `remarks` qualify the verdict. */
export function proofView(
  verification: Verification,
  {
    output = verification.output && outputBlock(verification.output),
    remarks = [],
  }: { output?: Content; remarks?: (string | undefined)[] },
): Html {
  const { verdict, reason, command, totals, evidence, scope, removed, warnings, hunks, durationMs } =
    verification;
  const ran = [
    evidence === 'per-test' && `${totals.passed} passed, ${totals.failed} failed, ${totals.skipped} skipped`,
    scope && `narrowed to ${count(scope.files.length, `${scope.kind} test file`)}`,
    elapsed(durationMs),
  ];
  const hunkRows = hunks.map((hunk) => [
    markup`<code>${breakable(placeOf(hunk))}</code>`,
    hunk.test
      ? markup`<code>${breakable(hunk.test)}</code>`
      : hunk.status === 'needed'
        ? NEED.needed
        : badge('warning', NEED[hunk.status]),
  ]);
  const { untested = [] } = verification;
  const cautions = [
    // An untested file has a warning of its own.
    ...untested
      .filter((place) => !warnings.some(({ kind, path }) => kind === 'untested-change' && path === place))
      .map((place) => markup`No test run covered <code>${place}</code>.`),
    ...removed.map(({ name, reason }) => markup`Removes or skips <code>${name}</code>: ${reason}`),
    ...warnings.map(({ path, message }) =>
      proseBlock(path && !message.includes(path) ? `\`${path}\`: ${message}` : message),
    ),
  ];
  return markup`<div class="proof card is-${verdict}"><h3>${verdictHeadline(verification)}</h3>
${verdict !== 'proven' && proseBlock(reason)}${verification.otherProofs?.map(({ message }) => !reason.includes(message) && proseBlock(message))}
${longTable('Tests', ['Test', 'Before', 'After'], testRows(verification))}
${longTable('Changes', ['Change', 'Needed by'], hunkRows)}
${cautions.length > 0 && markup`<div class="cautions"><h4>Look closely at</h4>${list(cautions)}</div>`}
${remarks.map(proseBlock)}<p class="muted">${command && markup`<code>${command}</code> · `}${ran.filter(Boolean).join(' · ')}</p>${output}</div>`;
}

export function doubtsView(doubts: readonly Doubt[]): Content {
  const items = doubts.map(({ message, evidence, rebuttal }) => [
    proseBlock(message),
    evidence && outputBlock(evidence),
    rebuttal && proseBlock(`Fixwright disagrees: ${rebuttal}`),
  ]);
  return items.length > 0 && card('warning', `Doubted, for ${count(items.length, 'reason')}`, list(items));
}

/** What decided the verdict comes first. */
function testRows({ tests, regressions, failingNew, failToPass, flaky }: Verification): Content[][] {
  const groups = [regressions, failingNew, failToPass].map((names) => new Set(names));
  const rank = (name: string): number => [...groups.map((names) => names.has(name)), true].indexOf(true);
  return tests
    .toSorted((a, b) => rank(a.name) - rank(b.name))
    .map(({ name, before, after, failure, failureAfter }) => [
      markup`<code>${breakable(name)}</code> ${rank(name) === 0 && badge('failed', 'regression')}${flaky.includes(name) && badge('warning', 'flaky')}${(failureAfter ?? failure) && markup`<small>${failureAfter ? 'After' : 'Before'}: <code>${failureAfter ?? failure}</code></small>`}`,
      badge(before, STATUS[before]),
      badge(after, STATUS[after]),
    ]);
}

function longTable(label: string, heads: string[], rows: Content[][]): Content {
  const rest = rows.slice(MOST_OPEN_ROWS);
  return [
    htmlTable(label, heads, rows.slice(0, MOST_OPEN_ROWS)),
    rest.length > 0 && fold(`${rest.length} more`, htmlTable(label, heads, rest)),
  ];
}
