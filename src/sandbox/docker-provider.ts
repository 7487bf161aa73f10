import { createImageChooser } from './docker/choose-image.ts';
import { openDockerSandbox } from './docker/docker-sandbox.ts';
import { unlessEngineIsAway } from './docker/engine-outage.ts';
import { connectEngine } from './docker/engine.ts';
import { ImageStore } from './docker/image-store.ts';
import { pruneImages } from './docker/prune-images.ts';
import { requireLimits } from './docker/require-limits.ts';
import { createSnapshots } from './docker/snapshots.ts';
import { removeAbandonedContainers } from './docker/sweep.ts';
import { watchingDisk } from './full-disk.ts';
import { RunSlots } from './run-slots.ts';
import type { DockerSettings, SandboxProvider } from './sandbox.ts';

/** Throws `EngineUnavailableError` unless an engine answers and can enforce the limits. */
export async function connectDocker(settings: DockerSettings): Promise<SandboxProvider> {
  const engine = await connectEngine(settings);
  const images = new ImageStore(engine);
  await requireLimits(engine, images);
  const ensureImage = createImageChooser(images, settings.baseImage);
  const snapshots = createSnapshots(engine, images);
  const guarded = <Result>(call: Promise<Result>, signal?: AbortSignal): Promise<Result> =>
    unlessEngineIsAway(engine, call, signal);
  const cpus = Math.ceil(settings.testCpus ?? engine.cpuCount);
  return {
    kind: 'docker',
    runSlots: new RunSlots({ cpus, cpusPerRun: Math.min(Math.ceil(settings.cpus), cpus) }),
    ensureImage: (request, watcher) => guarded(ensureImage(request, watcher), watcher.signal),
    async open(spec) {
      const sandbox = await guarded(openDockerSandbox(engine, images, spec), spec.signal);
      // Commands need no guard. If the engine goes away during one, the sandbox is lost, and `close` reports why.
      return {
        ...watchingDisk(sandbox, 'engine'),
        snapshot: (name, labels) => guarded(sandbox.snapshot(name, labels)),
        close: () => guarded(sandbox.close()),
      };
    },
    snapshots: {
      instance: snapshots.instance,
      find: (name) => guarded(snapshots.find(name)),
      list: () => guarded(snapshots.list()),
      remove: (name) => guarded(snapshots.remove(name)),
    },
    async sweep() {
      const containers = await guarded(removeAbandonedContainers(engine));
      // An image that cannot be removed is no reason to refuse work.
      await pruneImages(engine.docker).catch(() => undefined);
      return containers;
    },
  };
}
