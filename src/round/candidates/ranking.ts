import { unpack } from '../../events/packed-text.ts';
import type { Round } from '../../events/round-state.ts';
import {
  distinctCandidates,
  resultsOn,
  twinsOf,
  type AcceptedCandidate,
  type Selection,
} from '../../events/selection.ts';

/** The distinct candidates, best first, as far as tests alone can tell. Among equals, the earlier comes first. */
export function rankCandidates(round: Round, selection: Selection): AcceptedCandidate[] {
  const candidates = distinctCandidates(round);
  const votesOf = (author: number | undefined): number =>
    candidates.filter(({ number }) => number === author).flatMap((each) => twinsOf(round, each)).length;

  /** What counts against a candidate, the weightiest first. */
  function faultsOf(candidate: AcceptedCandidate): number[] {
    const { verification, patch } = candidate.submission;
    const failures = resultsOn(selection, candidate).flatMap(({ author, trial }) =>
      trial.failed.map(() => author),
    );
    const independentFailures = failures.filter((author) => author === undefined).length;
    // Each other candidate has one vote, however many tests it wrote.
    const votesAgainst = [...new Set(failures)].reduce((sum: number, author) => sum + votesOf(author), 0);
    return [
      independentFailures,
      votesAgainst,
      Number(Boolean(verification?.hollowSigns?.length)),
      Number(verification?.verdict !== 'proven'),
      failures.length,
      -twinsOf(round, candidate).length,
      verification?.warnings.length ?? 0,
      unpack(patch).split('\n').length,
    ];
  }

  return candidates.toSorted((a, b) => {
    const others = faultsOf(b);
    const differences = faultsOf(a).map((fault, index) => fault - (others[index] ?? 0));
    return differences.find((difference) => difference !== 0) ?? 0;
  });
}
