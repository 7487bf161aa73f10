import { statementsOf } from '../../../../src/environment/detect/ci/statements.ts';
import { recipeOfProject } from '../../../../src/environment/projects.ts';
import { containing, expectRecipe, recipeFor, workflow, type Case, type Tree } from './detect.ts';

const PYTEST = 'python3 -m pytest --continue-on-collection-errors';
const PYTHON: Tree = { 'requirements.txt': 'flask\npsycopg2-binary\n', 'tests/test_a.py': '' };
const DJANGO: Tree = { 'requirements.txt': 'django\n', 'manage.py': '', 'shop/tests.py': '' };
const GO: Tree = { 'go.mod': 'module m\n', 'store/a_test.go': '' };
const node = (scripts: object = {}, dependencies: object = {}): Tree => ({
  'package.json': { scripts: { test: 'jest', ...scripts }, dependencies, devDependencies: { jest: '29' } },
  'a.test.js': '',
});

const runs = (...scripts: string[]) => scripts.map((run) => ({ run }));
const lines = (...statements: string[]) => statements.join('\n');
const having = (fields: object) => expect.objectContaining(fields);
const DB = { image: 'postgres:16', env: { POSTGRES_PASSWORD: 'pw' }, ports: ['5432:5432'] };
const WITH_DB = { services: { db: DB } };

test.each<[string, string[]]>([
  ['a && b; c # d', ['a', 'b', 'c']],
  ['a \\\n  --flag &&\n b', ['a --flag', 'b']],
  ['a && b || c\nd | e', ['a && b || c', 'd | e']],
  ['echo "a; b\n# c"', ['echo "a; b\n# c"']],
  ['if x; then\na && b\nfi\necho done', ['if x; then\na && b\nfi', 'echo done']],
  ["psql <<'SQL'\nselect 'a; && b;\nSQL\nc", ["psql <<'SQL'\nselect 'a; && b;\nSQL", 'c']],
  ['(cd a && b) && c', ['(cd a && b)', 'c']],
])('the statements of %j', (script, expected) => expect(statementsOf(script)).toEqual(expected));

