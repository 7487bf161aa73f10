import { z } from 'zod';
import type { Limits } from '../config/repo-config.ts';
import type { Image } from '../events/image.ts';
import type { Outcome } from '../events/outcome.ts';
import type { ResultTag } from '../events/run-event.ts';
import type { ActionSpec } from '../model/model.ts';
import type { Workspace } from '../worktree/workspace.ts';
import { mendTypes, parseWithoutNulls } from './actions/arguments.ts';

export interface ActionResult {
  output: string;
  /** Shown to the model after the output. */
  image?: Image;
  /** The output in about so many bytes, where cutting out its middle would make it untrue. */
  shorten?: (bytes: number) => string;
  /** Default: `done`. */
  status?: 'done' | 'failed' | 'faulty';
  tag?: ResultTag;
  check?: StepCheck;
  /** Ends the loop. */
  outcome?: Outcome;
}

/** A check that waits for the end of the step, since a later action of the same reply may mend what it looks for. */
export interface StepCheck {
  /** Only the step's first check of each subject is run. */
  subject: string;
  warning(): Promise<string | undefined>;
}

export interface Action {
  spec: ActionSpec;
  /** Whether the action hands work in. Such an action does not run after another of the same step has failed. */
  concludes: boolean;
  /** Whether the model is told of the action now. Default: always. One that is not listed still runs if called. */
  isListed?: () => boolean;
  run(argumentText: string): Promise<ActionResult>;
}

/** Where the model works. */
export interface WorkspaceAccess {
  readonly limits: Limits;
  readonly signal: AbortSignal;
  /** Throws `SandboxLostError` when the sandbox has died; the next call gets a restored one. */
  use<Result>(work: (workspace: Workspace) => Promise<Result>): Promise<Result>;
}

/** What the loop itself needs of the place where its actions run. */
export interface Area {
  open(): Promise<unknown>;
  /** Kills what is running there. After that, the place can only be closed. */
  interrupt(): void;
}

/** The work tree's past. A change is a step after which the files differed. */
export interface WorkHistory {
  /** The work tree's diff against the commit that the work started on. */
  diff(): Promise<string>;
  /** Resolves once the log tells whether the last step changed any file. */
  settle(): Promise<void>;
  /** Undoes the changes made by the reply at `fromSeq` and later. Returns the paths restored. */
  rollBack(fromSeq: number): Promise<string[]>;
}

export function failed(output: string): ActionResult {
  return { output, status: 'failed' };
}

/** Bounds are left out, since every request would pay for them. A call that breaks one is refused with the reason. */
function jsonSchemaOf(schema: z.ZodObject): Record<string, unknown> {
  const parameters: Record<string, unknown> = z.toJSONSchema(schema, {
    io: 'input',
    override({ jsonSchema }) {
      delete jsonSchema.minLength;
      delete jsonSchema.minimum;
      delete jsonSchema.maximum;
    },
  });
  delete parameters.$schema;
  return parameters;
}

export function listedActions(actions: readonly Action[]): ActionSpec[] {
  return actions.filter(({ isListed }) => isListed?.() ?? true).map(({ spec }) => spec);
}

export function defineAction<Schema extends z.ZodObject>(definition: {
  name: string;
  description: string;
  schema: Schema;
  /** The arguments that the model is told of, where only some can apply. The others are still accepted. */
  listed?: z.ZodObject;
  concludes?: boolean;
  run: (args: z.output<Schema>) => ActionResult | Promise<ActionResult>;
}): Action {
  const { name, description, schema, listed = schema, concludes = false } = definition;
  return {
    spec: { name, description, parameters: jsonSchemaOf(listed) },
    concludes,
    async run(argumentText) {
      let given: unknown;
      try {
        given = parseWithoutNulls(argumentText || '{}');
      } catch {
        return {
          status: 'faulty',
          output: `The arguments were not valid JSON, so nothing ran. Call ${name} again with one complete JSON object.`,
        };
      }
      const asGiven = schema.safeParse(given);
      const parsed = asGiven.success ? asGiven : schema.safeParse(mendTypes(given, jsonSchemaOf(schema)));
      if (parsed.success) return definition.run(parsed.data);
      const takes = Object.keys(listed.shape).join(', ');
      return {
        status: 'faulty',
        output: `Invalid arguments, so nothing ran. ${name} takes: ${takes}.\n${z.prettifyError(parsed.error)}`,
      };
    },
  };
}
