// A job's steps often only call something else: a task, a script with a file of variables, or a container.
import { containing, expectRecipe, workflow, type Case, type Tree } from './detect.ts';

const PYTEST = 'python3 -m pytest --continue-on-collection-errors';
const PYTHON: Tree = { 'requirements.txt': 'flask\npsycopg2-binary\n', 'tests/test_a.py': '' };
const GO: Tree = { 'go.mod': 'module m\n', 'store/a_test.go': '' };
const node = (scripts: object): Tree => ({
  'package.json': { scripts, dependencies: { pg: '8' }, devDependencies: { jest: '29' } },
  'a.test.js': '',
});

const runs = (...scripts: string[]) => scripts.map((run) => ({ run }));
const having = (fields: object) => expect.objectContaining(fields);
const DB = { image: 'postgres:16', env: { POSTGRES_PASSWORD: 'pw' }, ports: ['5432:5432'] };
const withDb = (...scripts: string[]) => workflow(runs(...scripts), { services: { db: DB } });
const COMPOSED_DB = { image: 'postgres:15', environment: DB.env, ports: ['5433:5432'] };

describe('a task is written out', () => {
  test.each<[string, string, Tree]>([
    [
      'just',
      'just test fast',
      {
        justfile: [
          'export MODE := "ci"',
          'revision := "head"',
          'migrate:\n  @alembic upgrade {{ revision }}',
          'test marker="all": migrate\n  pytest -m {{marker}}',
        ].join('\n'),
      },
    ],
    [
      'Task',
      'task test',
      {
        'Taskfile.yml': {
          vars: { MARKER: 'fast' },
          env: { MODE: 'ci' },
          tasks: {
            migrate: ['alembic upgrade head'],
            test: { deps: ['migrate'], cmds: [{ cmd: 'pytest -m {{.MARKER}} {{.CLI_ARGS}}' }] },
          },
        },
      },
    ],
    [
      'PDM',
      'pdm run test',
      {
        'pyproject.toml': `[tool.pdm.scripts]\nup = "alembic upgrade head"\ntest = { composite = ["up", "pytest -m fast"], env = { MODE = "ci" } }`,
      },
    ],
    [
      'Poe the Poet',
      'poetry run poe test',
      {
        'ci.env': 'MODE=ci',
        'pyproject.toml': `[tool.poe.tasks]\nup = "alembic upgrade head"\ntest = { sequence = ["up", { cmd = "pytest -m fast" }], envfile = "ci.env" }`,
      },
    ],
    [
      'Pipenv',
      'pipenv run up && pipenv run test -m fast',
      { Pipfile: '[scripts]\nup = "alembic upgrade head"\ntest = "MODE=ci pytest"' },
    ],
  ])('%s', (_, call, tree) =>
    expectRecipe(
      { ...PYTHON, ...tree, ...withDb(call) },
      { env: having({ MODE: 'ci' }), build: 'alembic upgrade head', test: `${PYTEST} -m fast` },
    ),
  );

  test.each<Case>([
    [
      'but a command with a template that is not known is not run',
      { ...PYTHON, justfile: 'up:\n  alembic upgrade {{ uuid() }}', ...withDb('just up', 'pytest') },
      { build: undefined },
    ],
    [
      "a package script's Docker commands give way to services",
      {
        ...node({ test: 'docker compose up -d && knex migrate:latest && jest && docker compose down' }),
        'compose.yml': { services: { db: COMPOSED_DB } },
        ...workflow(runs('npm test')),
      },
      {
        services: { db: having({ port: 5433 }) },
        build: 'npx knex migrate:latest',
        test: expect.stringMatching(/^(?![^]*docker)[^]*npx jest/),
      },
    ],
    [
      "a Makefile's virtual environment, and a variable that it sets if none is given",
      {
        ...PYTHON,
        Makefile:
          'VENV = .venv\nifeq ("$(MARK)", "")\n\tMARK=fast\nendif\ncheck-all:\n\t$(VENV)/bin/alembic upgrade head\n\t$(VENV)/bin/pytest -m $(MARK) --random-order\n',
        ...withDb('make check-all'),
      },
      { build: 'alembic upgrade head', test: `${PYTEST} -m fast` },
    ],
    [
      'a task that two others need runs once',
      { ...PYTHON, justfile: 'env:\n  cp a .env\nup: env\ntest: env up\n  pytest', ...withDb('just test') },
      { build: 'cp a .env || true' },
    ],
    [
      "a script's arguments and its way to the repository's top",
      {
        ...PYTHON,
        'bin/check.sh':
          'TOP="$(cd "$(dirname "$0")/.." && pwd)"\ncd "$TOP"\nalembic upgrade head\npytest -m $1',
        ...withDb('cd tests && ../bin/check.sh fast'),
      },
      { build: containing('alembic upgrade head'), test: `${PYTEST} -m fast` },
    ],
  ])('%s', (_, tree, expected) => expectRecipe(tree, expected));
});

