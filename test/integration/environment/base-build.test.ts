import { compilationOf } from '../../../src/environment/base-build/build-tools.ts';
import { outdateOutput } from '../../../src/environment/base-build/outdate.ts';
import { connectTestDocker, describeDocker } from '../../support/docker.ts';
import { createEnvironment } from '../../support/environment.ts';
import { commitFiles, createRepository, git, type Files } from '../../support/git.ts';
import { changedPaths, sh } from '../worktree/workspace-steps.ts';

/** Like cargo, it goes by the times of the sources alone. It copies them and data.txt, and prints what it copied. */
const COMPILER = `mkdir -p target
for file in *.rs; do
  [ -f target/$file ] && [ ! $file -nt target/$file ] && continue
  ! grep -q error $file || exit 1
  cat $file data.txt >target/$file 2>/dev/null; echo $file | tee -a target/log
done
`;

describeDocker("the base's build", () => {
  it('is where test runs start, is renewed once for a new base, and is never stale', async () => {
    const files = { cargo: COMPILER, 'a.rs': 'a1\n', 'b.rs': 'b1\n', 'data.txt': 'x\n' };
    const directory = createRepository(files);
    const older = git(directory, 'rev-parse', 'HEAD');
    const lines: string[] = [];
    const options = {
      directory,
      provider: await connectTestDocker(),
      commands: { setup: 'install -D cargo ~/.local/bin/cargo', test: 'cargo test' },
      config: { network: 'none' as const },
      onProgress: (line: string) => void lines.push(line),
    };
    const compilations = () => lines.filter((line) => line.startsWith('Compiling')).length;
    let project = await createEnvironment(options);
    async function compile(changes: Files, then = '') {
      const workspace = await project.open({ tree: (await project.patchOf(changes)).tree, committed: true });
      const output = await sh(workspace, `cargo test; git status --short -uno; ${then}`);
      await workspace.close();
      return output.split('\n');
    }

    const both = await Promise.all([compile({ 'a.rs': 'a2\n' }), compile({}, 'cat target/a.rs')]);
    expect(both).toEqual([['a.rs'], ['a1', 'x']]);
    expect(await compile({ 'data.txt': 'y\n' }, 'cat target/b.rs')).toEqual(['a.rs', 'b.rs', 'b1', 'y']);
    expect(await compile({ 'data.txt': null }, 'cat target/log')).toEqual(['a.rs', 'b.rs', 'a.rs', 'b.rs']);
    expect(compilations()).toBe(1);

    commitFiles(directory, { 'b.rs': 'b2\n' });
    project = await createEnvironment(options);
    expect(await compile({}, 'cat target/log')).toEqual(['a.rs', 'b.rs', 'b.rs']);
    project = await createEnvironment(options);
    const reverted = await project.open({ commit: older, committed: true });
    expect(await sh(reverted, 'cargo test; cat target/b.rs')).toBe('b.rs\nb1\nx');
    expect(await changedPaths(reverted)).toEqual([]);
    expect(compilations()).toBe(2);

    commitFiles(directory, { 'b.rs': 'error\n' });
    project = await createEnvironment(options);
    for (const fixed of ['b3\n', 'b4\n']) expect(await compile({ 'b.rs': fixed })).toEqual(['a.rs', 'b.rs']);
    expect(compilations()).toBe(3);
    expect(lines).toContainEqual(expect.stringMatching(/`cargo test --no-run` failed on the base/));
  });
});

describe('output that the build tool might take for current', () => {
  async function outdated(files: Files, test: string, path: string, before: string, after: string) {
    const workspace = await (await createEnvironment({ files })).open();
    await sh(workspace, before);
    const compilation = compilationOf({ test }, Object.keys(files))!;
    await outdateOutput(workspace.sandbox, compilation, [{ path, kind: 'added' }]);
    return (await sh(workspace, after)).split('\n');
  }

  it('is outdated in the crate that gets a new file, which a macro may list', async () => {
    const files = { 'a/Cargo.toml': '', 'a/tests/all.rs': '', 'b/Cargo.toml': '', 'b/src/lib.rs': '' };
    const age = 'git ls-files | xargs touch -t 200001010000';
    expect(
      await outdated(files, 'cargo test', 'a/tests/cases/new.rs', age, "find . -name '*.rs' -mtime -1"),
    ).toEqual(['./a/tests/all.rs']);
  });

  it.each([
    ['middle/src/main/New.java', ['first/target']],
    ['middle/shared.xsd', ['none']],
  ])('is removed from the Maven modules that may depend on %s', async (path, kept) => {
    const files = { 'pom.xml': '', 'first/pom.xml': '', 'middle/pom.xml': '', 'last/pom.xml': '' };
    const build = ['first', 'middle', 'last']
      .map((module, year) => `mkdir ${module}/target; touch -t 200${year}01010000 ${module}/target/A.class`)
      .join('\n');
    expect(await outdated(files, 'mvn test', path, build, 'ls -d */target 2>/dev/null || echo none')).toEqual(
      kept,
    );
  });
});
