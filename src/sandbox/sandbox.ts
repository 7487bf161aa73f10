import type { Readable } from 'node:stream';
import { ConfigError, OutageError } from '../base/errors.ts';
import type { ServiceConfig } from '../config/repo-config.ts';
import type { RunSlots } from './run-slots.ts';

export type { DockerSettings } from '../config/part-settings.ts';

export interface CommandOptions {
  timeoutMs: number;
  /** Default: `paths.work`. */
  cwd?: string;
  env?: Record<string, string>;
  signal?: AbortSignal;
}

export interface ScriptOptions extends CommandOptions {
  args?: readonly string[];
  input?: Buffer;
  /** The most standard output that is kept. */
  maxBytes: number;
  /** Gets the standard output as it comes, and the result then has none. It must not throw. */
  onOutput?: (bytes: Buffer) => void;
}

export interface CommandResult {
  ending: 'exited' | 'timed-out' | 'out-of-memory';
  /** Never 0 unless `ending` is `exited`. */
  exitCode: number;
  /** Both streams as they interleaved: valid text without NUL or colour codes, the middle cut out if long. */
  output: string;
  omittedBytes: number;
  durationMs: number;
}

export interface ScriptResult {
  exitCode: number;
  stdout: Buffer;
  stderr: string;
  /** Standard output passed `maxBytes` and is incomplete. */
  overflowed: boolean;
}

/** The sandbox is gone or unusable. Open another and restore the last checkpoint. */
export class SandboxLostError extends Error {
  override readonly name = 'SandboxLostError';
}

/** An image is absent, or could not be pulled or built. The message names it and the remedy. */
export class ImageError extends Error {
  override readonly name = 'ImageError';
}

/** A service cannot start. The message names it, and has the end of its log if it ran. */
export class ServiceError extends ConfigError {
  readonly service: string;

  constructor(service: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.service = service;
  }
}

/** The engine cannot be reached. The message names the remedy. */
export class EngineUnavailableError extends OutageError {
  override readonly name = 'EngineUnavailableError';

  constructor(message: string, options?: ErrorOptions) {
    super('Docker', message, options);
  }
}

/** Calls run one at a time, in the order made. An aborted call kills its command and throws the signal's reason. */
export interface Sandbox {
  /** The paths are absolute, exist and are writable. `harness` is for the harness's files, outside the work tree. */
  readonly paths: { work: string; home: string; harness: string };
  /** Runs a command in a fresh bash with no terminal and no input. `maxOutputBytes` defaults to 16 KiB. */
  run(command: string, options: CommandOptions & { maxOutputBytes?: number }): Promise<CommandResult>;
  /**
   * Runs one of the harness's own bash scripts, with exact bytes in and out. `args` become `$1`, `$2`, …
   * It runs in a subshell, so `$$` is not its own, and its background jobs end with it.
   */
  script(script: string, options: ScriptOptions): Promise<ScriptResult>;
  /** Places a large file, owned by the sandbox's user, in an existing directory. */
  upload(path: string, content: Readable, sizeBytes: number): Promise<void>;
  /** Ends whatever commands left running in the background. The files stay. */
  endProcesses(): Promise<void>;
  /** The hosts reached and refused since the last call. */
  takeNetworkLog(): { reached: string[]; refused: string[] };
  /** Ends every process and saves the files as an image. Only `close` may follow. Absent on the host. */
  snapshot?(name: string, labels: Record<string, string>): Promise<void>;
  /** Ends every process and frees everything. Safe to call twice. */
  close(): Promise<void>;
}

export type NetworkPolicy =
  | { kind: 'none' }
  /** Any public address: for setup on a trusted commit only. */
  | { kind: 'public' }
  | { kind: 'hosts'; hosts: readonly string[] };

export interface SandboxSpec {
  image: string;
  /** Default: the provider's choice. Files that the image already has there become the sandbox user's. */
  workdir?: string;
  network: NetworkPolicy;
  /** Set for every command, and never stored in a snapshot. */
  env?: Record<string, string>;
  services?: Record<string, ServiceConfig>;
  /** Lowers the sandbox's limit of CPUs, where it has one. */
  cpus?: number;
  signal?: AbortSignal;
  onProgress?: (line: string) => void;
}

export interface Toolchain {
  base: string;
  fallbackPackages?: readonly string[];
}

export interface ImageRequest {
  /** An image named in the configuration, used as it is unless `packages` are asked for. */
  named?: string;
  /** Otherwise the toolchain image to build on, such as `python:3.9-bookworm`. Default: Debian's own tools. */
  base?: string;
  /** The release that the repository asks for, such as `Node 10`, where `base` is only the nearest to it. */
  insteadOf?: string;
  /** Debian packages that stand in for `base` when it cannot be had. */
  fallbackPackages?: readonly string[];
  /** The toolchains of a repository's other projects, which the image must hold too. */
  others?: readonly Toolchain[];
  /** Some project counts on the tools of the default image, beside `base`. */
  needsDefaultTools?: boolean;
  packages?: readonly string[];
  /** Guessed names, each added only if the image's distribution has it. */
  optionalPackages?: readonly string[];
}

export interface ReadyImage {
  name: string;
  /** Changes whenever the image's content does. */
  id: string;
  /** Set when the toolchain could not be had: one sentence that says why, and what stands in for it. */
  substitution?: string;
}

export interface Snapshot {
  name: string;
  labels: Record<string, string>;
  /** What it adds to its base image. */
  sizeBytes: number;
  createdAt: Date;
}

export interface SandboxProvider {
  readonly kind: 'docker' | 'host';
  /** Finds, pulls or builds the image. Throws `ImageError`. */
  ensureImage(
    request: ImageRequest,
    options: { signal?: AbortSignal; onProgress?: (line: string) => void },
  ): Promise<ReadyImage>;
  open(spec: SandboxSpec): Promise<Sandbox>;
  /** Shared by all test runs in its sandboxes. Undefined where sandboxes are not isolated from each other. */
  readonly runSlots: RunSlots | undefined;
  /** Absent where sandboxes cannot be saved. */
  readonly snapshots?: {
    /** Names are shared by all who use the engine, so a cache's keys must include this. */
    readonly instance: string;
    find(name: string): Promise<Snapshot | undefined>;
    /** The snapshots of this instance only. */
    list(): Promise<Snapshot[]>;
    /** Returns false when the snapshot is in use. */
    remove(name: string): Promise<boolean>;
  };
  /** Removes what a killed process of this instance left behind, and nothing of a live process or another instance. */
  sweep(): Promise<number>;
}
