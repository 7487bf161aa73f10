// Finds signs that a proof shows less than it seems to. The syntax gives suspicions, and a run confirms each.
import { groupBy } from '../../../base/collections.ts';
import { mapSideBySide } from '../../../base/deferred.ts';
import type { Environment } from '../../../environment/environment.ts';
import type { Warning } from '../../../events/verification.ts';
import type { Change, Repository } from '../../../git/repository.ts';
import { createTestHolders } from '../../changes/test-holders.ts';
import { storeFile } from '../../changes/trees.ts';
import { TimeBudget } from '../../suites/time-budget.ts';
import type { Decision } from '../../verdict/decision.ts';
import { failureOf } from '../../verdict/explain.ts';
import type { TestedPatch } from '../../verdict/tested-patch.ts';
import { isReadable } from './nodes.ts';
import { readProvingTests, type ParsedProvingTest } from './proving-tests.ts';
import { readSourceChanges } from './source-changes.ts';
import { suspect } from './suspect.ts';
import { withEdits, type Experiment, type FileTexts } from './suspicion.ts';

/** A larger patch is not read, since parsing holds up the process. */
const MOST_SOURCE_FILES = 50;

type SourceFile = FileTexts & { mode: string | undefined };

/** Takes at most `limits.auditSeconds` for its runs. A suspicion that there is no time to confirm is dropped. */
export async function findHollowSigns(
  tested: TestedPatch,
  decision: Decision,
  { repository, limits }: Environment,
): Promise<Warning[]> {
  const budget = new TimeBudget(limits.auditSeconds * 1000);
  const changes = tested.split.sourceChanges.filter(({ path, lines }) => isReadable(path) && lines !== null);
  if (changes.length === 0 || changes.length > MOST_SOURCE_FILES) return [];
  const files = await Promise.all(changes.map((change) => readChange(repository, change)));
  const source = await readSourceChanges(files);
  if (!source) return [];
  const tests = await readTests(tested, decision, repository);

  async function isConfirmed({ label, edits, confirms }: Experiment): Promise<boolean> {
    const suite = decision.provenIn ?? tested.suite;
    const intact = await suite.run(tested.patched);
    if (budget.leftMs <= intact.run.durationMs - (intact.run.sparedMs ?? 0)) return false;
    const edited = [];
    for (const { path, afterText, mode } of files) {
      const own = edits.filter((edit) => edit.path === path);
      if (own.length === 0) continue;
      edited.push({ path, after: await storeFile(repository, Buffer.from(withEdits(afterText, own)), mode) });
    }
    const tree = await repository.withChanges(tested.patched.tree, edited);
    return confirms(await suite.probe({ ...tested.patched, tree, label: `the patch ${label}` }, { budget }));
  }

  const signs = await mapSideBySide(
    [...suspect(tests, source)],
    tested.suite.runsAtOnce,
    async ({ experiment, ...sign }) => (!experiment || (await isConfirmed(experiment)) ? [sign] : []),
  );
  return signs.flat();
}

async function readChange(repository: Repository, { path, before, after }: Change): Promise<SourceFile> {
  const textOf = async (side: Change['after']): Promise<string> =>
    side ? (await repository.readBlob(side.id)).toString() : '';
  return { path, mode: after?.mode, beforeText: await textOf(before), afterText: await textOf(after) };
}

async function readTests(
  { split, base, patched, after }: TestedPatch,
  { failToPass = [], before }: Decision,
  repository: Repository,
): Promise<ParsedProvingTest[]> {
  const holders = createTestHolders(split.testChanges);
  const pathOf = (name: string): string => after.test(name)?.file ?? holders.of({ name })[0]?.path ?? '';
  const tests: ParsedProvingTest[][] = [];
  for (const [path, names] of groupBy(failToPass, pathOf)) {
    let file: FileTexts | undefined = split.testChanges.find((change) => change.path === path);
    if (!file) {
      const text = isReadable(path)
        ? ((await repository.readFile(patched.tree, path))?.toString() ?? '')
        : '';
      file = { path, beforeText: text, afterText: text };
    }
    const proofs = names.map((name) => ({
      name,
      failure: before ? failureOf(before, name) : '',
      passedOnBase: base.statusOf(name) === 'passed',
    }));
    tests.push(await readProvingTests(file, proofs));
  }
  return tests.flat();
}
