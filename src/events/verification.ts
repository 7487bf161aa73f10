import { z } from 'zod';
import { exactText, nameText } from './redaction.ts';

export const verdictSchema = z.enum(['proven', 'passing', 'unverified', 'rejected']);
export type Verdict = z.infer<typeof verdictSchema>;

const testStatusSchema = z.enum(['passed', 'failed', 'skipped', 'missing']);
export type TestStatus = z.infer<typeof testStatusSchema>;

const warningSchema = z.object({ kind: z.string(), path: nameText.nullable(), message: z.string() });
export type Warning = z.infer<typeof warningSchema>;

export const removalSchema = z.object({ name: nameText, reason: z.string() });
/** A passing test that the patch removes, renames or skips on purpose. */
export type Removal = z.infer<typeof removalSchema>;

const auditedHunkSchema = z.object({
  path: nameText,
  /** The lines in the patched file. Null where the whole file is the change. */
  lines: z.object({ first: z.number(), last: z.number() }).nullable(),
  /** `unneeded-nearby`: the nearest tests pass without it, and the others were not run. */
  status: z.enum(['needed', 'unneeded', 'unneeded-nearby', 'unchecked']),
  /** A test that stops passing without the hunk. Absent where the build fails or the suite hangs. */
  test: nameText.optional(),
});
export type AuditedHunk = z.infer<typeof auditedHunkSchema>;

/** What the programmer says that a patch mends, where no test can go from red to green. The verifier measures it. */
export const claimSchema = z.object({
  flakyTest: nameText.optional().describe('Its full name.'),
  fasterCommand: nameText.optional().describe('Runs about a second, on the base too.'),
});
export type FixClaim = z.infer<typeof claimSchema>;

const otherProofSchema = z.object({
  kind: z.enum(['repeats', 'timings', 'diagnostics']),
  /** What was measured, in a sentence. Backticks set off code. */
  message: z.string(),
  /** The check still reports other errors, so those that went may have gone by the way. */
  isPartial: z.boolean().optional(),
});
export type OtherProof = z.infer<typeof otherProofSchema>;

/** Only a `related` scope has the optional fields, and not in older logs. They count no project that ran whole. */
const scopeSchema = z.object({
  kind: z.enum(['nearest', 'related']),
  files: z.array(nameText),
  /** The tests that these files reported with the patch. */
  testsRun: z.number().optional(),
  filesLeftOut: z.number().optional(),
  /** An estimate from earlier runs. Absent while most of those files have never been seen to run. */
  testsLeftOut: z.number().optional(),
  /** The test files that import a changed file directly. Absent if the run was cut short or named no test. */
  importers: z.object({ all: z.number(), leftOut: z.number() }).optional(),
});
export type TestScope = z.infer<typeof scopeSchema>;

export const verificationSchema = z.object({
  verdict: verdictSchema,
  /** Why, in a sentence or two that a maintainer or the model can act on. */
  reason: z.string(),
  evidence: z.enum(['per-test', 'exit-code', 'none']),
  command: nameText.nullable(),
  /** The git tree that was judged. */
  tree: exactText,
  failToPass: z.array(nameText),
  regressions: z.array(nameText),
  /** Tests that the patch adds and that fail with it. */
  failingNew: z.array(nameText),
  flaky: z.array(nameText),
  /** The tests named above and those that the patch adds. `before` is with only its test changes. */
  tests: z.array(
    z.object({
      name: nameText,
      before: testStatusSchema,
      after: testStatusSchema,
      /** Why a proving test fails before, in one short line of the runner's own words. */
      failure: z.string().optional(),
      /** Likewise for a test that fails after. */
      failureAfter: z.string().optional(),
    }),
  ),
  /** Changed folders (with a closing slash) and files that no test run covered, and `untouchedProjects`. Older logs lack it. */
  untested: z.array(nameText).optional(),
  /** The folders of the projects that the patch does not change, and whose tests did not run. */
  untouchedProjects: z.array(nameText).optional(),
  removed: z.array(removalSchema),
  /** Present when only these test files ran: the `nearest` rejected the patch, or the suite is too slow. */
  scope: scopeSchema.optional(),
  hunks: z.array(auditedHunkSchema),
  /** Evidence other than a test that fails before and passes after. It never makes a patch `proven`. */
  otherProofs: z.array(otherProofSchema).optional(),
  /** The counts of all tests that ran with the patch. */
  totals: z.object({ passed: z.number(), failed: z.number(), skipped: z.number() }),
  warnings: z.array(warningSchema),
  /** Signs that the proof shows less than it seems to. They make the patch doubted, and never change its verdict. */
  hollowSigns: z.array(warningSchema).optional(),
  /** Bounded output that explains a `rejected` or `unverified` verdict. */
  output: z.string(),
  durationMs: z.number(),
  /** How much of `durationMs` the hunk audit took. */
  auditMs: z.number(),
});
export type Verification = z.infer<typeof verificationSchema>;

/** What the patch changes and no test run covered. */
export function untestedChangesOf({ untested = [], untouchedProjects = [] }: Verification): string[] {
  return untested.filter((place) => !untouchedProjects.includes(place));
}

/** The regressions that are missing or skipped rather than failing, declared as removed for this reason. */
export function removalsIn({ regressions, tests }: Verification, reason: string): Removal[] {
  const regressed = new Set(regressions);
  return tests
    .filter(({ name, after }) => regressed.has(name) && after !== 'failed')
    .map(({ name }) => ({ name, reason }));
}

export function isPublishable(verdict: Verdict | null | undefined): boolean {
  return verdict === 'proven' || verdict === 'passing';
}
