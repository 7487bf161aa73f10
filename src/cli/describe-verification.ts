import { paragraphs } from '../base/text.ts';
import { untestedChangesOf, type Verification } from '../events/verification.ts';
import { NEED, placeOf } from '../render/proof.ts';

const MOST_NAMES = 20;

export function describeVerification(verification: Verification): string {
  const { verdict, reason, output, tests, failToPass, regressions, failingNew, flaky } = verification;
  const removed = verification.removed.map(({ name }) => name);
  const warnings = verification.warnings.map(({ message }) => message);
  const hunks = verification.hunks.map((hunk) => `${placeOf(hunk)}: ${hunk.test ?? NEED[hunk.status]}`);
  const failures = new Map(tests.map(({ name, failure }) => [name, failure]));
  const fixed = failToPass.map((name) => [name, failures.get(name)].filter(Boolean).join('\n    '));
  return paragraphs(
    output.trim(),
    list('Changed and not tested:', untestedChangesOf(verification)),
    list('Unchanged and not tested:', verification.untouchedProjects ?? []),
    list('Removed on purpose:', removed),
    list('Fails before, passes after:', fixed),
    list('Also shown:', verification.otherProofs?.map(({ message }) => message) ?? []),
    list('Each change, and the test that needs it:', hunks),
    list('Regressions:', regressions),
    list('New and failing:', failingNew),
    list('Flaky:', flaky),
    list('Warnings:', warnings),
    `${verdict}: ${reason}`,
  );
}

function list(heading: string, names: readonly string[]): string | false {
  const more = names.length > MOST_NAMES ? [`and ${names.length - MOST_NAMES} more`] : [];
  return names.length > 0 && [heading, ...names.slice(0, MOST_NAMES), ...more].join('\n  ');
}
