/** A mistake in settings, flags or input. Its message names the key and the remedy; commands exit with 2. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
