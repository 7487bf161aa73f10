import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { ISSUE_BODY, program, PROJECT_FILES } from '../../../benchmarks/chaos/project.ts';
import { remainingMs } from '../../../src/agent/budget.ts';
import { defaultRepoConfig } from '../../../src/config/repo-config.ts';
import { ensureMirrorDirectory, mirrorDirectory } from '../../../src/git/mirror-directory.ts';
import { runLink } from '../../../src/web/viewer.ts';
import { useApp, type TestApp } from '../../support/app.ts';
import { describeDocker, dockerClient, dockerSettings } from '../../support/docker.ts';
import type { RepositoryDriver } from '../../support/github/stand-in.ts';
import type { Responder } from '../../support/model/server.ts';
import { describeWithPostgres, queryOnce } from '../../support/postgres.ts';
import { tempDirectory } from '../../support/temp.ts';

let projects = 0;
async function labelled(app: TestApp, answer: Responder = program) {
  const repository = app.github.createRepository({ name: `sums-${++projects}`, files: PROJECT_FILES });
  await repository.openIssue({ title: 'Sums lose their carry', body: ISSUE_BODY });
  app.answerWith(answer);
  await repository.label(1, 'agent');
  return repository;
}
const commentsOn = (repository: RepositoryDriver) => repository.botComments().map(({ body }) => body);
const saying = (...words: string[]) => words.map((some) => expect.stringContaining(some));

