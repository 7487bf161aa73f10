// What a patch changes that no test run covered.
import type { Environment } from '../../environment/environment.ts';
import type { AuditedHunk, Verification, Warning } from '../../events/verification.ts';
import { isCode, isDependencyFile, isTestable } from '../../git/path-kinds.ts';
import type { Change, Patch, Repository } from '../../git/repository.ts';
import { withoutComments } from '../changes/comments.ts';
import { findProjects } from '../suites/projects.ts';
import { listed } from '../verdict/explain.ts';
import type { TestedPatch } from '../verdict/tested-patch.ts';
import { findUntestedFiles, goesUnnoticed, isWorthBreaking } from './break-on-purpose.ts';
import { warningOf } from './warnings.ts';

/**
 * Finds what a passing patch leaves untested. Whatever the folder layout suggests, a file counts as covered if some
 * test fails when the file is broken.
 *
 * @param hunks Undefined when the hunk audit was skipped. Only whole projects are checked then, not single files.
 * @param covers Whether a file is this suite's to test, and not only another project's.
 */
export async function findUntested(
  tested: TestedPatch,
  { repository, recipe }: Environment,
  patch: Patch,
  {
    verdict,
    hunks,
    covers,
  }: {
    verdict: Verification['verdict'];
    hunks: readonly AuditedHunk[] | undefined;
    covers: (path: string) => boolean;
  },
): Promise<{ untested: string[]; warnings: Warning[] }> {
  const { split, after } = tested;
  const projects = await findProjects(repository, patch.tree, recipe, after.tests);
  const hasHunk = ({ path }: Change, status: RegExp): boolean =>
    hunks?.some((hunk) => hunk.path === path && status.test(hunk.status)) ?? false;
  const meaningful = new Set([...split.sourceChanges, ...split.testChanges].map(({ path }) => path));
  const changes = patch.changes.filter(
    ({ path }) => meaningful.has(path) && covers(path) && (isTestable(path) || isDependencyFile(path)),
  );

  const untested: string[] = [];
  const warnings: Warning[] = [];
  const settled = new Set<Change>();
  for (const project of projects.all.filter(({ reach }) => reach !== 'yes')) {
    const own = changes.filter(({ path }) => projects.holding(path) === project);
    if (own.length === 0) continue;
    const breakable = own.filter(isWorthBreaking);
    const isUntested =
      !own.some((change) => hasHunk(change, /^needed/)) &&
      (breakable.length > 0 ? await goesUnnoticed(tested, repository, breakable) : project.reach === 'no');
    if (isUntested) {
      untested.push(...(project.folder ? [project.folder] : own.map(({ path }) => path)));
      for (const change of own) settled.add(change);
    } else if (project.folder && project.hasTests && project.reach === 'no') {
      const message = `Other tests use ${listed([project.folder])}, but its own did not run.`;
      warnings.push(warningOf('test-not-run', project.folder, message));
    }
  }
  if (!hunks) return { untested, warnings };

  const mayBeUntested = (change: Change): boolean =>
    verdict === 'passing' ||
    (isCode(change.path) &&
      !hasHunk(change, /^needed/) &&
      (hasHunk(change, /^unneeded/) || !projects.holding(change.path)));
  const rest = split.sourceChanges.filter(
    (change) => covers(change.path) && !settled.has(change) && mayBeUntested(change),
  );
  const files = await findUntestedFiles(tested, repository, rest);
  for (const path of files.paths) {
    if (await holdsRunnableCode(repository, patch.tree, path)) untested.push(path);
  }
  return { untested, warnings: [...warnings, ...files.warnings] };
}

/** No test could run a file of settings, or one that holds only TypeScript's types. */
async function holdsRunnableCode(repository: Repository, tree: string, path: string): Promise<boolean> {
  if (!/\.[cm]?ts$/.test(path)) return isCode(path);
  const code = withoutComments(path, (await repository.readFile(tree, path))?.toString() ?? '');
  return /^(?!(export |declare )*(type|interface)\b|(import|export) [{*]|import type\b)\w/m.test(code);
}

/** The sentence that leads a verdict's reason. */
export function describeUntested(untested: readonly string[]): string {
  return `${listed(untested)} changed and ${untested.length === 1 ? 'was' : 'were'} not tested.`;
}