describe('services', () => {
  test.each<Case>([
    [
      'a service keeps its image and variables, and is awaited',
      { ...PYTHON, ...workflow(runs('pytest'), WITH_DB) },
      {
        services: {
          db: { image: 'postgres:16', env: DB.env, port: 5432, ready: 'pg_isready -h 127.0.0.1 -p 5432' },
        },
        sources: having({ services: '.github/workflows/ci.yml' }),
      },
    ],
    [
      'each server listens on its published port',
      {
        ...PYTHON,
        ...workflow(runs('pytest'), {
          services: {
            db: { ...DB, ports: ['5433:5432'] },
            sql: { image: 'mariadb:11', ports: ['127.0.0.1:3307:3306/tcp'] },
            cache: { image: 'redis', ports: ['6380:6379'] },
            documents: { image: 'mongo:7', ports: ['27018:27017'] },
          },
        }),
      },
      {
        services: {
          db: having({ port: 5433, env: having({ PGPORT: '5433' }) }),
          sql: having({ port: 3307, env: having({ MYSQL_TCP_PORT: '3307' }) }),
          cache: having({ port: 6380, command: 'redis-server --port 6380' }),
          documents: having({ port: 27018, command: 'mongod --port 27018' }),
        },
      },
    ],
    [
      'a job in a container reaches a service on its own port',
      {
        ...PYTHON,
        ...workflow(runs('pytest'), { container: 'python', services: { db: { ...DB, ports: ['1:5432'] } } }),
      },
      { services: { db: having({ port: 5432 }) } },
    ],
    [
      'a port that the runner would pick',
      {
        ...node(),
        ...workflow([{ run: 'npm test', env: { DB_PORT: '${{ job.services.db.ports[5432] }}' } }], {
          services: { db: { ...DB, ports: ['5432/tcp'] } },
        }),
      },
      { env: { DB_PORT: '5432' } },
    ],
    [
      'an unknown image is optional, and keeps its health check',
      {
        ...node(),
        ...workflow(runs('npm test'), {
          services: { mail: { image: 'mailpit', options: '--health-cmd "mailpit readyz"' } },
        }),
      },
      { services: { mail: { image: 'mailpit', env: {}, ready: 'mailpit readyz', optional: true } } },
    ],
    [
      "an action, `docker run` and the runner's own MySQL",
      {
        ...node(),
        ...workflow([
          {
            uses: 'supercharge/mongodb-github-action@v1',
            with: { 'mongodb-version': '6.0', 'mongodb-replica-set': 'rs' },
          },
          ...runs(
            'docker run -d --name cache -p 6379:6379 redis:6',
            'sudo systemctl start mysql',
            'npm test',
          ),
        ]),
      },
      {
        services: {
          mongodb: having({
            image: 'mongo:6.0',
            command: 'mongod --replSet rs',
            ready: containing('rs.initiate'),
          }),
          cache: having({ image: 'redis:6', port: 6379 }),
          mysql: having({ env: { MYSQL_ROOT_PASSWORD: 'root' } }),
        },
      },
    ],
    [
      'what `docker compose up` names, with its variables and SQL files',
      {
        ...PYTHON,
        '.env': 'PASSWORD=pw\n',
        'db/init.sql': '',
        'compose.yml': {
          services: {
            db: {
              image: 'postgres:${TAG:-15}',
              environment: ['POSTGRES_PASSWORD=${PASSWORD?}'],
              volumes: ['./db:/docker-entrypoint-initdb.d'],
            },
            cache: { image: 'redis' },
          },
        },
        ...workflow(runs('docker compose up -d db', 'pytest')),
      },
      {
        services: { db: having({ image: 'postgres:15', env: DB.env }) },
        build: containing('psql -q -d postgres -f db/init.sql'),
        optionalPackages: ['postgresql-client'],
      },
    ],
    [
      'a job that runs the whole suite without services is preferred',
      {
        ...GO,
        '.github/workflows/ci.yml': {
          jobs: {
            api: { ...WITH_DB, steps: runs('go test ./store') },
            unit: { steps: runs('go test -race ./...') },
          },
        },
      },
      { services: undefined, test: 'go test ./...' },
    ],
    [
      'so is one that runs all that the job with services does',
      {
        ...GO,
        'api/a_test.go': '',
        '.github/workflows/ci.yml': {
          jobs: {
            other: { ...WITH_DB, env: { DB: 'postgres' }, steps: runs('go test ./store') },
            plain: { steps: runs('go test ./api ./store') },
          },
        },
      },
      { services: undefined, env: {} },
    ],
    [
      'a script of another name may run the tests, and the rest of it is left out',
      {
        ...node({ ci: 'npm run cover && semantic-release', cover: 'nyc jest' }),
        ...workflow(runs('npm run ci --if-present'), WITH_DB),
      },
      {
        services: { db: having({ image: 'postgres:16' }) },
        test: expect.not.stringMatching(/\bci\b|release/),
        build: undefined,
      },
    ],
    [
      'where jobs share the tests out, all run, with the services',
      {
        ...PYTHON,
        'tests/api/test_b.py': '',
        '.github/workflows/ci.yml': {
          jobs: {
            unit: { steps: runs('pytest tests/test_a.py') },
            api: { ...WITH_DB, steps: runs('pytest tests/api') },
          },
        },
      },
      { services: { db: having({ port: 5432 }) }, test: PYTEST },
    ],
    [
      "a browser job's services are not the tests'",
      { ...node({ 'test:e2e': 'playwright test' }), ...workflow(runs('npm run test:e2e'), WITH_DB) },
      { services: undefined, test: 'npm test' },
    ],
    [
      'copilot-setup-steps.yml serves where no job runs tests',
      {
        ...DJANGO,
        '.github/workflows/copilot-setup-steps.yml': {
          jobs: {
            'copilot-setup-steps': { ...WITH_DB, env: { A: 'b' }, steps: runs('python manage.py migrate') },
          },
        },
      },
      {
        services: { db: having({ port: 5432 }) },
        env: having({ A: 'b' }),
        build: 'python manage.py migrate',
      },
    ],
  ])('%s', (_, tree, expected) => expectRecipe(tree, expected));

  test.each(['image: mine', 'services: [mysql]', 'setup: make\ntest: make test'])(
    'CI is not followed with %j',
    (configuration) =>
      expectRecipe(
        { ...DJANGO, ...workflow(runs('python manage.py migrate', 'python manage.py test'), WITH_DB) },
        { services: undefined, build: undefined },
        configuration,
      ),
  );
});

