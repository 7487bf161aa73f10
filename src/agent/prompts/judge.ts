import { clip, head, joinLines, oneLine, paragraphs } from '../../base/text.ts';
import { unpack } from '../../events/packed-text.ts';
import type { Round } from '../../events/round-state.ts';
import type { Run } from '../../events/run-state.ts';
import {
  distinctCandidates,
  resultsOn,
  twinsOf,
  type AcceptedCandidate,
  type Selection,
} from '../../events/selection.ts';
import { testsBy } from '../../render/candidates.ts';
import { trialCounts } from '../../render/phrases.ts';
import { whatWasAsked } from './review.ts';
import { DATA } from './roles.ts';
import { asData } from './untrusted.ts';

/** The candidates share each of these. */
const DIFF_BYTES = 80_000;
const RESULT_BYTES = 20_000;
const TEST_SOURCE_BYTES = 16_000;

export const JUDGE_INSTRUCTIONS = `Several engineers each wrote a patch for the issue below, and none saw another's work. Every patch passes the repository's tests and its own. Choose the one that goes to the maintainer.

- Prefer the patch that removes the cause, does all that was asked, and changes no other behaviour. Among equals, prefer the one with better tests, then the simpler one. Neither their order nor their length says anything.
- Each candidate's tests were run on the others, and an independent tester's on all. A failure is strong evidence against a patch, unless the test demands something that neither the issue, the maintainers nor the documents settle. Decide which it is. If you choose a patch that fails a test, say why that test is mistaken.

Your checkout holds the repository before any patch. Look something up only if the choice depends on it, then call judge.

${DATA}`;

/** The authors' own accounts are left out, so that the best patch wins and not the best story. */
export function judgeBrief(run: Run, round: Round, selection: Selection): string {
  const design = round.review?.design;
  const tests = design && head(unpack(design.patch), TEST_SOURCE_BYTES);
  return paragraphs(
    whatWasAsked(run),
    ...distinctCandidates(round).map((candidate) => describeCandidate(round, selection, candidate)),
    tests && `# The independent tests\n${asData('untrusted', { kind: 'tests' }, tests)}`,
  );
}

function describeCandidate(round: Round, selection: Selection, candidate: AcceptedCandidate): string {
  const { patch, verification } = candidate.submission;
  const { verdict, hollowSigns = [], warnings = [] } = verification ?? {};
  const candidates = distinctCandidates(round).length;
  const attempts = twinsOf(round, candidate).length;
  const results = joinLines(
    `Verdict: ${verdict}.`,
    attempts > 1 && `${attempts} attempts made this same patch.`,
    ...[...hollowSigns, ...warnings].slice(0, 10).map(({ message }) => `Warning: ${oneLine(message, 300)}`),
    ...resultsOn(selection, candidate).flatMap(({ author, trial }) => [
      `${testsBy(author)}: ${trialCounts(trial)}.`,
      ...trial.failed.map(({ name, message }) => `Fails: ${name}\n${message}`),
    ]),
  );
  return joinLines(
    `# Candidate ${candidate.number}`,
    asData('untrusted', { kind: 'diff' }, clip(unpack(patch), Math.floor(DIFF_BYTES / candidates))),
    asData('untrusted', { kind: 'results' }, clip(results, Math.floor(RESULT_BYTES / candidates))),
  );
}
