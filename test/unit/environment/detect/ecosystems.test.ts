import { containing, expectRecipe, recipeFor, workflow, type Case, type Tree } from './detect.ts';

const under = (folder: string, tree: Tree): Tree =>
  Object.fromEntries(Object.entries(tree).map(([path, content]) => [`${folder}/${path}`, content]));

const gem = { Gemfile: "gem 'rspec'", 'lib/a.rb': '', 'spec/a_spec.rb': '' };
const rails = {
  Gemfile: "ruby '3.2.2'\ngem 'rails'\ngem 'pg'",
  'config/application.rb': '',
  'config/environment.rb': '',
  'config/database.yml': '',
  'db/schema.rb': '',
  'test/models/a_test.rb': '',
};
const composer = (requires: object = {}): Tree => ({
  'composer.json': { require: requires, 'require-dev': { 'phpunit/phpunit': '*' } },
  'phpunit.xml.dist': '',
  'src/A.php': '',
  'tests/ATest.php': '',
});
const csproj = (frameworks: string, ...packages: string[]): string =>
  `<TargetFrameworks>${frameworks}</TargetFrameworks>${packages.map((name) => `<PackageReference Include="${name}" />`).join('')}`;
const withoutSolution = {
  'src/A/A.csproj': csproj('net9.0'),
  'src/A/A.cs': '',
  'test/A.Tests/A.Tests.csproj': csproj('net48;net8.0;net9.0', 'xunit'),
  'test/A.Tests/ATests.cs': '',
};
const solution = { ...withoutSolution, 'A.sln': '' };
const vite = {
  'package.json': { scripts: { build: 'vite build' }, devDependencies: { vite: '6' } },
  'vite.config.js': '',
};
const elixir = { 'mix.exs': '', 'lib/a.ex': '', 'test/a_test.exs': '' };
const web = {
  'package.json': { scripts: { test: 'jest' }, devDependencies: { jest: '30' } },
  'a.test.js': '',
};

describe('Ruby', () => {
  test.each<Case>([
    [
      'RSpec',
      gem,
      { base: 'ruby:3.3-bookworm', setup: containing('bundle install'), test: 'bundle exec rspec' },
    ],
    ['a version file', { ...gem, '.ruby-version': '2.7.8' }, { base: 'ruby:2.7-bullseye' }],
    [
      "minitest, through Rake's task",
      { Gemfile: "gem 'minitest'\ngem 'rake'", Rakefile: 'Rake::TestTask.new', 'spec/a_spec.rb': '' },
      { test: 'bundle exec rake test' },
    ],
    [
      'Rails',
      rails,
      {
        base: 'ruby:3.2.2',
        optionalPackages: ['libpq-dev'],
        build: 'bundle exec rails db:test:prepare',
        test: 'bundle exec rails test',
      },
    ],
    [
      "a Gemfile for a site's generator",
      { ...web, Gemfile: "gem 'jekyll'" },
      { test: 'npm test', projects: undefined },
    ],
  ])('%s', (_, tree, expected) => expectRecipe(tree, expected));
});

describe('PHP', () => {
  test.each<Case>([
    [
      'PHPUnit',
      composer({ php: '^7.4|^8.0', 'ext-redis': '*' }),
      {
        base: undefined,
        packages: expect.arrayContaining(['php-cli', 'composer']),
        optionalPackages: ['php-redis'],
        setup: containing('composer install'),
        test: 'vendor/bin/phpunit',
      },
    ],
    ['Pest', composer({ 'pestphp/pest': '*' }), { test: 'vendor/bin/pest' }],
    ["a newer PHP than Debian's", composer({ php: '>=8.3' }), { base: 'php:8.3-cli-bookworm' }],
    ['Laravel', { ...composer(), artisan: '', '.env.example': '' }, { setup: containing('key:generate') }],
  ])('%s', (_, tree, expected) => expectRecipe(tree, expected));
});

describe('.NET', () => {
  const test9 = 'dotnet test test/A.Tests/A.Tests.csproj --framework net9.0 --no-build';
  test.each<Case>([
    [
      'a solution',
      solution,
      { base: 'mcr.microsoft.com/dotnet/sdk:9.0', directory: '', test: test9, projects: undefined },
    ],
    ['no solution', withoutSolution, { directory: '', test: test9 }],
    ['a solution beside the code', { ...withoutSolution, 'src/A.sln': '' }, { directory: '', test: test9 }],
    [
      'a pinned SDK',
      { ...solution, 'global.json': { sdk: { version: '9.0.100' } } },
      { base: 'mcr.microsoft.com/dotnet/sdk:9.0.100' },
    ],
    [
      'benchmarks, and tests for Windows',
      {
        ...solution,
        'test/Speed/Speed.csproj': csproj('net9.0', 'xunit', 'BenchmarkDotNet'),
        'test/Ui/Ui.csproj': csproj('net9.0-windows', 'xunit'),
      },
      { test: test9, env: expect.objectContaining({ EnableWindowsTargeting: 'true' }) },
    ],
  ])('%s', (_, tree, expected) => expectRecipe(tree, expected));

  it("asks for Windows' libraries only where a project targets it", async () => {
    expect((await recipeFor(solution)).env).not.toHaveProperty('EnableWindowsTargeting');
  });
});

