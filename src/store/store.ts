import type { RunLog } from '../events/journal.ts';
import type { Postponed } from '../events/outcome.ts';
import type { Allowance } from './allowances.ts';
import type { MemoryStore } from './memory.ts';
import type { MissedDeliveries } from './missed-deliveries.ts';
import type { Deleted, Retention } from './retention.ts';
import type { RunStatuses } from './run-statuses.ts';
import type { RunViews } from './run-views.ts';
import type { Spending } from './spending.ts';
import type { Summaries } from './summaries.ts';

/** Another worker has taken the run over; this one must stop without writing or publishing. */
export class LeaseLostError extends Error {
  override readonly name = 'LeaseLostError';
}

export interface Attempt {
  /** The count from 1, with the attempts that a killed process never finished. */
  number: number;
  /** The handler should report a failure now: if it throws, the next attempt comes only after ten minutes. */
  isLast: boolean;
  /** The process died during the last attempt. This extra pass is for saying so, not for trying again. */
  followsLast?: boolean;
  /** The job was taken only because no other was due, and by one of the slots that take such jobs. */
  isBackground?: boolean;
  /** Aborts when the store closes, with a `LeaseLostError`, or with an `OutageError` after a long one of the database. */
  signal: AbortSignal;
  /** Throws `LeaseLostError` unless the job is still this worker's. If it is, it stays so for a heartbeat's length. */
  assertHeld: () => Promise<void>;
}

interface RunKey {
  /** GitHub's numeric id, which survives renames. */
  repositoryId: string;
  issueNumber: number;
  /** A merged pull request has a further run for each branch that it is carried to. */
  backportTo?: string;
}

interface PostOptions {
  /** Whose turn the job takes, and whose cap the run counts against. Default: the one last given. */
  installationId?: string;
  /** The request ends work, so it is served even while the run waits. */
  isUrgent?: boolean;
  /** Nobody asked for it. Its job waits behind all others, and half of the slots never take it. */
  isBackground?: boolean;
}

export interface InboxItem {
  /** Rises in the order in which a run's items were stored. */
  position: number;
  body: unknown;
}

/** The sole right to work on a run. Appends to `log` throw `LeaseLostError` once it has passed on. */
export interface Lease extends Attempt {
  runId: string;
  log: RunLog;
  /** The run's requests after a position, oldest first. */
  inbox(after: number): Promise<InboxItem[]>;
}

/** The daily cap that keeps a run waiting. */
export interface Hold {
  scope: 'repository' | 'installation';
  capUsd: number;
  /** Tokens were counted in place of dollars. */
  isUnpriced: boolean;
  until: string;
}

export type Wait =
  /** `place` counts from 1, which takes the next free slot. */
  { kind: 'queue' | 'paused'; place: number } | { kind: 'cap'; hold: Hold };

/** A waiting run that has a new request, or whose comment is missing or out of date. */
export interface WaitingRun {
  runId: string;
  installationId: string;
  /** The run's lease number. The other fields are true for as long as it is unchanged. */
  lease: number;
  /** The end of the run's inbox. */
  position: number;
  /** What the run's comment should say, and as of when. Absent when the hour's notices are used up. */
  notice?: { wait: Wait; at: Date; isNews: boolean; isFirst: boolean };
}

/** How many runs wait for a slot, for a daily cap, and to be tried again after an outage or a crash. */
export type WaitCounts = Record<'queued' | 'capped' | 'retrying', number>;

/** The runs that wait for a slot, for the pause to end or for a cap to reset. */
export interface RunQueue {
  pausedSince(): Promise<Date | undefined>;
  /** While paused, no process takes a run from the queue. */
  setPaused(isPaused: boolean): Promise<void>;
  /** Undefined for a run that is at rest, at work, or between two attempts. */
  waitOf(runId: string): Promise<Wait | undefined>;
  count(): Promise<WaitCounts>;

  /** Records why the run's job is about to be postponed. */
  hold(runId: string, hold: Hold): Promise<void>;
  /** Makes every run that a cap holds due, to be checked again. A worker calls it at start: caps may have changed. */
  releaseHolds(): Promise<void>;

