/** A mistake in settings, flags or input. Its message names the key and the remedy; commands exit with 2. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError';
}

/** A `ConfigError` that no change to the repository's file would mend. */
export class OperatorConfigError extends ConfigError {
  readonly problem: string;
  /** For the maintainer who reads of the problem. */
  readonly remedy: string;

  constructor(problem: string, remedy: string) {
    super(`${problem} ${remedy}`);
    this.problem = problem;
    this.remedy = remedy;
  }
}

export const SERVICES = [
  'GitHub',
  'the model',
  'Docker',
  'the database',
  "space on the Docker engine's disk",
  "space on the data directory's disk",
  "space on the temporary directory's disk",
] as const;
export type Service = (typeof SERVICES)[number];

export function blocksSandboxes(service: Service | undefined): boolean {
  return service === 'Docker' || service === "space on the Docker engine's disk";
}

/** A service is away or asks for a wait. That is no fault of the work, which is tried again at no cost to it. */
export class OutageError extends Error {
  override readonly name: string = 'OutageError';
  readonly service: Service;
  /** How long the service asked to be left alone. */
  readonly retryAfterMs: number;
  /** When the outage began, where that is on record. */
  readonly sinceMs: number | undefined;

  constructor(
    service: Service,
    message: string,
    options: ErrorOptions & { retryAfterMs?: number; sinceMs?: number } = {},
  ) {
    super(message, options);
    this.service = service;
    this.retryAfterMs = options.retryAfterMs ?? 0;
    this.sinceMs = options.sinceMs;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
