import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { chmod, mkdir, readdir, realpath, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { rethrowAsDiskFull } from '../base/disk.ts';
import { makeTempDirectory } from '../base/leftovers.ts';
import { SerialQueue } from '../base/serial-queue.ts';
import { inheritedEnvironment } from '../config/inherited-environment.ts';
import type { ServerConnector } from './command-server.ts';
import { watchingDisk } from './full-disk.ts';
import type { Sandbox, SandboxProvider, SandboxSpec } from './sandbox.ts';
import { encodeRequest } from './server-protocol.ts';
import { Shell, queuedCalls } from './shell.ts';
import { sandboxVariables, type Variables } from './variables.ts';

const INHERITED = [
  ...['PATH', 'USER', 'LOGNAME', 'TMPDIR', 'TZ', 'LANG', 'LANGUAGE', 'LC_ALL', 'LC_CTYPE'],
  ...['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'SSL_CERT_DIR', 'REQUESTS_CA_BUNDLE', 'CURL_CA_BUNDLE'],
  ...['GIT_SSL_CAINFO', 'PIP_CERT', 'CARGO_HTTP_CAINFO'],
  ...['PYENV_ROOT', 'PYENV_VERSION', 'RUSTUP_HOME', 'RUSTUP_TOOLCHAIN', 'GOROOT', 'JAVA_HOME', 'NVM_DIR'],
  ...['VOLTA_HOME', 'ASDF_DIR', 'ASDF_DATA_DIR', 'MISE_DATA_DIR', 'RBENV_ROOT', 'SDKROOT', 'DEVELOPER_DIR'],
];

/** Toolchain managers look for these under HOME, which a sandbox moves. */
const MANAGER_HOMES = {
  PYENV_ROOT: '.pyenv',
  RUSTUP_HOME: '.rustup',
  VOLTA_HOME: '.volta',
  ASDF_DATA_DIR: '.asdf',
  RBENV_ROOT: '.rbenv',
};

/** The server keeps its own list of process groups, to end them if the worker dies. */
const PRELUDE = `
groups=
track() {
  local group alive=
  for group in $groups; do kill -0 -- "-$group" && alive="$alive $group"; done
  groups="$alive $1"
}
kill_all() { local group; for group in $groups; do kill -KILL -- "-$group"; done; }
make_room() { :; }
count_oom_kills() { oom_kills=0; }`;

/** Sandboxes that are temporary directories on this machine, with no isolation at all. */
export function createHostProvider(): SandboxProvider {
  return {
    kind: 'host',
    runSlots: undefined,
    ensureImage: () => Promise.resolve({ name: 'host', id: 'host' }),
    open: async (spec) =>
      watchingDisk(await openHostSandbox(spec).catch(rethrowAsDiskFull('temporary')), 'temporary'),
    sweep: () => Promise.resolve(0),
  };
}

async function openHostSandbox(spec: SandboxSpec): Promise<Sandbox> {
  spec.signal?.throwIfAborted();
  const root = await realpath(await makeTempDirectory('sandbox'));
  const paths = { work: join(root, 'repo'), home: join(root, 'home'), harness: join(root, 'harness') };
  await Promise.all(Object.values(paths).map((path) => mkdir(path)));

  const inherited = { ...managerHomes(), ...inheritedEnvironment(INHERITED) };
  const connector = hostConnector(root, inherited);
  const shell = new Shell(connector, paths, sandboxVariables(inherited, { HOME: paths.home }, spec.env));
  let closing: Promise<void> | undefined;
  const close = () => {
    shell.close();
    connector.killAll();
    return (closing ??= removeTree(root));
  };

  try {
    await shell.start();
  } catch (error) {
    await close();
    throw error;
  }
  return {
    paths,
    ...queuedCalls(shell, new SerialQueue()),
    takeNetworkLog: () => ({ reached: [], refused: [] }),
    close,
  };
}

function managerHomes(): Variables {
  const homes = Object.entries(MANAGER_HOMES).map(
    ([name, folder]) => [name, join(homedir(), folder)] as const,
  );
  return Object.fromEntries(homes.filter(([, path]) => existsSync(path)));
}

function hostConnector(cwd: string, inherited: Variables): ServerConnector & { killAll(): void } {
  const groups = new Set<number>();
  const killAll = () => {
    for (const group of groups) signalGroup(group, 'SIGKILL');
    groups.clear();
  };
  return {
    prelude: PRELUDE,
    killAll,
    connect({ argv: [program, ...args], env }, listeners) {
      killAll();
      // Bash reads ~/.bashrc when its input is a socket, as Node's pipes are. Detached, it has no terminal.
      const server = spawn(program, ['--norc', ...args], {
        cwd,
        env: { ...inherited, ...env },
        detached: true,
      });
      if (server.pid !== undefined) groups.add(server.pid);
      server.stdout.on('data', listeners.stdout);
      server.stderr.on('data', listeners.stderr);
      server.stdin.on('error', listeners.end);
      server.on('exit', listeners.end).on('error', (error) => {
        listeners.stderr(Buffer.from(`Install bash and put it on PATH (${error.message}).`));
        listeners.end();
      });
      return Promise.resolve({
        input: server.stdin,
        onProcessGroup(id) {
          // Groups that have ended are forgotten, since another process may be given their id.
          for (const group of groups) if (!signalGroup(group, 0)) groups.delete(group);
          groups.add(id);
          server.stdin.write(encodeRequest(`track ${id}`));
        },
        destroy: () => server.stdio.forEach((stream) => stream?.destroy()),
      });
    },
  };
}

function signalGroup(group: number, signal: NodeJS.Signals | 0) {
  try {
    return process.kill(-group, signal);
  } catch {
    return false;
  }
}

async function removeTree(root: string) {
  const remove = () => rm(root, { recursive: true, force: true, maxRetries: 3 });
  // Go leaves its module cache read-only.
  await remove().catch(() => makeWritable(root).then(remove));
}

async function makeWritable(directory: string) {
  await chmod(directory, 0o700);
  for (const entry of await readdir(directory, { withFileTypes: true })) {
    if (entry.isDirectory()) await makeWritable(join(directory, entry.name));
  }
}
