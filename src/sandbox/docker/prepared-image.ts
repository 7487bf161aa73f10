import { readFileSync } from 'node:fs';
import { messageOf } from '../../base/errors.ts';
import { packageFile } from '../../base/package-files.ts';
import { ImageError, type Sandbox } from '../sandbox.ts';
import { commitContainer, createContainer, KEPT_LOG, readLog, removeContainer } from './containers.ts';
import type { Engine } from './engine.ts';
import { derivedName, type EngineImage, type ImageStore } from './image-store.ts';
import { LABELS } from './labels.ts';
import type { Watcher } from '../../base/shared-work.ts';

const SCRIPT = readFileSync(packageFile('docker/prepare-image.sh'), 'utf8');

/** An id that base images leave free; many give 1000 to a user of their own. */
export const USER_ID = 10001;

/** The image with the sandbox's user owning `paths`. A snapshot already is one. */
export async function preparedImage(
  engine: Engine,
  images: ImageStore,
  name: string,
  paths: Sandbox['paths'],
  watcher: Watcher,
): Promise<EngineImage> {
  const image = await images.pulled(name, watcher);
  if (image.labels[LABELS.workdir] === paths.work) return image;

  const args = ['fixwright', String(USER_ID), paths.home, paths.harness, paths.work];
  const preparedName = derivedName('prepared', [image.id, SCRIPT, args]);
  return images.ensure(preparedName, watcher, async ({ signal, onProgress }) => {
    onProgress(`Adding the sandbox's user to ${name}; this happens once`);
    const container = await createContainer(engine, 'prepare', {
      Image: image.id,
      User: '0:0',
      WorkingDir: '/',
      Entrypoint: ['bash', '-c', SCRIPT, 'prepare'],
      Cmd: args,
      HostConfig: { CapAdd: ['CHOWN', 'DAC_OVERRIDE', 'FOWNER'], LogConfig: KEPT_LOG },
    });
    try {
      await container.start();
      const { StatusCode } = (await container.wait({ abortSignal: signal })) as { StatusCode: number };
      if (StatusCode !== 0) throw new Error(await readLog(container));
      await commitContainer(engine, container, preparedName, {
        [LABELS.workdir]: paths.work,
        [LABELS.snapshotOf]: '',
      });
    } catch (cause) {
      throw new ImageError(
        `The image ${name} cannot serve as a sandbox (${messageOf(cause).trim()}). Use one with bash and git.`,
        { cause },
      );
    } finally {
      await removeContainer(container);
    }
  });
}
