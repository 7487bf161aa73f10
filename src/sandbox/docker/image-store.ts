import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import type Docker from 'dockerode';
import { pack } from 'tar-stream';
import { packageFile } from '../../base/package-files.ts';
import { ImageError } from '../sandbox.ts';
import { followOutput } from './engine-output.ts';
import { reasonOf, unlessNotFound, type Engine } from './engine.ts';
import { LABELS } from './labels.ts';
import { pullImage } from './pull-image.ts';
import { SharedWork, type Watcher } from '../../base/shared-work.ts';

const IMAGE_NAME = /^(?!.*\.\.)[A-Za-z0-9][\w./:@-]{0,400}$/;
const FAILURE_LINES = 15;

export interface EngineImage {
  name: string;
  id: string;
  labels: Record<string, string>;
  env: Record<string, string>;
  createdAt: Date;
  /** True of every image that came from a registry. */
  hasDigest: boolean;
}

type Make = (watcher: Required<Watcher>) => Promise<void>;

export interface Build {
  /** Names `docker/KIND.Dockerfile` and the image. */
  kind: 'sandbox' | 'packages' | 'toolchain' | 'jdk' | 'relay';
  base: EngineImage;
  args?: Record<string, string>;
  /** Other files of `docker/` that the build copies. */
  files?: string[];
}

export function derivedName(kind: string, inputs: unknown): string {
  return `fixwright-${kind}:${createHash('sha256').update(JSON.stringify(inputs)).digest('hex').slice(0, 20)}`;
}

/** The engine's images. Except by `pull`, each is fetched or made only when absent. */
export class ImageStore {
  readonly #engine: Engine;
  readonly #work = new SharedWork();

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  async find(name: string): Promise<EngineImage | undefined> {
    if (!IMAGE_NAME.test(name)) {
      throw new ImageError(`"${name}" is not an image name. Write it like "python:3.12-bookworm".`);
    }
    const found = await unlessNotFound(this.#engine.docker.getImage(name).inspect()).catch(
      (cause: unknown) => {
        throw new ImageError(`Cannot look up the image ${name}: ${reasonOf(cause)}`, { cause });
      },
    );
    if (!found) return undefined;
    const env = (found.Config.Env ?? []).map((entry) => entry.split(/=(.*)/s, 2) as [string, string]);
    const labels = found.Config.Labels ?? {};
    return {
      name,
      id: found.Id,
      labels,
      env: Object.fromEntries(env),
      createdAt: new Date(found.Created),
      hasDigest: Boolean(found.RepoDigests?.length),
    };
  }

  async ensure(name: string, watcher: Watcher, make: Make): Promise<EngineImage> {
    return (await this.find(name)) ?? this.#make(name, watcher, make);
  }

  async #make(name: string, watcher: Watcher, make: Make): Promise<EngineImage> {
    await this.#work.join(name, watcher, make);
    const made = await this.find(name);
    if (!made) throw new ImageError(`The image ${name} vanished as soon as it was made. Try again.`);
    return made;
  }

  /** An image that a repository names. Snapshots are refused, since they hold another repository's code. */
  async named(name: string, watcher: Watcher): Promise<EngineImage> {
    const image = await this.pulled(name, watcher);
    if (!image.labels[LABELS.snapshotOf]) return image;
    throw new ImageError(`${name} is a repository's cached environment, and cannot be named as an image.`);
  }

  pulled(name: string, watcher: Watcher): Promise<EngineImage> {
    return this.ensure(name, watcher, (shared) => pullImage(this.#engine, name, shared));
  }

  /** Pulls even if the image is present. */
  pull(name: string, watcher: Watcher): Promise<EngineImage> {
    return this.#make(name, watcher, (shared) => pullImage(this.#engine, name, shared));
  }

  /** The base is on the engine already, so a build pulls nothing and is given no login. */
  built({ kind, base, args = {}, files = [] }: Build, watcher: Watcher): Promise<EngineImage> {
    const dockerfile = `${kind}.Dockerfile`;
    const context = [dockerfile, ...files].map(
      (name) => [name, readFileSync(packageFile(`docker/${name}`), 'utf8')] as const,
    );
    const name = derivedName(kind, [context, base.id, args]);
    return this.ensure(name, watcher, async ({ signal, onProgress }) => {
      onProgress(`Building the ${kind} image on ${base.name}; this happens once`);
      const archive = pack();
      for (const [file, content] of context) archive.entry({ name: file }, content);
      archive.finalize();

      let lastLines: string[] = [];
      try {
        const output = await this.#engine.docker.buildImage(Readable.from(archive), {
          t: name,
          dockerfile,
          buildargs: { BASE: base.name, ...args, ...proxyArgs(this.#engine) },
          forcerm: true,
          abortSignal: signal,
          ...((await hasBridge(this.#engine.docker)) ? {} : { networkmode: 'host' }),
        });
        await followOutput(output, signal, (line) => {
          lastLines = [...lastLines, line].slice(-FAILURE_LINES);
          onProgress(line);
        });
      } catch (cause) {
        throw new ImageError(
          `Could not build the ${kind} image on ${base.name}. It must be based on Debian or Ubuntu, every ` +
            'package must exist there, and the engine must reach its package mirror.\n' +
            [...lastLines, reasonOf(cause).slice(-300)].join('\n'),
          { cause },
        );
      }
    });
  }
}

/** The build arguments for the operator's proxy. Docker keeps these out of the image and its history. */
function proxyArgs({ settings: { upstreamProxy, noProxy = [] } }: Engine): Record<string, string> {
  if (!upstreamProxy) return {};
  return { http_proxy: upstreamProxy, https_proxy: upstreamProxy, no_proxy: noProxy.join(',') };
}

async function hasBridge(docker: Docker) {
  const networks = await docker.listNetworks();
  return networks.some(({ Name }) => Name === 'bridge' || Name === 'podman');
}
