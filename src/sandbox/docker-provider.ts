import { createImageChooser } from './docker/choose-image.ts';
import { openDockerSandbox } from './docker/docker-sandbox.ts';
import { connectEngine } from './docker/engine.ts';
import { ImageStore } from './docker/image-store.ts';
import { pruneImages } from './docker/prune-images.ts';
import { createSnapshots } from './docker/snapshots.ts';
import { sweep } from './docker/sweep.ts';
import type { DockerSettings, SandboxProvider } from './sandbox.ts';

/** Throws `EngineUnavailableError` unless an engine answers and can enforce the limits. */
export async function connectDocker(settings: DockerSettings): Promise<SandboxProvider> {
  const engine = await connectEngine(settings);
  const images = new ImageStore(engine);
  return {
    kind: 'docker',
    ensureImage: createImageChooser(images, settings.baseImage),
    open: (spec) => openDockerSandbox(engine, images, spec),
    snapshots: createSnapshots(engine, images),
    async sweep() {
      const containers = await sweep(engine);
      // An image that cannot be removed is no reason to refuse work.
      await pruneImages(engine.docker).catch(() => undefined);
      return containers;
    },
  };
}
