import { OperatorConfigError } from '../base/errors.ts';
import type { Limits } from '../config/repo-config.ts';
import type { ReviewStart } from '../config/variables.ts';
import type { Environment } from '../environment/environment.ts';
import type { Journal } from '../events/journal.ts';
import type { Postponed } from '../events/outcome.ts';
import type { Role } from '../events/review.ts';
import type { Patch } from '../git/repository.ts';
import type { openCodeIndex } from '../locate/code-index.ts';
import type { Memory } from '../memory/learn.ts';
import type { Model } from '../model/model.ts';
import type { SandboxProvider } from '../sandbox/sandbox.ts';
import type { SuiteKind } from '../verify/request.ts';
import type { Verifier } from '../verify/verifier.ts';
import type { Forge, RepoState } from './forge.ts';

const MODEL_VARIABLES =
  'OPENAI_API_KEY or ANTHROPIC_API_KEY, or OPENAI_BASE_URL and FIXWRIGHT_MODEL for a compatible server';
export const NO_MODEL = `No model is configured. Set ${MODEL_VARIABLES}.`;

/** What the operator provides to every run. */
export interface Resources {
  /** Connects on first use, so that a worker can start before its engine does. */
  sandboxes: () => Promise<SandboxProvider>;
  model: Model | undefined;
  limitCaps: Partial<Limits>;
  setupSecrets: { env: Record<string, string>; files: Record<string, string> };
  /** Variables that every sandbox gets, such as the address of a mirror. They are not secret. */
  sandboxEnv?: Record<string, string>;
  dataDir: string;
  cacheBytes: number;
  /** When the test designer and the critic may begin. Default: `edit`. */
  reviewFrom?: ReviewStart;
  /** How many runs of each tree must show a proof. Default: the verifier's own. */
  runsToProve?: number;
  /** Default: the real index, which works in a child process. */
  openCodeIndex?: typeof openCodeIndex;
}

/** What may keep a run from working: the operator's pause and daily caps. */
export interface Gate {
  /**
   * Asked before a round, or any other use of a sandbox, begins. `spends` says whether the model will be called.
   * `unasked` marks a round on someone else's pull request that no person asked for.
   */
  beforeRound: (round: {
    spends: boolean;
    unasked?: { isFromOutside: boolean };
  }) => Promise<Postponed | undefined>;
  /** Asked before each request to the model, whichever role makes it. */
  beforeReply: () => Promise<Postponed | undefined>;
}

/** What one worker has for one run, for as long as it holds that run. */
export interface RunContext {
  resources: Resources;
  journal: Journal;
  /** `sync` brings the requests that have arrived into the log. */
  inbox: { sync(): Promise<void> };
  forge: Forge;
  /** The repository's memory. Without a database there is none, and only repaired commands are kept, in files. */
  memory?: Memory;
  /** Commands at a terminal have no gate. */
  gate?: Gate;
  /** Aborting leaves the round unfinished, for another attempt to resume. */
  signal: AbortSignal;
  /**
   * Where this try stands among the queue's tries.
   *
   * - `early`: a failure is thrown, and the queue tries again.
   * - `last`: nobody will try again, so a failure has to be reported instead of thrown.
   * - `hopeless`: the process died even on the last try, so that is all that is left to report.
   * - `only`: like `last`, but no queue counts tries, so an interruption is no sign that the round kills its worker.
   */
  attempt: 'early' | 'last' | 'hopeless' | 'only';
  /** An `OutageError` may be thrown on any attempt, for the queue to wait out. Otherwise it is a failure like any other. */
  waitsOutOutages?: boolean;
  /** Takes the server's paths out of an error's message that others than the operator will read. */
  hidePaths?: (message: string) => string;
  /** Takes detail for the operator or the terminal, such as an image's build. */
  onProgress: (line: string) => void;
}

/** What the phases of a round share. Both fields are replaced when the work is moved onto newer commits. */
export interface RoundContext extends RunContext {
  repoState: RepoState;
  /** Read it through `preparedBase`, which makes it when a resumed round first needs a sandbox. */
  prepared?: PreparedBase;
  /** Absent where no role may work early. */
  early?: EarlyRoles;
}

/** Runs the test designer and the critic before the review needs them. Only `settle` can throw. */
export interface EarlyRoles {
  /** The base's tests are running, and will show what the suite reports. */
  noteBaseRun(run: Promise<SuiteKind | undefined>): void;
  /** Whether `noteEdits` could start the designer. */
  awaitsFirstEdit(): boolean;
  /** The programmer's work tree now differs by this patch. */
  noteEdits(patch: Patch): void;
  /** The last submission, which is this patch, is being verified. */
  noteSubmission(patch: Patch): void;
  /** Its nearest tests have not rejected it, and a slow suite is about to run. Resolves when the suite may start. */
  noteSlowRun(patch: Patch, suite: SuiteKind): Promise<void>;
  /** Its verification has ended, and not with its acceptance. */
  noteReturn(): Promise<void>;
  /** Keeps the early work that still applies, waits for it to stop, and drops the rest. */
  settle(wanted: { designer: boolean; critic: boolean }): Promise<void>;
  /** Interrupts all early work. The log keeps it, as after a crash. */
  stop(): Promise<void>;
}

/** A context that differs in these fields. It shares the prepared base, which is made on first use. */
export function contextWith(context: RoundContext, fields: Partial<RunContext>): RoundContext {
  return {
    ...context,
    ...fields,
    get prepared() {
      return context.prepared;
    },
    set prepared(prepared) {
      context.prepared = prepared;
    },
  };
}

/** The context in which a role has its own conversation. */
export function contextOfRole(context: RoundContext, role: Role): RoundContext {
  return contextWith(context, { journal: context.journal.forRole(role) });
}

/** The base commit after its setup, and the verifier that runs tests there. */
export interface PreparedBase {
  environment: Environment;
  verifier: Verifier;
}

/** The programmer's model. Unless a maintainer chose it, a second attempt gets the stronger one, where the operator has named one. */
export function modelOf({ resources: { model }, journal }: RunContext): Model {
  if (!model) {
    throw new OperatorConfigError(
      'No model is configured on the server that runs this App. Nothing is wrong with this repository.',
      `Ask the App's operator to set ${MODEL_VARIABLES}, and to restart the App. Then comment \`/agent retry\`.`,
    );
  }
  const wanted = journal.run.options?.model;
  if (!wanted) return (journal.round.retry && model.stronger) ?? model;
  const chosen = model.choices?.find(({ name }) => name === wanted);
  if (chosen) return chosen;
  throw new OperatorConfigError(
    `This run's model, ${wanted}, is no longer in FIXWRIGHT_MODELS.`,
    `To go on with another, comment \`/agent fix model=${model.name}\`.`,
  );
}

/** The model for the roles that review a patch: the operator's choice for them, or else the programmer's. */
export function reviewModelOf(context: RunContext): Model {
  return context.resources.model?.reviewer ?? modelOf(context);
}
