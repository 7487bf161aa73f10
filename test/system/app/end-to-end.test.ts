// The built command in its own process: real Probot, queue, Docker and git over HTTP.
import { replayByRole } from '../../../src/demo/replay-server.ts';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { selfSignedCertificate } from '../../support/certificate.ts';
import { startCli } from '../../support/cli.ts';
import { freshDataDir } from '../../support/database.ts';
import { connectTestDocker, describeDocker, dockerSettings } from '../../support/docker.ts';
import { startGitHub, type GitHubStandIn } from '../../support/github/stand-in.ts';
import { inOrder, startModelServer, type Responder, type ModelServer } from '../../support/model/server.ts';
import { expectTrafficToMatchSpec } from '../../support/openapi.ts';
import { describeWithPostgres, sharedPostgres } from '../../support/postgres.ts';
import { ADD_TEST, bash, FIX, sample, step, submit } from '../../support/replies.ts';
import { tempDirectory } from '../../support/temp.ts';

const run = promisify(execFile);
const IMAGE_BUILD_MS = 900_000;

describeDocker('serve', () => {
  let github: GitHubStandIn;
  let model: ModelServer;
  let answer: Responder;
  beforeAll(async () => void (await (await connectTestDocker()).ensureImage({}, {})), IMAGE_BUILD_MS);
  beforeEach(
    async () =>
      void ([github, model] = await Promise.all([
        startGitHub(),
        startModelServer((request) => answer(request)),
      ])),
  );
  afterEach(() => Promise.all([github.close(), model.close()]));

  async function serve(env: Record<string, string>) {
    const process = startCli(['serve'], {
      env: { ...github.env, HOST: '127.0.0.1', PORT: '0', OPENAI_BASE_URL: model.url, ...env },
    });
    github.webhookUrl = `${(await process.printed(/listening on (\S+)/))[1]}/api/github/webhooks`;
    return process;
  }

  async function labelledSample(config?: string) {
    const repository = github.createRepository({
      files: { ...sample.files, ...(config && { '.github/fixwright.yml': config }) },
    });
    await repository.openIssue(sample.issue);
    const { deliveries } = await repository.label(1, 'agent');
    expect(deliveries).toMatchObject([{ status: 200 }]);
    return repository;
  }

  async function expectProvenPull(env: Record<string, string>) {
    const nextFor = replayByRole([
      step(bash('id -u; ls /sys/class/net; env')),
      ...sample.transcript,
      ...sample.review,
    ]);
    answer = ({ actions }) => nextFor(actions)!;
    const app = await serve({ FIXWRIGHT_INSTANCE: dockerSettings().instance, ...env });
    const repository = await labelledSample();
    await github.waitFor(() => repository.botComments(1)[0]?.body.includes('Opened #2'), {
      timeoutMs: 270_000,
    });
    app.child.kill('SIGTERM');
    expect((await app.ended).exitCode).toBe(0);

    const { body, head } = repository.pull(2);
    expect(body).toMatch(/Proven[^]*shares add up to the bill[^]*`npm test` in a clean container/);
    expect(body).toContain('2 of 2 tests written without seeing the patch pass; a critic has no objection.');
    const clone = tempDirectory();
    const from = repository.cloneUrlFor('maintainer');
    await run('git', ['clone', '--quiet', '--branch', head.ref, from, clone], {
      env: { ...process.env, GIT_SSL_CAINFO: env.NODE_EXTRA_CA_CERTS },
    });
    expect((await run('node', ['--test', '--test-reporter=tap'], { cwd: clone })).stdout).toMatch(
      /# pass 4\n# fail 0/,
    );

    const inside = model.requests[1]!.messages.at(-1)!.text;
    expect(inside).toMatch(/^[1-9]\d*\nlo\n/);
    expect(inside).not.toMatch(/redacted|PRIVATE_KEY|WEBHOOK_SECRET|OPENAI/);
    await expectTrafficToMatchSpec(github.traffic);
  }

  test('turns a signed webhook into a pull request whose branch passes its tests, with no configuration', async () => {
    await expectProvenPull({ FIXWRIGHT_DATA_DIR: await freshDataDir(), FIXWRIGHT_MODEL_API: 'responses' });
  });

  describeWithPostgres('on a database server', () => {
    test('does the same, over Chat Completions, with an Enterprise Server that has a private authority', async () => {
      const { certFile, ...tls } = selfSignedCertificate();
      await github.close();
      github = await startGitHub({ tls });
      const postgres = sharedPostgres();
      await expectProvenPull({
        DATABASE_URL: await postgres.createDatabase(),
        FIXWRIGHT_MODEL_API: 'chat',
        NODE_EXTRA_CA_CERTS: certFile,
      }).finally(() => postgres.close());
    });
  });

  test('after kill -9 between a call and its result, answers the call, replays nothing and finishes', async () => {
    const env = { FIXWRIGHT_DATA_DIR: await freshDataDir(), FIXWRIGHT_INSTANCE: dockerSettings().instance };
    const slow = step(bash('echo replayed > replayed.txt; sleep 100'));
    answer = inOrder([step(ADD_TEST), step(bash('true')), slow, step(FIX, submit())]);
    const first = await serve(env);
    const repository = await labelledSample('test: node --test\nreview: false');
    await first.printed(/> bash echo replayed/);
    first.child.kill('SIGKILL');
    await first.ended;

    const second = await serve(env);
    await github.waitFor(() => repository.botComments(1)[0]?.body.includes('Opened #2'), {
      timeoutMs: 270_000,
    });
    second.child.kill('SIGTERM');
    await second.ended;
    expect(model.requests).toHaveLength(4);
    expect(model.requests[3]!.messages.slice(-2)).toMatchObject([
      { role: 'result', text: expect.stringContaining('interrupted') },
      { role: 'user' },
    ]);
    expect(repository.pull(2).body).toContain('### Proven');
    expect(repository.readFile('replayed.txt', repository.pull(2).head.sha)).toBeUndefined();
    expect(repository.botComments()).toHaveLength(1);
  });
});
