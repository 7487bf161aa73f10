import { commandsFrom, type Commands } from '../plan.ts';

/**
 * For a project that builds test programs but has no command that runs them. The build lists them for CTest.
 *
 * @param within The folder that the programs are built in, from the project's.
 * @param build The folder in which the list may be written.
 */
export function testProgramCommands(
  source: string,
  { compile, within, build }: { compile: string | undefined; within: string; build: string },
): Commands {
  const list = `${build}/test-programs`;
  const skipped = ['CMakeFiles', '_deps', '.git'].map((name) => `-name ${name}`).join(' -o ');
  const top = within === '.' ? '$PWD' : `$PWD/${within}`;
  const find = `find "${top}" \\( ${skipped} \\) -prune -o -type f -executable -iname '*test*' \\( ! -name '*.*' -o -name '*.out' \\)`;
  const entry = String.raw`add_test([=[%P]=] "%p")\nset_tests_properties([=[%P]=] PROPERTIES WORKING_DIRECTORY "%h")\n`;
  return commandsFrom(source, {
    build: [compile, `mkdir -p ${list}`, `${find} -printf '${entry}' >${list}/CTestTestfile.cmake`],
    test: `ctest --test-dir ${list} --output-on-failure --no-tests=error`,
  });
}