  /** Whether any job has had to wait. This is cheap, unlike `rebalance` and `nextToServe`. */
  isBackedUp(): Promise<boolean>;
  /** Reorders both queues so that installations take turns. */
  rebalance(): Promise<void>;
  /** The waiting run that most needs serving. Those with a stop come first. */
  nextToServe(exceptInstallations: readonly string[]): Promise<WaitingRun | undefined>;
  /** Takes the run's lease without a slot. Does nothing if anyone has had it since the run was found. */
  withLease(run: WaitingRun, signal: AbortSignal, handle: (lease: Lease) => Promise<void>): Promise<void>;
  /** Ends the minute for which `withLease` hides a run from `nextToServe`. `isTold`: its notice is on GitHub. */
  markServed(run: WaitingRun, isTold: boolean): Promise<void>;
  /** Takes a run with nothing left to do out of the queue, unless a request has come since. */
  withdraw(run: WaitingRun): Promise<void>;

  /** The issue or pull request that may hold a comment saying that the run waits. */
  threadOf(runId: string): Promise<number | undefined>;
  setThread(runId: string, thread: number | undefined): Promise<void>;
}

/** A run that is postponed goes back to the queue until its time, at no cost in attempts. */
export type RunHandler = (lease: Lease) => Promise<Postponed | void>;

export interface Store {
  /** Stores a delivery and its job in one transaction. False when that id was stored before. */
  acceptDelivery(id: string, body: unknown, installationId?: string): Promise<boolean>;
  /** Stores work that the App puts off, as a delivery whose job is due after `seconds`. */
  deferDelivery(id: string, body: unknown, seconds: number): Promise<void>;
  /** Handles deliveries apart from runs, so that none waits behind a round. A throw means a later retry. */
  workOnDeliveries(handle: (id: string, body: unknown, attempt: Attempt) => Promise<void>): Promise<void>;

  /** The run's id; the run is created if it is new. */
  ensureRun(key: RunKey): Promise<string>;
  /** The run of an issue, or of a pull request linked to one; GitHub numbers both in one series. */
  findRun(repositoryId: string, number: number): Promise<string | undefined>;
  hasRuns(repositoryId: string): Promise<boolean>;
  /** The runs that carry this pull request to other branches, oldest first. `findRun` gives none of them. */
  findBackports(repositoryId: string, number: number): Promise<string[]>;
  /** `head` is the run's latest commit on it. */
  linkPull(runId: string, pull: { number: number; isOpen: boolean; head?: string }): Promise<void>;
  openPulls(repositoryId: string): Promise<{ runId: string; pullNumber: number; head: string | null }[]>;
  /** A read-only copy of a run's log. */
  readEvents(runId: string): Promise<RunLog['events']>;
  readInbox(runId: string, after: number): Promise<InboxItem[]>;

  /** Adds a request to the run's inbox and a job for it in one transaction. False when `key` was posted before. */
  post(runId: string, key: string, body: unknown, options?: PostOptions): Promise<boolean>;
  /** Calls `handle` after each post, never twice at once for one run. A throw means a later retry; an `OutageError` costs no attempt. */
  workOnRuns(concurrency: number, handle: RunHandler): Promise<void>;

  memory(repositoryId: string): MemoryStore;

  /** What the run's repository and installation have spent on that day. */
  spendingAround(runId: string, day: string): Promise<Spending>;
  /** Counts a round that nobody asked for. If the allowance is used up, returns when there will be room again. */
  takeAllowance(runId: string, allowance: Allowance): Promise<Date | undefined>;
  deleteOld(retention: Retention): Promise<Deleted>;

  readonly runQueue: RunQueue;
  readonly missed: MissedDeliveries;
  readonly views: RunViews;
  readonly statuses: RunStatuses;
  readonly summaries: Summaries;

  /** False while the embedded database's disk is too full for other work. */
  hasRoom(): boolean;
  /** How many jobs are due or under way. */
  backlog(): Promise<number>;

  /** Aborts the attempts under way, hands their jobs back without counting them as failed, and disconnects. */
  close(): Promise<void>;
}

export interface StoreSettings {
  /** A PostgreSQL server; without one, an embedded database lives under `dataDir`. */
  databaseUrl?: string;
  dataDir: string;
  /** With this signal, a server that is down at the start is waited for until it aborts. */
  whileStarting?: AbortSignal;
  /** The first wait before a failed job is tried again; later waits double. Whole seconds; default: 5. */
  retrySeconds?: number;
  /** On a server, the silence after which a worker's jobs pass to another. At least 10; default: 20. */
  heartbeatSeconds?: number;
}
