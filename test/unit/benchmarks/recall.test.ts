import {
  CHOICES,
  summariseRecall,
  type RecallResult,
} from '../../../benchmarks/verify/recall/recall-summary.ts';
import { regressionsOf } from '../../../benchmarks/verify/recall/regressions.ts';
import type { Task } from '../../../src/evaluate/tasks/task.ts';
import type { Repository } from '../../../src/git/repository.ts';

it('mutates only a line that the fix wrote, and puts a wrong patch in place of the fix', async () => {
  const withLine = (line: string) => `def size(items):\n    limit = 10\n    ${line}\n`;
  const diff = (line: string) =>
    `--- a/size.py\n+++ b/size.py\n@@ -2,2 +2,2 @@\n     limit = 10\n-    return limit\n+    ${line}\n`;
  const repository = { readFile: () => Promise.resolve(Buffer.from(withLine('return len(items)'))) };
  const tasks = [{ instance_id: 'a', patch: diff('return len(items)') } as Task];
  const wrongPatches = [diff('return items'), diff('x').replace('10', '11')].map((patch) => ({
    instance_id: 'a',
    patch,
  }));
  const found = await regressionsOf(repository as unknown as Repository, 'HEAD', {
    tasks,
    wrongPatches,
    seed: '1',
  });
  expect(found.map(({ kind, files }) => [kind, files.get('size.py')]).sort()).toEqual([
    ['mutant', withLine('return None')],
    ['wrong-patch', withLine('return items')],
  ]);
});

it('holds only with enough regressions, and with the undecided counted as missed', () => {
  const some = (length: number, whole: RecallResult['whole'], catches = false): RecallResult[] =>
    Array.from({ length }, (_, at) => ({
      key: `${whole} ${at}`,
      kind: 'mutant',
      findings: { catching: [], blind: [] },
      whole,
      choices: CHOICES.map((choice) => ({ choice, catches, share: 0.1 })),
    }));
  const holds = (...results: RecallResult[][]) => summariseRecall(new Map([['a/b', results.flat()]])).holds;
  const enough = [...some(36, 'catches', true), ...some(4, 'catches')];
  expect(holds(enough, some(9, 'misses'))).toBe(true);
  expect(holds(enough, some(1, 'undecided'))).toBe(false);
  expect(holds(some(39, 'catches', true))).toBe(false);
});