test("each of several projects has its own job's services, variables and steps", async () => {
  const job = (directory: string, database: string, ...scripts: string[]) => ({
    defaults: { run: { 'working-directory': directory } },
    ...(database && {
      services: { db: { ...DB, env: { ...DB.env, POSTGRES_DB: database } } },
      env: { DB_NAME: database },
    }),
    steps: runs(...scripts),
  });
  const inFolder = (folder: string, tree: Tree): Tree =>
    Object.fromEntries(Object.entries(tree).map(([path, content]) => [`${folder}/${path}`, content]));
  const recipe = await recipeFor({
    ...inFolder('api', PYTHON),
    ...inFolder('billing', GO),
    ...inFolder('web', node()),
    '.github/workflows/ci.yml': {
      jobs: {
        api: job('api', 'shop', 'alembic upgrade head', 'pytest'),
        billing: job('billing', 'bills', 'go test ./...'),
        web: job('web', '', 'npm test'),
      },
    },
  });
  const summaries = recipe.projects?.map((project) => {
    const { services, env, commands } = recipeOfProject(recipe, project);
    return [project.name, [services?.db?.env.POSTGRES_DB, env.DB_NAME, commands.build]];
  });
  expect(Object.fromEntries(summaries ?? [])).toEqual({
    api: ['shop', 'shop', 'alembic upgrade head'],
    billing: ['bills', 'bills', undefined],
    web: [undefined, undefined, undefined],
  });
});

test('a workflow gives its service no volume, privilege or network', async () => {
  const options = '--privileged --network host --cap-add NET_ADMIN -v /srv:/srv';
  const services = { db: { ...DB, options, volumes: ['/srv:/srv'] } };
  expect(await recipeFor({ ...PYTHON, ...workflow(runs('pytest'), { services }) })).toEqual(
    await recipeFor({ ...PYTHON, ...workflow(runs('pytest'), WITH_DB) }),
  );
});

test("a configured test command does not depend on CI's services and migrations", async () => {
  const tree = { ...PYTHON, ...workflow(runs('alembic upgrade head', 'pytest'), WITH_DB) };
  expect(await recipeFor(tree, 'test: pytest tests/unit')).toMatchObject({
    services: { db: { optional: true } },
    commands: { build: 'alembic upgrade head || true' },
  });
});

