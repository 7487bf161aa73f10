import type { Area, WorkspaceAccess } from '../agent/action.ts';
import type { Limits } from '../config/repo-config.ts';
import type { Journal } from '../events/journal.ts';
import { SandboxLostError } from '../sandbox/sandbox.ts';
import type { Capture, Workspace } from '../worktree/workspace.ts';

/** A sandbox that keeps dying points at the engine, which another step will not cure. */
const MOST_LOSSES = 5;

interface Options {
  /** Gives a workspace at the last checkpoint. */
  open: () => Promise<Workspace>;
  /** Where checkpoints go. Without it none are taken. */
  journal?: Journal;
  /** Called when a step has changed files. It overlaps the model's answer, and the next action waits for it. */
  afterChange?: (workspace: Workspace) => Promise<void>;
  limits: Limits;
  signal: AbortSignal;
}

/** The model's workspace: opened when first needed, checkpointed between steps, and replaced when it dies. */
export class WorkArea implements Area, WorkspaceAccess {
  readonly limits: Limits;
  readonly signal: AbortSignal;
  readonly #options: Options;
  readonly #interruption = new AbortController();
  #opening: Promise<Workspace> | undefined;
  #workspace: Workspace | undefined;
  /** Work that overlaps the model's answer. The next use waits for it, and inherits its failure. */
  #background: Promise<unknown> = Promise.resolve();
  #saving: Promise<unknown> = Promise.resolve();
  #losses = 0;

  constructor(options: Options) {
    this.#options = options;
    this.limits = options.limits;
    this.signal = AbortSignal.any([options.signal, this.#interruption.signal]);
  }

  /** Resolves when the files are in place; the build then runs in the background. */
  open(): Promise<Workspace> {
    if (this.#opening) return this.#opening;
    this.#opening = this.#options.open().then((workspace) => (this.#workspace = workspace));
    this.#inBackground((workspace) => workspace.build(this.signal));
    return this.#opening;
  }

  async use<Result>(work: (workspace: Workspace) => Promise<Result>): Promise<Result> {
    try {
      const workspace = await this.open();
      await this.#background;
      return await work(workspace);
    } catch (error) {
      if (!(error instanceof SandboxLostError)) throw error;
      await this.close();
      this.#losses += 1;
      if (this.#losses > MOST_LOSSES)
        throw new Error(`The sandbox died ${this.#losses} times.`, { cause: error });
      throw error;
    }
  }

  startCheckpoint({ undoes, isFinal }: { undoes?: number; isFinal?: boolean } = {}): void {
    const { journal, afterChange } = this.#options;
    if (!journal) return;
    const replySeq = journal.conversation.findLast(({ type }) => type === 'model.replied')?.seq ?? 0;
    this.#inBackground(async (workspace) => {
      const checkpoint = await workspace.checkpoint(this.signal);
      // The next action waits for the files to be read, not for the log. Each checkpoint builds on the last.
      await this.#saving;
      if (!checkpoint) return;
      this.#saving = journal.append({ type: 'checkpoint', ...checkpoint, replySeq, undoes });
      this.#saving.catch(() => undefined);
      if (!isFinal) await afterChange?.(workspace);
    });
  }

  /** Resolves once the log holds the files as they are now. */
  async checkpoint(undoes?: number): Promise<void> {
    await this.use(() => Promise.resolve(this.startCheckpoint({ undoes })));
    await this.use(() => this.#saving);
  }

  /** Captures finished work. Nothing that the model started may outlive its turn, or change files under the capture. */
  handIn(): Promise<Capture> {
    this.startCheckpoint({ isFinal: true });
    return this.use(async (workspace) => {
      await workspace.sandbox.endProcesses();
      return workspace.capture(this.signal);
    });
  }

  interrupt(): void {
    this.#interruption.abort();
  }

  takeRefusedHosts(): string[] {
    return this.#workspace?.sandbox.takeNetworkLog().refused ?? [];
  }

  /** Lets a checkpoint under way finish first. A later use opens a new workspace. */
  async close(): Promise<void> {
    await this.#background.catch(() => undefined);
    const workspace = this.#workspace;
    this.#opening = this.#workspace = undefined;
    this.#background = Promise.resolve();
    await workspace?.close();
    await this.#saving;
  }

  #inBackground(work: (workspace: Workspace) => Promise<unknown>): void {
    const opening = this.#opening;
    if (!opening) return;
    this.#background = Promise.all([opening, this.#background]).then(([workspace]) => work(workspace));
    this.#background.catch(() => undefined);
  }
}
