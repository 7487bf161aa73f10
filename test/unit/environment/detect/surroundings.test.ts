import { untestedExamples } from '../../../../src/cli/doctor/untested-examples.ts';
import { casesIn } from '../../../../src/environment/detect/cpp/cases.ts';
import { parseCtest } from '../../../../src/environment/detect/cpp/report.ts';
import { containing, expectRecipe, recipeFor, workflow, type Case, type Tree } from './detect.ts';

const python = (requirements: string, others: Tree = {}): Tree => ({
  'requirements.txt': requirements,
  'tests/test_a.py': '',
  ...others,
});
const WITH_DB = { services: { db: { image: 'postgres:16' } } };
const before = (run: string): Tree => python('psycopg', workflow([{ run }, { run: 'pytest' }], WITH_DB));
const OPTIONAL = { build: expect.stringMatching(/\|\| true$/) };
const rust = (code: string): Tree => ({ 'Cargo.toml': '[package]\nname = "a"', 'src/lib.rs': code });

test.each<Case>([
  ['a probe of a server', before('psql -p 6432 pgbouncer -c "show help"'), OPTIONAL],
  ['a file for a port that no service has', before('psql -p 6432 -f schema.sql'), OPTIONAL],
  ['a file for a server that is no service', before('mysql shop < schema.sql'), OPTIONAL],
  ['a file for the service', before('psql -f schema.sql'), { build: expect.stringMatching(/sql\)$/) }],
  [
    "a server that a fixture starts, beside CI's",
    python('pytest-postgresql', {
      'tests/conftest.py': 'def db(postgresql_proc): run("CREATE EXTENSION postgis")',
      ...workflow([{ uses: 'someone/action-setup-postgis@v2' }, { run: 'pytest' }]),
    }),
    {
      optionalPackages: ['postgresql', 'postgresql-15-postgis-3'],
      services: { postgres: expect.objectContaining({ image: 'postgis/postgis:16-3.4' }) },
    },
  ],
  [
    'a server that a script starts, in CI through Docker and under Valgrind',
    {
      'a.c': '',
      Makefile: 'check:\n\t./test.sh',
      'test.sh': 'redis-server --daemonize yes',
      ...workflow([{ run: 'make check' }], {
        env: { REDIS_DOCKER: 'redis:7', PREFIX: 'valgrind -q', NO_DOCKER: '1' },
      }),
    },
    { optionalPackages: ['redis-server'], env: { NO_DOCKER: '1' } },
  ],
  [
    'a second database that only a variable names',
    python('psycopg', {
      '.env.example':
        'DATABASE_URL=postgres://a:b@localhost/shop\nTEST_DATABASE_URL=postgres://a:b@localhost/shop_test',
    }),
    { build: expect.stringMatching(/^\(export .*PGUSER=a .* && createdb shop_test\) \|\| true$/) },
  ],
  [
    "a developer's socket",
    python('psycopg', {
      'compose.yml': {
        services: {
          app: { build: '.', environment: { PGHOST: '/var/run/postgresql', PGUSER: 'postgres' } },
          db: { image: 'postgres:16', environment: { POSTGRES_PASSWORD: 'pw' } },
        },
      },
    }),
    { env: expect.objectContaining({ PGHOST: '127.0.0.1', PGPASSWORD: 'pw' }) },
  ],
  [
    'SQLAlchemy with psycopg2',
    python('Flask-SQLAlchemy\npsycopg2-binary'),
    { setup: containing("'sqlalchemy<2.1'") },
  ],
  [
    'SQLAlchemy with psycopg 3',
    python('sqlalchemy\npsycopg'),
    { setup: expect.not.stringContaining('<2.1') },
  ],
  [
    'an application with pinned releases',
    python('gunicorn==20.0.4'),
    { setup: containing("'setuptools<81'") },
  ],
  [
    "the tests' requirements in a folder of tools",
    python('flask', { 'tools/requirements-test.txt': 'mock' }),
    { setup: containing('-r tools/requirements-test.txt') },
  ],
  [
    'a task of taskipy',
    python('psycopg', {
      'pyproject.toml': '[tool.taskipy.tasks]\npre_test = "alembic upgrade head"\ntest = "pytest -m fast"',
      ...workflow([{ run: 'poetry run task test' }], WITH_DB),
    }),
    { build: 'alembic upgrade head', test: containing('-m fast') },
  ],
  [
    'a crate that denies warnings',
    rust('#![deny(missing_docs)]'),
    { setup: expect.stringMatching(/cargo check --tests \|\| .*--cap-lints=warn/) },
  ],
  ['a crate that does not', rust(''), { setup: undefined }],
])('%s', (_, tree, expected) => expectRecipe(tree, expected));

