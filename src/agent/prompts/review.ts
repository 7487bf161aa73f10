import { groupBy } from '../../base/collections.ts';
import { clip, count, head, oneLine, paragraphs, tail } from '../../base/text.ts';
import type { Recipe } from '../../environment/recipe.ts';
import { ledgerOf } from '../../events/ledger.ts';
import type { Stop } from '../../events/outcome.ts';
import { unpack } from '../../events/packed-text.ts';
import { citedIn, notesOf } from '../../events/request.ts';
import { disputedFindings, findingsToRecheck, openCounterexamples } from '../../events/review-state.ts';
import type { Finding, Objections } from '../../events/review.ts';
import { attemptEvents, lastSubmission, type Review, type Round } from '../../events/round-state.ts';
import { eventsOf, type Guide } from '../../events/run-event.ts';
import { currentRounds, isFollowUpPatch, type Run } from '../../events/run-state.ts';
import type { Verification } from '../../events/verification.ts';
import { describeCall } from '../../render/calls.ts';
import { describeExample } from '../../render/doubts.ts';
import { subjectHeading } from './adopted-pull.ts';
import { describeBaseBranch } from './base-branch.ts';
import { topLevel } from './brief.ts';
import { describePlaces, type CodeHints } from './code-hints.ts';
import { describeIssue } from './discussion.ts';
import { CONTINUED } from './notices.ts';
import { describeProjects } from './projects.ts';
import { describeRequests } from './requests.ts';
import { NO_VERDICT_YET } from './roles.ts';
import { asData } from './untrusted.ts';

const DIFF_BYTES = 60_000;
const TEST_SOURCE_BYTES = 16_000;

const data = (kind: string, text: string): string => asData('untrusted', { kind }, text);

/** The issue, the maintainers' own words and the comments that those point at, with nothing that the programmer wrote. */
export function whatWasAsked(run: Run): string {
  const spoken = currentRounds(run)
    .flatMap(({ requests }) => requests)
    .flatMap((request) => {
      const notes = notesOf(request);
      const hasWords = notes.length > 0 || citedIn([request]).length > 0;
      return hasWords ? [{ ...request, kind: 'feedback' as const, notes }] : [];
    });
  return paragraphs(
    describeBaseBranch(run),
    run.issue && `${subjectHeading(run)}\n${describeIssue(run.issue)}`,
    spoken.length > 0 && `# What maintainers added\n${describeRequests(spoken, ledgerOf(run))}`,
  );
}

export function designerBrief(
  run: Run,
  facts: { paths: readonly string[]; recipe: Recipe; ranking: CodeHints['ranking'] },
): string {
  const { commands, directory } = facts.recipe;
  return paragraphs(
    `# The repository\n${run.repository} is checked out in your working directory, ready to run.`,
    !facts.ranking?.places.length && `Top level: ${topLevel(facts.paths)}`,
    facts.recipe.projects
      ? describeProjects(facts.recipe, ['build', 'test'])
      : `The test command${directory ? `, run in ${directory}` : ''}: ${commands.test}`,
    whatWasAsked(run),
    isFollowUpPatch(run) &&
      'The checkout is an open pull request that serves the earlier requests already. The fix that you will not see serves the latest one, so test that.',
    describePlaces(facts),
  );
}

