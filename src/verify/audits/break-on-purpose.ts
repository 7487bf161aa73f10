import { allFinished } from '../../base/deferred.ts';
import type { Warning } from '../../events/verification.ts';
import { isTestable } from '../../git/path-kinds.ts';
import type { Change, Repository } from '../../git/repository.ts';
import { storeFile } from '../changes/trees.ts';
import { findRegressions } from '../verdict/compare.ts';
import { byName, testsInQuestion } from '../verdict/tests-by-name.ts';
import type { TestedPatch } from '../verdict/tested-patch.ts';
import { warningOf } from './warnings.ts';

/** The most files that are broken one at a time, since each costs a run of the suite. */
const MAX_SINGLE_FILES = 4;
const MESSAGE = 'broken on purpose';

/** The file's text, broken. Where the language allows, it still compiles and fails only once it is loaded. */
function broken(path: string, text: string): string {
  if (path.endsWith('.py')) return `raise RuntimeError("${MESSAGE}")\n`;
  if (path.endsWith('.go')) return `${text}\nfunc init() { panic("${MESSAGE}") }\n`;
  if (/\.[cm]?tsx?$/.test(path)) return `${text}\nthrow new Error('${MESSAGE}');\n`;
  if (/\.[cm]?jsx?$/.test(path)) return text.replace(/^(#!.*\n)?/, `$1throw new Error('${MESSAGE}');\n`);
  return `)( ${MESSAGE} {[\n`;
}

export function isWorthBreaking({ path, after, lines }: Change): boolean {
  const isText = after !== null && after.mode.startsWith('100') && lines !== null;
  return isText && isTestable(path);
}

/** Whether no test fails when these files are broken. */
export async function goesUnnoticed(
  tested: TestedPatch,
  repository: Repository,
  changes: readonly Change[],
): Promise<boolean> {
  const { suite, focus, nearest, patched } = tested;
  const edits = [];
  for (const { path, after } of changes) {
    if (!after) continue;
    // Latin-1 keeps every byte, whatever the file's encoding.
    const text = (await repository.readBlob(after.id)).toString('latin1');
    const content = Buffer.from(broken(path, text), 'latin1');
    edits.push({ path, after: await storeFile(repository, content, after.mode) });
  }
  const tree = await repository.withChanges(patched.tree, edits);
  const label = `the patch with ${edits.map((edit) => edit.path).join(', ')} ${MESSAGE}`;
  const near = focus(nearest);
  for (const tests of new Set([byName(tested, testsInQuestion(tested), near) ?? near, near, suite])) {
    const intact = await tests.run(patched);
    if (!intact.ranToEnd) continue;
    const result = await tests.run({ commit: patched.commit, tree, label });
    const isExitCode = suite === tests && intact.run.kind === 'exit-code';
    if (isExitCode ? !result.succeeded : !result.ranToEnd || findRegressions(intact, result).length > 0)
      return false;
  }
  return true;
}

/** Breaks changed source files, and names those whose breaking no test notices. */
export async function findUntestedFiles(
  tested: TestedPatch,
  repository: Repository,
  candidates: readonly Change[],
): Promise<{ paths: string[]; warnings: Warning[] }> {
  const changes = candidates.filter(isWorthBreaking);
  const noneIsNoticed = changes.length === 0 || (await goesUnnoticed(tested, repository, changes));
  const singles = noneIsNoticed ? [] : changes.slice(0, MAX_SINGLE_FILES);
  const isUnnoticed = await allFinished(singles.map((change) => goesUnnoticed(tested, repository, [change])));
  const paths: string[] = [];
  const warnings: Warning[] = [];
  for (const [index, { path }] of changes.entries()) {
    if (!noneIsNoticed && index >= MAX_SINGLE_FILES) {
      const message = `Whether any test runs ${path} was not checked: the patch changes too many files.`;
      warnings.push(warningOf('untested-change', path, message));
    } else if (noneIsNoticed || isUnnoticed[index]) {
      paths.push(path);
      const subject = tested.suite.files ? 'None of the chosen tests runs' : 'No test runs';
      warnings.push(
        warningOf('untested-change', path, `${subject} ${path}: none failed with it ${MESSAGE}.`),
      );
    }
  }
  return { paths, warnings };
}
