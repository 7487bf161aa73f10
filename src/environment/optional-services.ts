// Which services an environment replaces or goes without. That is settled once: if a service were absent from the base's
// run and present in the patch's, its tests would seem to prove the patch.
import type { RepoConfig, ServiceConfig } from '../config/repo-config.ts';
import { ImageError, ServiceError, type SandboxProvider } from '../sandbox/sandbox.ts';
import { onOfficialImage } from './detect/ci/servers.ts';
import { servicesOf, type Recipe } from './recipe.ts';

export interface AvailableServices {
  /** The services that run with this recipe, which may be one project's. */
  of: (recipe: Recipe) => Record<string, ServiceConfig>;
  /** One sentence for each service that is replaced or left out. It omits the engine's words, which may name private hosts. */
  notes: string[];
}

export async function findAvailableServices(options: {
  provider: Pick<SandboxProvider, 'ensureImage'>;
  recipe: Recipe;
  config: RepoConfig;
  /** Starts the services and stops them again. Throws `ServiceError`. */
  tryStart: (services: Record<string, ServiceConfig>) => Promise<void>;
  signal?: AbortSignal;
  onProgress?: (line: string) => void;
}): Promise<AvailableServices> {
  const { provider, recipe, config, tryStart, signal, onProgress } = options;
  const pulls = new Map<string, Promise<boolean>>();
  function canPull(named: string): Promise<boolean> {
    const pull =
      pulls.get(named) ??
      provider.ensureImage({ named }, { signal, onProgress }).then(
        () => true,
        (error: unknown) => {
          if (!(error instanceof ImageError)) throw error;
          onProgress?.(error.message);
          return false;
        },
      );
    pulls.set(named, pull);
    return pull;
  }

  const recipes = [recipe, ...(recipe.projects ?? [])];
  /** The official image for each other one that cannot be had. What a maintainer or a repair chose is kept. */
  const replaced = new Map<string, string>();
  const isDetected = Object.keys(config.services).length === 0 && recipe.sources.services !== 'repair';
  for (const service of isDetected
    ? recipes.flatMap((each) => Object.values(servicesOf(each, config)))
    : []) {
    const official = onOfficialImage(service);
    if (official && !(await canPull(service.image)) && (await canPull(official.image)))
      replaced.set(service.image, official.image);
  }
  const wantedBy = (own: Pick<Recipe, 'services'>): Record<string, ServiceConfig> =>
    Object.fromEntries(
      Object.entries(servicesOf(own, config)).map(([name, service]) => [
        name,
        (replaced.has(service.image) ? onOfficialImage(service) : undefined) ?? service,
      ]),
    );

  const groups = recipes.map(wantedBy);
  const optional = groups.flatMap((group) => Object.entries(group)).filter(([, service]) => service.optional);
  const pulled = await Promise.all(optional.map(([, { image }]) => canPull(image)));

  /** The note for each service that is left out, by its name and settings. */
  const absent = new Map<string, string>();
  const leaveOut = (name: string, service: ServiceConfig, reason: string): void =>
    void absent.set(
      JSON.stringify([name, service]),
      `${reason}, so the tests run without the service \`${name}\`.`,
    );
  const present = (group: Record<string, ServiceConfig>): Record<string, ServiceConfig> =>
    Object.fromEntries(Object.entries(group).filter((entry) => !absent.has(JSON.stringify(entry))));
  for (const [name, service] of optional.filter((_, index) => !pulled[index]))
    leaveOut(name, service, `The image ${service.image} could not be pulled`);

  const tried = new Set<string>();
  async function leaveOutFailing(group: Record<string, ServiceConfig>): Promise<void> {
    const key = JSON.stringify(group);
    if (tried.has(key) || !Object.values(group).some((service) => service.optional)) return;
    tried.add(key);
    try {
      await tryStart(group);
    } catch (error) {
      if (!(error instanceof ServiceError)) throw error;
      const service = group[error.service];
      // Each run reports a required service's failure for itself.
      if (!service?.optional) return;
      onProgress?.(error.message);
      leaveOut(error.service, service, `A container of ${service.image} did not become ready`);
      await leaveOutFailing(present(group));
    }
  }
  for (const group of groups) await leaveOutFailing(present(group));

  const replacements = [...replaced].map(
    ([image, official]) => `The image ${image} could not be pulled, so ${official} runs in its place.`,
  );
  return { of: (own) => present(wantedBy(own)), notes: [...replacements, ...new Set(absent.values())] };
}
