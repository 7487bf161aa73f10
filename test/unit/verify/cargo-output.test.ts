import { compileMsIn, portableOutput } from '../../../src/verify/suites/compiled/cargo-output.ts';

/** A final slash marks a folder. */
function portable(...paths: string[]): string[] {
  const written = paths.map((path) => ({ path: path.replace(/\/$/, ''), isFolder: path.endsWith('/') }));
  return portableOutput(written).map(({ path }) => path);
}

const HASH = '0123456789abcdef';
const outputIn = (profile: string) => [
  `${profile}/.fingerprint/calc-${HASH}/dep-lib-calc`,
  `${profile}/deps/calc-${HASH}`,
  `${profile}/deps/libcalc-${HASH}.rlib`,
  `${profile}/deps/libshared.so`,
  `${profile}/examples/demo-${HASH}.d`,
];
const OUTPUT = outputIn('target/debug');

test.each(['target/debug', 'rust/target/release', 'target/x86_64-unknown-linux-musl/ci'])(
  "the compiler's output in %s is passed on",
  (profile) => expect(portable(...outputIn(profile))).toEqual(outputIn(profile)),
);

test.each([
  'Cargo.lock',
  'target/',
  'target/.rustc_info.json',
  'target/tmp/folder-of-a-test/',
  'target/tmp/left-by-a-test',
  'target/debug/',
  'target/debug/calc',
  'target/debug/deps/',
  'target/debug/examples/demo',
  `target/debug/.fingerprint/calc-${HASH}/`,
])('%s is left out', (path) => expect(portable(path, ...OUTPUT)).toEqual(OUTPUT));

test.each([
  ["a build script's run", `target/debug/build/calc-${HASH}/output`],
  ['a generated source', 'src/generated.rs'],
  ['a deleted file', 'src/'],
  ['a deleted file at the top', '/'],
  ["a macro's file", 'target/schema/calc.json'],
  ["a test's file beside its program", 'target/debug/deps/state.db'],
  ['a folder whose name only begins alike', 'target-old/tmp/file'],
])('nothing is passed on after %s', (_, path) => expect(portable(path, ...OUTPUT)).toEqual([]));

test('nothing is passed on where cargo compiled nothing', () => {
  expect(portable()).toEqual([]);
  expect(portable(`target/debug/deps/calc-${HASH}`)).toEqual([]);
});

test("the tests' scratch folder goes along, empty", () => {
  expect(portable('target/tmp/', 'target/tmp/file', ...OUTPUT)).toEqual(['target/tmp', ...OUTPUT]);
});

test.each([
  ['    Finished `test` profile [unoptimized + debuginfo] target(s) in 0.73s\n', 730],
  ['    Finished test [unoptimized] target(s) in 1m 05s\nok\n    Finished test [] target(s) in 2.5s', 67_500],
  ['test result: ok. 1 passed; finished in 0.10s\nerror: could not compile `calc`', undefined],
])('the time of compiling is read from %j', (output, ms) => expect(compileMsIn(output)).toBe(ms));
