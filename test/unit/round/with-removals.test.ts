import type { Removal, Verification } from '../../../src/events/verification.ts';
import { verifyWithRemovals } from '../../../src/round/verify/with-removals.ts';
import { toVerification } from '../../../src/verify/verdict/decision.ts';

test.each<[Verification['tests'][number]['after'], (Removal[] | undefined)[]]>([
  ['failed', [undefined]],
  ['skipped', [undefined, [{ name: 'adds', reason: 'By a person.' }]]],
])('a test that is now %s is verified with these removals: %j', async (after, expected) => {
  const rejected = toVerification({ verdict: 'rejected', reason: '', regressions: ['adds'] }, 'tree');
  const verification = { ...rejected, tests: [{ name: 'adds', before: 'passed' as const, after }] };
  const declared: (Removal[] | undefined)[] = [];
  const { calls } = await verifyWithRemovals('By a person.', async (removes) => ({
    verification,
    calls: declared.push(removes),
  }));
  expect([declared, calls]).toEqual([expected, expected.length]);
});
