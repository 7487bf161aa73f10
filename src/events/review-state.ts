import type { Counterexample, Design, Finding, Mended, Trial } from './review.ts';
import type { Review, Revision, Round } from './round-state.ts';
import type { Submission } from './submission.ts';
import type { LoggedEvent } from './run-event.ts';

/** @param earlier The review of an earlier commit of the same pull request. */
export function beginReview(earlier: Review | undefined): Review {
  return {
    played: [],
    critiques: [],
    design: earlier?.design,
    trial: earlier?.trial,
    mistakenTests: [...(earlier?.mistakenTests ?? [])],
    earlierFindings: earlier ? openFindings(earlier) : [],
  };
}

export function applyToReview(round: Round, event: LoggedEvent): void {
  const { review } = round;
  if (!review) return;
  const { revision } = review;

  switch (event.type) {
    case 'role.ended':
      // The judge compares candidates, and holds nothing against a patch.
      if (event.role !== 'judge') review.played.push({ role: event.role, unfinished: event.unfinished });
      break;
    case 'tests.designed':
      review.design = { ...event.design, commit: round.start?.commit ?? '', seq: event.seq };
      review.trial = undefined;
      break;
    case 'tests.tried':
      review.trial = keepingSilenced(event.trial, review.trial);
      break;
    case 'solver.searched':
      review.lacksSolver = event.search.outcome === 'unavailable';
      break;
    case 'patch.criticized':
      // A report that went back to the critic stands until the same reading gives another.
      review.critiques.splice(finishedReadings(review), 1, event.critique);
      review.mistakenTests.push(...(event.critique.mistakenTests ?? []));
      break;
    case 'revision.requested': {
      const earlier = round.submissions.at(-1);
      if (!earlier) break;
      review.revision = { ...event.objections, earlier, seq: event.seq, rebuttals: [], ended: false };
      workOn(round, earlier);
      break;
    }
    case 'patch.submitted':
      revision?.rebuttals.push(...(event.submission.rebuttals ?? []));
      break;
    case 'revision.ended':
      if (!revision) break;
      Object.assign(revision, { ended: true, dropped: event.dropped, remark: event.remark });
      if (event.dropped === undefined) break;
      if (round.submissions.at(-1) !== revision.earlier) round.submissions.push(revision.earlier);
      workOn(round, revision.earlier);
      break;
    default:
  }
}

function finishedReadings({ played }: Review): number {
  return played.filter(({ role }) => role === 'critic').length;
}

/** What stood against the patch before the critic's present reading, without the findings that are disputed. */
export function findingsToRecheck(review: Review): Finding[] {
  const disputed = disputedFindings(review);
  const earlier = review.critiques[finishedReadings(review) - 1]?.findings ?? review.earlierFindings;
  return earlier.filter(({ text }) => !disputed.some((other) => other.text === text));
}

/** Only passing closes a counterexample. One that no longer runs, as when the patch makes it crash, stays open. */
function keepingSilenced(trial: Trial, earlier: Trial | undefined): Trial {
  const message = 'It failed, and since the last edits it no longer runs.';
  const silenced = (earlier?.failed ?? []).filter(({ name }) => trial.setAside.includes(name));
  return {
    ...trial,
    failed: [...trial.failed, ...silenced.map((failure) => ({ ...failure, message }))],
    setAside: trial.setAside.filter((name) => !silenced.some((failure) => failure.name === name)),
  };
}

function workOn(round: Round, { patch }: Submission): void {
  round.carried = patch;
  round.checkpoints = [];
}

/** The revision that is under way. */
export function openRevision({ review }: Round): Revision | undefined {
  return review?.revision?.ended === false ? review.revision : undefined;
}

export type Answered<Objection> = Objection & { rebuttal?: string };

/** The designer's tests that failed when they last ran, each with the programmer's reason if it gave one. */
export function openCounterexamples(
  { trial, revision, mistakenTests }: Review,
  mended?: Mended,
): Answered<Counterexample>[] {
  const idOf = (name: string): string | undefined =>
    revision?.counterexamples.find((sent) => sent.name === name)?.id;
  return (trial?.failed ?? [])
    .filter(({ name }) => !mistakenTests.some((mistaken) => mistaken.name === name))
    .filter(({ name }) => !mended?.tests.includes(name))
    .map((failure) => ({ ...failure, rebuttal: rebuttalOf(revision, idOf(failure.name)) }));
}

export function hasTests({ failing, unloaded, guards = [] }: Design): boolean {
  return failing.length + unloaded.length + guards.length > 0;
}

/** The findings that the programmer disputes. No second opinion removes them: they are the maintainer's to settle. */
export function disputedFindings({ revision }: Review): Answered<Finding>[] {
  return (revision?.findings ?? []).flatMap((finding) => {
    const rebuttal = rebuttalOf(revision, finding.id);
    return rebuttal ? [{ ...finding, rebuttal }] : [];
  });
}

/**
 * A finding is closed by a later reading that does not repeat it, or by a person's push with which its example passes.
 * It is never closed on the programmer's word.
 */
export function openFindings(review: Review, mended?: Mended): Answered<Finding>[] {
  const disputed = disputedFindings(review);
  const latest = review.critiques.at(-1)?.findings ?? review.earlierFindings;
  const all = [...disputed, ...latest.filter(({ text }) => !disputed.some((other) => other.text === text))];
  return all.filter(({ example }) => !example || !mended?.examples.includes(example.command));
}

function rebuttalOf(revision: Revision | undefined, id: string | undefined): string | undefined {
  return revision?.rebuttals.findLast((rebuttal) =>
    rebuttal.id
      .toUpperCase()
      .split(/\W+/)
      .includes(id ?? '-'),
  )?.reason;
}
