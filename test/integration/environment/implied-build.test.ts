import { isBuildImplied } from '../../../src/environment/implied-build.ts';
import { selectTests } from '../../../src/verify/suites/selection.ts';
import { executeSuite } from '../../../src/verify/suites/suite-run.ts';
import { createEnvironment } from '../../support/environment.ts';
import type { Files } from '../../support/git.ts';
import { describeWith } from '../verify/project.ts';

const manifest = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n';
const library = { 'Cargo.toml': manifest, 'src/lib.rs': '' };

it.each<[string, Files, string, string, boolean]>([
  ['a library', {}, 'cargo build', 'cargo test --no-fail-fast', true],
  ['a workspace', {}, 'cargo build --workspace', 'cargo test --workspace -- --skip slow', true],
  ['tests by a script', {}, 'cargo build', './test', false],
  ['tests with a second step', {}, 'cargo build', 'cargo test && pytest', false],
  ['a build with a second step', {}, './generate\ncargo build', 'cargo test', false],
  ['a build of examples', {}, 'cargo build --examples', 'cargo test', false],
  ['a program', { 'src/main.rs': '' }, 'cargo build', 'cargo test', false],
  ["a member's program", { 'cli/src/bin/calc.rs': '' }, 'cargo build', 'cargo test', false],
  ['a declared program', { 'cli/Cargo.toml': '[[bin]]\npath = "a.rs"' }, 'cargo build', 'cargo test', false],
  [
    'a shared library',
    { 'Cargo.toml': '[lib]\ncrate-type = ["cdylib"]' },
    'cargo build',
    'cargo test',
    false,
  ],
])('tells whether the build is implied for %s', async (_, files, build, test, expected) => {
  const { environment, commit } = await createEnvironment({
    files: { ...library, ...files },
    commands: { build },
  });
  expect(await isBuildImplied(environment, test, commit)).toBe(expected);
});

it.each<[string, Files, Files]>([
  ['adds', {}, { 'src/main.rs': '' }],
  ['deletes', { 'src/main.rs': '' }, { 'src/main.rs': null }],
])('keeps the build for a patch that %s the only program', async (_, files, changes) => {
  const { environment, patchOf } = await createEnvironment({
    files: { ...library, ...files },
    commands: { build: 'cargo build' },
  });
  expect(await isBuildImplied(environment, 'cargo test', (await patchOf(changes)).tree)).toBe(false);
});

describeWith('cargo --version')('a library that compiles only with its tests', () => {
  it('is built for a run of files, and not for a run by name', async () => {
    const source = '#[cfg(not(test))] compile_error!("no");\n#[test] fn adds() {}\n';
    const { environment, commit } = await createEnvironment({
      files: { ...library, 'src/lib.rs': source },
      commands: { build: 'cargo build', test: 'cargo test' },
    });
    const run = (selection: object) =>
      executeSuite(environment, { commit }, { command: 'cargo test', ...selection });
    const test = { name: 'calc (src/lib.rs) › adds', file: 'src/lib.rs' };
    expect(await run(selectTests([test]))).toMatchObject({ tests: [{ name: test.name, status: 'passed' }] });
    expect(await run({ files: [test.file] })).toMatchObject({ kind: 'unprepared', stage: 'build' });
  });
});
