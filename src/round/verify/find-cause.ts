import { z } from 'zod';
import { defineAction, failed, type Action, type WorkspaceAccess } from '../../agent/action.ts';
import { describeCause, NO_CAUSE, type FailureCause } from '../../agent/prompts/causes.ts';
import { paragraphs } from '../../base/text.ts';
import { commitsOf } from '../../events/run-state.ts';
import type { Patch } from '../../git/repository.ts';
import { splitPatch } from '../../verify/changes/split-patch.ts';
import type { Outcomes } from '../../verify/suites/outcomes.ts';
import type { Verifier } from '../../verify/verifier.ts';
import type { RoundContext, RunContext } from '../context.ts';
import { preparedBase } from '../prepare/prepare.ts';
import {
  asChangedLines,
  asWholeFiles,
  failAlike,
  outcomesOnCommit,
  type Overlay,
} from './tests-on-commit.ts';

const MOST_TESTS = 5;

/**
 * Runs failing tests over the run's earlier commits, to find the one that brought each failure in. The
 * tests are new, so they go along: first alone, then with the new code that they may need to get anywhere.
 */
export async function findCause(
  context: RoundContext,
  patch: Patch,
  tests?: readonly string[],
): Promise<string> {
  const { journal, signal } = context;
  const { environment, verifier } = await preparedBase(context);
  const { repository, recipe, limits } = environment;
  const { start } = journal.round;
  if (!start || start.merge || tests?.length === 0 || commitsOf(journal.run).length === 0) return '';

  const selection = await verifier.selectionFor({ commit: start.commit, patch, signal });
  const now = await verifier.outcomesOf(
    { commit: start.commit, tree: patch.tree, label: 'the patch' },
    signal,
    selection,
  );
  if (!now) return '';
  const failing = (tests ?? now.tests.map(({ name }) => name)).filter(
    (name) => now.test(name)?.status === 'failed',
  );
  const { testsOnlyTree } = await splitPatch(repository, recipe, patch, new Set());
  const { changes } = await repository.diff(patch.baseTree, testsOnlyTree);
  const overlays = [
    asWholeFiles(repository, changes),
    asChangedLines(repository, { from: start.commit, tree: patch.tree }),
  ];

  // The search is a help, so it gets only part of the time that one run of the suite may take.
  const deadlineMs = Date.now() + (limits.testSeconds * 1000) / 3;
  const causes: FailureCause[] = [];
  for (const test of failing.slice(0, MOST_TESTS)) {
    const file = now.test(test)?.file;
    const files = selection && (file ? [file] : selection);
    const found: FailureCause[] = [];
    for (const overlay of overlays) {
      const cause = await walkBack(context, verifier, { test, now, files, overlay, deadlineMs });
      if (cause) found.push(cause);
      if (cause?.passedBefore) break;
    }
    causes.push(...found.toSorted((a, b) => Number(b.passedBefore) - Number(a.passedBefore)).slice(0, 1));
  }
  return paragraphs(...causes.map((cause) => describeCause(journal.run, cause)));
}

interface Search {
  test: string;
  now: Outcomes;
  /** Undefined for the whole suite. */
  files: string[] | undefined;
  overlay: Overlay;
  deadlineMs: number;
}

async function walkBack(
  { journal, signal }: RunContext,
  verifier: Verifier,
  { test, now, files, overlay, deadlineMs }: Search,
): Promise<FailureCause | undefined> {
  const resultOn = async (commit: string): Promise<'same' | 'passed' | 'other' | undefined> => {
    const then =
      Date.now() < deadlineMs && (await outcomesOnCommit(verifier, { commit, overlay, files }, signal));
    if (!then) return undefined;
    if (then.statusOf(test) === 'passed') return 'passed';
    const isAlike = failAlike(then.test(test)?.message, now.test(test)?.message);
    return then.statusOf(test) === 'failed' && isAlike ? 'same' : 'other';
  };
  for (const made of commitsOf(journal.run).toReversed()) {
    if ((await resultOn(made.commit)) !== 'same') return undefined;
    const before = made.round.start && (await resultOn(made.round.start.commit));
    if (before !== 'same') return before && { test, made, passedBefore: before === 'passed' };
  }
  return undefined;
}

export function findCauseAction(context: RoundContext, area: WorkspaceAccess): Action {
  return defineAction({
    name: 'find_cause',
    description:
      'When a test fails and your present edits may not be why: runs the failing tests over your earlier commits, and names the commit and request that brought the failure in.',
    schema: z.object({}),
    async run() {
      const capture = await area.use((workspace) => workspace.capture(area.signal));
      if (capture.kind === 'refused')
        return failed(capture.refusals.map(({ path, reason }) => `${path}: ${reason}`).join('\n'));
      return {
        output: (await findCause({ ...context, signal: area.signal }, capture.patch)) || NO_CAUSE,
      };
    },
  });
}
