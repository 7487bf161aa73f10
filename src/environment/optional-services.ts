// Which optional services an environment goes without. That is settled once: if a service were absent from the base's
// run and present in the patch's, its tests would seem to prove the patch.
import type { RepoConfig, ServiceConfig } from '../config/repo-config.ts';
import { ImageError, type SandboxProvider } from '../sandbox/sandbox.ts';
import { servicesOf, type Recipe } from './recipe.ts';

export interface AvailableServices {
  /** The services that run with this recipe, which may be one project's. */
  of: (recipe: Recipe) => Record<string, ServiceConfig>;
  /** One sentence for each service that is left out. It omits the engine's words, which may name private hosts. */
  notes: string[];
}

export async function findAvailableServices(options: {
  provider: Pick<SandboxProvider, 'ensureImage'>;
  recipe: Recipe;
  config: RepoConfig;
  signal?: AbortSignal;
  onProgress?: (line: string) => void;
}): Promise<AvailableServices> {
  const { provider, recipe, config, signal, onProgress } = options;
  const optional = [recipe, ...(recipe.projects ?? [])]
    .flatMap((each) => Object.entries(servicesOf(each, config)))
    .filter(([, service]) => service.optional);
  const absentImages = new Set<string>();
  const pulls = [...new Set(optional.map(([, { image }]) => image))].map((named) =>
    provider.ensureImage({ named }, { signal, onProgress }).catch((error: unknown) => {
      if (!(error instanceof ImageError)) throw error;
      onProgress?.(error.message);
      absentImages.add(named);
    }),
  );
  await Promise.all(pulls);

  const isAbsent = (service: ServiceConfig): boolean =>
    Boolean(service.optional) && absentImages.has(service.image);
  const notes = optional
    .filter(([, service]) => isAbsent(service))
    .map(
      ([name, { image }]) =>
        `The image ${image} could not be pulled, so the tests run without the service \`${name}\`.`,
    );
  return {
    of: (own) =>
      Object.fromEntries(Object.entries(servicesOf(own, config)).filter(([, each]) => !isAbsent(each))),
    notes: [...new Set(notes)],
  };
}
