import type { Verification } from '../events/verification.ts';
import { paragraphs } from '../report/text.ts';

const MOST_NAMES = 20;

export function describeVerification({
  verdict,
  reason,
  failToPass,
  regressions,
  failingNew,
  flaky,
  warnings,
  output,
}: Verification): string {
  const list = (heading: string, names: readonly string[]): string | false =>
    names.length > 0 &&
    [
      heading,
      ...names.slice(0, MOST_NAMES),
      ...(names.length > MOST_NAMES ? [`and ${names.length - MOST_NAMES} more`] : []),
    ].join('\n  ');
  return paragraphs(
    output.trim(),
    list('Fails before, passes after:', failToPass),
    list('Regressions:', regressions),
    list('New and failing:', failingNew),
    list('Flaky:', flaky),
    list(
      'Warnings:',
      warnings.map(({ message }) => message),
    ),
    `${verdict}: ${reason}`,
  );
}
