// Ruby with Bundler. Its reporters, for RSpec, minitest and test-unit, are in assets/reporters/ruby.
import semver from 'semver';
import { isAuxiliary, type Folder } from '../folder.ts';
import { captures } from '../manifest.ts';
import { commandsFrom, type Ecosystem, type ProjectContext, type ProjectPlan } from '../plan.ts';
import { chooseVersion, type Runtime } from '../versions.ts';

/** Versions are written without their dot: 33 is Ruby 3.3. */
const OLDEST_IMAGE = 26;
const OLDEST_ON_BOOKWORM = 31;
const DEBIAN_PACKAGES = ['ruby', 'ruby-dev', 'ruby-bundler', 'ruby-minitest', 'ruby-rspec', 'libyaml-dev'];
const TEST_FILE = /^test\/(.*\/)?(test_[^/]*|[^/]*_test)\.rb$/;
const SPEC_FILE = /^spec\/.*_spec\.rb$/;

/** What a gem needs from the system, to compile or to run. */
const PACKAGES_BY_GEM = {
  pg: 'libpq-dev',
  mysql2: 'default-libmysqlclient-dev',
  sqlite3: 'libsqlite3-dev',
  execjs: 'nodejs',
  'ruby-vips': 'libvips-dev',
  mini_magick: 'imagemagick',
};

const RUNTIME: Runtime = {
  names: ['ruby'],
  versionFiles: ['.ruby-version'],
  workflowInput: 'ruby-version',
  read(text) {
    const digits = /^(?:ruby-)?([2-9])\.(\d)\b/.exec(text);
    return digits ? Number(`${digits[1]}${digits[2]}`) : undefined;
  },
  preferred: [33, 34, 32, 31, 40, 30, 27, 26],
};

export const ruby: Ecosystem = {
  manifests: ['Gemfile', 'gems.rb', 'Rakefile', '.rspec'],
  manifestPattern: /\.gemspec$/,
  // A Gemfile with no Ruby beside it serves a tool, such as Jekyll, CocoaPods or fastlane.
  isProject: (folder, paths) =>
    [...paths].some(
      (path) => path.startsWith(folder) && /^(lib|app|spec|test)\/.*\.rb$/.test(path.slice(folder.length)),
    ),
  sourceFile: /\.rb$/,
  testFile: /(^|\/)(test_[^/]*|[^/]*_(test|spec))\.rb$/,
  tools: /\b(ruby|bundle|rake|rspec|rails) /,
  dependencyGlobs: ['**/{Gemfile,Gemfile.lock,gems.rb,gems.locked,*.gemspec}'],
  reporter: { narrowings: { rspec: ['files', 'except'] } },
  plan,
};

