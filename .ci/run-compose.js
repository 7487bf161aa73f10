// Follows docs/usage/setup.md with docker/compose.yaml and the given image, against the stand-ins for GitHub and the model.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import '../benchmarks/register.js';
import { readSample } from '../dist/demo/sample.js';

// Imported late, since the hook that loads them has to be registered first.
const { startGitHub } = await import('../test/support/github/stand-in.ts');
const { inOrder, startModelServer } = await import('../test/support/model/server.ts');

const PATIENCE = { timeoutMs: 240_000 };
const [image] = process.argv.slice(2);
const socket = process.env.DOCKER_HOST.replace('unix://', '');
const project = `fixwright-ci-${process.pid}`;

const sample = await readSample();
const github = await startGitHub();
const doctorsReply = { calls: [{ name: 'bash', args: { command: 'echo ready' } }] };
const model = await startModelServer(inOrder([...sample.transcript, ...Array(3).fill(doctorsReply)]));
const [webPort, databasePort] = await Promise.all([freePort(), freePort()]);
const url = `http://127.0.0.1:${webPort}`;

// A copy, so that a developer's own docker/.env is neither read nor written.
const folder = mkdtempSync(join(tmpdir(), 'fixwright-compose-'));
copyFileSync('docker/compose.yaml', join(folder, 'compose.yaml'));
copyFileSync('.ci/compose.override.yaml', join(folder, 'compose.override.yaml'));
const settings = {
  COMPOSE_PROJECT_NAME: project,
  FIXWRIGHT_IMAGE: image,
  FIXWRIGHT_INSTANCE: project,
  POSTGRES_PASSWORD: randomBytes(24).toString('hex'),
  DOCKER_SOCKET: socket,
  DOCKER_GID: statSync(socket).gid,
  WEB_PORT: webPort,
  PGPORT: databasePort,
  GHE_HOST: github.env.GHE_HOST,
  GHE_PROTOCOL: 'http',
  OPENAI_BASE_URL: model.url,
  FIXWRIGHT_MODEL: 'gpt-5.4',
};

const run = async (file, args) =>
  (await promisify(execFile)(file, args, { cwd: folder, timeout: 300_000 })).stdout.trim();
const compose = (...args) => run('docker-compose', args);
const say = (text) => console.log(`${Math.round(performance.now() / 1000)} s: ${text}`);

function writeSettings(values) {
  writeFileSync(
    join(folder, '.env'),
    Object.entries(values)
      .map(([name, value]) => `${name}=${value}\n`)
      .join(''),
  );
}

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  probe.close();
  return port;
}

async function validate() {
  writeSettings({ ...settings, POSTGRES_PASSWORD: '' });
  await assert.rejects(compose('--file', 'compose.yaml', 'config'), /Put a password/);
  writeSettings(settings);
  await compose('--file', 'compose.yaml', 'config');
  say('The Compose file is valid, and has no default password');
}

async function register() {
  const name = `${project}-register`;
  const child = spawn('docker-compose', ['run', '--rm', '--service-ports', '--name', name, 'register'], {
    cwd: folder,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const exited = once(child, 'exit');
  let printed = '';
  child.stderr.on('data', (chunk) => (printed += chunk));
  const [, key] = await github.waitFor(() => {
    assert.equal(child.exitCode, null, printed);
    return /\/setup\?key=(\w+)/.exec(printed);
  }, PATIENCE);
  const page = await fetch(`${url}/setup/done?state=${key}&code=${github.createManifestCode()}`);
  assert.match(await page.text(), /installations\/new/);
  await run('docker', ['kill', '--signal', 'INT', name]);
  assert.equal((await exited)[0], 0, printed);
  say('Registered');
}

async function fixAnIssue() {
  github.webhookUrl = `${url}/api/github/webhooks`;
  const files = { ...sample.files, '.github/fixwright.yml': 'review: false\n' };
  const repository = github.createRepository({ files, installed: false });
  const [missed] = await github.install(repository);
  assert.equal(missed.status, null);

  await compose('up', '--detach', '--no-build');
  await github.waitFor(() => repository.labels().some(({ name }) => name === 'agent'), PATIENCE);
  say('The installation, missed while nothing ran, was fetched and gave the label');

  await repository.openIssue(sample.issue);
  const { deliveries } = await repository.label(1, 'agent');
  assert.equal(deliveries[0].status, 200);
  const pull = await github.waitFor(() => repository.pulls()[0], PATIENCE);
  assert.match(pull.body, /Proven/i);
  say(`A worker opened a proven pull request: ${pull.title}`);
}

async function inspectAndStop() {
  console.log(await compose('exec', '-T', 'worker', 'fixwright', 'doctor'));
  const ids = (await compose('ps', '--quiet', 'web', 'worker')).split('\n');
  const inspect = async () => JSON.parse(await run('docker', ['inspect', ...ids]));
  async function isHealthy() {
    // Each look starts Docker's client, and the engine checks health only every 15 seconds.
    await sleep(1000);
    return (await inspect()).some(({ State }) => State.Health?.Status === 'healthy');
  }
  await github.waitFor(isHealthy, PATIENCE);
  assert.equal(
    await compose('exec', '-T', 'web', 'sh', '-c', 'id -u; node --version | cut -d . -f 1'),
    '10001\nv24',
  );

  await compose('stop');
  const ends = (await inspect()).map(({ State, RestartCount }) => [State.ExitCode, RestartCount]);
  assert.deepEqual(ends, Array(3).fill([0, 0]));
  say('The web process was healthy, and it and both workers ended cleanly on SIGTERM');
}

try {
  await validate();
  await register();
  await fixAnIssue();
  await inspectAndStop();
} catch (error) {
  console.error(await compose('logs', '--tail', '60').catch(String));
  throw error;
} finally {
  await compose('--profile', 'register', 'down', '--volumes', '--remove-orphans').catch(console.error);
  await Promise.all([github.close(), model.close()]);
  rmSync(folder, { recursive: true });
}
