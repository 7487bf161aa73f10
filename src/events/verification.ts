import { z } from 'zod';

export const verdictSchema = z.enum(['proven', 'passing', 'unverified', 'rejected']);
export type Verdict = z.infer<typeof verdictSchema>;

const testStatusSchema = z.enum(['passed', 'failed', 'skipped', 'missing']);
export type TestStatus = z.infer<typeof testStatusSchema>;

const warningSchema = z.object({ kind: z.string(), path: z.string().nullable(), message: z.string() });
export type Warning = z.infer<typeof warningSchema>;

export const verificationSchema = z.object({
  verdict: verdictSchema,
  /** Why, in a sentence or two that a maintainer or the model can act on. */
  reason: z.string(),
  evidence: z.enum(['per-test', 'exit-code', 'none']),
  command: z.string().nullable(),
  /** The git tree that was judged. */
  tree: z.string(),
  failToPass: z.array(z.string()),
  regressions: z.array(z.string()),
  /** Tests that the patch adds and that fail with it. */
  failingNew: z.array(z.string()),
  flaky: z.array(z.string()),
  /** The tests named above and those that the patch adds. `before` is with only its test changes. */
  tests: z.array(z.object({ name: z.string(), before: testStatusSchema, after: testStatusSchema })),
  /** The whole suite with the patch. */
  totals: z.object({ passed: z.number(), failed: z.number(), skipped: z.number() }),
  warnings: z.array(warningSchema),
  /** Bounded output that explains a `rejected` or `unverified` verdict. */
  output: z.string(),
  durationMs: z.number(),
});
export type Verification = z.infer<typeof verificationSchema>;

export function isPublishable(verdict: Verdict | null | undefined): boolean {
  return verdict === 'proven' || verdict === 'passing';
}