describe('several projects', () => {
  const app = (name: string, test: string, packageManager?: string): Tree => ({
    [`${name}/package.json`]: { packageManager, scripts: { test }, devDependencies: { jest: '1' } },
    [`${name}/index.js`]: '',
  });

  test('each has its own release of Yarn', async () => {
    const { projects = [] } = await recipeFor({
      ...app('a', 'jest', 'yarn@1.22.0'),
      ...app('b', 'jest', 'yarn@4.1.0'),
      'a/a.test.js': '',
      'b/b.test.js': '',
    });
    const [a, b] = projects.map(({ commands }) => commands);
    expect(a?.setup).toContain('--prefix ~/.local yarn@1');
    expect(b?.setup).toContain('--prefix ~/.local/yarnpkg-cli-dist-4-1-0 @yarnpkg/cli-dist@4.1.0');
    expect(b?.test).toContain('export PATH=~/.local/yarnpkg-cli-dist-4-1-0/bin:$PATH\n');
  });

  test('tests may lie in a shared folder', async () => {
    const test = 'jest ../shared/index.test.js';
    const { projects = [] } = await recipeFor({
      ...app('a', test),
      ...app('b', test),
      'shared/index.test.js': '',
    });
    expect(projects.map(({ name }) => name)).toEqual(['a', 'b']);
  });

  test('an example with tests that did not run is untested', () => {
    const paths = ['go/go.mod', 'go/a_test.go', 'js/package.json', 'js/a.test.js', 'bare/package.json'].map(
      (path) => `examples/${path}`,
    );
    expect(untestedExamples(paths, 'npm test', [{ file: 'examples/js/a.test.js' }])).toEqual([
      'examples/go/',
    ]);
    expect(untestedExamples(paths, 'go test ./...', [{}])).toEqual(['examples/js/']);
  });
});

test("Boost.Test's cases", () => {
  const output = [
    'Entering test module "calc"',
    't.cpp(3): Entering test suite "sums"',
    't.cpp(4): Entering test case "adds"',
    't.cpp(4): Leaving test case "adds"; testing time: 5us',
    't.cpp(5): Entering test case "wraps"',
    't.cpp(5): error: in "sums/wraps": check 1 == 2 has failed',
    't.cpp(5): Leaving test case "wraps"; testing time: 5us',
    't.cpp(6): Test case "sums/slow" is skipped because disabled',
    't.cpp(3): Leaving test suite "sums"; testing time: 9us',
    't.cpp(8): Entering test case "hangs"',
  ].join('\n');
  expect(casesIn(output)).toMatchObject([
    { name: 'sums/adds', status: 'passed' },
    { name: 'sums/wraps', status: 'failed', message: containing('1 == 2') },
    { name: 'sums/slow', status: 'skipped' },
    { name: 'hangs', status: 'failed' },
  ]);
});

test("cases in colour, in CTest's report", () => {
  const green = (text: string): string => `[NON-XML-CHAR-0x1B][0;32m${text}[NON-XML-CHAR-0x1B][m`;
  const output = `${green('[ RUN      ] ')}Calc.Adds\n${green('[       OK ] ')}Calc.Adds (0 ms)`;
  const report = `<testsuite><testcase name="unit" status="run"><system-out>${output}</system-out></testcase></testsuite>`;
  expect(parseCtest(report).tests).toMatchObject([{ name: 'unit › Calc.Adds', status: 'passed' }]);
});
