// One verdict from those of several projects.
import { groupBy } from '../../base/collections.ts';
import { affectedBy, folderOfProject, inProject, ownersOf } from '../../environment/projects.ts';
import type { Project } from '../../environment/recipe.ts';
import { isPublishable, type AuditedHunk, type Warning } from '../../events/verification.ts';
import { isDependencyFile, isTestable } from '../../git/path-kinds.ts';
import { warnOfUnneededHunks } from '../audits/hunk-audit.ts';
import { describeUntested } from '../audits/untested.ts';
import { warningOf } from '../audits/warnings.ts';
import { combineScopes } from '../suites/describe-scope.ts';
import type { VerificationDraft } from '../verdict/decision.ts';
import { clipInline } from '../verdict/explain.ts';

/** The first of these that any project has is the patch's. So a project that cannot be judged blocks no other. */
const VERDICT_ORDER = ['rejected', 'proven', 'passing', 'unverified'] as const;
const EVIDENCE_ORDER = ['per-test', 'exit-code', 'none'] as const;
/** A hunk is unneeded only if every project that tried it says so. */
const HUNK_ORDER = ['needed', 'unchecked', 'unneeded-nearby', 'unneeded'] as const;
const MAX_OUTPUT_BYTES = 8000;

export interface ProjectVerdict {
  project: Project;
  draft: VerificationDraft;
  /** The files whose tests ran with the patch. */
  testFiles: readonly string[];
}

interface Facts {
  projects: readonly Project[];
  changedPaths: readonly string[];
}

export function combineVerdicts(verdicts: readonly ProjectVerdict[], facts: Facts): VerificationDraft {
  const rank = ({ draft }: ProjectVerdict): number => VERDICT_ORDER.indexOf(draft.verdict);
  const ordered = verdicts.toSorted((a, b) => rank(a) - rank(b));
  const verdict = ordered[0]?.draft.verdict ?? 'unverified';
  const deciding = ordered.filter(({ draft }) => draft.verdict === verdict);
  const judged = ordered.filter(({ draft }) => draft.verdict !== 'unverified');
  const passed = isPublishable(verdict);

  const drafts = ordered.map(({ draft }) => draft);
  const counted = (judged.length > 0 ? judged : ordered).map(({ draft }) => draft);
  const total = (key: 'passed' | 'failed' | 'skipped'): number =>
    counted.reduce((sum, { totals }) => sum + (totals?.[key] ?? 0), 0);
  const hunks = combineHunks(drafts.flatMap((draft) => draft.hunks ?? []));
  const changed = passed ? findUntestedChanges(ordered, hunks, facts) : [];
  const untouched = facts.projects
    .filter((project) => !judged.some((each) => each.project === project))
    .filter(
      (project) =>
        !facts.changedPaths.some(
          (path) => isTestedChange(path) && ownersOf(facts.projects, path).includes(project),
        ),
    )
    .map(folderOfProject);
  const untouchedProjects = passed ? [...new Set(untouched)] : [];
  const reasons = (passed ? judged : deciding).map(
    ({ project, draft }) => `In \`${project.name}\`: ${draft.reason}`,
  );
  const outputs = deciding.filter(({ draft }) => draft.output);
  const scopes = counted.flatMap(({ scope }) => scope ?? []);

  return {
    verdict,
    reason: [...(changed.length > 0 ? [describeUntested(changed)] : []), ...reasons].join(' '),
    command: ordered.map(({ project }) => commandOf(project)).join('; '),
    evidence: EVIDENCE_ORDER.find((kind) => counted.some(({ evidence }) => evidence === kind)),
    failToPass: passed ? drafts.flatMap((draft) => draft.failToPass ?? []) : [],
    regressions: drafts.flatMap((draft) => draft.regressions ?? []),
    failingNew: drafts.flatMap((draft) => draft.failingNew ?? []),
    flaky: drafts.flatMap((draft) => draft.flaky ?? []),
    tests: counted.flatMap((draft) => draft.tests ?? []),
    removed: drafts.flatMap((draft) => draft.removed ?? []),
    otherProofs: drafts.flatMap((draft) => draft.otherProofs ?? []),
    totals: { passed: total('passed'), failed: total('failed'), skipped: total('skipped') },
    untested: [...new Set([...changed, ...untouchedProjects])],
    untouchedProjects,
    scope: combineScopes(scopes),
    hunks,
    // The projects' audits overlap, so their sum could exceed the whole verification's time.
    auditMs: Math.max(0, ...drafts.map(({ auditMs = 0 }) => auditMs)),
    hollowSigns:
      verdict === 'proven' ? distinct(drafts.flatMap((draft) => draft.hollowSigns ?? [])) : undefined,
    warnings: [...combineWarnings(ordered, changed, facts), ...warnOfUnneededHunks(hunks)],
    output: outputs
      .map(
        ({ project, draft }) =>
          `In ${project.name}:\n${clipInline(draft.output ?? '', MAX_OUTPUT_BYTES / outputs.length)}`,
      )
      .join('\n\n'),
  };
}

