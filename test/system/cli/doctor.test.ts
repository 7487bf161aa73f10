import { generateKeyPairSync } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkModels } from '../../../src/cli/doctor/check-model.ts';
import { loadSettings } from '../../../src/config/settings.ts';
import { checkApp } from '../../../src/github/setup/check-app.ts';
import { checkDatabase } from '../../../src/store/check-database.ts';
import { cli } from '../../support/cli.ts';
import { startGitHub, type GitHubStandIn } from '../../support/github/stand-in.ts';
import { startModelServer, type ScriptedReply } from '../../support/model/server.ts';
import { expectTrafficToMatchSpec } from '../../support/openapi.ts';
import { describeWithPostgres, queryOnce, sharedPostgres } from '../../support/postgres.ts';
import { bash, step } from '../../support/replies.ts';
import { tempDirectory } from '../../support/temp.ts';

const settingsOf = (env: Record<string, string>) => loadSettings({ envFile: false, env });
const finding = (status: string, message: string | RegExp, remedy?: string) => ({
  status,
  message: expect.stringMatching(message),
  ...(remedy && { remedy: expect.stringContaining(remedy) }),
});

describe('the App', () => {
  const HOOK = 'https://fixwright.example/api/github/webhooks';
  let github: GitHubStandIn;
  const check = (env: Record<string, string> = {}) =>
    checkApp(settingsOf({ ...github.env, FIXWRIGHT_PUBLIC_URL: new URL(HOOK).origin, ...env }));
  const answerOnce = (path: string, body: unknown) =>
    github.faults.fail({ method: 'GET', path, status: 200, body });

  beforeEach(async () => {
    github = await startGitHub({ webhookUrl: HOOK });
    github.createRepository({ empty: true });
  });
  afterEach(async () => {
    await github.close();
    expect(github.traffic.filter(({ method }) => method !== 'GET')).toEqual([]);
    expectTrafficToMatchSpec(github.traffic);
  });

  test('names each permission and event that it lacks, and each installation that is behind', async () => {
    expect(Object.values(await check()).map(({ status }) => status)).toEqual(Array(5).fill('ok'));

    const { permissions, events } = github.app;
    github.installation().approved = { permissions: { ...permissions, checks: 'read' }, events: ['issues'] };
    permissions.contents = 'read';
    github.app.events = events.filter((event) => event !== 'push');
    const page = `${github.url}/organizations/example-org/settings/apps/fixwright/permissions`;
    expect(await check()).toMatchObject({
      permissions: finding('failed', /^Lacks contents: write\.$/, page),
      events: finding('failed', /^Not subscribed to push\.$/, page),
      installations: finding(
        'failed',
        /example-org has yet to approve checks: write, check_run/,
        '/installations/',
      ),
    });

    Object.assign(github.installation(), { approved: undefined, suspended: true });
    expect((await check()).installations).toEqual(finding('failed', 'suspended', 'Unsuspend'));
  });

  test('says whom it serves', async () => {
    github.createRepository({ owner: 'Stranger', empty: true });
    const serving = async (owners: string) =>
      (await check({ FIXWRIGHT_ALLOWED_OWNERS: owners })).installations;
    expect(await serving('')).toEqual(
      finding('warning', 'example-org, and ignores Stranger', 'ALLOWED_OWNERS'),
    );
    expect(await serving('other')).toEqual(finding('failed', 'nobody', 'ALLOWED_OWNERS'));
    expect(await serving('stranger,example-org')).toEqual(finding('ok', 'example-org, Stranger'));
    expect(await serving('*')).toEqual(finding('warning', 'anyone else', 'in place of *'));
    answerOnce('/app/installations', []);
    expect(await serving('')).toEqual(finding('failed', 'installed nowhere', '/installations/new'));
  });

  test('finds what keeps webhooks from arriving', async () => {
    const webhook = async (config: object, latest?: object, env?: Record<string, string>) => {
      answerOnce('/hook/config', { url: HOOK, content_type: 'json', secret: '********', ...config });
      if (latest) answerOnce('/hook/deliveries', [{ delivered_at: '2026-01-01T00:00:00Z', ...latest }]);
      return (await check(env)).webhook;
    };
    const root = { url: 'https://fixwright.example/' };
    expect(await webhook(root)).toEqual(finding('failed', 'listens at /api/github/webhooks', 'webhook URL'));
    expect(await webhook(root, { status_code: 200 })).toEqual(finding('ok', 'took the latest delivery'));
    expect(await webhook({}, { event: 'ping', status_code: 404 })).toEqual(finding('ok', 'no event'));
    expect(await webhook({}, { event: 'ping', status_code: 0 })).toEqual(
      finding('failed', 'failed', 'Start the App'),
    );
    expect(await webhook({ secret: undefined })).toEqual(finding('failed', 'no secret', 'WEBHOOK_SECRET'));
    expect(await webhook({}, { status_code: 400, status: 'Bad' })).toEqual(
      finding('failed', '400', 'secrets'),
    );
    expect(await webhook({}, { status_code: 0, status: 'timed out' })).toEqual(
      finding('failed', 'failed: timed out', 'Start the App'),
    );
    expect(await webhook({}, undefined, { WEBHOOK_SECRET: 'development' })).toEqual(
      finding('warning', 'short', 'openssl'),
    );
    github.faults.fail({ method: 'GET', path: '/hook/deliveries', status: 404 });
    expect(await webhook({})).toEqual(finding('warning', 'no log of deliveries', 'Enterprise Server'));
    expect(await webhook({}, undefined, { FIXWRIGHT_PUBLIC_URL: '' })).toEqual(
      finding('warning', 'will not link', 'FIXWRIGHT_PUBLIC_URL=https://fixwright.example'),
    );
    const relay = { url: 'https://smee.io/channel' };
    expect(await webhook(relay)).toEqual(finding('failed', 'relay', `WEBHOOK_PROXY_URL=${relay.url}`));
    expect(await webhook(relay, undefined, { WEBHOOK_PROXY_URL: relay.url })).toEqual(finding('ok', 'relay'));
    github.webhookUrl = undefined;
    expect((await check()).webhook).toEqual(finding('failed', 'no active webhook', '/api/github/webhooks'));
  });

  test('tells a wrong key from a missing secret and from an outage', async () => {
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    expect(
      await check({ PRIVATE_KEY: privateKey.export({ type: 'pkcs1', format: 'pem' }).toString() }),
    ).toMatchObject({
      credentials: finding('failed', 'does not accept this key', 'APP_ID'),
      permissions: { status: 'skipped' },
    });
    expect((await check({ WEBHOOK_SECRET: '' })).credentials).toEqual(
      finding('failed', 'WEBHOOK_SECRET', 'Correct'),
    );
    github.faults.fail({ method: 'GET', path: '/app', status: 503 });
    expect((await check()).credentials).toEqual(finding('failed', 'Cannot get an answer', 'GHE_HOST'));
    github.faults.fail({ method: 'GET', path: '/app/installations', status: 503 });
    expect(await check()).toMatchObject({ installations: { status: 'failed' }, webhook: { status: 'ok' } });
  });
});

