import { z } from 'zod';
import { exactText, nameText } from './redaction.ts';

/** The conversations that take place beside the programmer's, each with a context of its own. */
export const roleSchema = z.enum(['designer', 'critic', 'reflector', 'judge']);
export type Role = z.infer<typeof roleSchema>;

export function isRole(name: string): name is Role {
  return roleSchema.safeParse(name).success;
}

export const designSchema = z.object({
  /** A packed diff against the round's start, holding only tests. */
  patch: exactText,
  /** The designer's tests that fail on the base. */
  failing: z.array(nameText),
  /** The scopes of its tests that do not even load there, so that their names are not known yet. */
  unloaded: z.array(nameText),
  /** Its tests that pass on the base, and that the patch must not break. Older logs have none. */
  guards: z.array(nameText).optional(),
  /** The designer's reason, when it found that no test can show what was asked. */
  nothingToTest: z.string().optional(),
});
export type Design = z.infer<typeof designSchema>;

const counterexampleSchema = z.object({
  name: nameText,
  message: z.string(),
  file: nameText.optional(),
  /** The test passes on the base, so the patch broke it. */
  isGuard: z.boolean().optional(),
  /** This is no test, but a file of tests that does not load. */
  isLoadFault: z.boolean().optional(),
});
export type Counterexample = z.infer<typeof counterexampleSchema>;

export const trialSchema = z.object({
  /** The patch's tree, without the designer's tests. */
  tree: exactText,
  /** The tests that failed on the base, and pass now. */
  passed: z.array(nameText),
  /** The guards that still pass. */
  kept: z.array(nameText).optional(),
  failed: z.array(counterexampleSchema),
  /** Tests that say nothing about the patch, because they guess at a name that the issue leaves open, or do not run. */
  setAside: z.array(nameText),
});
export type Trial = z.infer<typeof trialSchema>;

const exampleRunSchema = z.object({ passes: z.boolean(), output: z.string() });
export type ExampleRun = z.infer<typeof exampleRunSchema>;

export const findingSchema = z.object({
  kind: z
    .enum(['symptom', 'requirement', 'regression', 'minor', 'scope', 'convention'])
    .describe(
      'symptom: the cause is still there. requirement: something asked for is missing or broken. ' +
        'regression: behaviour that nobody asked to change is now different. ' +
        'minor: a fault that would not hold up the merge. ' +
        "scope: a harmless change that nobody asked for. convention: against the repository's ways.",
    ),
  path: nameText.optional().describe('The file concerned, if it is one.'),
  text: z.string().trim().min(1).describe('What is wrong and how you know, in one or two sentences.'),
  /** The critic's command that shows the fault, as the harness itself ran it before and after the patch. */
  example: z
    .object({
      command: nameText,
      before: exampleRunSchema,
      after: exampleRunSchema,
      /** The arguments in the command, if the solver found them. */
      solverInput: z.string().optional(),
    })
    .optional(),
});
export type Finding = z.infer<typeof findingSchema>;
export type Example = NonNullable<Finding['example']>;

/** A finding that the code does the wrong thing makes its patch doubted. A minor one, or one on scope or style, does not. */
export function isAboutBehaviour({ kind }: Finding): boolean {
  return kind === 'symptom' || kind === 'requirement' || kind === 'regression';
}

export const mistakenTestSchema = z.object({
  name: nameText.describe("The failing independent test's full name."),
  reason: z.string().trim().min(1).describe('Why a correct patch may fail it. The pull request shows this.'),
});
export type MistakenTest = z.infer<typeof mistakenTestSchema>;

export const critiqueSchema = z.object({
  tree: exactText,
  findings: z.array(findingSchema),
  /** Failing independent tests that, in the critic's view, ask for something that nobody asked for. */
  mistakenTests: z.array(mistakenTestSchema).optional(),
});
export type Critique = z.infer<typeof critiqueSchema>;

export const rebuttalSchema = z.object({
  id: z.string(),
  reason: z.string().trim().min(1).describe('One sentence.'),
});
export type Rebuttal = z.infer<typeof rebuttalSchema>;

/** The failing tests and examples of the review of the commit `reviewed` that pass on a later head. */
export const mendedSchema = z.object({
  reviewed: exactText,
  tests: z.array(nameText),
  examples: z.array(nameText),
});
export type Mended = z.infer<typeof mendedSchema>;

/** What went back to the programmer. */
export const objectionsSchema = z.object({
  counterexamples: z.array(counterexampleSchema.extend({ id: z.string() })),
  findings: z.array(findingSchema.extend({ id: z.string() })),
  /** The names of the failing tests that the programmer was not shown. */
  heldBack: z.array(nameText).optional(),
});
export type Objections = z.infer<typeof objectionsSchema>;
