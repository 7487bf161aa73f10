import { z } from 'zod';
import { SERVICES } from '../base/errors.ts';
import { appliedChangeSchema } from './backport.ts';
import { imageSchema } from './image.ts';
import { modelReplySchema, usageSchema } from './model-reply.ts';
import { answerSchema, outcomeSchema, stopSchema } from './outcome.ts';
import { proofSchema, resolutionSchema, wholeChangeSchema } from './proof.ts';
import { exactText, nameText } from './redaction.ts';
import { referenceSchema } from './reference.ts';
import { bisectionSchema, commitTestSchema, pastSchema, reproductionSchema } from './reproduction.ts';
import { requestSchema } from './request.ts';
import {
  critiqueSchema,
  designSchema,
  mendedSchema,
  objectionsSchema,
  rebuttalSchema,
  roleSchema,
  trialSchema,
} from './review.ts';
import { solverSearchSchema } from './solver.ts';
import { claimSchema, removalSchema, verificationSchema } from './verification.ts';

/** Raised only together with a migration that keeps older logs readable. */
export const LOG_FORMAT = 1;

const startSchema = z.object({
  /** The commit that the round's patch applies to. */
  commit: exactText,
  /** The base branch's commit, when the round merges it in. */
  merge: z.object({ commit: exactText }).optional(),
  /** The paths that are in conflict when the model begins. */
  conflicts: z.array(nameText),
});
export type Start = z.infer<typeof startSchema>;

/** Someone pushed to the pull request's branch, or the base's history was rewritten, or its workflows changed. */
const moveCauseSchema = z.enum(['push', 'rewritten', 'workflows']);
export type MoveCause = z.infer<typeof moveCauseSchema>;

const preparationSchema = z.object({
  base: z.object({ branch: exactText, commit: exactText }),
  model: z.string(),
  sandbox: z.enum(['docker', 'host']),
  image: z.string(),
  warm: z.boolean(),
  commands: z.record(z.string(), nameText),
  hosts: z.array(z.string()),
  notes: z.array(z.string()),
  /** One sentence: the image that was asked for, and what the tests ran on instead. Not repeated in `notes`. */
  substitution: z.string().optional(),
  /** The repository's pull request template. */
  template: z.string().optional(),
});
export type Preparation = z.infer<typeof preparationSchema>;

const submissionSchema = z.object({
  title: z.string().optional(),
  summary: z.string(),
  description: z.string().optional(),
  /** What the issue asks for and the patch does not do. */
  leftToDo: z.string().optional(),
  answers: z.array(answerSchema),
  removes: z.array(removalSchema).optional(),
  shows: claimSchema.optional(),
  tree: exactText,
  /** A packed diff against the round's start, or against the base where that is merged in. */
  patch: exactText,
  files: z.array(nameText),
  rebuttals: z.array(rebuttalSchema).optional(),
  resolution: resolutionSchema.optional(),
  /** Set for a patch that is only meant to reproduce the issue. */
  past: pastSchema.optional(),
});
export type SubmittedPatch = z.infer<typeof submissionSchema>;

const planSchema = z.array(z.object({ text: z.string(), done: z.boolean().default(false) }));
export type Plan = z.infer<typeof planSchema>;

const variablesSchema = z.record(z.string(), nameText);
const commandFields = { setup: nameText.optional(), build: nameText.optional(), test: nameText.optional() };

/** Keys of the repository's file, as the model chose them. An absent one stays as detected. */
export const repairSchema = z.object({
  ...commandFields,
  packages: z.array(nameText),
  image: nameText.optional(),
  directory: nameText.optional(),
  env: variablesSchema.optional(),
  services: z
    .record(z.string(), z.object({ image: nameText, env: variablesSchema, port: z.number().optional() }))
    .optional(),
  projects: z
    .record(
      z.string(),
      z.object({
        directory: nameText.optional(),
        ...commandFields,
        env: variablesSchema,
        needs: z.array(nameText).optional(),
      }),
    )
    .optional(),
});
export type Repair = z.infer<typeof repairSchema>;

const setupStageSchema = z.enum(['image', 'setup', 'tests']);
export type SetupStage = z.infer<typeof setupStageSchema>;

const guideSchema = z.object({
  path: nameText,
  text: z.string(),
  isCut: z.boolean(),
  /** The globs of a file that holds only for some paths. */
  appliesTo: z.string().optional(),
});
export type Guide = z.infer<typeof guideSchema>;

const pullSchema = z.object({ number: z.number(), url: exactText, branch: exactText });
export type Pull = z.infer<typeof pullSchema>;

const pullEditSchema = z.object({ title: z.string().optional(), description: z.string().optional() });
export type PullEdit = z.infer<typeof pullEditSchema>;

/**
 * Tags say what a text for the model is about, so that the harness never has to recognize its own wording.
 * Older logs have none, so a run that resumes from one may get a notice a second time.
 */
const messageTagSchema = z.enum([
  'new-sandbox',
  'running-out',
  'last-step',
  'preparation',
  'no-verdict',
  'verdict',
]);
const resultTagSchema = z.enum(['command-failed', 'no-test-fails', 'unfounded-example', 'unread-rules']);
export type ResultTag = z.infer<typeof resultTagSchema>;