describe('without a test job', () => {
  const compose = {
    services: {
      app: {
        build: '.',
        environment: { DATABASE_URL: 'postgres://app:pw@db:5432/app', NODE_ENV: 'development' },
      },
      db: { image: 'postgres:15', ports: ['5433:5432'] },
      cache: { image: 'redis' },
    },
  };
  test.each<Case>([
    [
      'Compose gives the servers that the project has a driver for, and its variables',
      {
        ...node({}, { '@prisma/client': '5', prisma: '5' }),
        'prisma/schema.prisma': '',
        'docker-compose.yml': compose,
      },
      {
        services: {
          db: having({
            image: 'postgres:15',
            port: 5432,
            env: having({ POSTGRES_USER: 'app' }),
            optional: true,
          }),
        },
        env: { DATABASE_URL: 'postgres://app:pw@db:5432/app' },
        build: lines('npx prisma generate || true', 'npx prisma db push || true'),
      },
    ],
    [
      '.env.example names the server, and is copied for a project that loads it',
      {
        ...node({}, { mysql2: '3', dotenv: '16' }),
        '.env.example': 'DB_DIALECT=mysql\nDB_USER=app\nDB_PASSWORD=pw\nDB_NAME=shop\nJWT_SECRET=\n',
      },
      {
        services: { mysql: having({ env: having({ MYSQL_USER: 'app', MYSQL_DATABASE: 'shop' }) }) },
        env: { JWT_SECRET: containing('made-up') },
        build: '[ -e .env ] || cp .env.example .env',
      },
    ],
    [
      'a remote database and the keys of an API are left alone',
      {
        ...node({}, { pg: '8', dotenv: '16' }),
        '.env.example': 'DATABASE_URL=postgres://db.example.com/a\nKEY=yours\n',
      },
      { services: undefined, env: {}, build: undefined },
    ],
    [
      'Compose is not read if CI passes without it',
      { ...node({}, { pg: '8' }), 'compose.yml': compose, ...workflow(runs('npm test')) },
      { services: undefined },
    ],
  ])('%s', (_, tree, expected) => expectRecipe(tree, expected));
});

describe('variables', () => {
  test('come from every level, one cell of the matrix, `export` and GITHUB_ENV', async () => {
    const job = {
      'runs-on': '${{ matrix.os }}',
      strategy: {
        matrix: {
          os: ['windows-latest', 'ubuntu-latest'],
          db: ['old', 'new'],
          exclude: [{ db: 'old' }],
          include: [{ db: 'new', port: '7' }],
        },
      },
      env: {
        JOB: '${{ env.TOP }}-${{ matrix.db }}:${{ matrix.port }}',
        LEVEL: 'job',
        PATH: '/opt',
        NODE_ENV: 'production',
      },
      steps: [
        { run: 'echo "PASSED=$TOP" >> $GITHUB_ENV' },
        { run: 'echo "WINDOWS=1" >> $GITHUB_ENV', if: "runner.os == 'Windows'" },
        { run: 'export DATA=${{ github.workspace }}/data\nINLINE=1 npm test', env: { LEVEL: 'step' } },
      ],
    };
    const { env } = await recipeFor({
      ...node(),
      '.github/workflows/ci.yml': { env: { TOP: 'a' }, jobs: { job } },
    });
    expect(env).toEqual({
      TOP: 'a',
      JOB: 'a-new:7',
      LEVEL: 'step',
      PASSED: 'a',
      DATA: '/repo/data',
      INLINE: '1',
    });
  });

  test('a secret is made up where any value will do, and otherwise stays unset', async () => {
    const env = {
      DB_PASSWORD: '${{ secrets.PW }}',
      DATABASE_URL: '${{ secrets.URL }}',
      SECRET_KEY: '${{ secrets.KEY }}',
      STRIPE_SECRET_KEY: '${{ secrets.STRIPE }}',
      REGION: "${{ secrets.REGION || 'eu' }}",
      BROKEN: '${{ a b ( }}',
    };
    const services = { db: { ...DB, env: { POSTGRES_PASSWORD: '${{ secrets.PW }}' } } };
    const recipe = await recipeFor({ ...node(), ...workflow(runs('npm test'), { env, services }) });
    expect(recipe.services?.db?.env).toEqual({ POSTGRES_PASSWORD: 'fixwright_test' });
    expect(recipe.env).toEqual({
      DB_PASSWORD: 'fixwright_test',
      DATABASE_URL: 'postgresql://postgres:fixwright_test@localhost:5432/postgres',
      SECRET_KEY: containing('made-up'),
      REGION: 'eu',
    });
  });

  test("a made-up address keeps the driver of the example's", async () => {
    const env = { DATABASE_URL: '${{ secrets.URL }}' };
    const recipe = await recipeFor({
      ...PYTHON,
      '.env.example': 'DATABASE_URL=postgresql+asyncpg://me:mine@db:5433/app\n',
      ...workflow(runs('pytest'), { env, ...WITH_DB }),
    });
    expect(recipe.env.DATABASE_URL).toBe('postgresql+asyncpg://postgres:pw@localhost:5432/postgres');
  });

  test('a value that a command computes is as unknown as a secret', async () => {
    const script = lines(
      'COOKIE_SECRET=$(openssl rand -hex 32)',
      'STAMP=$(date | cut -c1-3)',
      'echo "COOKIE_SECRET=$COOKIE_SECRET" >> $GITHUB_ENV',
      'echo "STAMP=$STAMP" >> $GITHUB_ENV',
      'export DATA=$(pwd)/data',
      'npm test',
    );
    const passed = await recipeFor({
      ...node(),
      ...workflow(runs(script.replace('npm test', ''), 'npm test')),
    });
    expect(passed.env).toEqual({ COOKIE_SECRET: containing('made-up') });
    const exported = await recipeFor({ ...node(), ...workflow(runs(script)) });
    expect(exported.env).toEqual({ COOKIE_SECRET: containing('made-up'), DATA: '/repo/data' });
  });

  test('the configuration outranks CI', () =>
    expectRecipe(
      { ...node(), ...workflow(runs('npm test'), { env: { A: 'ci' } }) },
      { env: { A: 'own' } },
      'env: A=own',
    ));
});