describe("a file's variables reach the tests", () => {
  test.each<[string, string[]]>([
    ['source', ['set -a; source ci.env; pytest']],
    ['export', ["export $(grep -v '^#' ci.env | xargs) && pytest"]],
    ['GITHUB_ENV', ['cat ci.env >> $GITHUB_ENV', 'pytest']],
    ['a copy', ['cp ci.env .env', '. ./.env && pytest']],
    ['uv', ['uv run --env-file ci.env pytest']],
    ["a Makefile's include", ['make test']],
  ])('%s', (_, steps) =>
    expectRecipe(
      {
        ...PYTHON,
        'ci.env': 'NAME=shop\n',
        Makefile: 'include ci.env\nexport\ntest:\n\tpytest\n',
        ...withDb(...steps),
      },
      { env: having({ NAME: 'shop' }) },
    ),
  );
});

describe("the sandbox takes the place of the application's container", () => {
  const app = {
    build: '.',
    container_name: 'shop',
    environment: { DATABASE_URL: 'postgres://postgres:pw@db:5432/postgres', MEDIA: '/app/media' },
  };
  test.each<[string, string[]]>([
    [
      'compose run',
      ['docker compose run --rm app alembic upgrade head', 'docker compose run app pytest -m a'],
    ],
    [
      'compose exec',
      [
        'docker-compose up -d --build',
        'docker-compose exec -T app sh -c "alembic upgrade head && pytest -m a"',
      ],
    ],
    [
      'exec',
      ['docker compose up -d', 'docker exec shop alembic upgrade head', 'docker exec shop pytest -m a'],
    ],
    [
      'compose exec, after other files',
      [
        'docker compose -f compose.yml -f ci.yml up -d',
        'docker compose exec tools sh -c "alembic upgrade head && pytest -m a"',
      ],
    ],
    ['compose up', ['docker compose -f compose.yml -f ci.yml up --exit-code-from app']],
  ])('%s', (_, steps) =>
    expectRecipe(
      {
        ...PYTHON,
        'compose.yml': { services: { app, db: COMPOSED_DB } },
        'ci.yml': {
          services: {
            tools: app,
            app: { command: './wait-for-it.sh db -- sh -c "alembic upgrade head; pytest -m a"' },
          },
        },
        ...workflow(runs(...steps)),
      },
      {
        services: { db: having({ image: 'postgres:15', port: 5432 }) },
        env: {
          DATABASE_URL: app.environment.DATABASE_URL,
          PATH: containing('venv'),
          VIRTUAL_ENV: containing('venv'),
        },
        build: 'alembic upgrade head',
        test: `${PYTEST} -m a`,
      },
    ),
  );

  test.each<Case>([
    [
      "a migration tool's image becomes the tool, with the repository's paths",
      { ...GO, ...withDb('docker run -v $PWD/db:/sql migrate/migrate -path=/sql up', 'go test ./...') },
      { setup: containing('golang-migrate'), build: 'migrate -path=./db up' },
    ],
    [
      'a job on the runner is preferred to one in a container',
      {
        ...PYTHON,
        'compose.yml': { services: { app, db: COMPOSED_DB } },
        '.github/workflows/ci.yml': {
          jobs: {
            image: { steps: runs('docker compose run app pytest') },
            runner: { services: { db: DB }, steps: runs('pytest') },
          },
        },
      },
      { services: { db: having({ image: 'postgres:16' }) } },
    ],
    [
      'a server that the job builds becomes the one that it is built on',
      {
        ...PYTHON,
        'db/Dockerfile': 'ARG TAG=14\nFROM postgres:${TAG}',
        ...workflow(runs('docker build -t shop-postgres db --pull', 'docker run -d shop-postgres', 'pytest')),
      },
      { services: { postgres: having({ image: 'postgres:14' }) } },
    ],
    [
      'a server that is built only to add its first SQL and script',
      {
        ...PYTHON,
        'db/Dockerfile': 'FROM postgres:14\nADD first /docker-entrypoint-initdb.d',
        'db/first/1.sql': '',
        'db/first/2.sh': '',
        'compose.yml': { services: { db: { build: './db', environment: DB.env } } },
        ...workflow(runs('docker compose up -d', 'pytest')),
      },
      {
        services: { db: having({ image: 'postgres:14' }) },
        build: expect.stringMatching(
          /psql -q -d postgres -f db\/first\/1.sql.*\n.*bash db\/first\/2.sh\) \|\| true$/,
        ),
      },
    ],
  ])('%s', (_, tree, expected) => expectRecipe(tree, expected));
});
