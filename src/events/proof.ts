import { z } from 'zod';
import { exactText, nameText } from './redaction.ts';
import { verificationSchema } from './verification.ts';

/** The verification of all that a pull request changes, against the commit where it left its base branch. */
export const wholeChangeSchema = z.object({
  base: exactText,
  verification: verificationSchema,
  /** Its packed diff, for the run's page. Older logs lack it, and a large one is left out. */
  patch: exactText.optional(),
  /** The workflows and the configuration that it changes. It was judged by the default branch's. */
  changedRules: z.array(nameText).optional(),
});
export type WholeChange = z.infer<typeof wholeChangeSchema>;

/** What the description and the check say of one commit of a pull request. */
export const proofSchema = wholeChangeSchema.extend({
  commit: exactText,
  sandbox: z.enum(['docker', 'host']).optional(),
  /** The image that was asked for, and what the tests ran on instead. */
  substitution: z.string().optional(),
});
export type Proof = z.infer<typeof proofSchema>;

/** How a merge's conflicts were resolved. */
export const resolutionSchema = z.object({
  /** The diff from git's own merge, with its conflict markers, to the result. It may be cut. */
  diff: z.string(),
  dropped: z.array(
    z.object({
      path: nameText,
      side: z.enum(['base', 'pull']),
      /** Lines that this side wrote and the result lacks. */
      missing: z.array(z.string()),
      /** Lines that this side removed and the result has again. */
      restored: z.array(z.string()),
    }),
  ),
});
export type Resolution = z.infer<typeof resolutionSchema>;