export function criticBrief(
  run: Run,
  round: Round,
  facts: { review: Review; conventions: readonly Omit<Guide, 'isCut'>[] },
): string {
  const { review, conventions } = facts;
  const submission = lastSubmission(round);
  const answers = submission.answers.map(({ id, outcome, note }) => `${id}, ${outcome}: ${note}`);
  const disputed = disputedFindings(review);
  const diff = submission.resolution?.diff ?? unpack(submission.patch);
  const showsEveryFile = !submission.resolution && Buffer.byteLength(diff) <= DIFF_BYTES;
  const earlier = findingsToRecheck(review).map(
    (finding, index) => `E${index + 1}: ${describeFinding(finding)}`,
  );
  return paragraphs(
    whatWasAsked(run),
    ...conventions.map(
      ({ path, text, appliesTo }) =>
        `# The repository's ${path}${appliesTo ? `, for ${appliesTo}` : ''}\n${data('conventions', text)}`,
    ),
    isFollowUpPatch(run) && `# This commit\n${describeFollowUp(run, round)}`,
    `# The author's account\n${data('summary', clip(paragraphs(submission.summary, ...answers), 6000))}`,
    `# The patch\nYour checkout has it applied.${showsEveryFile ? '' : ` Files: ${oneLine(submission.files.join(' '), 2000)}`}`,
    data('diff', clip(diff, DIFF_BYTES)),
    `# The proof\n${submission.verification ? data('proof', describeProof(submission.verification)) : NO_VERDICT_YET}`,
    review.trial?.tree === submission.tree && describeIndependentTests(review),
    earlier.length > 0 &&
      `# Findings on an earlier version\nReport again those that still hold, even if the last edits did not touch them. One with an example stands while that example fails, unless you withdraw it.\n${data('findings', earlier.join('\n'))}`,
    disputed.length > 0 &&
      `# Disputed findings\nThe maintainer will see these anyway, so do not repeat them.\n${data('findings', disputed.map(describeFinding).join('\n'))}`,
  );
}

/** For a critic that began before the verdict. */
export function verdictNews(verification: Verification, hasReported: boolean): string {
  return paragraphs(
    `# The proof\nThe test suite has now run.\n${data('proof', describeProof(verification))}`,
    hasReported && 'Check whether these warnings point to a fault, and give your whole report again.',
  );
}

/** What a commit on an open pull request is for, and so what the critic should hold it to. */
function describeFollowUp({ adopted }: Run, { requests, start }: Round): string {
  const earlier = adopted ? 'someone else wrote its first commits' : 'its earlier commits have been reviewed';
  const opening = `The pull request is open, and ${earlier}. Look for new faults in this commit alone.`;
  if (start?.merge)
    return `${opening} It merges the base branch in. The diff goes from git's own merge, with its conflict markers, to the result, which must keep what both sides meant.`;
  const checks = requests.flatMap((request) => (request.kind === 'ci-failure' ? [request.check] : []));
  if (checks.length === 0) return `${opening} It serves the latest of the maintainers' requests.`;
  const logs = checks.map(({ name, log }) => data('log', `${name}\n${tail(log, 3000)}`));
  return paragraphs(
    `${opening} It repairs a failed check, and must mend the cause rather than silence the check.`,
    ...logs,
  );
}

function describeIndependentTests(review: Review): string {
  const { passed = [], kept = [] } = review.trial ?? {};
  const failures = openCounterexamples(review);
  const lines = [
    ...failures.map(
      ({ name, message, isGuard }) =>
        `Fails${isGuard ? ', and passed before the patch' : ''}: ${name}\n${message}`,
    ),
    ...describePassing([...passed, ...kept].slice(0, 30)),
  ];
  return paragraphs(
    `# Independent tests\nA tester who saw the issue but not the patch wrote these. They are not in your checkout.\n${data('results', clip(lines.join('\n'), 12_000))}`,
    failures.length > 0 &&
      review.design &&
      paragraphs(
        'Each failure is held against the patch already, so do not report it as a finding. If a test demands something that neither the issue, the maintainers nor the documents settle, or holds on to behaviour that the requested change alters or that no ordinary use relies on, name it in `mistakenTests`.',
        data('tests', head(unpack(review.design.patch), TEST_SOURCE_BYTES)),
      ),
  );
}

/** A line for each class or file, so that its name is not repeated for every test. */
function describePassing(names: readonly string[]): string[] {
  const groupOf = (name: string): string => /^.*( › |::)|^\S*\.(?=\w+$)/.exec(name)?.[0] ?? '';
  return [...groupBy(names, groupOf)].map(([group, members]) => {
    const tests = members.map((name) => name.slice(group.length)).join('; ');
    return `Passes: ${group && members.length > 1 ? `${group}{${tests}}` : group + tests}`;
  });
}