describeWithPostgres('trouble that outlasts a request', () => {
  const app = useApp();
  const sql = (text: string, ...values: unknown[]) => queryOnce(app.databaseUrl!, text, values);
  const runOf = async (repository: RepositoryDriver) =>
    (await app.running.store.findRun(String(repository.id), 1))!;

  /** Moves the run's log and jobs into the past, and lets the App do what has come due. */
  async function pass(hours: number, repository: RepositoryDriver) {
    const runId = await runOf(repository);
    const events = (await app.events(repository)).map((event) => ({
      ...event,
      at: new Date(Date.parse(event.at) - hours * 3_600_000).toISOString(),
    }));
    await sql(
      `UPDATE fixwright.events SET body = moved::text FROM json_array_elements($2) AS moved
       WHERE run_id = $1 AND seq = (moved ->> 'seq')::integer`,
      runId,
      JSON.stringify(events),
    );
    await sql(
      `UPDATE pgboss.job SET start_after = now() WHERE singleton_key = $1 AND state = 'created'`,
      runId,
    );
    await app.settle();
  }

  /** The model takes two steps, then asks for an hour's peace until `isDown` is cleared. */
  async function stalledByTheModel() {
    const model = { isDown: true };
    const repository = await labelled(app, (request) =>
      model.isDown && app.model.requests.length > 2
        ? { status: 503, error: { message: 'Down for repairs.' }, headers: { 'retry-after': '3600' } }
        : program(request),
    );
    await app.settle();
    return { model, repository };
  }

  test("hours without the model are shown, and cost no attempt, no slot and none of the round's time", async () => {
    const { model, repository } = await stalledByTheModel();
    expect(commentsOn(repository)).toEqual(saying('Waiting for the model, which is not available.'));
    const page = await fetch(await runLink(app.running.store, app.running.url!, await runOf(repository)));
    expect(await page.text()).toMatch(/data-state="outage"[^]*Waiting for the model/);
    expect(await app.running.store.statuses.jobOf(await runOf(repository))).toEqual({
      kind: 'failed',
      fault: { service: 'the model' },
    });
    expect(app.logLines.join()).toMatch(/Waiting 3600 s for the model .*Down for repairs/);

    const writes = () =>
      app.github.traffic.filter(({ path, method }) => method !== 'GET' && path.includes('/comments')).length;
    await pass(1, repository);
    const before = writes();
    for (let tries = 0; tries < 6; tries++) await pass(1, repository);
    expect([app.model.requests.length, writes()]).toEqual([10, before]);
    model.isDown = false;
    await pass(1, repository);

    expect(commentsOn(repository)).toEqual(saying('Opened #2'));
    expect(app.prompt.match(/You are in a new sandbox/g)).toHaveLength(1);
    const [round] = (await app.run(repository)).rounds;
    expect(round!.activeMs).toBeLessThan(3_600_000);
    expect(remainingMs(round!, defaultRepoConfig().limits)).toBeGreaterThan(0);
  });

  test('an outage of over a day ends the round with a comment', async () => {
    const { repository } = await stalledByTheModel();
    await pass(25, repository);
    expect(commentsOn(repository)).toEqual([
      expect.stringMatching(/I waited 24 hours for the model[^]*Down for repairs[^]*\/agent retry/),
    ]);
  });

  test('requests that come during an outage share one retry, and the run counts as waiting', async () => {
    const before = (await app.running.store.runQueue.count()).retrying;
    const { repository } = await stalledByTheModel();
    for (const name of ['a', 'b']) {
      await repository.comment(1, `/agent Mind ${name} too.`);
      await app.settle();
    }
    const waiting = `SELECT id FROM pgboss.job WHERE singleton_key = $1 AND state = 'created'`;
    expect(await sql(waiting, await runOf(repository))).toHaveLength(1);
    expect((await app.running.store.runQueue.count()).retrying).toBe(before + 1);
  });

  test('a run that is waiting can be stopped', async () => {
    const { repository } = await stalledByTheModel();
    await repository.comment(1, '/agent stop');
    await app.settle();
    expect(commentsOn(repository)).toEqual(saying('asked me to stop'));
  });

  test('while GitHub takes no comment either, a finished patch is kept past the day', async () => {
    const limit = { status: 403, headers: { 'retry-after': '3000' }, times: Infinity };
    app.github.faults.intercept({ method: 'POST', path: '/git/trees' }, () => {
      for (const method of ['GET', 'POST', 'PATCH'])
        app.github.faults.fail({ method, path: /\/repos\//, ...limit });
    });
    const repository = await labelled(app);
    await app.settle();
    await pass(25, repository);
    expect(repository.pulls()).toEqual([]);

    app.github.faults.clear();
    app.script();
    await pass(1, repository);
    expect(commentsOn(repository)).toEqual(saying('Opened #2'));
  });

  test('a fetch that the server fails is an outage', async () => {
    app.github.faults.fail({ method: 'GET', path: '/info/refs', status: 503, times: 2 });
    const repository = await labelled(app);
    await app.github.waitFor(() => commentsOn(repository)[0]?.includes('Opened #2'));
    await app.settle();
    expect(await app.events(repository)).toContainEqual(expect.objectContaining({ service: 'GitHub' }));
  });

  test('a round that always crashes ends with a comment', async () => {
    app.github.faults.fail({ method: 'GET', path: '/info/refs', status: 418, times: Infinity });
    const repository = await labelled(app);
    await app.settle();
    expect(commentsOn(repository)).toEqual(saying('Fixwright itself failed'));
    expect(app.errors).toHaveLength(5);
    app.logLines.length = 0;
  });

  test('a run whose repository answers 404 says so, and is not shown as working', async () => {
    app.github.faults.fail({ method: 'GET', path: /\/repos\/[^/]+\/[^/]+$/, status: 404, times: Infinity });
    const repository = await labelled(app);
    await app.settle();
    app.github.faults.clear();
    const page = await fetch(await runLink(app.running.store, app.running.url!, await runOf(repository)));
    expect(await page.text()).toMatch(/data-state="interrupted"[^]*>no access to the repository</);
    app.logLines.length = 0;
  });

  test("a crash shows the server's paths to the operator alone", async () => {
    const repository = app.github.createRepository({ name: 'blocked', files: PROJECT_FILES });
    const mirror = mirrorDirectory(app.dataDir, `${new URL(repository.cloneUrl).host}/${repository.id}`);
    await ensureMirrorDirectory(mirror);
    mkdirSync(join(mirror, 'FETCH_HEAD'));
    await repository.openIssue({ title: 'Sums lose their carry', body: ISSUE_BODY });
    await app.label(repository);

    const page = await fetch(await runLink(app.running.store, app.running.url!, await runOf(repository)));
    for (const text of [commentsOn(repository).join(), await page.text()]) {
      expect(text).toMatch(/git fetch failed.*\[path\]/);
      expect(text).not.toContain(app.dataDir);
    }
    expect(app.logLines.findLast((line) => line.includes('The round failed'))).toContain(mirror);
    app.logLines.length = 0;
  });

  test('a run that crashes before its round can begin ends with a comment too', async () => {
    const mirrors = join(app.dataDir, 'mirrors');
    rmSync(mirrors, { recursive: true, force: true });
    writeFileSync(mirrors, 'In the way');
    const repository = await labelled(app);
    await app.settle();
    await pass(0, repository);
    rmSync(mirrors);
    mkdirSync(mirrors);
    expect(commentsOn(repository)).toEqual(saying('Fixwright itself failed'));
    expect(commentsOn(repository).join()).not.toContain(app.dataDir);
    expect(app.errors).toHaveLength(7);
    app.logLines.length = 0;
  });

  test.each([
    ['comment', '/issues/1/comments'],
    ['pull request', '/pulls'],
  ])('a worker that loses its lease after looking for a %s does not write one', async (_what, path) => {
    const { faults, traffic } = app.github;
    // The first look at each is by someone else: the intake, and the search for rivals.
    let looks = 0;
    let sent = 0;
    faults.intercept({ method: 'GET', path, when: 'after', times: 2 }, async () => {
      if (++looks < 2) return;
      await sql(
        `UPDATE pgboss.job SET state = 'retry', start_after = 'infinity' WHERE name = 'runs' AND state = 'active'`,
      );
      sent = traffic.length;
    });
    const repository = await labelled(app);
    await app.github.waitFor(() => app.errors.length > 0);
    expect(app.errors).toEqual(saying('has lapsed'));
    app.logLines.length = 0;
    expect(
      traffic.slice(sent).filter(({ method, path }) => method !== 'GET' && path.includes('/repos/')),
    ).toEqual([]);
    expect(repository.pulls()).toEqual([]);
  });
});

describeDocker('an engine that goes away', () => {
  const socketPath = join(tempDirectory(), 'docker.sock');
  const settings = dockerSettings({ host: `unix://${socketPath}` });
  const sockets = new Set<Socket>();
  /** Stands between the App and the engine, which others are using. */
  const cable = createServer({ allowHalfOpen: true }, (near) => {
    const modem = dockerClient().modem as unknown as { socketPath?: string; host: string; port: number };
    const to = modem.socketPath ? { path: modem.socketPath } : { host: modem.host, port: modem.port };
    const far = connect({ ...to, allowHalfOpen: true });
    for (const socket of [near, far]) {
      sockets.add(socket);
      socket.on('error', () => [near, far].forEach((end) => end.destroy()));
    }
    near.pipe(far).pipe(near);
  });
  const plug = () => once(cable.listen(socketPath), 'listening');
  function unplug() {
    cable.close();
    for (const socket of sockets) socket.destroy();
  }
  beforeAll(plug);
  const app = useApp({ sandbox: 'docker', docker: () => settings });
  afterAll(unplug);

  test('in the middle of a round is waited for, and blamed on nobody', async () => {
    const repository = await labelled(app, (request) => {
      if (app.model.requests.length === 3) unplug();
      return program(request);
    });
    const waits = () => app.logLines.filter((line) => /"msg":"Waiting \d+ s for Docker/.test(line)).length;
    await app.github.waitFor(() => waits() >= 2, { timeoutMs: 240_000 });
    expect(commentsOn(repository)).toEqual(saying('Waiting for Docker'));
    expect(app.model.requests).toHaveLength(3);

    await plug();
    await app.github.waitFor(() => commentsOn(repository)[0]?.includes('Opened #2'), { timeoutMs: 240_000 });
    await app.settle();
    expect(commentsOn(repository)).toHaveLength(1);
  });
});
