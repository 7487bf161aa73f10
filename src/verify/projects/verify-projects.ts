// Verifies a patch in a repository of several projects. Each affected project is judged as if it were the only one.
import { mapSideBySide } from '../../base/deferred.ts';
import type { Environment } from '../../environment/environment.ts';
import { affectedBy, hasTestCommand, ownersOf } from '../../environment/projects.ts';
import type { Project } from '../../environment/recipe.ts';
import { isPublishable } from '../../events/verification.ts';
import { isCode } from '../../git/path-kinds.ts';
import type { Change } from '../../git/repository.ts';
import { judgePatch, type PatchJudgement } from '../judge-patch.ts';
import type { VerifyRequest } from '../request.ts';
import type { RecordedSuite } from '../suites/record/recorded-suite.ts';
import type { VerificationDraft } from '../verdict/decision.ts';
import { combineVerdicts, type ProjectVerdict } from './combine-verdicts.ts';
import { requestForProject, withProjectNames } from './test-names.ts';

export interface ProjectVerifierOptions {
  environment: Environment;
  projects: readonly Project[];
  suiteOf: (project: Project) => RecordedSuite;
  onProgress?: (line: string) => void;
}

export async function verifyProjects(
  options: ProjectVerifierOptions,
  request: VerifyRequest,
): Promise<VerificationDraft> {
  const opened: PatchJudgement[] = [];
  try {
    return await judgeAndAudit(options, request, opened);
  } finally {
    await Promise.all(opened.map((judgement) => judgement.close()));
  }
}

/** @param opened Gets each judgement as it is made, so that all can be closed even if another project throws. */
async function judgeAndAudit(
  { environment, projects, suiteOf, onProgress }: ProjectVerifierOptions,
  request: VerifyRequest,
  opened: PatchJudgement[],
): Promise<VerificationDraft> {
  const { commit, baseCommit = commit, patch } = request;
  // What earlier rounds changed is part of the pull request, so their projects run whatever this round touches.
  const earlier =
    baseCommit === commit ? [] : (await environment.repository.diff(baseCommit, commit)).changes;
  const chosen = chooseProjects(projects, [...patch.changes, ...earlier]);

  // One project's rejection does not cancel the others, since the next patch should mend all that is broken.
  const { sandboxes } = environment.runSlots;
  const judged = await mapSideBySide(chosen, sandboxes, async (project) => {
    const ownRequest = requestForProject(request, project, projects);
    const judgement = await judgePatch(suiteOf(project), ownRequest, onProgress);
    opened.push(judgement);
    return { project, judgement, claim: ownRequest.claim };
  });

  const drafts = judged.map(({ judgement }) => judgement.draft);
  const isRejected = drafts.some(({ verdict }) => verdict === 'rejected');
  const isProven = drafts.some(({ verdict }) => verdict === 'proven');
  const passed = judged.filter(({ judgement }) => isPublishable(judgement.draft.verdict));
  // A claim is measured once: in the project that has the test, or else in the first that the patch changes.
  const claimant =
    passed.find(({ judgement, claim }) => judgement.hasTest(claim?.flakyTest ?? '')) ??
    passed.find(({ project }) =>
      patch.changes.some(({ path }) => isCode(path) && ownersOf(projects, path).includes(project)),
    ) ??
    passed[0];

  const verdicts = await mapSideBySide(judged, sandboxes, async (entry): Promise<ProjectVerdict> => {
    const { project, judgement } = entry;
    const draft =
      isRejected || !passed.includes(entry)
        ? judgement.draft
        : await judgement.audit({
            isProven,
            covers: (path) => affectedBy(projects, path).includes(project),
            claim: entry === claimant ? entry.claim : undefined,
            claimEnvironment: environment,
          });
    return { project, draft: withProjectNames(draft, project), testFiles: judgement.testFiles };
  });
  return combineVerdicts(verdicts, { projects, changedPaths: patch.changes.map(({ path }) => path) });
}

/** The affected projects that have tests. If there are none, all run, since a verdict needs some test run. */
function chooseProjects(projects: readonly Project[], changes: readonly Change[]): Project[] {
  const affected = new Set(changes.flatMap(({ path }) => affectedBy(projects, path)));
  const testable = projects.filter(hasTestCommand);
  const chosen = testable.filter((project) => affected.has(project));
  return chosen.length > 0 ? chosen : testable;
}