async function plan(project: ProjectContext): Promise<ProjectPlan> {
  const { folder } = project;
  const gemfile = ['Gemfile', 'gems.rb'].find((file) => folder.has(file));
  const gemspec = folder.files.find((file) => /^[^/]+\.gemspec$/.test(file));
  const source = folder.pathOf(gemfile ?? gemspec ?? ruby.manifests.find((file) => folder.has(file)) ?? '');
  const declared = `${await folder.text(gemfile ?? '')}\n${await folder.text(gemspec ?? '')}`;
  const gems = new Set([
    ...captures(declared, /^[^#\n]*(?:\bgem|_dependency)[ (]+['"]([\w-]+)/gm),
    ...captures(await folder.text('Gemfile.lock'), /^ {4}([\w-]+) \(/gm),
  ]);
  const exec = gemfile ? 'bundle exec ' : '';
  const isRails = folder.has('config/application.rb') && folder.has('config/environment.rb');
  const rakefile = await folder.text('Rakefile');
  const rake = gemfile === undefined || gems.has('rake') || isRails ? `${exec}rake` : undefined;
  const test = testCommand(folder, {
    exec,
    isRails,
    gems,
    rakeTest: hasTestTask(rakefile) && rake && `${rake} test`,
  });
  const compiles = /ExtensionTask/.test(rakefile) && rake && `${rake} compile`;

  return {
    toolchain: await toolchain(project, declared, source),
    optionalPackages: Object.entries(PACKAGES_BY_GEM).flatMap(([gem, name]) => (gems.has(gem) ? name : [])),
    commands: commandsFrom(source, {
      // With `--local`, the image's own gems serve where the registry is out of reach.
      setup: gemfile
        ? 'bundle install --jobs 4 || bundle install --local'
        : setupWithoutBundler(test, gemspec),
      build: isRails ? prepareDatabase(folder, exec) : compiles,
      test,
      lint: lintCommand(folder, gems, exec),
    }),
    env: {
      // Debian's folder of gems belongs to root.
      ...(project.installs && { GEM_HOME: '$HOME/.gem' }),
      ...(isRails && { RAILS_ENV: 'test' }),
    },
  };
}

function hasTestTask(rakefile: string): boolean {
  return /TestTask\.(new|create)(?![ (]+[:'"](?!test\b))|^\s*task[ (]+(:test\b|test:|['"]test['"])/m.test(
    rakefile,
  );
}

/** The runner with the most test files. */
function testCommand(
  folder: Folder,
  facts: { exec: string; isRails: boolean; gems: ReadonlySet<string>; rakeTest: string | false | undefined },
): string | undefined {
  const { exec, isRails, gems, rakeTest } = facts;
  const files = folder.files.filter((file) => !isAuxiliary(file));
  const specs = files.filter((file) => SPEC_FILE.test(file));
  const tests = files.filter((file) => TEST_FILE.test(file));
  const namesRspec = folder.has('.rspec') || [...gems].some((gem) => gem.startsWith('rspec'));
  // minitest has a spec style too.
  const usesRspec = namesRspec || !gems.has('minitest');
  if (usesRspec && specs.length > 0 && specs.length >= tests.length) return `${exec}rspec`;
  if (isRails) return tests.length > 0 ? `${exec}rails test` : undefined;
  if (rakeTest) return rakeTest;
  if (tests.length + specs.length === 0) return undefined;
  const [top, glob] = tests.length > 0 ? ['test', '{test_*,*_test}.rb'] : ['spec', '*_spec.rb'];
  return `${exec}ruby -Ilib -I${top} -e 'Dir["./${top}/**/${glob}"].sort.each { |file| require file }'`;
}

function setupWithoutBundler(test: string | undefined, gemspec: string | undefined): string[] {
  const install = 'gem install --no-document --bindir ~/.local/bin';
  const declared = `ruby -e 'puts Gem::Specification.load(Dir["*.gemspec"][0]).dependencies.map(&:name)'`;
  return [
    ...(gemspec
      ? [`for name in $(${declared}); do gem list --exact --installed $name || ${install} $name; done`]
      : []),
    ...(test === 'rspec' ? [`rspec --version || ${install} rspec`] : []),
  ];
}

/** The schema belongs to the tree and the database to the run, so it is loaded by the build and not by setup. */
function prepareDatabase(folder: Folder, exec: string): string[] {
  const example = folder.files.find((file) => /^config\/database\.(yml\.\w+|\w+\.yml)$/.test(file));
  const hasSettings = folder.has('config/database.yml');
  if (!hasSettings && example === undefined) return [];
  const hasSchema = folder.has('db/schema.rb') || folder.has('db/structure.sql');
  return [
    ...(hasSettings ? [] : [`[ -e config/database.yml ] || cp ${example} config/database.yml`]),
    `${exec}rails ${hasSchema ? 'db:test:prepare' : 'db:create db:migrate'}`,
  ];
}

function lintCommand(folder: Folder, gems: ReadonlySet<string>, exec: string): string | undefined {
  if (exec === '') return undefined;
  if (gems.has('rubocop') && folder.has('.rubocop.yml')) return `${exec}rubocop`;
  return gems.has('standard') ? `${exec}standardrb` : undefined;
}

async function toolchain(
  project: ProjectContext,
  declared: string,
  source: string,
): Promise<ProjectPlan['toolchain']> {
  const line = /^\s*(?:ruby[ (]|\w+\.required_ruby_version\s*=)(.*)/m.exec(declared)?.[1] ?? '';
  const wanted = line.includes('.ruby-version')
    ? `"${(await project.folder.text('.ruby-version')).trim()}"`
    : line;
  const requirements = captures(wanted, /['"](?:ruby-)?([<>=~ ]*\d[\d.]*)['"]/g);
  // Bundler refuses any other patch release than the one that the Gemfile names.
  const exact = requirements.find((each) => /^\d\.\d\.\d+$/.test(each));
  if (exact && (RUNTIME.read(exact) ?? 0) >= OLDEST_ON_BOOKWORM)
    return { value: { base: `ruby:${exact}`, fallbackPackages: DEBIAN_PACKAGES }, source };

  const range = semver.validRange(requirements.map(asSemverRange).join(' ')) ?? '*';
  const allows = (version: number): boolean => semver.intersects(`${dotted(version)}.x`, range);
  const chosen = await chooseVersion(project, RUNTIME, { source, allows });
  const version = Math.max(chosen.value, OLDEST_IMAGE);
  const tag = exact && version === chosen.value ? exact : dotted(version);
  return {
    value: {
      base: `ruby:${tag}-${version < OLDEST_ON_BOOKWORM ? 'bullseye' : 'bookworm'}`,
      insteadOf: version === chosen.value ? undefined : `Ruby ${dotted(chosen.value)}`,
      fallbackPackages: DEBIAN_PACKAGES,
    },
    source: chosen.source,
  };
}

/** `~> 3.1` allows any later 3, and `~> 3.1.2` any later 3.1. */
function asSemverRange(requirement: string): string {
  return requirement.replace(/^~> *(\d+\.\d+)$/, '^$1').replace(/^~> */, '~');
}

function dotted(version: number): string {
  return (version / 10).toFixed(1);
}
