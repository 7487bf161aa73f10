import {
  canUpdate,
  compilationOf,
  type Difference,
} from '../../../src/environment/base-build/build-tools.ts';
import { outdateOutput } from '../../../src/environment/base-build/outdate.ts';
import type { Recipe } from '../../../src/environment/recipe.ts';
import type { Sandbox } from '../../../src/sandbox/sandbox.ts';

const MODULES = ['pom.xml', 'core/pom.xml'];

it.each<[Recipe['commands'], string[] | undefined]>([
  [
    { build: 'cargo build', test: 'cargo test --all -- --nocapture' },
    ['cargo build', 'cargo test --no-run --all'],
  ],
  [{ test: 'cargo test', typecheck: 'cargo check' }, ['cargo test --no-run', 'cargo check']],
  [{ test: 'pytest', typecheck: 'cargo check' }, undefined],
  [{ test: 'cargo +nightly nextest run' }, ['cargo +nightly nextest run --no-run']],
  [{ build: 'npm run build', test: 'go vet ./... && go test ./...' }, ['go test -exec true ./...']],
  [{ test: 'bash gradlew test --continue' }, ['bash gradlew --no-daemon testClasses']],
  [{ setup: 'mvn test\nmvn -B -q clean', test: 'mvn -B test' }, ['mvn -B test -DskipTests']],
  [{ build: 'cmake -B out\ncmake --build out', test: 'ctest' }, ['cmake -B out', 'cmake --build out']],
  [{ build: 'dotnet build a.sln', test: 'dotnet test --no-build' }, ['dotnet build a.sln']],
  [{ setup: 'mvn install', test: 'mvn test' }, undefined],
  [{ test: 'mvn clean test' }, undefined],
  [{ test: 'cmake --build out --target test' }, undefined],
  [{ test: 'cd core && cargo test' }, undefined],
  [{ test: 'cargo test; ./deploy' }, undefined],
  [{ build: 'make', test: 'make test' }, undefined],
])('compiles %j with %j', (commands, steps) => {
  expect(compilationOf(commands, MODULES)?.steps).toEqual(steps);
});

it('keeps no build of a Maven project with one module', () => {
  expect(compilationOf({ test: 'mvn test' }, ['pom.xml'])).toBeUndefined();
});

it.each<[string, Difference['kind'], string, boolean]>([
  ['cargo test', 'deleted', 'src/old.rs', true],
  ['cargo test', 'edited', 'schema.proto', true],
  ['cargo test', 'deleted', 'schema.proto', false],
  ['cargo test', 'other', 'src/link.rs', false],
  ['go test', 'deleted', 'page.html', true],
  ['go test', 'edited', 'src/parser.c', false],
  ['go test', 'other', 'third_party/zlib', false],
  ['gradle test', 'deleted', 'core/src/main/resources/a.txt', true],
  ['gradle test', 'edited', 'schemas/a.json', false],
  ['mvn test', 'deleted', 'core/src/main/resources/a.txt', true],
  ['cmake --build out', 'deleted', 'data/a.txt', false],
  ['cmake --build out', 'edited', 'src/a.c', true],
  ['cmake --build out', 'edited', 'CMakeLists.txt', false],
  ['meson compile -C out', 'edited', 'meson_options.txt', false],
])('`%s` after the %s file %s may start from the output: %s', (test, kind, path, expected) => {
  expect(canUpdate(compilationOf({ test }, MODULES)!, [{ kind, path }])).toBe(expected);
});

it.each([
  ['include/calc.h', ['go clean -cache']],
  ['calc.go', []],
])("empties Go's cache after an edit of %s with %j", async (path, expected) => {
  const commands: string[] = [];
  const sandbox = { run: async (command: string) => commands.push(command) } as unknown as Sandbox;
  await outdateOutput(sandbox, compilationOf({ test: 'go test ./...' }, [])!, [{ path, kind: 'edited' }]);
  expect(commands).toEqual(expected);
});