function describeProof({
  verdict,
  reason,
  failToPass,
  totals,
  warnings,
  hollowSigns = [],
  otherProofs = [],
}: Verification): string {
  const unnamed = failToPass.filter((name) => !reason.includes(`\`${name}\``));
  const cautions = new Set([...hollowSigns, ...warnings].map(({ message }) => `- ${oneLine(message, 300)}`));
  const lines = [
    `Verdict: ${verdict}. ${reason}`,
    ...unnamed.slice(0, 20).map((name) => `Fails before, passes after: ${name}`),
    ...otherProofs.map(({ message }) => message).filter((message) => !reason.includes(message)),
    ...(totals.failed > 0 ? [`Failing in the suite: ${totals.failed}. None of the failures is new.`] : []),
    ...(cautions.size > 0 ? ['The maintainer will be warned:', ...[...cautions].slice(0, 20)] : []),
  ];
  return lines.join('\n');
}

function describeFinding({ kind, path, text, example }: Finding): string {
  const shown = example && clip(describeExample(example), 3000);
  return paragraphs(`(${kind}${path ? `, ${path}` : ''}) ${clip(text, 1500)}`, shown);
}

export function revisionRequest(objections: Objections, testSource: string, steps: number): string {
  const { counterexamples, findings, heldBack = [] } = objections;
  const failures = counterexamples.map(
    ({ id, name, message, isGuard }) =>
      `${id}: ${name}\n${isGuard ? 'It passes without your patch.\n' : ''}${message}`,
  );
  return paragraphs(
    'Your patch passed, and was then reviewed independently. Nothing has been published yet.',
    counterexamples.length > 0 &&
      paragraphs(
        '# Counterexamples\nA tester who saw the issue but not your patch wrote these tests, and they fail with it. They are not in your work tree. Add each one that is right to your own tests, so that the pull request has it.',
        data('failures', paragraphs(...failures)),
        data('tests', head(testSource, TEST_SOURCE_BYTES)),
        heldBack.length > 0 &&
          `You are not shown ${count(heldBack.length, 'other failing test')}. All will be run on your revision, so mend the cause and not only these cases.`,
      ),
    findings.length > 0 &&
      `# A critic's findings\n${data('findings', findings.map((finding) => `${finding.id}: ${describeFinding(finding)}`).join('\n'))}`,
    '# What to do\nReviewers can be wrong, so check each objection against the issue. If it is right, fix the cause and cover it in your own tests. ' +
      'If it is wrong, leave the code alone and give your reason in `rebuttals`, which the maintainer will read. ' +
      `Either way finish with submit, within ${steps} steps, with a summary of the whole change that does not mention this review. If you gave a \`description\`, bring that up to date too.`,
    CONTINUED,
  );
}

export function reflectorBrief(run: Run, round: Round, failure: Stop): string {
  const events = attemptEvents(round).filter(({ by }) => !by);
  const steps = events.flatMap((event) => {
    if (event.type === 'action.finished') return [`   → ${oneLine(clip(event.output, 400), 400)}`];
    if (event.type !== 'model.replied') return [];
    const { text, calls } = event.reply;
    return [`${oneLine(text, 300)} [${calls.map((call) => describeCall(call, 160)).join('; ')}]`];
  });
  const last = eventsOf(events, 'patch.submitted').at(-1)?.submission;
  return paragraphs(
    whatWasAsked(run),
    `# The attempt's steps\n${data('steps', tail(steps.join('\n'), 16_000))}`,
    last && `# Its last patch\n${data('diff', clip(unpack(last.patch), 12_000))}`,
    `# How it ended\n${data('ending', clip(paragraphs(failure.reason, failure.output, failure.remedy), 6000))}`,
  );
}
