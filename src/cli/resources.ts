import type { Settings } from '../config/settings.ts';
import type { Model } from '../model/model.ts';
import type { Resources } from '../round/context.ts';
import { connectDocker } from '../sandbox/docker-provider.ts';
import { createHostProvider } from '../sandbox/host-provider.ts';
import type { SandboxProvider } from '../sandbox/sandbox.ts';

export type SandboxKind = SandboxProvider['kind'];

export function resourcesFrom(settings: Settings, kind: SandboxKind, model?: Model): Resources {
  let connecting: Promise<SandboxProvider> | undefined;
  async function connect(): Promise<SandboxProvider> {
    const provider = kind === 'host' ? createHostProvider() : await connectDocker(settings.docker);
    await provider.sweep();
    return provider;
  }
  const sandboxes = (): Promise<SandboxProvider> =>
    (connecting ??= connect().catch((error: unknown) => {
      // The engine may be up by the next attempt.
      connecting = undefined;
      throw error;
    }));
  const { limitCaps, setupSecrets, sandboxEnv, dataDir, cacheBytes, reviewFrom } = settings;
  return { sandboxes, model, limitCaps, setupSecrets, sandboxEnv, dataDir, cacheBytes, reviewFrom };
}
