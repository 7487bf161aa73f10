import type { Journal } from '../events/journal.ts';
import { SandboxLostError } from '../sandbox/sandbox.ts';
import { RESTORED } from './prompts/notices.ts';

/** For the harness's own use of the sandbox between steps. Should it die, the model is told, and there is no result. */
export async function unlessLost<Result>(
  journal: Journal,
  work: Promise<Result> | undefined,
): Promise<Result | undefined> {
  try {
    return await work;
  } catch (error) {
    if (!(error instanceof SandboxLostError)) throw error;
    await journal.append({ type: 'message', text: RESTORED });
    return undefined;
  }
}
