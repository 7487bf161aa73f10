import { posix } from 'node:path';
import type { Duplex } from 'node:stream';
import type Docker from 'dockerode';
import { unlessAborted } from '../../base/deferred.ts';
import { ConfigError } from '../../base/errors.ts';
import { SerialQueue } from '../../base/serial-queue.ts';
import { NAME_SERVER } from '../network/client-settings.ts';
import type { Sandbox, SandboxSpec } from '../sandbox.ts';
import { Shell, queuedCalls } from '../shell.ts';
import { sandboxVariables } from '../variables.ts';
import { containerConnector } from './container-connector.ts';
import { commitContainer, createContainer, HELD_OPEN, removeContainer } from './containers.ts';
import type { Engine } from './engine.ts';
import type { EngineImage, ImageStore } from './image-store.ts';
import { LABELS } from './labels.ts';
import { preparedImage } from './prepared-image.ts';
import { SandboxNetwork } from './sandbox-network.ts';
import { awaitService, createService, pullServices, startService, type CreatedService } from './services.ts';
import { attach } from './streams.ts';

const HOSTNAME = 'sandbox';
const HOME = '/home/fixwright';
const HARNESS = '/var/lib/fixwright';
const SHARED_MEMORY_BYTES = 512 * 1024 * 1024;

export async function openDockerSandbox(
  engine: Engine,
  images: ImageStore,
  spec: SandboxSpec,
): Promise<Required<Sandbox>> {
  const { signal } = spec;
  signal?.throwIfAborted();
  const paths = { work: workdirOf(spec), home: HOME, harness: HARNESS };
  const wantedServices = Object.entries(spec.services ?? {});
  const [image] = await Promise.all([
    preparedImage(engine, images, spec.image, paths, spec),
    pullServices(images, spec),
  ]);

  const serviceNames = wantedServices.flatMap(([name, { aliases = [] }]) => [name, ...aliases]);
  const cpuCount = Math.min(engine.cpuCount, spec.cpus ?? Infinity);
  const container = await createSandboxContainer({ ...engine, cpuCount }, image, serviceNames);
  const network = new SandboxNetwork(engine, images, container.id, spec);
  const provided = { HOME, USER: 'fixwright', LOGNAME: 'fixwright', ...network.variables };
  const variables = sandboxVariables(image.env, provided, spec.env);
  const shell = new Shell(containerConnector(engine, container), paths, variables);
  const services: CreatedService[] = [];
  let heldInput: Duplex | undefined;

  async function tearDown() {
    shell.close();
    try {
      // Podman refuses to remove a container while others share its network.
      await Promise.all([network.close(), ...services.map((service) => removeContainer(service.container))]);
      await removeContainer(container);
    } finally {
      heldInput?.destroy();
    }
  }

  try {
    const ignore = () => undefined;
    heldInput = await attach(engine.docker, container.id, { stdout: ignore, stderr: ignore, end: ignore });
    await container.start();
    await shell.start();
    network.warmUp();
    for (const [name, service] of wantedServices) {
      spec.onProgress?.(`Starting the service ${name}`);
      services.push({ name, service, container: await createService(engine, container.id, service) });
    }
    await Promise.all(services.map(startService));
    for (const service of services) await awaitService(engine, service, shell, signal);
    signal?.throwIfAborted();
  } catch (error) {
    await tearDown().catch(() => undefined);
    throw error;
  }

  const calls = new SerialQueue();
  const inTurn = queuedCalls(shell, calls);
  let closing: Promise<void> | undefined;
  return {
    paths,
    ...inTurn,
    run: (command, options) =>
      calls.run(async () => {
        await network.installTrust(shell);
        await unlessAborted(network.ready(), options.signal);
        return shell.run(command, options);
      }, options.signal),
    takeNetworkLog: () => network.takeLog(),
    snapshot: (name, labels) =>
      calls.run(async () => {
        await shell.forget();
        await commitContainer(engine, container, name, {
          ...labels,
          [LABELS.snapshotOf]: engine.settings.instance,
        });
      }),
    close: () => (closing ??= tearDown()),
  };
}

/**
 * The main process only waits for its input to end. It belongs to another user than the commands do, so that
 * nothing they kill takes the container down.
 */
function createSandboxContainer(
  engine: Engine,
  image: EngineImage,
  serviceNames: string[],
): Promise<Docker.Container> {
  return createContainer(engine, 'sandbox', {
    ...HELD_OPEN,
    Image: image.id,
    User: '65534:65534',
    Hostname: HOSTNAME,
    WorkingDir: '/',
    Entrypoint: ['bash', '-c'],
    Cmd: ['read -r _'],
    HostConfig: {
      AutoRemove: true,
      ShmSize: SHARED_MEMORY_BYTES,
      ExtraHosts: [HOSTNAME, ...serviceNames].map((name) => `${name}:127.0.0.1`),
      Dns: [NAME_SERVER],
      // No search domains: each would turn one refused name into several.
      DnsSearch: ['.'],
      // The relay listens on ports 53, 80 and 443 without privileges. Docker allows that anyway, Podman does not.
      Sysctls: { 'net.ipv4.ip_unprivileged_port_start': '0' },
    },
  });
}

function workdirOf({ workdir = '/repo' }: SandboxSpec) {
  const path = posix.resolve('/', workdir);
  const reserved =
    /^\/(?:(?:proc|sys|dev)(?:\/|$)|(?:bin|sbin|lib|etc|usr|tmp)?$)/.test(path) ||
    [HOME, HARNESS].some((own) => `${own}/`.startsWith(`${path}/`));
  if (workdir.startsWith('/') && !reserved) return path;
  throw new ConfigError(
    `workdir is "${workdir}". Give the repository an absolute path of its own, like /repo.`,
  );
}
