import { z } from 'zod';
import { defineAction, failed, type Action } from '../../agent/action.ts';
import { processText } from '../../agent/actions/arguments.ts';
import { bashAction } from '../../agent/actions/bash.ts';
import { lookUpActions } from '../../agent/actions/sets.ts';
import { criticBrief, verdictNews } from '../../agent/prompts/review.ts';
import { CRITIC_INSTRUCTIONS, unfoundedExamples } from '../../agent/prompts/roles.ts';
import { count, paragraphs } from '../../base/text.ts';
import type { Postponed } from '../../events/outcome.ts';
import { findingsToRecheck, openCounterexamples } from '../../events/review-state.ts';
import { findingSchema, mistakenTestSchema, type Finding } from '../../events/review.ts';
import { lastSubmission, type Review, type Round } from '../../events/round-state.ts';
import { eventsOf, type LoggedEvent } from '../../events/run-event.ts';
import { expectedReview } from '../../events/run-state.ts';
import { isPublishable } from '../../events/verification.ts';
import { reviewModelOf, type RoundContext } from '../context.ts';
import { heldTexts } from '../held-texts.ts';
import { guidesForCritic, skillsForBrief } from '../repository-rules.ts';
import { runRole, type RoleBrief } from '../run-role.ts';
import { compareAction, replayExample, throwawayArea } from './before-and-after.ts';
import { exampleCommand, solverActions, solverBrief } from './solver/find-input.ts';

const MOST_STEPS = { whole: 8, smallFollowUp: 3 };
const MOST_FINDINGS = 4;
/** These warnings are about the suite, and say nothing of the patch. */
const SUITE_WARNINGS = ['related-tests-only', 'old-failures', 'exit-code-only', 'check-not-run'];

const reportedFindingSchema = findingSchema.extend({
  example: processText
    .optional()
    .describe(
      'A short shell command, complete in itself, that exits non-zero because of this fault and would exit 0 once it is mended. The harness runs it in a fresh checkout, which has none of the files that you made, and the maintainer sees it.',
    ),
});

const reportSchema = z.object({
  findings: z.array(reportedFindingSchema).describe(`At most ${MOST_FINDINGS}. Empty if the patch is fine.`),
  mistakenTests: z
    .array(mistakenTestSchema)
    .optional()
    .describe('Failing independent tests that demand what neither the issue nor a maintainer asked for.'),
  withdraws: z
    .array(z.string())
    .optional()
    .describe('Earlier findings, such as E1, whose example is broken or that a maintainer has overruled.'),
});

/** Has the patch read by a model that took no part in writing it. What it does in its sandbox is thrown away. */
export function criticize(context: RoundContext, isSmallFollowUp: boolean): Promise<Postponed | undefined> {
  const { run, round } = context.journal;
  const mostSteps = isSmallFollowUp ? MOST_STEPS.smallFollowUp : MOST_STEPS.whole;
  return runRole(context, {
    role: 'critic',
    instructions: CRITIC_INSTRUCTIONS,
    model: reviewModelOf(context),
    mostSteps,
    result: 'patch.criticized',
    verdictNews: (conversation) => newsOfVerdict(round, conversation),
    equip(context) {
      const review = expectedReview(run, round);
      const area = throwawayArea(context, 'after');
      return {
        brief: () => brief(context, review),
        actions: [
          ...lookUpActions(area, heldTexts(context)),
          bashAction(area),
          compareAction(context),
          ...solverActions(context, area),
          reportAction(context, review),
        ],
        area,
      };
    },
  });
}

async function brief(context: RoundContext, review: Review): Promise<RoleBrief> {
  const { run, round } = context.journal;
  const conventions = await guidesForCritic(context);
  const extras = [await skillsForBrief(context, reviewModelOf(context)), await solverBrief(context)];
  return {
    text: paragraphs(criticBrief(run, round, { review, conventions }), ...extras),
    tag: lastSubmission(round).verification ? undefined : 'no-verdict',
  };
}

