// Logs the slow stages of preparation, which the progress comment shows.
import { messageOf } from '../../base/errors.ts';
import type { EnvironmentOptions } from '../../environment/prepare-environment.ts';
import type { SetupStage } from '../../events/run-event.ts';
import type { SandboxProvider } from '../../sandbox/sandbox.ts';
import type { RunContext } from '../context.ts';

export async function logStage({ journal }: RunContext, stage: SetupStage): Promise<void> {
  if (journal.round.setupStage !== stage) await journal.append({ type: 'setup.progressed', stage });
}

/** Calls `prepare` with options that log its stages. A stage that a cache saves is not logged. */
export async function loggingStages<Result>(
  context: RunContext,
  options: EnvironmentOptions,
  prepare: (options: EnvironmentOptions) => Promise<Result>,
): Promise<Result> {
  const { provider, recipe } = options;
  let isPreparing = true;
  const logging: SandboxProvider = {
    kind: provider.kind,
    runSlots: provider.runSlots,
    snapshots: provider.snapshots,
    sweep: () => provider.sweep(),

    // A provider reports progress only while it pulls or builds.
    async ensureImage(request, watcher) {
      let logged: Promise<void> | undefined;
      function onProgress(line: string): void {
        watcher.onProgress?.(line);
        logged ??= logStage(context, 'image').catch((error: unknown) =>
          context.onProgress(`Could not log the stage: ${messageOf(error)}`),
        );
      }
      return provider.ensureImage(request, { ...watcher, onProgress }).finally(() => logged);
    },

    // The only sandbox that preparation itself opens is that of setup.
    async open(spec) {
      if (isPreparing && recipe.commands.setup) await logStage(context, 'setup');
      return provider.open(spec);
    },
  };
  try {
    return await prepare({ ...options, provider: logging });
  } finally {
    isPreparing = false;
  }
}
