import type { EnvironmentOptions } from '../../environment/prepare-environment.ts';
import { policyFor } from '../../environment/trusted-setup.ts';

const LIST_PACKAGES = "dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\\n'";

/**
 * Those of the recipe's optional packages that its image could install. Only they can be written under `packages`,
 * where each must exist. Undefined if that cannot be told.
 */
export async function installedOptionalPackages({
  provider,
  recipe,
  signal,
}: EnvironmentOptions): Promise<string[] | undefined> {
  const { optionalPackages } = recipe.image;
  if (!optionalPackages || provider.kind !== 'docker') return undefined;
  const image = await provider.ensureImage(recipe.image, { signal });
  const sandbox = await provider.open({ image: image.name, network: policyFor([]), signal });
  try {
    const { exitCode, output } = await sandbox.run(LIST_PACKAGES, {
      cwd: '/',
      timeoutMs: 60_000,
      maxOutputBytes: 2 ** 20,
      signal,
    });
    if (exitCode !== 0) return undefined;
    const lines = output.split('\n').filter((line) => line.startsWith('installed '));
    const names = new Set(lines.flatMap((line) => line.split(/[ ,]+/)));
    return optionalPackages.filter((name) => names.has(name.replace(/[:=].*/, '')));
  } finally {
    await sandbox.close();
  }
}
