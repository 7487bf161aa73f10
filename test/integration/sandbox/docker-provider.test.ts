import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { THIS_PROCESS } from '../../../src/base/this-process.ts';
import { LABELS } from '../../../src/sandbox/docker/labels.ts';
import { pruneImages } from '../../../src/sandbox/docker/prune-images.ts';
import { connectTestDocker, describeDocker, dockerClient } from '../../support/docker.ts';
import { tempDirectory } from '../../support/temp.ts';
import { PATIENT } from './contract.ts';
import { buildTestImage, containersOf, openSandbox } from './docker-fixtures.ts';

test('an engine that is not there is named, with the remedy', async () => {
  const host = `unix://${join(tempDirectory(), 'absent.sock')}`;
  await expect(connectTestDocker({ host })).rejects.toThrow(/absent\.sock.*Start Docker/);
});

describeDocker('the Docker provider', () => {
  test("keeps an image's variables, ignores its user and entry point, and adopts its files", async () => {
    const image = await buildTestImage(
      'RUN mkdir /testbed && touch /testbed/old\nENV PATH=/opt/x:$PATH\nUSER daemon\nENTRYPOINT ["false"]',
    );
    const { sandbox } = await openSandbox({ image, workdir: '/testbed' });
    const { output } = await sandbox.run('test -O old && echo $PATH', PATIENT);
    expect(output).toContain('/home/fixwright/.local/bin:/opt/x:');
    await sandbox.close();
  });

  test('a snapshot keeps files and labels, but no variable or input', async () => {
    const { sandbox, provider, instance } = await openSandbox({ env: { TOKEN: 's3cret' } });
    const name = `fixwright-test:${instance}`;
    await sandbox.script('echo saved >file', { ...PATIENT, input: Buffer.from('s3cret'), maxBytes: 0 });
    await sandbox.snapshot!(name, { key: 'value' });
    await sandbox.close();
    expect(await provider.snapshots!.list()).toMatchObject([{ name, labels: { key: 'value' } }]);
    expect(JSON.stringify(await dockerClient().getImage(name).inspect())).not.toContain('s3cret');

    const warm = await provider.open({ image: name, network: { kind: 'none' } });
    const { output } = await warm.run(`cat file; grep -r s3cret ${warm.paths.harness}`, PATIENT);
    expect(output).toBe('saved\n');
    expect(await provider.snapshots!.remove(name)).toBe(false);
    await warm.close();
    expect(await provider.snapshots!.remove(name)).toBe(true);
  });

  test('prunes old images, except those that another is built on', async () => {
    const docker = dockerClient();
    const repo = `fixwright-test-${randomBytes(6).toString('hex')}`;
    const prune = (builtBeforeMs: number) => pruneImages(docker, { repositories: [repo], builtBeforeMs });
    const built = await buildTestImage(`RUN touch /${repo}`);
    await docker.getImage(built).tag({ repo, tag: 'base' });
    await docker.getImage(built).remove();
    const child = await buildTestImage('RUN touch /child', `${repo}:base`);
    expect(await prune(Infinity)).toEqual([]);

    await docker.getImage(child).tag({ repo, tag: 'child' });
    await docker.getImage(child).remove();
    expect(await prune(0)).toEqual([]);
    expect(await prune(Infinity)).toEqual([`${repo}:child`, `${repo}:base`]);
  });

  test('names a bad image or package', async () => {
    const provider = await connectTestDocker();
    await expect(provider.ensureImage({ named: 'Not/Valid:A:B' }, {})).rejects.toThrow('Not/Valid:A:B');
    await expect(provider.ensureImage({ packages: ['a; b'] }, {})).rejects.toThrow('"a; b" is not a Debian');
  });

  test('an image that cannot be pulled is an error if named, and replaced if only a toolchain', async () => {
    let requests = 0;
    const registry = createServer((_, response) => response.writeHead(404).end(String(++requests)));
    await once(registry.listen(0, '127.0.0.1').unref(), 'listening');
    const name = `127.0.0.1:${(registry.address() as AddressInfo).port}/absent:1`;
    const provider = await connectTestDocker();
    await expect(provider.ensureImage({ named: name }, {})).rejects.toThrow(`${name} is absent`);

    const fallback = await provider.ensureImage({ base: name }, {});
    expect(fallback).toEqual({
      ...(await provider.ensureImage({}, {})),
      substitution: expect.stringContaining(name),
    });
    const requestsSoFar = requests;
    await provider.ensureImage({ base: name }, {});
    expect(requests).toBe(requestsSoFar);
    registry.close();
  });

  test("waits for a service's port, and shows the log of one that exits", async () => {
    const image = await buildTestImage('CMD ["bash", "-c", "eval $START"]');
    const serve = { image, env: { START: 'sleep 0.5; git daemon --port=5432' }, port: 5432 };
    const { sandbox } = await openSandbox({ services: { db: serve } });
    expect(await sandbox.run(': </dev/tcp/127.0.0.1/5432', PATIENT)).toMatchObject({ exitCode: 0 });
    await sandbox.close();

    const broken = { ...serve, env: { START: 'echo no password; exit 3' } };
    await expect(openSandbox({ services: { db: broken } })).rejects.toThrow(/"db".*status 3.*no password/s);
  });

  test('gives a service its command and host names, and waits for its `ready` command', async () => {
    const image = await buildTestImage('CMD ["false"]');
    const command = `bash -c "sleep 0.5; git daemon --port=6380 & until : </dev/tcp/localhost/6380; do sleep 0.1; done; touch /ready; wait"`;
    const cache = { image, env: {}, command, ready: 'test -f /ready', aliases: ['cache.internal'] };
    const { sandbox } = await openSandbox({ services: { cache } });
    const connect = ': </dev/tcp/cache/6380 && : </dev/tcp/cache.internal/6380';
    expect(await sandbox.run(connect, PATIENT)).toMatchObject({ exitCode: 0 });
    await sandbox.close();
  });

  test('names a service whose image cannot be had', async () => {
    const mail = { image: 'Not An Image', env: {} };
    await expect(openSandbox({ services: { mail } })).rejects.toThrow(/"mail" cannot start.*Not An Image/);
  });

  test("sweeps a dead process's containers, and no others", async () => {
    const { sandbox, provider, instance } = await openSandbox();
    const owner = `${THIS_PROCESS.machine} ${spawnSync('true').pid} 0`;
    const Labels = { [LABELS.instance]: instance, [LABELS.owner]: owner };
    await dockerClient().createContainer({ Image: 'debian:bookworm-slim', Cmd: ['true'], Labels });

    expect(await (await connectTestDocker()).sweep()).toBe(0);
    expect(await provider.sweep()).toBe(1);
    expect(await containersOf(instance)).toHaveLength(1);
    expect(await sandbox.run('true', PATIENT)).toMatchObject({ exitCode: 0 });
    await sandbox.close();
  });
});
