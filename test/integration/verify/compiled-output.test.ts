import { rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import type { SandboxProvider } from '../../../src/sandbox/sandbox.ts';
import { markStart, packOutput, unpackOutput } from '../../../src/verify/suites/compiled/output-archive.ts';
import { connectTestDocker, describeDocker } from '../../support/docker.ts';
import { createEnvironment } from '../../support/environment.ts';
import type { Files } from '../../support/git.ts';
import { tempDirectory } from '../../support/temp.ts';
import { sh } from '../worktree/workspace-steps.ts';
import { createProject, describeWith } from './project.ts';

describeWith('cargo --version && find . -maxdepth 0 -printf ""')("an archive of cargo's output", () => {
  const files = {
    'Cargo.toml':
      '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n[profile.dev]\ndebug = false\n',
    'src/lib.rs': 'pub fn unit() -> u8 { 1 }\n',
    'src/main.rs': 'fn main() { print!("unit {}", calc::unit()) }\n',
  };

  /** Builds the base, and then the edit. One workspace stands for both runs, since on the host no two have one path. */
  async function compileEdit(
    more: Files,
    command = 'cargo build',
    archive = join(tempDirectory(), 'output.tar'),
  ) {
    const workspace = await (await createEnvironment({ files: { ...files, ...more } })).open();
    await sh(workspace, 'cargo build -q; cp -a target ~/base; sed -i s/1/2/ src/lib.rs');
    await markStart(workspace.sandbox);
    await sh(workspace, command);
    const packed = await packOutput(workspace.sandbox, archive);
    await sh(workspace, 'rm -r target; mv ~/base target; touch src/lib.rs');
    return { workspace, packed };
  }

  it('spares a later checkout the compiler, and replaces the programs of the base', async () => {
    const { workspace, packed } = await compileEdit({});
    expect(await unpackOutput(workspace.sandbox, packed!)).toBe(true);
    expect(await sh(workspace, 'cargo build')).not.toContain('Compiling');
    expect(await sh(workspace, 'target/debug/calc')).toBe('unit 2');

    rmSync(packed!.file);
    expect(await unpackOutput(workspace.sandbox, packed!)).toBe(false);
  });

  it('brings the scratch folder of the first integration test, which cargo makes only when it compiles', async () => {
    const test =
      '#[test] fn writes() { std::fs::create_dir(concat!(env!("CARGO_TARGET_TMPDIR"), "/own")).unwrap() }';
    const { workspace, packed } = await compileEdit({ 'tests/all.rs': test }, 'cargo test --test all');
    await unpackOutput(workspace.sandbox, packed!);
    expect(await sh(workspace, 'cargo test --test all')).not.toContain('Compiling');
  });

  it('is never taken for current output when only a part of it unpacks', async () => {
    const { workspace, packed } = await compileEdit({});
    const sizeBytes = Math.floor(packed!.sizeBytes / 2) + 1;
    truncateSync(packed!.file, sizeBytes);
    await expect(unpackOutput(workspace.sandbox, { ...packed!, sizeBytes })).rejects.toThrow('tar');
  });

  it('is not made where a build script ran again', async () => {
    expect((await compileEdit({ 'build.rs': 'fn main() {}\n' })).packed).toBeUndefined();
  });

  it('is not made where the worker cannot store it', async () => {
    expect(
      (await compileEdit({}, 'cargo build', join(tempDirectory(), 'gone', 'output.tar'))).packed,
    ).toBeUndefined();
  });
});

/** Like cargo, it goes by the sources' times. Its test program is the shell script that the sources add up to. */
const CARGO = `#!/bin/bash
program=target/debug/deps/calc-0123456789abcdef record=target/debug/.fingerprint/calc/dep-calc
if [[ ! -f $record || src/lib.rs -nt $record || tests/all.rs -nt $record ]]; then
  mkdir -p target/tmp \${program%/*} \${record%/*}
  cat src/lib.rs tests/all.rs >$program
  : >$record
  echo "Compiling $(cat src/lib.rs) with $(grep -c ^check $program) tests"
fi
echo '    Finished test [] target(s) in 0.01s'
[[ $1 == test && $* != *--no-run* ]] || exit 0
echo "     Running tests/all.rs ($program)"
passed=0 failed=0
check() {
  if eval "$2"; then ((++passed)); echo "test $1 ... ok"; else ((++failed)); echo "test $1 ... FAILED"; fi
}
echo "running $(grep -c ^check $program) tests"
. $program
echo "test result: done. $passed passed; $failed failed; 0 ignored"
((failed == 0))
`;

describeDocker('the runs of a verification', () => {
  const TESTS = "check is_positive '((unit > 0))'\ncheck is_fresh 'mkdir target/tmp/own'\n";

  async function verifyFix(check: string) {
    const docker = await connectTestDocker();
    const compiled: string[] = [];
    const provider: SandboxProvider = {
      ...docker,
      async open(spec) {
        const sandbox = await docker.open(spec);
        return {
          ...sandbox,
          async run(command, options) {
            const result = await sandbox.run(command, options);
            compiled.push(...(/(?<=^Compiling ).*/m.exec(result.output) ?? []));
            return result;
          },
        };
      },
    };
    const project = await createProject({
      provider,
      config: { network: 'none', parallel: false },
      files: { compiler: CARGO, '.gitignore': 'target/\n', 'src/lib.rs': 'unit=1\n', 'tests/all.rs': TESTS },
      commands: { setup: 'install -D compiler ~/.local/bin/cargo', test: 'cargo test', lint: 'cargo build' },
    });
    const verification = await project.verify({
      'src/lib.rs': 'unit=2\n',
      'tests/all.rs': `${TESTS}check is_two '${check}'\n`,
    });
    expect(verification).toMatchObject({
      verdict: 'proven',
      failToPass: ['tests/all.rs › is_two'],
      totals: { passed: 3, failed: 0 },
    });
    return compiled;
  }

  it("compile each tree once, and get neither another tree's output nor what its tests left", async () => {
    expect((await verifyFix('((unit == 2))')).sort()).toEqual([
      'unit=1 with 2 tests',
      'unit=1 with 3 tests',
      'unit=2 with 2 tests',
      'unit=2 with 3 tests',
    ]);
  });

  it('each compile for themselves where the first wrote into the checkout', async () => {
    const compiled = await verifyFix('touch written && ((unit == 2))');
    // The suite, its two repeats and the linter.
    expect(compiled.filter((source) => source === 'unit=2 with 3 tests')).toHaveLength(4);
  });
});
