import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { createRedactor } from '../../../src/base/redact.ts';
import { writeUpConfig, type Findings } from '../../../src/cli/doctor/found-config.ts';
import { newConfigPath, writeConfig } from '../../../src/cli/doctor/init.ts';
import { parseRepoConfig } from '../../../src/config/repo-config.ts';
import { servicesOf } from '../../../src/environment/recipe.ts';
import { tempDirectory } from '../../support/temp.ts';
import { recipeFor, workflow, type Tree } from '../environment/detect/detect.ts';

const web = {
  'package.json': { dependencies: { a: '1' }, scripts: { test: 'jest', build: 'vite build' } },
  'a.js': '',
  'a.test.js': '',
};
const api = { 'requirements.txt': 'psycopg2', 'a.py': '', 'b.py': '', 'test_a.py': '' };
const go = { 'go.mod': 'module a\n', 'main.go': '//go:embed ui/dist\n', 'main_test.go': '' };
const under = (folder: string, tree: Tree) =>
  Object.fromEntries(Object.entries(tree).map(([path, content]) => [`${folder}/${path}`, content]));
const withDatabase = (step: object) =>
  workflow([{ run: 'sudo apt-get install jq only-on-ubuntu' }, step], {
    services: { db: { image: 'postgres:16', env: { POSTGRES_PASSWORD: 'pw' }, ports: ['5432:5432'] } },
    env: { DATABASE_URL: 'postgres://postgres:pw@localhost/postgres' },
  });

async function init(tree: Tree, more: Partial<Findings> = {}, configuration = '') {
  const recipe = await recipeFor(tree, configuration);
  const found = await writeUpConfig({
    recipe,
    config: parseRepoConfig(configuration, 'given.yml'),
    result: 'Works.',
    redactor: createRedactor([]),
    installedPackages: recipe.image.optionalPackages?.filter((name) => name !== 'only-on-ubuntu'),
    detect: (config) => recipeFor(tree, stringify(config)),
    ...more,
  });
  const written = parseRepoConfig(found.text, 'fixwright.yml');
  return { ...found, recipe, written, readBack: await recipeFor(tree, found.text) };
}

test.each<[string, Tree]>([
  ['Node', web],
  ['Python in a folder', under('api', api)],
  ['Python beside Node', { ...under('api', api), ...under('web', web) }],
  ['two Python projects', { ...under('api', api), ...under('jobs', api) }],
  ['two languages at the top', { ...api, ...web }],
  ['Go that embeds a built front end', { ...go, 'ui/package.json': web['package.json'], 'ui/a.js': '' }],
  ['Node with a database', { ...web, ...withDatabase({ run: 'npm test' }) }],
  ['Python with a database', { ...api, ...withDatabase({ run: 'pytest' }) }],
  [
    'projects with a database',
    {
      ...under('api', api),
      ...under('web', web),
      ...withDatabase({ run: 'pytest', 'working-directory': 'api' }),
    },
  ],
])('the file for %s gives the same environment', async (_, tree) => {
  const { recipe, written, readBack, differences } = await init(tree);
  const essence = ({ image, directory, commands, env, projects }: typeof recipe) => ({
    base: image.base,
    directory,
    commands,
    env,
    projects: projects?.map((project) => ({ ...project, sources: undefined })),
  });
  expect(differences).toEqual([]);
  expect(essence(readBack)).toEqual(essence(recipe));
  expect(servicesOf(readBack, written)).toEqual(recipe.services ?? {});
  expect(Object.keys(written.projects ?? {})).toEqual(recipe.projects?.map(({ name }) => name) ?? []);
});

test('the services of a single project are written', async () => {
  const { written } = await init({ ...api, ...withDatabase({ run: 'pytest' }) });
  expect(written.services).toMatchObject({ db: { image: 'postgres:16', port: 5432 } });
});

test('only the packages that the image could install are written', async () => {
  const { written } = await init({ ...api, ...withDatabase({ run: 'pytest' }) });
  expect(written.packages).toEqual(['jq', 'libpq-dev']);
});

test('where that is not known, the packages are left to detection', async () => {
  const { recipe, written, readBack } = await init(
    { ...api, ...withDatabase({ run: 'pytest' }) },
    { installedPackages: undefined },
  );
  expect([readBack.image, servicesOf(readBack, written)]).toEqual([recipe.image, recipe.services]);
});

test("the given settings are kept, but not a secret or the operator's variables", async () => {
  const configuration = 'draft: true\nenv: { MIRROR: inside, KEY: hunter2-hunter2, MODE: test }';
  const more = { operatorEnv: { MIRROR: 'inside' }, redactor: createRedactor(['hunter2-hunter2']) };
  const { text, written, withheld } = await init(web, more, configuration);
  expect([written.draft, written.env, withheld]).toEqual([true, { MODE: 'test' }, ['env.KEY']]);
  expect(text).not.toMatch(/hunter2|inside/);
});

test.each(['fixwright.yml', 'fixwright.yaml'])('an existing %s is never replaced', async (name) => {
  const top = tempDirectory();
  const path = join(top, '.github', name);
  mkdirSync(join(top, '.github'));
  writeFileSync(path, 'mine');
  await expect(newConfigPath(top)).rejects.toThrow('never replaces');
  await expect(writeConfig(path, { text: '', withheld: [], differences: [] })).rejects.toThrow(
    'Could not write',
  );
  expect(readFileSync(path, 'utf8')).toBe('mine');
});

test('nothing is written through a link', async () => {
  const top = tempDirectory();
  symlinkSync(tempDirectory(), join(top, '.github'));
  await expect(newConfigPath(top)).rejects.toThrow('a file or a link');
});
