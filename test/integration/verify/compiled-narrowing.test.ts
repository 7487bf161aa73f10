import { execFileSync } from 'node:child_process';
import { canNarrow } from '../../../src/verify/suites/narrowing.ts';
import { selectTests, type TestSelection } from '../../../src/verify/suites/selection.ts';
import { executeSuite } from '../../../src/verify/suites/suite-run.ts';
import { createEnvironment, type TestEnvironmentOptions } from '../../support/environment.ts';
import { describeWith } from './project.ts';

async function createRunner(options: TestEnvironmentOptions) {
  const { environment, commit } = await createEnvironment(options);
  return async (selection: TestSelection = {}) => {
    const run = await executeSuite(
      environment,
      { commit },
      { command: options.commands!.test!, ...selection },
    );
    if (run.kind !== 'per-test' || !run.complete || run.exitCode !== 0) throw new Error(JSON.stringify(run));
    return { ...run, names: run.tests.map(({ name }) => name).sort() };
  };
}

describeWith('cargo --version')('cargo', () => {
  const manifest = (name: string) => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n`;
  const files = {
    'Cargo.toml': '[workspace]\nmembers = ["calc", "app"]\nresolver = "2"\n[profile.dev]\ndebug = false\n',
    'calc/Cargo.toml': manifest('calc'),
    'calc/src/lib.rs': 'pub mod math;\n#[cfg(test)] mod tests { #[test] fn top() {} }\n',
    'calc/src/math.rs': [
      '/// ```\n/// calc::math::add();\n/// ```\npub fn add() {}',
      '#[cfg(test)] mod tests { #[test] fn adds() {} #[test] fn adds_more() {} #[test] fn unwanted() {} }',
    ].join('\n'),
    'app/Cargo.toml': manifest('app'),
    'app/tests/it/main.rs': 'mod cli;\n#[test] fn starts() {}\n',
    'app/tests/it/cli/mod.rs': '#[test] fn helps() {}\n',
  };

  it('ties tests to their files, and runs some files, all but those, or single tests', async () => {
    const run = await createRunner({
      files,
      commands: { test: 'cargo test --workspace -- --skip unwanted' },
    });
    const chosen = ['calc/src/math.rs', 'app/tests/it/main.rs'];
    const some = await run({ files: chosen });
    const rest = await run({ except: chosen });
    const filesOf = ({ tests }: typeof some) =>
      Object.fromEntries(tests.map(({ name, file }) => [name, file]));
    expect(filesOf(some)).toEqual({
      'calc (doc) › calc/src/math.rs - math::add': 'calc/src/math.rs',
      'calc (src/lib.rs) › math::tests::adds': 'calc/src/math.rs',
      'calc (src/lib.rs) › math::tests::adds_more': 'calc/src/math.rs',
      'tests/it/main.rs › starts': 'app/tests/it/main.rs',
    });
    expect(filesOf(rest)).toEqual({
      'calc (src/lib.rs) › tests::top': 'calc/src/lib.rs',
      'tests/it/main.rs › cli::helps': 'app/tests/it/cli/mod.rs',
    });
    expect(canNarrow(rest, 'except')).toBe(true);
    expect(rest.output).not.toContain('fixwright');

    const one = await run(selectTests(some.tests.filter(({ name }) => name.endsWith('::adds'))));
    expect(one.names).toEqual(['calc (src/lib.rs) › math::tests::adds']);
    expect(one.output).not.toContain('Compiling app');
  });
});

describeWith('go version')('go test', () => {
  it('runs a single test by name, though Go has its result in the cache', async () => {
    const tests =
      'package calc\nimport "testing"\nfunc TestA(t *testing.T) {}\nfunc TestAll(t *testing.T) {}\n';
    const run = await createRunner({
      files: { 'go.mod': 'module calc\ngo 1.19\n', 'calc_test.go': tests },
      commands: { build: `go test -json -vet=off -run '^(TestA)$' ./...`, test: 'go test -vet=off ./...' },
      recipe: { env: { GOCACHE: execFileSync('go', ['env', 'GOCACHE'], { encoding: 'utf8' }).trim() } },
    });
    const { names, output } = await run(selectTests([{ name: 'calc › TestA/case' }]));
    expect(names).toEqual(['calc › TestA']);
    expect(output).not.toContain('(cached)');
  });
});

// Gradle takes half a minute to start, and fetches JUnit.
(process.env.FIXWRIGHT_TEST_ALL_RUNNERS ? describeWith('gradle --version') : describe.skip)('Gradle', () => {
  const source = (name: string) =>
    `package demo; public class ${name} { @org.junit.Test public void one() {} @org.junit.Test public void two() {} }`;
  const [a, b] = ['core/src/test/java/demo/ATest.java', 'app/src/test/java/demo/BTest.java'];
  const files = {
    'settings.gradle': "include 'core', 'app'",
    'build.gradle': `subprojects {
      apply plugin: 'java'
      repositories { mavenCentral() }
      dependencies { testImplementation 'junit:junit:4.13.2' }
    }`,
    [a]: source('ATest'),
    [b]: source('BTest'),
  };
  const gradle = 'gradle --no-daemon --build-cache test';
  const recipe = { env: { GRADLE_USER_HOME: '$HOME/.gradle' } };

  it('runs a single test by name, though another module has no match', async () => {
    const run = await createRunner({ files, commands: { test: gradle }, recipe });
    expect((await run(selectTests([{ name: 'demo.ATest › two', file: a }]))).names).toEqual([
      'demo.ATest › two',
    ]);
  }, 300_000);

  it('runs all but some files, though the build has left their results', async () => {
    const run = await createRunner({ files, commands: { build: gradle, test: gradle }, recipe });
    const { names, output } = await run({ except: [a] });
    expect(names).toEqual(['demo.BTest › one', 'demo.BTest › two']);
    expect(output).not.toMatch(/:app:test (UP-TO-DATE|FROM-CACHE)/);
  }, 300_000);
});

describe('Maven', () => {
  it('is given methods by name, and a whole class for a test that is no plain method', async () => {
    const run = await createRunner({
      files: { 'ATest.java': 'void adds() {} void keeps() {}', 'BTest.java': 'void each(int n) {}' },
      commands: {
        test: `printf '1..1\\nok 1 - %s\\n' "$(grep -o 'Dtest=[^ ]*' <<<"$MAVEN_OPTS" | tr '#' :)"`,
      },
    });
    const tests = [
      { name: 'demo.ATest › adds', file: 'ATest.java' },
      { name: 'demo.ATest › keeps', file: 'ATest.java' },
      { name: 'demo.BTest › each(int)[1]', file: 'BTest.java' },
    ];
    expect((await run(selectTests(tests))).names).toEqual(['Dtest=ATest:adds+keeps,BTest,BTest$*']);
  });
});

describeWith('rspec --version')('RSpec', () => {
  it('runs some files, or all but those', async () => {
    const spec = 'RSpec.describe("Calc") { it("adds") {} }\n';
    const files = { 'spec/a_spec.rb': spec, 'spec/b_spec.rb': spec };
    const run = await createRunner({ files, commands: { test: 'rspec' } });
    expect((await run({ files: ['spec/a_spec.rb'] })).names).toEqual(['spec/a_spec.rb › Calc › adds']);
    expect((await run({ except: ['spec/a_spec.rb'] })).names).toEqual(['spec/b_spec.rb › Calc › adds']);
  });
});
