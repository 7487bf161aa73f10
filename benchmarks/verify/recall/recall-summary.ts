import { quantilesOf, renderTable } from '../../figures.ts';
import type { Regression } from './regressions.ts';
import type { Findings } from './trials.ts';

const TARGET = { recall: 0.9, regressions: 40 };

/** The first is Fixwright's. */
export const CHOICES = ['evidence', 'without coverage', 'names'] as const;
export type Choice = (typeof CHOICES)[number];

export interface RecallResult extends Pick<Regression, 'key' | 'kind'> {
  findings: Findings;
  /** `undecided`: no test that ran caught it, and some that might were not run. */
  whole: 'catches' | 'misses' | 'undecided';
  /** `share` is the chosen files' part of the whole suite's time. */
  choices: { choice: Choice; catches: boolean; share: number }[];
}

const percent = (share: number): string => `${Math.round(100 * share)}%`;

function caughtBy(choice: Choice, results: readonly RecallResult[]): RecallResult[] {
  return results.filter(({ choices }) => choices.some((each) => each.choice === choice && each.catches));
}

/** The target holds only if it would still hold were the whole suite to catch every undecided regression. */
export function summariseRecall(byRepo: ReadonlyMap<string, readonly RecallResult[]>): {
  text: string;
  holds: boolean;
} {
  const all = [...byRepo.values()].flat();
  const having = (whole: RecallResult['whole'], results = all): RecallResult[] =>
    results.filter((result) => result.whole === whole);
  const rows = [...byRepo, ['All', all] as const].map(([name, results]) => {
    const real = having('catches', [...results]);
    const cells = CHOICES.map((choice) => {
      if (real.length === 0) return '';
      const caught = caughtBy(choice, real).length;
      const shares = real.flatMap(
        ({ choices }) => choices.find((each) => each.choice === choice)?.share ?? [],
      );
      return `${caught} (${percent(caught / real.length)}) in ${percent(quantilesOf(shares)(0.5))} of the time`;
    });
    return [
      name,
      ...[results, having('undecided', [...results]), real].map(({ length }) => String(length)),
      ...cells,
    ];
  });
  const head = [
    'Repository',
    'Tried',
    'Undecided',
    'The suite catches',
    'By evidence',
    'Without coverage',
    'By names',
  ];
  const real = having('catches');
  const caught = caughtBy('evidence', real);
  const least = caught.length / Math.max(1, real.length + having('undecided').length);
  const holds = real.length >= TARGET.regressions && least >= TARGET.recall;
  const lines = [
    ...real
      .filter((result) => !caught.includes(result))
      .map(({ key, findings }) => `Missed: ${key}, caught by ${findings.catching.join(', ')}`),
    ...having('undecided').map(({ key }) => `Undecided: ${key}`),
    `With the undecided counted as missed: ${percent(least)}. Target: ${percent(TARGET.recall)} of at least ${TARGET.regressions}: ${holds ? 'holds' : 'MISSED'}.`,
  ];
  return { text: `${renderTable(head, rows)}\n${lines.join('\n')}\n`, holds };
}