/** A critic whose brief had no verdict hears it at its next step. Once it has reported, only a warning calls it back. */
function newsOfVerdict(round: Round, conversation: readonly LoggedEvent[]): string | undefined {
  const { verification } = lastSubmission(round);
  const [first] = eventsOf(conversation, 'message');
  if (first?.tag !== 'no-verdict' || !verification || !isPublishable(verification.verdict)) return undefined;
  const hasReported = eventsOf(conversation, 'patch.criticized').length > 0;
  const { hollowSigns = [], warnings } = verification;
  const hasWarning = [...hollowSigns, ...warnings].some(({ kind }) => !SUITE_WARNINGS.includes(kind));
  return !hasReported || hasWarning ? verdictNews(verification, hasReported) : undefined;
}

function reportAction(context: RoundContext, review: Review): Action {
  const { journal } = context;
  return defineAction({
    name: 'report',
    description: 'Finish the review.',
    schema: reportSchema,
    listed: reportSchema.omit({
      ...(openCounterexamples(review).length === 0 && { mistakenTests: true }),
      ...(findingsToRecheck(review).length === 0 && { withdraws: true }),
    }),
    async run(report) {
      const { findings, unfounded } = await withExamples(context, report.findings.slice(0, MOST_FINDINGS));
      const earlier = findingsToRecheck(review).filter(
        (_, index) => !report.withdraws?.includes(`E${index + 1}`),
      );
      findings.push(...(await stillShown(context, earlier, findings)));
      const failing = openCounterexamples(review).map(({ name }) => name);
      const mistakenTests = report.mistakenTests?.filter(({ name }) => failing.includes(name));
      const { tree } = lastSubmission(journal.round);
      // The report is logged even if it goes back, so that its findings are not lost should no other follow.
      await journal.append({ type: 'patch.criticized', critique: { tree, findings, mistakenTests } });

      const results = eventsOf(journal.conversation, 'action.finished');
      if (unfounded.length > 0 && !results.some(({ tag }) => tag === 'unfounded-example'))
        return { ...failed(unfoundedExamples(unfounded)), tag: 'unfounded-example' };
      return { output: `Noted ${count(findings.length, 'finding')}.`, outcome: { kind: 'accepted' } };
    },
  });
}

/** Runs each finding's example. `unfounded` are the commands that do not show what their finding says. */
async function withExamples(
  context: RoundContext,
  reported: readonly z.output<typeof reportedFindingSchema>[],
): Promise<{ findings: Finding[]; unfounded: string[] }> {
  const findings: Finding[] = [];
  const unfounded: string[] = [];
  for (const { example: given, ...finding } of reported) {
    const { command, solverInput } = exampleCommand(context.journal.run, given);
    const replay = command ? await replayExample(context, command) : 'not-run';
    const example = typeof replay === 'object' ? { ...replay, solverInput } : undefined;
    const isNoRegression = finding.kind === 'regression' && example?.before.passes === false;
    if (given && (!command || replay === 'passes' || isNoRegression)) unfounded.push(given);
    findings.push({ ...finding, example: isNoRegression ? undefined : example });
  }
  return { findings, unfounded };
}

/** The earlier findings whose examples still fail. They stand even if the critic does not repeat them. */
async function stillShown(
  context: RoundContext,
  earlier: readonly Finding[],
  repeated: readonly Finding[],
): Promise<Finding[]> {
  const standing: Finding[] = [];
  for (const finding of earlier) {
    const command = finding.example?.command;
    const isRepeated = repeated.some(
      ({ example, text }) => text === finding.text || example?.command === command,
    );
    if (!command || isRepeated) continue;
    const replay = await replayExample(context, command);
    if (replay === 'passes') continue;
    standing.push(
      replay === 'not-run' ? finding : { ...finding, example: { ...finding.example, ...replay } },
    );
  }
  return standing;
}