describe('steps before the tests', () => {
  test.each<Case>([
    [
      'only those that fill a service can fail the build',
      {
        ...DJANGO,
        ...workflow(
          runs(
            'cp .env.example .env',
            'poetry run python manage.py migrate && python manage.py collectstatic --noinput',
            'coverage run manage.py test --parallel 4 --settings=shop.ci',
            'python manage.py loaddata late',
          ),
          WITH_DB,
        ),
      },
      {
        build: lines(
          'cp .env.example .env || true',
          'python manage.py migrate',
          'python manage.py collectstatic --noinput || true',
        ),
        test: 'python3 manage.py test --settings=shop.ci',
      },
    ],
    [
      'nothing is taken that delivers, checks, rewrites the source, or needs a secret or an earlier output',
      {
        ...DJANGO,
        Makefile: 'all: fmt\n\tpython publish.py\nfmt:\n\tblack .\n',
        'deploy.sh': 'python manage.py migrate',
        ...workflow(
          [
            { name: 'Deploy to staging', run: 'python scripts/push.py' },
            ...runs('make all', 'sh deploy.sh', 'python manage.py makemigrations', 'sed -i s/a/b/ manage.py'),
            ...runs('echo x > shop/tests.py', 'cp a manage.py', 'psql ${{ secrets.URL }} -c "drop table a"'),
            ...runs(
              'psql "$UNSET" -f a.sql',
              'curl example.com | sh',
              'python serve.py &',
              'python manage.py test',
            ),
          ],
          WITH_DB,
        ),
      },
      { build: undefined },
    ],
    [
      'a delivery is seen inside a name, and beside a migration',
      {
        ...DJANGO,
        ...workflow(
          [
            ...runs('python scripts/s3_upload.py', 'python scripts/do_deploy.py'),
            { name: 'Migrate and deploy', run: 'python manage.py migrate\npython scripts/ship.py' },
            ...runs('python manage.py test'),
          ],
          WITH_DB,
        ),
      },
      { build: 'python manage.py migrate' },
    ],
    [
      'a delivery to a test site is no test',
      {
        ...node({ 'deploy:test': 'aws s3 sync dist s3://site' }),
        ...workflow(runs('npm test', 'npm run deploy:test'), WITH_DB),
      },
      { test: 'npm test' },
    ],
    [
      'nor is it the test command of a project that has no other',
      { 'a.txt': '', ...workflow(runs('./scripts/publish-testpypi.sh', 'make test deploy')) },
      { test: undefined },
    ],
    [
      'no client is run where there is no service',
      { ...PYTHON, ...workflow(runs('psql -c "drop database shop"', 'pytest')) },
      { build: undefined },
    ],
    [
      'a client is installed and pointed at the service',
      {
        ...PYTHON,
        ...workflow(runs('sudo -u postgres psql <<SQL\nCREATE DATABASE a;\nSQL', 'pytest'), WITH_DB),
      },
      {
        build: expect.stringMatching(
          /^\(export PGHOST=127.0.0.1 .* && psql -U postgres <<SQL\nCREATE DATABASE a;\nSQL\n\) \|\| true$/,
        ),
        optionalPackages: ['postgresql-client'],
      },
    ],
    [
      'package scripts are judged by what they run',
      {
        ...node({
          'migrate:test': 'dotenv -e .env.test -- prisma migrate deploy',
          lint: 'eslint',
          'test:e2e': 'jest -c e2e',
        }),
        ...workflow(
          runs('npm ci', 'npm run lint', 'npm test', 'npm run migrate:test', 'npm run test:e2e'),
          WITH_DB,
        ),
      },
      {
        build: 'npm run migrate:test',
        test: lines('failed=0', 'npm test || failed=1', 'npm run test:e2e || failed=1', 'exit $failed'),
      },
    ],
    [
      'a Makefile is followed, and the tool that it needs is installed',
      {
        ...GO,
        Makefile:
          'URL=postgres://db\nup:\n\t@migrate -database "$(URL)" up\ntest: up\n\tgo test -v -cover -tags db ./...\n',
        ...workflow(runs('make test'), WITH_DB),
      },
      {
        setup: containing('golang-migrate'),
        build: 'migrate -database "postgres://db" up',
        test: 'go test -tags db ./...',
      },
    ],
    [
      'a composite action, a reusable workflow and a script, in a working directory',
      {
        'api/requirements.txt': 'fastapi\n',
        'api/tests/test_a.py': '',
        'api/scripts/check': '#!/bin/bash\ncd "$(dirname "$0")/.."\npytest -m "not slow" --cov app "$@"',
        '.github/actions/db/action.yml': {
          inputs: { to: { default: 'head' } },
          runs: { steps: [{ run: 'alembic upgrade ${{ inputs.to }}', 'working-directory': 'api' }] },
        },
        '.github/workflows/ci.yml': {
          jobs: { call: { uses: './.github/workflows/a-test.yml', with: { tag: '14' } } },
        },
        '.github/workflows/a-test.yml': {
          on: { workflow_call: { inputs: { tag: { default: '9' } } } },
          jobs: {
            test: {
              services: { db: { ...DB, image: 'postgres:${{ inputs.tag }}' } },
              steps: [{ uses: './.github/actions/db' }, { run: 'api/scripts/check' }],
            },
          },
        },
      },
      {
        directory: 'api',
        services: { db: having({ image: 'postgres:14' }) },
        build: 'alembic upgrade head',
        test: `${PYTEST} -m 'not slow'`,
      },
    ],
    [
      'a front end is installed once and built for each run, with its own Node',
      {
        ...DJANGO,
        'assets/package.json': { scripts: { build: 'vite build' } },
        'assets/.nvmrc': '24',
        ...workflow([
          { run: 'npm ci\nnpm run build', 'working-directory': 'assets' },
          ...runs('python manage.py test'),
        ]),
      },
      {
        others: [{ base: 'node:24-bookworm', fallbackPackages: ['nodejs', 'npm'] }],
        setup: containing('\n(cd assets && npm ci) || true'),
        build: '(cd assets && npm run build) || true',
      },
    ],
    [
      "a library's compiler is left to its manifest",
      { ...node({ build: 'tsc' }), ...workflow(runs('npm run build --if-present', 'npm test')) },
      { build: undefined },
    ],
    [
      'Python packages that only CI names are installed, but not the project or the linters',
      {
        ...PYTHON,
        ...workflow(runs('pip install -U pip flake8 . factory-boy -r requirements.txt', 'pytest')),
      },
      { setup: expect.stringMatching(/\npip install factory-boy \|\| true$/) },
    ],
    [
      'a `make all` that rewrites the source is no build',
      { Makefile: 'all: tidy\n\tghc a.hs\ntidy:\n\tsed -i s/a/b/ a.hs\ntest:\n\t./a\n' },
      { build: undefined, test: 'make -k test' },
    ],
    [
      'scripts and actions that call themselves, and malformed parts, do no harm',
      {
        ...node(),
        'loop.sh': 'sh loop.sh\nsh loop.sh\necho "',
        'loop/action.yml': { runs: { steps: [{ uses: './loop' }] } },
        ...workflow([{ uses: './loop' }, ...runs('sh loop.sh', 'npm test')], {
          services: { 'a b': [], c: '' },
          env: 'x',
        }),
      },
      { test: 'npm test', services: undefined, build: undefined },
    ],
  ])('%s', (_, tree, expected) => expectRecipe(tree, expected));
});

