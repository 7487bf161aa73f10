// Applications are laid out and configured in ways that libraries seldom are.
import { containing, expectRecipe, workflow, type Case, type Tree } from './detect.ts';

const PYTEST = 'python3 -m pytest --continue-on-collection-errors';
const FLASK: Tree = { 'requirements.txt': 'flask\npsycopg2-binary\n', 'tests/test_a.py': '' };
const INNER_SITE: Tree = { 'requirements.txt': 'django\n', 'src/manage.py': '', 'src/shop/tests.py': '' };

const having = (fields: object) => expect.objectContaining(fields);
const DB = { image: 'postgres:16', env: { POSTGRES_PASSWORD: 'pw' } };
const SERVICES = { db: having({ image: DB.image }) };
const withDb = (...scripts: string[]) =>
  workflow(
    scripts.map((run) => ({ run })),
    { services: { db: DB } },
  );

describe('layout', () => {
  test.each<Case>([
    ["Flask's manage.py is no test runner", { ...FLASK, 'manage.py': '' }, { test: PYTEST }],
    [
      'requirements_for_test.txt is installed',
      { ...FLASK, 'requirements_for_test.txt': 'moto' },
      { setup: containing('-r requirements_for_test.txt') },
    ],
    ...['ManifestStaticFilesStorage', 'StaticFilesStorage'].map((storage): Case => [
      `static files are collected only where their names are hashed: ${storage}`,
      {
        'requirements.txt': 'django\n',
        'manage.py': '',
        'shop/settings.py': `BACKEND = "storage.${storage}"`,
      },
      { build: storage.startsWith('Manifest') ? containing('manage.py collectstatic') : undefined },
    ]),
    [
      'a Django site below its requirements',
      INNER_SITE,
      { directory: '', test: '(cd src && python3 manage.py test)' },
    ],
    [
      "CI enters the site's folder",
      { ...INNER_SITE, ...withDb('cd src && pytest -m fast') },
      { services: SERVICES, test: `(cd src && ${PYTEST} -m fast)` },
    ],
    [
      "CI names the site's script",
      { ...INNER_SITE, ...withDb('python src/manage.py test shop --noinput') },
      { services: SERVICES, test: 'python3 src/manage.py test shop' },
    ],
    [
      "CI runs Go's tests from a folder of the module",
      { 'go.mod': 'module m\n', 'server/a_test.go': '', ...withDb('cd server && go test ./...') },
      { services: SERVICES, test: 'go test ./...' },
    ],
    [
      'a pyproject.toml that only configures tools does not hide the application below it',
      {
        'pyproject.toml': '[tool.ruff]\n',
        'app/requirements.txt': 'django\npsycopg2-binary\n',
        'app/manage.py': '',
        'app/shop/tests.py': '',
        'app/.env.docker-example': 'POSTGRES_USER=shop',
        'compose.yml': { services: { db: { image: DB.image, env_file: ['./app/.env.docker'] } } },
      },
      {
        directory: 'app',
        test: 'python3 manage.py test',
        services: { db: having({ env: having({ POSTGRES_USER: 'shop' }) }) },
      },
    ],
    [
      "a package.json for browser tests does not take Python's test command",
      { ...FLASK, 'package.json': {}, 'e2e.spec.ts': '', ...withDb('pytest') },
      { projects: undefined, test: PYTEST },
    ],
  ])('%s', (_, tree, expected) => expectRecipe(tree, expected));
});

describe('the runtime version', () => {
  test.each<Case>([
    [
      "is the Dockerfile's",
      { ...FLASK, Dockerfile: 'ARG V=3.9\nFROM node:20 AS ui\nFROM python:${V}-slim' },
      { base: 'python:3.9-bookworm', sources: having({ image: 'Dockerfile' }) },
    ],
    ['unless that is too old', { ...FLASK, Dockerfile: 'FROM python:3.4' }, { base: 'python:3.12-bookworm' }],
    [
      "or CI's container has another",
      {
        ...FLASK,
        Dockerfile: 'FROM python:3.9',
        ...workflow([{ run: 'pytest' }], { container: 'python:3.10.1-slim' }),
      },
      { base: 'python:3.10-bookworm' },
    ],
  ])('%s', (_, tree, expected) => expectRecipe(tree, expected));
});

describe("CI's job", () => {
  const settings = { 'config/settings/base.py': 'if os.environ.get("GITHUB_WORKFLOW"): ...' };
  const withoutVariable = (name: string) => expect.not.objectContaining({ [name]: expect.anything() });
  test.each<Case>([
    [
      "settings that choose the job's database by the runner's variable get it",
      { ...FLASK, ...settings, ...withDb('pytest') },
      { env: having({ GITHUB_WORKFLOW: 'CI' }) },
    ],
    ['others do not', { ...FLASK, ...withDb('pytest') }, { env: withoutVariable('GITHUB_WORKFLOW') }],
    [
      "Docker's name for the runner is localhost",
      { ...FLASK, ...withDb('DB_HOST=host.docker.internal pytest') },
      { env: having({ DB_HOST: 'localhost' }) },
    ],
    [
      '"coverage" in a name makes a command neither Python nor the whole suite',
      {
        ...FLASK,
        '.github/workflows/ci.yml': {
          jobs: {
            remote: { steps: [{ run: './test-coverage.sh remote' }] },
            all: {
              services: { db: DB },
              steps: [{ run: 'npm run test:coverage' }, { run: 'pytest -m fast' }],
            },
          },
        },
      },
      { services: SERVICES, test: PYTEST },
    ],
  ])('%s', (_, tree, expected) => expectRecipe(tree, expected));
});
