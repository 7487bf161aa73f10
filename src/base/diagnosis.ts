import { messageOf } from './errors.ts';

/** What one of `doctor`'s checks found. A warning does not keep the App from working. */
export type Diagnosis =
  | { status: 'ok' | 'skipped'; message: string }
  | { status: 'warning' | 'failed'; message: string; remedy: string };

export const ok = (message: string): Diagnosis => ({ status: 'ok', message });
export const skipped = (message: string): Diagnosis => ({ status: 'skipped', message });
export const caution = (message: string, remedy: string): Diagnosis => ({
  status: 'warning',
  message,
  remedy,
});
export const failure = (message: string, remedy: string): Diagnosis => ({
  status: 'failed',
  message,
  remedy,
});

/**
 * A failure from one of this project's own errors, whose first sentence is the problem and whose rest is the remedy.
 */
export function failureFrom(error: unknown, otherwise: string): Diagnosis {
  const [, message, remedy] = /^(.+?\.) ([A-Z][^]*)$/.exec(messageOf(error)) ?? [];
  return message && remedy ? failure(message, remedy) : failure(messageOf(error), otherwise);
}

/** Checks that share their work, such as one conversation with the model. */
export interface CheckGroup {
  start(): Record<string, Promise<Diagnosis>>;
  /** The checks that are cheap to repeat for as long as they fail. */
  watched?: readonly string[];
}

/** The group's checks by name. None rejects, and no finding holds a secret. */
export function startChecks(
  group: CheckGroup,
  redact: (text: string) => string,
): [name: string, finding: Promise<Diagnosis>][] {
  const withoutSecrets = (finding: Diagnosis): Diagnosis =>
    'remedy' in finding
      ? { ...finding, message: redact(finding.message), remedy: redact(finding.remedy) }
      : { ...finding, message: redact(finding.message) };
  return Object.entries(group.start()).map(([name, finding]) => [
    name,
    finding.catch((error: unknown) => failureFrom(error, 'Try again.')).then(withoutSecrets),
  ]);
}