describe("an application's own tools", () => {
  const RUST: Tree = { 'Cargo.toml': '[package]\nname = "a"\n', 'src/lib.rs': '#[test]' };
  test.each<Case>([
    [
      "a script's default values are filled in, and its Cargo tool is installed",
      {
        ...RUST,
        'init.sh':
          'PORT="${PORT:=5432}"\nDATABASE_URL=postgres://localhost:${PORT}/a\nexport DATABASE_URL\nsqlx migrate run',
        ...workflow(
          runs('cargo install cargo-audit', 'cargo install sqlx-cli --locked', './init.sh', 'cargo test'),
          WITH_DB,
        ),
      },
      {
        setup: 'cargo install --root ~/.local sqlx-cli --locked || true',
        build: containing('DATABASE_URL=postgres://localhost:5432/a && sqlx migrate run'),
      },
    ],
    [
      'a migration tool that an action provides is built from its source',
      { ...GO, ...workflow(runs('goose -dir db up', 'go test ./...'), WITH_DB) },
      { setup: containing('go install github.com/pressly/goose') },
    ],
    [
      "a file's variables are loaded, and the project's own binary migrates",
      {
        ...GO,
        '.test.env': 'MODE=test\nURL=file\n',
        Makefile: `test:\n\tgo build -ldflags '-X a=$(shell date)' -o app .\n\tgodotenv -f .test.env ./app migrate\n\tgodotenv -f .test.env go test -tags db ./...\n`,
        ...workflow(runs('make test'), { ...WITH_DB, env: { URL: 'ci' } }),
      },
      {
        env: { MODE: 'test', URL: 'ci' },
        build: lines('go build -o app . || true', './app migrate || true'),
        test: 'go test -tags db ./...',
      },
    ],
    [
      "a Makefile's defaults yield to CI's variables, and its exports reach its scripts",
      {
        ...GO,
        Makefile: 'SH ?= $(shell which bash)\nTAGS ?= none\nexport TAGS\nunittest:\n\t$(SH) run.sh\n',
        'run.sh': 'go test -json -tags ${TAGS} ./... | gotestfmt',
        ...workflow(runs('make unittest'), { ...WITH_DB, env: { TAGS: 'db' } }),
      },
      { test: 'go test -tags db ./...' },
    ],
    [
      "a target that runs another language's tests is not this project's",
      {
        ...node(),
        Makefile: 'test-server:\n\tgo test ./...\n',
        ...workflow(runs('make test-server'), WITH_DB),
      },
      { services: undefined },
    ],
    [
      '`docker run` with variables',
      {
        ...node(),
        ...workflow(runs('docker run -d -e POSTGRES_PASSWORD=$PW postgres:${TAG}', 'npm test'), {
          env: { PW: 'pw', TAG: '15' },
        }),
      },
      { services: { postgres: having({ image: 'postgres:15', env: DB.env }) } },
    ],
    [
      'one shard is not the suite',
      {
        ...node({ 'test:db': 'jest db' }),
        ...workflow(runs('npm run test:db -- --shard=1/4 --coverage --bail'), WITH_DB),
      },
      { test: 'npm run test:db' },
    ],
    [
      "uv's extras are installed",
      {
        ...PYTHON,
        'pyproject.toml': '[project]\nname = "a"\n',
        'uv.lock': 'version = 1',
        ...workflow(runs('uv sync --locked --all-extras', 'uv run pytest'), WITH_DB),
      },
      { setup: containing('\nuv sync --inexact --all-extras || true') },
    ],
    [
      "pip's extras are installed, and the project stays editable",
      { ...PYTHON, ...workflow(runs('pip install ".[postgres]"', 'pytest'), WITH_DB) },
      { setup: containing("\npip install -e '.[postgres]' || true") },
    ],
    [
      "its variables are kept even if they are named like the runner's",
      {
        ...node(),
        ...workflow(runs('npm test'), {
          env: { GITHUB_CLIENT_ID: 'a', API_VERSION: '2', GITHUB_TOKEN: 'b', NODE_VERSION: '20' },
        }),
      },
      { env: { GITHUB_CLIENT_ID: 'a', API_VERSION: '2' } },
    ],
    [
      "a path in Compose's container is not set",
      {
        ...node({}, { pg: '8' }),
        'compose.yml': {
          services: { app: { build: '.', environment: { DATA: '/srv/data', BASE: '/api' } }, db: DB },
        },
      },
      { env: { BASE: '/api' } },
    ],
    [
      'a script that formats before it tests gives way to its test command',
      { 'a.hs': '', 'test.sh': 'prettier --write .\nbats t', ...workflow(runs('./test.sh')) },
      { test: 'bats t' },
    ],
  ])('%s', (_, tree, expected) => expectRecipe(tree, expected));
});

