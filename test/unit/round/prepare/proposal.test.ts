import { defaultRepoConfig } from '../../../../src/config/repo-config.ts';
import type { EnvironmentOptions } from '../../../../src/environment/prepare-environment.ts';
import { recipeOfProject } from '../../../../src/environment/projects.ts';
import { repairSchema } from '../../../../src/events/run-event.ts';
import { withRepair } from '../../../../src/round/prepare/apply-repair.ts';
import { impliedKeys } from '../../../../src/round/prepare/implied-keys.ts';
import { detectFor } from '../../../../src/round/prepare/plan-environment.ts';
import { PROPOSAL, readProposal } from '../../../../src/round/prepare/proposal.ts';
import type { SandboxProvider } from '../../../../src/sandbox/sandbox.ts';
import { InMemoryRepository, type Tree } from '../../../support/in-memory-repository.ts';

const MANIFEST = JSON.stringify({ dependencies: { a: '1' }, scripts: { test: 'jest' } });
const WEB = { 'web/package.json': MANIFEST, 'web/a.js': '', 'web/a.test.js': '' };
const BOTH = { ...WEB, 'api/requirements.txt': 'six', 'api/a.py': '', 'api/test_a.py': '' };
const OPERATOR = { sandboxEnv: { MIRROR: 'inside' } };

async function detect(tree: Tree, kind: SandboxProvider['kind'] = 'docker'): Promise<EnvironmentOptions> {
  const repository = new InMemoryRepository();
  const place = { provider: { kind } as SandboxProvider, repository, commit: repository.writeCommit(tree) };
  const config = defaultRepoConfig();
  return {
    ...place,
    config,
    recipe: await detectFor(place, config),
    secrets: { env: { TOKEN: 'secret' }, files: {} },
  };
}

async function propose(proposal: object, tree: Tree = WEB, kind?: SandboxProvider['kind']) {
  const detected = await detect(tree, kind);
  const repair = readProposal(PROPOSAL.schema.parse(proposal), detected.recipe);
  const options = await withRepair(detected, repair, OPERATOR);
  return { ...options, repair, implied: await impliedKeys(options, repair, OPERATOR.sandboxEnv) };
}

test('services, variables and an image are added to the detected commands, without the secrets', async () => {
  const { recipe, secrets, repair } = await propose({
    image: 'node:20-bookworm',
    env: ['DATABASE_URL=postgres://localhost/a?b=c'],
    services: [{ name: 'db', image: 'postgres:16', port: 5432, env: ['POSTGRES_PASSWORD=007'] }],
  });
  expect(secrets).toBeUndefined();
  expect(recipe).toMatchObject({
    image: { named: 'node:20-bookworm' },
    directory: 'web',
    commands: { setup: expect.stringContaining('npm install'), test: 'npm test' },
    env: { DATABASE_URL: 'postgres://localhost/a?b=c', MIRROR: 'inside' },
    services: { db: { image: 'postgres:16', port: 5432, env: { POSTGRES_PASSWORD: '007' } } },
  });
  expect(repairSchema.parse(JSON.parse(JSON.stringify(repair)))).toEqual(repair);
});

test("a folder gets its own language's commands", async () => {
  const { recipe } = await propose({ directory: './api/' }, BOTH);
  expect(recipe).toMatchObject({ directory: 'api', commands: { test: expect.stringContaining('pytest') } });
});

test('what a project leaves out is detected', async () => {
  const projects = [{ directory: 'api', test: 'pytest unit', env: ['A=1'] }, { directory: 'web' }];
  expect((await propose({ projects }, BOTH)).recipe.projects).toMatchObject([
    {
      name: 'api',
      commands: { setup: expect.stringContaining('pip'), test: 'pytest unit' },
      env: { A: '1' },
    },
    { name: 'web', commands: { test: 'npm test' } },
  ]);
});

