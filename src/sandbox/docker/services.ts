import { setTimeout as sleep } from 'node:timers/promises';
import type Docker from 'dockerode';
import { deferred, unlessAborted, within } from '../../base/deferred.ts';
import { shellWords } from '../../base/shell.ts';
import type { ServiceConfig } from '../../config/repo-config.ts';
import { ImageError, ServiceError, type SandboxSpec } from '../sandbox.ts';
import type { Shell } from '../shell.ts';
import { createContainer, KEPT_LOG, readLog } from './containers.ts';
import { engineStatusOf, reasonOf, type Engine } from './engine.ts';
import type { ImageStore } from './image-store.ts';
import { startExec } from './streams.ts';

const READY_TIMEOUT_MS = 120_000;
const READY_COMMAND_TIMEOUT_MS = 20_000;
const READY_COMMAND_PAUSE_MS = 200;
/** The shell's codes for a program that the image lacks. Waiting would not make it appear. */
const CANNOT_RUN = [126, 127];

/** Database images start as root, take their data directory and then become a user of their own. */
const CAPABILITIES = ['CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'SETUID', 'SETGID', 'KILL', 'NET_BIND_SERVICE'];

const AWAIT_PORT = `
for _ in {1..10}; do
  if (: <>"/dev/tcp/127.0.0.1/$1") || (: <>"/dev/tcp/::1/$1"); then exit 0; fi
  sleep 0.05
done
exit 1`;

/** Throws `ServiceError` for a service whose image cannot be had. */
export async function pullServices(images: ImageStore, spec: SandboxSpec): Promise<void> {
  const pulls = Object.entries(spec.services ?? {}).map(([name, service]) =>
    images.named(service.image, spec).catch((cause: unknown) => {
      if (!(cause instanceof ImageError)) throw cause;
      throw new ServiceError(name, `The service "${name}" cannot start. ${cause.message}`, { cause });
    }),
  );
  await Promise.all(pulls);
}

export function createService(
  engine: Engine,
  sandboxId: string,
  service: ServiceConfig,
): Promise<Docker.Container> {
  return createContainer(engine, 'service', {
    Image: service.image,
    Cmd: service.command ? shellWords(service.command) : undefined,
    Env: Object.entries(service.env).map(([name, value]) => `${name}=${value}`),
    HostConfig: { NetworkMode: `container:${sandboxId}`, CapAdd: CAPABILITIES, LogConfig: KEPT_LOG },
  });
}

export interface CreatedService {
  name: string;
  service: ServiceConfig;
  container: Docker.Container;
}

export async function startService({ name, service, container }: CreatedService): Promise<void> {
  await container.start().catch((cause: unknown) => {
    throw new ServiceError(
      name,
      `The service "${name}" (${service.image}) did not start: ${reasonOf(cause)}`,
      {
        cause,
      },
    );
  });
}

/** Probes from inside the sandbox, the only place where the port can be seen. */
export async function awaitService(
  engine: Engine,
  { name, service: { image, port, ready }, container }: CreatedService,
  shell: Shell,
  signal: AbortSignal | undefined,
): Promise<void> {
  const deadlineMs = Date.now() + READY_TIMEOUT_MS;
  const probe = { args: [String(port)], timeoutMs: READY_TIMEOUT_MS, maxBytes: 0, signal };
  const failure = async (what: string) =>
    new ServiceError(
      name,
      `The service "${name}" (${image}) ${what}. Check services.${name} against its log:\n${await readLog(container)}`,
    );

  for (;;) {
    const listening = port === undefined || (await shell.script(AWAIT_PORT, probe)).exitCode === 0;
    const isReady = listening && (!ready || (await unlessAborted(passes(engine, container, ready), signal)));
    const { State } = await container.inspect();
    if (!State.Running) throw await failure(`exited with status ${State.ExitCode}`);
    if (isReady) return;
    if (Date.now() > deadlineMs) {
      const awaited = listening ? `pass \`${ready}\`` : `open port ${port}`;
      throw await failure(`did not ${awaited} in ${READY_TIMEOUT_MS / 1000} s`);
    }
    if (listening) await sleep(READY_COMMAND_PAUSE_MS);
  }
}

/** Runs a service's `ready` command once. */
async function passes({ docker }: Engine, container: Docker.Container, command: string): Promise<boolean> {
  try {
    const exec = await container.exec({ Cmd: ['sh', '-c', command], AttachStdout: true, AttachStderr: true });
    const ended = deferred<boolean>();
    const ignore = () => undefined;
    const listeners = { stdout: ignore, stderr: ignore, end: () => ended.resolve(true) };
    const stream = await startExec(docker, exec.id, listeners);
    await within(READY_COMMAND_TIMEOUT_MS, ended.promise, false);
    stream.destroy();
    const { ExitCode } = await exec.inspect();
    return ExitCode !== null && [0, ...CANNOT_RUN].includes(ExitCode);
  } catch (error) {
    // The engine refuses a command in a container that has exited, which the caller reports with the log.
    if (engineStatusOf(error) === undefined) throw error;
    return false;
  }
}
