import type { EngineImage, ImageStore } from './image-store.ts';
import { PullError } from './pull-image.ts';
import { registryOf } from './registry-login.ts';
import type { Watcher } from '../../base/shared-work.ts';

const REFRESH_AFTER_MS = 24 * 3_600_000;
const RETRY_AFTER_MS = 30 * 60_000;

/** When both are set, the image is the copy that the engine had before the pull failed. */
export type Pulled = { image: EngineImage; failure?: PullError } | { image?: undefined; failure: PullError };

/** An absent image that has a substitute is not asked for again soon after a failure. */
type Refresher = (name: string, watcher: Watcher, options: { hasSubstitute: boolean }) => Promise<Pulled>;

/** Pulls an image that is absent, and pulls one again once a day, since a tag such as `golang:1.24` moves on. */
export function createImageRefresher(images: ImageStore): Refresher {
  const lastPulls = new Map<string, { dueAtMs: number; failure?: PullError }>();

  return async (name, watcher, { hasSubstitute }) => {
    const present = await images.find(name);
    if (present && !canBeRefreshed(present)) return { image: present };
    const last = lastPulls.get(name);
    if (last && Date.now() < last.dueAtMs) {
      if (present) return { image: present, failure: last.failure };
      if (last.failure && hasSubstitute) return { failure: last.failure };
    }
    try {
      const image = await images.pull(name, watcher);
      lastPulls.set(name, { dueAtMs: Date.now() + REFRESH_AFTER_MS });
      return { image };
    } catch (failure) {
      if (!(failure instanceof PullError)) throw failure;
      lastPulls.set(name, { dueAtMs: Date.now() + RETRY_AFTER_MS, failure });
      if (!present) return { failure };
      watcher.onProgress?.(
        `Keeping the engine's copy of ${name}, which could not be refreshed (${failure.reason})`,
      );
      return { image: present, failure };
    }
  };
}

/**
 * Some engines give a digest to images built on them as well. A name like `team/ci` is therefore left alone: it
 * may be the operator's own build, and a stranger's on Docker Hub.
 */
function canBeRefreshed({ name, hasDigest }: EngineImage): boolean {
  const isOfficial = !name.includes('/');
  return hasDigest && !name.includes('@') && (isOfficial || registryOf(name) !== undefined);
}
