import { removalsIn, type Removal, type Verification } from '../../events/verification.ts';

/**
 * Verifies a change that people wrote, who may remove a test without declaring it. If tests have gone, it is verified
 * again with those declared, for which no run is made again. The verifier still refuses one that is absent because its
 * file broke.
 */
export async function verifyWithRemovals<Result extends { verification?: Verification }>(
  reason: string,
  verify: (removes?: Removal[]) => Promise<Result>,
): Promise<Result> {
  const first = await verify();
  const removes = first.verification ? removalsIn(first.verification, reason) : [];
  return removes.length > 0 ? verify(removes) : first;
}