test("a variable replaces a project's detected one", async () => {
  const { recipe } = await propose({ env: ['VIRTUAL_ENV=/tmp/v'] }, BOTH);
  expect(recipe.projects?.map(({ env }) => ({ ...recipe.env, ...env }).VIRTUAL_ENV)).toEqual([
    '/tmp/v',
    '/tmp/v',
  ]);
});

test("proposed services replace each project's detected ones", async () => {
  const job = {
    services: { cache: { image: 'redis:7' } },
    steps: [{ run: 'pytest', 'working-directory': 'api' }],
  };
  const tree = { ...BOTH, '.github/workflows/ci.yml': JSON.stringify({ on: 'push', jobs: { test: job } }) };
  const { recipe } = await propose({ services: [{ name: 'db', image: 'postgres:16' }] }, tree);
  expect(
    recipe.projects?.map((project) => Object.keys(recipeOfProject(recipe, project).services ?? {})),
  ).toEqual([['db'], ['db']]);
});

test.each<[object, RegExp]>([
  [{ image: 'registry.example/node:20' }, /may not name the image/],
  [{ image: 'fixwright-snapshot:abc' }, /may not name the image/],
  [{ image: 'node:5000/a' }, /may not name the image/],
  [{ services: [{ name: 'db', image: 'someone/postgres' }] }, /may not name the image/],
  [{ services: [{ name: 'db', image: 'redis', command: 'sh' }] }, /only image, port and env/],
  [{ services: [{ name: 'db', image: 'redis', port: 70_000 }] }, /services\.db\.port/],
  [{ services: [...'abcde'].map((name) => ({ name, image: 'redis' })) }, /at most 4/],
  [{ env: ['A B=1'] }, /variable name|NAME: value/],
  [{ packages: ['a; id'] }, /Debian package/],
  [{ directory: '../up' }, /inside the repository/],
  [{ directory: 'gone' }, /no folder gone/],
  [{ projects: [{ name: 'a', directory: '../up' }] }, /inside the repository/],
  [{ projects: [{ directory: 'gone' }] }, /does not have/],
  [{ projects: [{ directory: 'web', needs: ['other'] }] }, /No project has this name/],
])('%j is refused', async (proposal, message) => {
  await expect(propose(proposal)).rejects.toMatchObject({
    name: 'ConfigError',
    message: expect.stringMatching(message),
  });
});

test('no other key of the file can be proposed', async () => {
  const { config, repair } = await propose({
    test: 'jest',
    network: ['a.example'],
    protectedPaths: ['a'],
    workdir: '/a',
  });
  expect(config).toEqual(defaultRepoConfig());
  expect(repair).toEqual({ setup: '', build: '', test: 'jest', directory: 'web', packages: [] });
});

test('the host sandbox refuses a service, which it would not start', async () => {
  await expect(propose({ services: ['redis'] }, WEB, 'host')).rejects.toThrow('no containers');
});

test('a repair as the first release stored it still applies', async () => {
  const stored = repairSchema.parse({ setup: '', build: '', test: 'node --test', packages: ['jq'] });
  const { recipe } = await withRepair(await detect(WEB), stored, {});
  expect([recipe.commands, recipe.directory, recipe.image.packages]).toEqual([
    { test: 'node --test' },
    'web',
    ['jq'],
  ]);
});

test('what was detected from CI is offered too, as the commands would switch it off in the file', async () => {
  const job = {
    services: { cache: { image: 'redis:7' } },
    env: { MODE: 'test' },
    steps: [{ run: 'npm test' }],
  };
  const tree = {
    'package.json': MANIFEST,
    '.github/workflows/ci.yml': JSON.stringify({ on: 'push', jobs: { test: job } }),
  };
  const { implied } = await propose({ setup: 'npm ci', test: 'jest' }, tree);
  expect(implied).toEqual({
    env: expect.objectContaining({ MODE: 'test' }),
    services: { cache: expect.objectContaining({ image: 'redis:7' }) },
  });
  expect(implied.env).not.toHaveProperty('MIRROR');
});
