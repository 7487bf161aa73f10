import type { Folder } from './folder.ts';
import { captures } from './manifest.ts';
import type { Found } from './plan.ts';

const USUAL_FILE = /^(\.?docker\/)?(Dockerfile|Containerfile)(\.(dev|test|local))?$/;

/** The image that each stage starts from, with the defaults of its arguments written out. */
export function baseImagesOf(dockerfile: string): string[] {
  const assignments = dockerfile.matchAll(/^ARG +(\w+)=["']?([^\s"']*)/gim);
  const defaults = new Map([...assignments].map(([, name, value]) => [name, value]));
  return captures(dockerfile, /^FROM +(?:--\S+ +)?(\S+)/gim).map((image) =>
    image.replace(/\$\{?(\w+)\}?/g, (reference, name: string) => defaults.get(name) ?? reference),
  );
}

/** The images that the application is built on, by the Dockerfiles in its folder and above it. */
export async function applicationImages(folder: Folder): Promise<Found[]> {
  const found = folder
    .selfAndAncestors()
    .flatMap((place) =>
      place.files
        .filter((file) => USUAL_FILE.test(file))
        .map(async (file) =>
          baseImagesOf(await place.text(file)).map((value) => ({ value, source: place.pathOf(file) })),
        ),
    );
  return (await Promise.all(found)).flat();
}