test.each<[string, ScriptedReply, object]>([
  ['a call', step(bash('echo ready')), finding('ok', /gpt-5.4 made a call in .*\$/)],
  ['only text', { text: 'bash("echo ready")' }, finding('failed', 'It said: bash', '--tool-call-parser')],
  ['a wrong call', step({ name: 'bash', args: {} }), finding('failed', 'no valid call', 'FIXWRIGHT_MODEL')],
  [
    'a refusal',
    { status: 401, error: { message: 'Wrong key' } },
    finding('failed', 'Wrong key', 'OPENAI_API_KEY'),
  ],
])('a model that answers with %s', async (_, reply, expected) => {
  const server = await startModelServer(() => reply);
  const { model } = settingsOf({ OPENAI_BASE_URL: server.url, FIXWRIGHT_MODEL: 'gpt-5.4' });
  const found = await checkModels(model, new AbortController().signal).model;
  await server.close();
  // A first turn that fails is the only one that is paid for.
  expect([found, server.requests.length]).toEqual([expected, found?.status === 'ok' ? 3 : 1]);
});

describeWithPostgres('a PostgreSQL server', () => {
  test('is checked for privileges and version, and left as it was', async () => {
    const postgres = sharedPostgres();
    try {
      const databaseUrl = await postgres.createDatabase();
      const check = (url = databaseUrl) => checkDatabase({ databaseUrl: url, dataDir: '' });
      expect(await check()).toEqual(finding('ok', 'the first start creates'));
      await queryOnce(databaseUrl, `CREATE USER visitor PASSWORD 'visitor'`);
      expect(await check(databaseUrl.replace(/\/\/.*@/, '//visitor:visitor@'))).toEqual(
        finding('failed', 'may not create', 'owner'),
      );
      // This would fail had the check made the schema.
      await queryOnce(
        databaseUrl,
        'CREATE SCHEMA fixwright; SELECT 999 AS version INTO fixwright.migrations',
      );
      await expect(check()).rejects.toThrow('newer Fixwright');
    } finally {
      await postgres.close();
    }
  });
});

test('with nothing in place, every check is reported with its remedy', async () => {
  const cwd = tempDirectory();
  writeFileSync(join(cwd, 'file'), '');
  const env = { DOCKER_HOST: `unix://${cwd}/absent.sock`, FIXWRIGHT_DATA_DIR: join(cwd, 'file/data') };
  const { exitCode, json } = await cli(['doctor', '--json'], { cwd, env });
  expect([exitCode, json.works]).toEqual([1, false]);
  expect(json.checks).toMatchObject([
    { name: 'credentials', ...finding('failed', 'No GitHub App', 'fixwright serve') },
    ...['permissions', 'events', 'webhook', 'installations'].map((name) => ({ name, status: 'skipped' })),
    { name: 'git', status: 'ok' },
    { name: 'docker', ...finding('failed', 'absent.sock', 'Start Docker') },
    { name: 'image', status: 'skipped' },
    { name: 'database', ...finding('failed', 'Cannot create', 'FIXWRIGHT_DATA_DIR') },
    { name: 'model', ...finding('failed', 'No model', 'OPENAI_API_KEY') },
  ]);
});
