// What makes a pull request doubted. render/doubts.ts puts it into words, and the dashboard counts it.
import type { Proof } from './proof.ts';
import { openCounterexamples, openFindings, type Answered } from './review-state.ts';
import { isAboutBehaviour, type Counterexample, type Finding, type Mended } from './review.ts';
import type { Round } from './round-state.ts';
import { lastReviewed, mendedSinceReview, reviewOfHead, type Run } from './run-state.ts';

/** The failing tests and the findings about behaviour that the round's review leaves standing. */
export function standingObjections(
  { review }: Round,
  mended?: Mended,
): { counterexamples: Answered<Counterexample>[]; findings: Answered<Finding>[] } {
  return {
    counterexamples: review ? openCounterexamples(review, mended) : [],
    findings: review ? openFindings(review, mended).filter(isAboutBehaviour) : [],
  };
}

export interface GroundsForDoubt {
  /** `commit` is the App's commit that the round reviewed. A review of the verified head has none. */
  reviews: { round: Round; mended?: Mended; commit?: string }[];
  proof: Proof | undefined;
}

/** Where the doubts about the pull request's head come from. */
export function groundsOfPull(run: Run): GroundsForDoubt {
  const reviewed = lastReviewed(run);
  const { reviews, proof } = groundsOfHead(run, run.proof);
  const ofCommit = reviewed ? [{ ...reviewed, mended: mendedSinceReview(run) }] : [];
  return { reviews: [...ofCommit, ...reviews], proof };
}

/** Only what verifying this head has brought up. */
export function groundsOfHead(run: Run, proof: Proof | undefined): GroundsForDoubt {
  const round = proof && reviewOfHead(run, proof.commit);
  return { reviews: round ? [{ round }] : [], proof };
}

export function isPullDoubted(run: Run): boolean {
  const { reviews, proof } = groundsOfPull(run);
  const standing = reviews.map(({ round, mended }) => standingObjections(round, mended));
  return (
    Boolean(proof?.verification.hollowSigns?.length) ||
    standing.some(({ counterexamples, findings }) => counterexamples.length + findings.length > 0)
  );
}