/** The test command for people to read, without the variables that only find the project's tools. */
function commandOf(project: Project): string {
  return inProject({ ...project, env: {} }, project.commands.test ?? '');
}

function isTestedChange(path: string): boolean {
  return isTestable(path) || isDependencyFile(path);
}

function combineHunks(hunks: readonly AuditedHunk[]): AuditedHunk[] {
  const rank = ({ status, test }: AuditedHunk): number => 2 * HUNK_ORDER.indexOf(status) + (test ? 0 : 1);
  const byPlace = groupBy(hunks, ({ path, lines }) => JSON.stringify([path, lines]));
  return [...byPlace.values()].flatMap((same) => same.toSorted((a, b) => rank(a) - rank(b)).slice(0, 1));
}

/** The changed files and folders whose own project was not judged, or that no affected project has covered. */
function findUntestedChanges(
  verdicts: readonly ProjectVerdict[],
  hunks: readonly AuditedHunk[],
  { projects, changedPaths }: Facts,
): string[] {
  const judged = verdicts.filter(({ draft }) => draft.verdict !== 'unverified');
  function placesOf(path: string): string[] {
    const owners = ownersOf(projects, path);
    const ownPlace = owners[0]?.directory ? folderOfProject(owners[0]) : path;
    // Another project's tests may use the file, but a regression among its own would not have been seen.
    const ownVerdicts = verdicts.filter(({ project }) => owners.includes(project));
    if (ownVerdicts.length > 0 && !ownVerdicts.some((each) => judged.includes(each))) return [ownPlace];
    if (hunks.some((hunk) => hunk.path === path && hunk.status === 'needed')) return [];
    const affected = affectedBy(projects, path);
    const listings = judged
      .filter(({ project }) => affected.includes(project))
      .map(({ draft }) =>
        draft.untested?.find((place) => place === path || (place.endsWith('/') && path.startsWith(place))),
      );
    if (listings.includes(undefined)) return [];
    if (listings.length === 0) return [ownPlace];
    // A project that only needs the file's owner lists that whole folder, though the owner's tests ran.
    const ownerRan = judged.some(({ project }) => project.directory !== '' && owners.includes(project));
    return [ownerRan ? path : (listings[0] ?? path)];
  }
  return [...new Set(changedPaths.filter(isTestedChange).flatMap(placesOf))];
}

/** Each project's warnings, without those that are about another project or that another's run refutes. */
function combineWarnings(
  verdicts: readonly ProjectVerdict[],
  untested: readonly string[],
  { projects }: Facts,
): Warning[] {
  const judged = verdicts.filter(({ draft }) => draft.verdict !== 'unverified');
  function stands({ kind, path }: Warning, own: ProjectVerdict): boolean {
    if (kind === 'untested-hunk') return false;
    if (path === null) return true;
    if (!affectedBy(projects, path).includes(own.project) && kind === 'test-not-run') return false;
    if (kind === 'untested-change') return untested.includes(path) || !own.draft.untested?.includes(path);
    const ranElsewhere = judged.some(
      (other) => other !== own && (other.testFiles.includes(path) || folderOfProject(other.project) === path),
    );
    return kind !== 'test-not-run' || !ranElsewhere;
  }

  const warnings = verdicts.flatMap((own) => {
    const { project, draft } = own;
    if (judged.length > 0 && !judged.includes(own)) {
      return warningOf(
        'test-not-run',
        folderOfProject(project),
        `Project \`${project.name}\` was not judged. ${draft.reason}`,
      );
    }
    return (draft.warnings ?? [])
      .filter((warning) => stands(warning, own))
      .map((warning) =>
        warning.path === null
          ? { ...warning, message: `In \`${project.name}\`: ${warning.message}` }
          : warning,
      );
  });
  return distinct(warnings);
}

function distinct(warnings: readonly Warning[]): Warning[] {
  return [...new Map(warnings.map((warning) => [JSON.stringify(warning), warning])).values()];
}