/** `by` is the role whose work the event is. The programmer's events and the round's own have none. */
const event = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape, by: roleSchema.optional() });

export const runEventSchema = z.discriminatedUnion('type', [
  event('run.started', { format: z.literal(LOG_FORMAT), repository: z.string() }),
  event('request.received', { position: z.number(), request: requestSchema }),
  /** The round under way already does what these ask. */
  event('request.joined', { requestIds: z.array(exactText) }),
  event('request.dismissed', { requestIds: z.array(exactText), reason: z.string() }),

  /** `continues` is the number of an earlier round whose conversation and work tree this one takes over. */
  event('round.started', { requestIds: z.array(exactText), continues: z.number().optional() }),
  /** A worker took the round up again. `isWaiting` marks what is no news: a try during an outage, or the end of a second setup. */
  event('round.resumed', { isWaiting: z.boolean().optional() }),
  /** An outage holds the round up, in the queue or at first in its slot. The cause may name private hosts, so only the log has it. */
  event('round.waiting', {
    service: z.enum(SERVICES),
    /** The last reply found no sandbox, so none of its calls has begun. */
    isStepUnstarted: z.boolean().optional(),
  }),
  /** Preparation has begun a stage that may take minutes. */
  event('setup.progressed', { stage: setupStageSchema }),
  /** A proposal was adopted. A later one may replace it. */
  event('recipe.repaired', {
    repair: repairSchema,
    /** The keys that the repository's file needs beside the repair's own. They are only shown. */
    implied: z.record(z.string(), z.unknown()).optional(),
  }),
  /** `earlierTest` is a reproduction that the work starts from, as a packed diff against `start`. */
  event('round.prepared', {
    preparation: preparationSchema,
    start: startSchema,
    earlierTest: exactText.optional(),
  }),

  /**
   * `role` is `setup` while the model looks for working commands, without the issue. Any other role has a conversation
   * of its own beside the programmer's, until `role.ended`.
   */
  event('conversation.started', {
    role: z.enum(['programmer', 'setup', ...roleSchema.options]),
    instructions: z.string(),
    /** The repository's rules as the programmer's brief has them. The critic is given the same. */
    guides: z.array(guideSchema).optional(),
  }),
  /** Text for the model. One with `requestIds` carries those requests, and survives compaction. */
  event('message', {
    text: z.string(),
    requestIds: z.array(exactText).optional(),
    tag: messageTagSchema.optional(),
    /** It belongs to the task, so a message that has one survives compaction too. */
    image: imageSchema.optional(),
    /** The `references.read` events whose texts it shows. It survives compaction as well. */
    readingSeqs: z.array(z.number()).optional(),
    /** The rules in it, which the brief lacked. It survives compaction, and the critic is given the same. */
    guides: z.array(guideSchema).optional(),
  }),
  /** What these texts link or attach, as it was when the worker fetched it. */
  event('references.read', { textIds: z.array(exactText), references: z.array(referenceSchema) }),
  event('model.replied', { role: roleSchema.optional(), reply: modelReplySchema, durationMs: z.number() }),
  event('action.finished', {
    callId: nameText,
    output: z.string(),
    image: imageSchema.optional(),
    /** `faulty`: the call itself was malformed. `failed`: it was understood but changed nothing. */
    status: z.enum(['done', 'failed', 'faulty']),
    tag: resultTagSchema.optional(),
    /** The action ended the loop. */
    outcome: outcomeSchema.optional(),
    durationMs: z.number(),
  }),
  /** Steps before `fromSeq` give way to the summary, and outputs so far are clipped. */
  event('context.compacted', { fromSeq: z.number(), summary: z.string(), outputBytes: z.number() }),
  /** From here on, the model gets a notice in place of the images of these events. `reason` is the server's. */
  event('images.withheld', {
    seqs: z.array(z.number()),
    cause: z.enum(['no-vision', 'refused', 'replaced', 'no-room']),
    reason: z.string().optional(),
  }),
  /** The model found that these comments ask nothing of it. */
  event('notes.passed-over', { noteIds: z.array(exactText) }),
  /** The model's new title or account for the App's own pull request. It holds if the round replies or publishes. */
  event('pull.edited', { edit: pullEditSchema }),
  event('plan.updated', { plan: planSchema }),
  /** `replySeq` is the reply whose actions it follows. With `undoes`, the files went back that many changes. */
  event('checkpoint', {
    delta: exactText,
    tree: exactText.optional(),
    replySeq: z.number(),
    undoes: z.number().optional(),
  }),
  /** The loop was going nowhere. `text` is a message to the model. */
  event('loop.corrected', {
    remedy: z.enum(['reflect', 'roll-back']),
    trouble: z.string(),
    text: z.string(),
  }),
  event('network.refused', { hosts: z.array(z.string()) }),

  /** The round's work tree now holds the merged pull request's change. */
  event('backport.applied', { applied: appliedChangeSchema }),
  /** Git's result has conflicts or fails, or a maintainer asked for more, so the programmer takes it up. */
  event('backport.handed-over', {}),

  event('patch.submitted', { submission: submissionSchema }),
  /** `whole` is there when the patch is only part of its pull request. */
  event('patch.verified', { verification: verificationSchema, whole: wholeChangeSchema.optional() }),
  /** In a round that only reproduces, this takes the place of `patch.verified`. */
  event('reproduction.checked', { reproduction: reproductionSchema }),
  event('commit.tested', { test: commitTestSchema }),
  event('history.searched', { bisection: bisectionSchema }),
  /** The work now sits on another commit, as this packed diff. Without a cause, someone pushed to the branch. */
  event('work.moved', {
    cause: moveCauseSchema.optional(),
    preparation: preparationSchema.optional(),
    start: startSchema,
    patch: exactText,
  }),
  /** The base branch has another name, and still holds the round's base. */
  event('base.renamed', { branch: exactText }),
  /** The run's base was renamed, or its pull request was given another. Null is the default branch. */
  event('base.changed', { branch: exactText.nullable() }),
  event('round.concluded', { outcome: outcomeSchema }),
  /** An instruction arrived before anything was published. */
  event('round.reopened', {}),

  /** The role begins before the review needs it. `basis` is a digest of what it is given. */
  event('early.started', { role: roleSchema, basis: exactText }),
  /** The role's early work counts from here on, or else is forgotten along with its conversation. */
  event('early.ended', { role: roleSchema, isKept: z.boolean() }),
  /** The last submission was accepted, and goes before the test designer and the critic. */
  event('review.started', {}),
  event('tests.designed', { design: designSchema }),
  event('tests.tried', { trial: trialSchema }),
  event('solver.searched', { search: solverSearchSchema }),
  event('patch.criticized', { critique: critiqueSchema }),
  /** `unfinished` says why there is no result. What the role spent is already counted in its steps. */
  event('role.ended', {
    role: roleSchema,
    unfinished: z.string().optional(),
    /** The operator's review model, if it played the role. */
    model: z.string().optional(),
    steps: z.number(),
    usage: usageSchema,
    durationMs: z.number(),
  }),
  /** `text` is a message to the programmer. */
  event('revision.requested', { objections: objectionsSchema, text: z.string() }),
  /** With `dropped`, the patch that was sent back is the last submission again. */
  event('revision.ended', { dropped: z.string().optional(), remark: z.string().optional() }),
  event('attempt.failed', { failure: stopSchema }),
  event('lesson.drawn', { text: z.string() }),
  /** The work tree and the conversation start afresh: with the lesson `text`, or as a candidate, which gets none. */
  event('attempt.restarted', {
    text: z.string(),
    model: z.string(),
    /** `steps` is how many of the round's are left for candidates. */
    candidate: z.object({ number: z.number(), wanted: z.number(), steps: z.number() }).optional(),
  }),
  /** The attempt is one of several. If it is accepted, the last submission is its patch. */
  event('candidate.ended', { candidate: z.number(), wanted: z.number(), outcome: outcomeSchema }),
  /** The tests of the candidate `author`, or else the designer's, were run on the other candidates. */
  event('candidates.tried', {
    author: z.number().optional(),
    results: z.array(z.object({ candidate: z.number(), trial: trialSchema })),
    isUnfinished: z.boolean().optional(),
  }),
  event('candidates.judged', { candidate: z.number(), reason: z.string() }),
  /** This candidate's patch is the last submission again, and its conversation the programmer's. */
  event('candidate.chosen', { candidate: z.number(), endedEarly: z.string().optional() }),

  event('commit.created', { commit: exactText }),
  event('commit.pushed', { commit: exactText, branch: exactText }),
  /** GitHub refused a commit on someone else's branch, so the run's work goes into a pull request of its own. */
  event('push.refused', { branch: exactText, reason: z.string() }),
  event('pull.opened', { pull: pullSchema }),
  /** The proof of a head that no round made, such as a person's commit. */
  event('head.verified', { proof: proofSchema, mended: mendedSchema.optional() }),
  /** `commit` is the one that the merge left on the base branch. */
  event('pull.closed', { merged: z.boolean(), commit: exactText.optional() }),
  /** Everyone has been told. */
  event('round.ended', {}),
]);
export type RunEvent = z.infer<typeof runEventSchema>;

export const loggedEventSchema = z.intersection(
  z.object({ seq: z.number(), at: z.string() }),
  runEventSchema,
);
/** `seq` counts from 1 within a run; `at` is an ISO time. */
export type LoggedEvent = z.infer<typeof loggedEventSchema>;

export type EventOf<Type extends RunEvent['type']> = Extract<LoggedEvent, { type: Type }>;

/** The time before such an event was not spent on the round. */
export function endsIdleTime({ type }: { type: string }): boolean {
  return type === 'round.resumed' || type === 'round.waiting';
}

export function eventsOf<Type extends RunEvent['type']>(
  events: readonly LoggedEvent[],
  type: Type,
): EventOf<Type>[] {
  return events.filter((logged): logged is EventOf<Type> => logged.type === type);
}
