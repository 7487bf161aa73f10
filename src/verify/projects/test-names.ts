// A project is judged under its runner's own test names. Everywhere else, each name starts with its project's.
import type { Project } from '../../environment/recipe.ts';
import type { VerifyRequest } from '../request.ts';
import { nameInProject } from '../suites/project-runs.ts';
import { NAME_SEPARATOR } from '../suites/reports/report.ts';
import type { VerificationDraft } from '../verdict/decision.ts';

/** The request with only this project's tests. A name without a project, as in an older run, may be any project's. */
export function requestForProject(
  request: VerifyRequest,
  project: Project,
  all: readonly Project[],
): VerifyRequest {
  function ownName(name: string): string[] {
    const owner = all.find((each) => name.startsWith(each.name + NAME_SEPARATOR));
    if (!owner) return [name];
    return owner === project ? [name.slice(owner.name.length + NAME_SEPARATOR.length)] : [];
  }
  const { retired, guarded, released, removals, standing, claim } = request;
  return {
    ...request,
    retired: retired?.flatMap(ownName),
    guarded: guarded?.flatMap(ownName),
    released: released?.flatMap(ownName),
    removals: removals?.flatMap((removal) => ownName(removal.name).map((name) => ({ ...removal, name }))),
    standing: standing?.map((entry) => ({ ...entry, tests: entry.tests.flatMap(ownName) })),
    claim: claim?.flakyTest ? { ...claim, flakyTest: ownName(claim.flakyTest)[0] ?? claim.flakyTest } : claim,
  };
}

export function withProjectNames(draft: VerificationDraft, project: Project): VerificationDraft {
  const fullName = (name: string): string => nameInProject(project.name, name);
  return {
    ...draft,
    failToPass: draft.failToPass?.map(fullName),
    regressions: draft.regressions?.map(fullName),
    failingNew: draft.failingNew?.map(fullName),
    flaky: draft.flaky?.map(fullName),
    tests: draft.tests?.map((test) => ({ ...test, name: fullName(test.name) })),
    removed: draft.removed?.map((removal) => ({ ...removal, name: fullName(removal.name) })),
    hunks: draft.hunks?.map((hunk) => (hunk.test ? { ...hunk, test: fullName(hunk.test) } : hunk)),
  };
}
