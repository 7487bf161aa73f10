import type { Limits } from '../config/repo-config.ts';
import type { Repository } from '../git/repository.ts';
import type { RunSlots } from '../sandbox/run-slots.ts';
import type { CommandResult } from '../sandbox/sandbox.ts';
import type { Checkpoint, Workspace } from '../worktree/workspace.ts';
import type { Project, Recipe } from './recipe.ts';

/** Setup ran and failed. */
export class SetupError extends Error {
  override readonly name = 'SetupError';
  readonly command: string;
  readonly result: CommandResult;
  readonly refusedHosts: readonly string[];

  constructor(message: string, command: string, result: CommandResult, refusedHosts: readonly string[]) {
    super(message);
    this.command = command;
    this.result = result;
    this.refusedHosts = refusedHosts;
  }

  /** The command and its output, as a terminal would have shown them, and any host that it was refused. */
  get details(): string {
    const refused = `\n\nRefused hosts: ${this.refusedHosts.join(', ')}. One with a private address must be in FIXWRIGHT_ALLOW_HOSTS.`;
    return `$ ${this.command}\n${this.result.output.trim()}${this.refusedHosts.length > 0 ? refused : ''}`;
  }
}

export interface WorkspaceTarget {
  /** What `HEAD` is in the sandbox. Nothing newer than it is there. */
  commit: string;
  /** What the files are. Default: the commit's tree. */
  tree?: string;
  /**
   * Commits the tree on top of `commit`, as CI would see it. `HEAD` is then always on a branch of its own. Such a
   * workspace is for running commands: a patch taken from it would hold what its build wrote.
   */
  committed?: boolean;
  /** Every checkpoint taken since that tree, oldest first, to carry on from. */
  checkpoints?: readonly Checkpoint[];
  /** The one of the recipe's projects whose folder, variables and build the workspace gets. Default: all. */
  project?: Project;
  /** Lowers the sandbox's limit of CPUs. */
  cpus?: number;
}

/** A repository whose setup has run on a trusted commit. */
export interface Environment {
  readonly repository: Repository;
  readonly recipe: Recipe;
  readonly limits: Limits;
  /** Every test run and static check waits here for its turn. */
  readonly runSlots: RunSlots;
  /** Whether a long suite may be split by test file. */
  readonly allowsShards: boolean;
  /** The image's name before setup, for people to read. */
  readonly image: string;
  /** The only hosts that commands may reach after the trusted setup. */
  readonly hosts: readonly string[];
  /** Setup was not run, because its result was cached. */
  readonly warm: boolean;
  readonly notes: readonly string[];
  /** One sentence: the image that was asked for, and what the tests run on instead. Not repeated in `notes`. */
  readonly substitution?: string;
  /** The names of the recipe's projects whose setup failed. `notes` names them too. */
  readonly brokenProjects?: readonly string[];
  /** The commit on which setup ran. */
  readonly trustedCommit: string;
  /** The trusted commit's tree. */
  readonly trustedTree: string;
  /**
   * A key that two environments share only if a tree behaves alike in both. Undefined on the host, which may change.
   */
  identify(): Promise<string | undefined>;
  /** Runs setup again, without secrets, when the target's dependency files differ; may throw `SetupError`. */
  open(target: WorkspaceTarget, signal?: AbortSignal): Promise<Workspace>;
}

/** Opens the target, or returns undefined if its setup fails. The verifier's test runs report that failure. */
export async function openIfSetUp(
  environment: Environment,
  target: WorkspaceTarget,
  signal?: AbortSignal,
): Promise<Workspace | undefined> {
  try {
    return await environment.open(target, signal);
  } catch (error) {
    if (error instanceof SetupError) return undefined;
    throw error;
  }
}