describe('Bun', () => {
  const tests = { 'a.test.ts': "import { test } from 'bun:test';" };
  const locked = { ...tests, 'package.json': {}, 'bun.lock': '' };
  const ci = (version: string): Tree =>
    workflow([{ uses: 'oven-sh/setup-bun@v2', with: { 'bun-version': version } }, { run: 'bun test' }]);
  test.each<Case>([
    [
      'no script and no dependencies',
      { ...tests, 'package.json': {}, 'bun.lock': '' },
      { setup: containing('bun@1'), test: 'bun test' },
    ],
    [
      'no lock file, but its settings',
      { ...tests, 'package.json': { dependencies: { a: 'workspace:*' } }, 'bunfig.toml': '' },
      { setup: containing('bun install'), test: 'bun test' },
    ],
    ['a version file', { ...locked, '.bun-version': '1.3.4\n' }, { setup: containing('bun@1.3\n') }],
    [
      'a release with no report',
      { ...locked, '.tool-versions': 'bun 1.0.7' },
      { setup: containing('bun@1.2\n') },
    ],
    ["CI's release", { ...locked, ...ci('1.3.x') }, { setup: containing('bun@1.3\n') }],
    ["CI's latest release", { ...locked, ...ci('latest') }, { setup: containing('bun@1\n') }],
    [
      "a script that runs Bun under npm's lock file",
      { ...tests, 'package.json': { scripts: { test: 'bun test' } }, 'package-lock.json': '' },
      { setup: containing('bun@1'), test: 'npm test' },
    ],
  ])('%s', (_, tree, expected) => expectRecipe(tree, expected));
});

describe('what does not decide', () => {
  const smoke = { test: 'node scripts/smoke.js' };
  test.each<Case>([
    [
      'a stray Python file',
      { ...gem, 'test_data.py': '' },
      { test: 'bundle exec rspec', projects: undefined },
    ],
    [
      'a package.json for Vite',
      { ...composer(), ...vite },
      { test: 'vendor/bin/phpunit', projects: undefined },
    ],
    [
      'a smoke script, beside another',
      { 'package.json': { scripts: { ...smoke, 'test:unit': 'node --test' } } },
      { test: 'npm run test:unit' },
    ],
    [
      'a script with no runner, beside a suite that also lints',
      { 'package.json': { scripts: { test: 'jest && eslint .', 'test:node': 'node test/import.js' } } },
      { test: 'npx jest' },
    ],
    [
      'a smoke script, beside a runner',
      { 'package.json': { scripts: smoke, devDependencies: { jest: '30' } }, 'a.test.js': '' },
      { test: 'npx jest' },
    ],
    [
      'a smoke script, unless it is all there is',
      { 'package.json': { scripts: smoke } },
      { test: 'npm test' },
    ],
    [
      'a smoke script in CI',
      workflow([{ run: './ci/smoke-test.sh' }, { run: './ci/test.sh' }]),
      { test: './ci/test.sh' },
    ],
    ['a command of CI without its toolchain', workflow([{ run: 'cargo test' }]), { test: undefined }],
    ['a target without its toolchain', { Makefile: 'test:\n\tMIX_ENV=test mix test' }, { test: undefined }],
  ])('%s', (_, tree, expected) => expectRecipe(tree, expected));

  it('takes such a target once the configuration brings tools', () =>
    expectRecipe(
      { ...elixir, Makefile: 'test:\n\tmix test' },
      { test: 'make -k test', advice: undefined },
      'image: elixir',
    ));
});

describe('an unknown ecosystem', () => {
  const advice = expect.stringMatching(/Elixir \(mix\.exs\).*`image`.*`setup`.*`test`, such as `mix test`/);
  test.each<Case>([
    [
      'is named, with the keys to set',
      { ...elixir, ...workflow([{ run: 'mix test' }]) },
      { test: undefined, advice },
    ],
    [
      'is named beside scripts and assets',
      { ...elixir, 'test_data.py': '', ...under('assets', vite) },
      { test: undefined, setup: undefined, advice },
    ],
    [
      'may share its files with Node',
      { 'deno.json': {}, 'a.test.js': '' },
      { test: undefined, advice: containing('Deno') },
    ],
  ])('%s', (_, tree, expected) => expectRecipe(tree, expected));
});

test('each ecosystem can be one of several projects', async () => {
  const { projects = [], image } = await recipeFor({
    ...under('api', rails),
    ...under('web', web),
    ...under('shop', composer()),
    ...under('service', solution),
    ...under('core', {
      'CMakeLists.txt': 'enable_testing()',
      'src/CMakeLists.txt': '',
      'src/a.c': '',
      'src/a_test.c': '',
    }),
  });
  expect(Object.fromEntries(projects.map(({ name, commands }) => [name, commands.test]))).toEqual({
    api: 'bundle exec rails test',
    web: 'npm test',
    shop: 'vendor/bin/phpunit',
    service: containing('dotnet test'),
    core: containing('ctest'),
  });
  expect(image.packages).toEqual(expect.arrayContaining(['cmake', 'php-cli']));
});
