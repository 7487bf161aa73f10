import { joinLines } from '../base/text.ts';
import type { Outcome } from '../events/outcome.ts';
import type { Round } from '../events/round-state.ts';
import { disagreementsOf, type Disagreement } from '../events/selection.ts';
import type { Verdict } from '../events/verification.ts';
import { selectionRemarks, selectionSummary } from '../render/candidates.ts';

interface CandidatesJson {
  chosen: number | null;
  summary: string;
  attempts: { number: number; outcome: Outcome; verdict: Verdict | null; tree: string | null }[];
  disagreements: Disagreement[];
}

/** The `candidates` of the JSON output. It is left out where the round made a single attempt. */
export function candidatesForJson(round: Round): CandidatesJson | undefined {
  const { selection } = round;
  if (!selection) return undefined;
  return {
    chosen: selection.chosen?.number ?? null,
    summary: selectionSummary(round),
    attempts: selection.candidates.map(({ number, outcome, submission }) => ({
      number,
      outcome,
      verdict: submission?.verification?.verdict ?? null,
      tree: submission?.tree ?? null,
    })),
    disagreements: disagreementsOf(round),
  };
}

export function describeCandidates(round: Round): string {
  return joinLines(selectionSummary(round), ...selectionRemarks(round).map((line) => `  ${line}`));
}
