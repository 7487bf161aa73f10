import { saysOutOfSpace } from '../../base/disk.ts';
import {
  ImageError,
  type ImageRequest,
  type ReadyImage,
  type SandboxProvider,
  type Toolchain,
} from '../sandbox.ts';
import { createImageRefresher } from './current-images.ts';
import type { EngineImage, ImageStore } from './image-store.ts';
import type { PullError } from './pull-image.ts';
import type { Watcher } from '../../base/shared-work.ts';
import { planToolchains } from './toolchains.ts';

const PACKAGE = /^[a-z0-9][a-z0-9+.-]*[a-z0-9+](:[a-z0-9]+)?(=[A-Za-z0-9.+:~-]+)?$/;
const RATE_LIMIT = "because the registry's rate limit was reached";

/**
 * Turns a request into an image: the named one, a toolchain's with tools added, or Debian with everything.
 * A substitution is published, so it leaves out the engine's own words, which may name the operator's hosts.
 */
export function createImageChooser(images: ImageStore, debian: string): SandboxProvider['ensureImage'] {
  const refresh = createImageRefresher(images);

  async function withPackages(
    base: EngineImage,
    request: ImageRequest,
    newest: readonly string[] | undefined,
    watcher: Watcher,
  ): Promise<ReadyImage> {
    const args = {
      PACKAGES: listOf(request.packages),
      OPTIONAL: listOf(request.optionalPackages),
      NEWEST: listOf(newest),
    };
    const { name, id } = Object.values(args).some(Boolean)
      ? await images.built({ kind: 'packages', base, args }, watcher)
      : base;
    return { name, id };
  }

  async function required(
    name: string,
    watcher: Watcher,
  ): Promise<{ image: EngineImage; failure?: PullError }> {
    const { image, failure } = await refresh(name, watcher, { hasSubstitute: false });
    if (!image) throw failure;
    return { image, failure };
  }

  async function onNamed(name: string, request: ImageRequest, watcher: Watcher): Promise<ReadyImage> {
    const { failure } = await required(name, watcher);
    const base = await images.named(name, watcher);
    return { ...(await withPackages(base, request, [], watcher)), substitution: staleness(base, failure) };
  }

  /** `newest` are the packages that stand in for a toolchain. */
  async function onDebian(
    request: ImageRequest,
    newest: readonly string[] | undefined,
    watcher: Watcher,
  ): Promise<ReadyImage> {
    const { image: base } = await required(debian, watcher);
    const tools = await images.built({ kind: 'sandbox', base, args: { TOOLS: 'all' } }, watcher);
    return withPackages(tools, request, newest, watcher);
  }

  /** Copies each toolchain in from its own image. `missing` are those whose image could not be pulled. */
  async function withToolchains(
    base: EngineImage,
    toolchains: readonly Toolchain[],
    watcher: Watcher,
  ): Promise<{ image: EngineImage; missing: Toolchain[] }> {
    let image = base;
    const missing: Toolchain[] = [];
    for (const toolchain of toolchains) {
      const { image: source } = await refresh(toolchain.base, watcher, { hasSubstitute: true });
      if (!source) {
        missing.push(toolchain);
        continue;
      }
      const { JAVA_HOME: jdk, MAVEN_HOME: maven, GRADLE_HOME: tool = maven } = source.env;
      if (jdk && tool) {
        const args = { TOOLCHAIN: source.id, JDK: jdk, TOOL: tool };
        image = await images.built({ kind: 'jdk', base: image, args }, watcher);
        continue;
      }
      const known = image.env.PATH?.split(':') ?? [];
      const folders = source.env.PATH?.split(':').filter((folder) => !known.includes(folder)) ?? [];
      const args = {
        TOOLCHAIN: source.id,
        FOLDERS: folders.map((folder) => `${folder}:`).join(''),
        RUSTUP: source.env.RUSTUP_HOME ?? '',
      };
      image = await images.built({ kind: 'toolchain', base: image, args }, watcher);
    }
    return { image, missing };
  }

  async function onToolchain(first: string, request: ImageRequest, watcher: Watcher): Promise<ReadyImage> {
    const plan = planToolchains({ base: first, fallbackPackages: request.fallbackPackages }, request.others);
    const name = plan.base.base;

    async function substitute(problem: string, error: ImageError): Promise<ReadyImage> {
      // A full disk is for the operator to fix, and no reason to judge a patch with other tools.
      if (saysOutOfSpace(error)) throw error;
      watcher.onProgress?.(error.message);
      return {
        ...(await onDebian(request, fallbackPackagesOf([request, ...(request.others ?? [])]), watcher)),
        substitution: `The image ${name} ${problem}, so the tools of ${debian} were used instead; their versions may differ.`,
      };
    }

    const { image: base, failure } = await refresh(name, watcher, { hasSubstitute: true });
    if (!base)
      return substitute(`could not be pulled${failure.isRateLimited ? ` ${RATE_LIMIT}` : ''}`, failure);
    try {
      const { image, missing } = await withToolchains(base, plan.copied, watcher);
      const args = { TOOLS: request.needsDefaultTools ? 'all' : 'essentials' };
      const tools = await images.built({ kind: 'sandbox', base: image, args }, watcher);
      const nearest =
        request.insteadOf && `No usable image has ${request.insteadOf}, so ${first} was used instead.`;
      const substitutions = [
        nearest ?? staleness(base, failure),
        ...plan.substitutions,
        ...missing.map(
          (each) => `The image ${each.base} could not be pulled, so Debian's packages were used instead.`,
        ),
      ];
      return {
        ...(await withPackages(tools, request, fallbackPackagesOf([...plan.packaged, ...missing]), watcher)),
        substitution: substitutions.filter(Boolean).join(' ') || undefined,
      };
    } catch (error) {
      if (!(error instanceof ImageError)) throw error;
      return substitute('could not be given the system packages that are needed', error);
    }
  }

  return async (request, watcher) => {
    const { named, base = debian, packages = [], optionalPackages = [], others = [] } = request;
    const fallbackPackages = fallbackPackagesOf([request, ...others]);
    const invalid = [...packages, ...optionalPackages, ...fallbackPackages].find(
      (name) => !PACKAGE.test(name),
    );
    if (invalid !== undefined) {
      throw new ImageError(
        `"${invalid}" is not a Debian package name. List one name each, like "libpq-dev".`,
      );
    }
    if (named) return onNamed(named, request, watcher);
    return base === debian ? onDebian(request, [], watcher) : onToolchain(base, request, watcher);
  };
}

/** Reports an old image only after a rate limit. An engine that reaches no registry is meant to use what it has. */
function staleness({ name, createdAt }: EngineImage, failure: PullError | undefined): string | undefined {
  if (!failure?.isRateLimited) return undefined;
  const day = createdAt.toISOString().slice(0, 10);
  return `The image ${name} could not be refreshed ${RATE_LIMIT}, so a copy built on ${day} was used instead.`;
}

function fallbackPackagesOf(toolchains: readonly Pick<Toolchain, 'fallbackPackages'>[]): string[] {
  return toolchains.flatMap(({ fallbackPackages = [] }) => fallbackPackages);
}

/** The names are sorted, so that the same packages give the same image. */
function listOf(names: readonly string[] = []): string {
  return [...new Set(names)].sort().join(' ');
}
