import { messageOf } from '../../base/errors.ts';
import { createRedactor } from '../../base/redact.ts';
import { ImageError } from '../sandbox.ts';
import { followOutput } from './engine-output.ts';
import { reasonOf, engineStatusOf, type Engine } from './engine.ts';
import { loginFor, type Login } from './registry-login.ts';
import type { Watcher } from '../../base/shared-work.ts';

// An engine passes a registry's status on as text, worded by the registry, by Docker's two image stores or by Podman.
const RATE_LIMITED = /too ?many ?requests|rate limit/i;
const LOGIN_REFUSED = /unauthori[sz]ed|authenticat|denied|forbidden|password/i;

export class PullError extends ImageError {
  /** The engine's words, and what became of the operator's login. */
  readonly reason: string;
  readonly isRateLimited: boolean;

  constructor(image: string, reason: string, isRateLimited: boolean) {
    const remedy = isRateLimited
      ? 'The registry\'s rate limit was reached. Wait, or raise it with "docker login" as the worker\'s user.'
      : `Check its name, or run "docker pull ${image}" against the worker's engine.`;
    super(`The image ${image} is absent and could not be pulled (${reason}). ${remedy}`);
    this.reason = reason;
    this.isRateLimited = isRateLimited;
  }
}

/** Pulls with the operator's login. If that is unreadable or refused, pulls without it, as the image may be public. */
export async function pullImage(
  { docker, settings: { configDirectory } }: Engine,
  name: string,
  { signal, onProgress }: Required<Watcher>,
): Promise<void> {
  let loginProblem: string | undefined;
  function doWithoutLogin(problem: string): undefined {
    loginProblem = problem;
    onProgress(`Pulling without a login: ${problem}`);
  }

  async function pull(login: Login | undefined): Promise<void> {
    try {
      const output = await docker.pull(name, { abortSignal: signal, authconfig: login });
      await followOutput(output, signal, onProgress);
    } catch (error) {
      if (isConnectionFault(error)) throw error;
      const redactor = createRedactor([login?.password ?? '', login?.identitytoken ?? '']);
      const reason = redactor.known(reasonOf(error));
      const isRateLimited = engineStatusOf(error) === 429 || RATE_LIMITED.test(reason);
      if (login && !isRateLimited && LOGIN_REFUSED.test(reason)) {
        doWithoutLogin("the registry refused the operator's");
        return pull(undefined);
      }
      const explained = loginProblem ? `${reason}; no login was used: ${loginProblem}` : reason;
      throw new PullError(name, explained, isRateLimited);
    }
  }

  onProgress(`Pulling ${name}`);
  const login = configDirectory
    ? await loginFor(name, configDirectory).catch((error: unknown) => doWithoutLogin(messageOf(error)))
    : undefined;
  await pull(login);
}

/** Whether the worker lost the engine or hung up itself, which says nothing about the image. */
function isConnectionFault(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code !== undefined;
}