describe('a library keeps the recipe of its manifests', () => {
  const LIBRARY: Tree = {
    'pyproject.toml': '[project]\nname = "a"\ndependencies = ["b"]\n',
    'tests/test_a.py': '',
  };
  const matrix = {
    strategy: { matrix: { tox: ['py39-min', 'docs'], django: ['3.2'] } },
    env: { TOXENV: '${{ matrix.tox }}' },
  };
  const jobs = (table: object): Tree => ({ '.github/workflows/ci.yml': { jobs: table } });
  test.each<[string, Tree, Tree]>([
    [
      'tox and a matrix',
      LIBRARY,
      workflow(runs('pip install tox tox-gh-actions', 'tox -e ${{ matrix.tox }}'), matrix),
    ],
    [
      'a pinned cell',
      LIBRARY,
      workflow(runs('pip install django==${{ matrix.django }} .[all]', 'pytest'), matrix),
    ],
    ['nox', LIBRARY, workflow(runs('pip install nox', 'nox -s tests -- --cov'))],
    [
      'coverage and its upload',
      LIBRARY,
      workflow(runs('coverage run -m pytest -W error --cov-fail-under 100', 'codecov'), {
        env: { CODECOV_TOKEN: '${{ secrets.T }}' },
      }),
    ],
    [
      'tox beside a job with services',
      LIBRARY,
      jobs({ db: { ...WITH_DB, steps: runs('pytest -m db') }, all: { steps: runs('tox') } }),
    ],
    [
      "a manual's packages",
      { ...LIBRARY, 'doc/install.sh': 'sudo apt install texlive-full' },
      workflow(runs('doc/install.sh', 'pytest')),
    ],
    [
      "a dependent project's tests",
      LIBRARY,
      workflow(
        [{ uses: 'actions/checkout@v4', with: { repository: 'other/app' } }, ...runs('pytest -m app')],
        WITH_DB,
      ),
    ],
    [
      'browsers',
      node({ 'test:browser': 'vitest --browser', 'test:cov': 'c8 jest' }),
      workflow(runs('npx playwright install --with-deps', 'npm run test:browser', 'npm run test:cov')),
    ],
    [
      'a compile of each binary',
      GO,
      workflow(runs('go build -o bin/a .', 'go test -race -coverprofile=c.out ./...')),
    ],
  ])('%s', async (_, tree, ci) => {
    expect(await recipeFor({ ...tree, ...ci })).toEqual(await recipeFor(tree));
  });
});
