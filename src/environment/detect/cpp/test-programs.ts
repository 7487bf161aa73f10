import { commandsFrom, type Commands } from '../plan.ts';

/**
 * For a project that builds test programs but has no command that runs them. The build lists them for CTest.
 *
 * @param within The folder that the programs are built in, from the project's.
 * @param build The folder in which the list may be written.
 * @param areAllTests The build makes nothing but tests, so their names do not matter.
 */
export function testProgramCommands(
  source: string,
  {
    compile,
    within,
    build,
    areAllTests = false,
  }: { compile: string; within: string; build: string; areAllTests?: boolean },
): Commands {
  const list = `${build}/test-programs`;
  const skipped = ['CMakeFiles', '_deps', '.git'].map((name) => `-name ${name}`).join(' -o ');
  const top = within === '.' ? '$PWD' : `$PWD/${within}`;
  // Among the sources, a folder of tests also holds their scripts.
  const inTestFolder = within === build ? ` -o -ipath "${top}/test*/*"` : '';
  const named = areAllTests ? '' : `\\( -iname '*test*'${inTestFolder} \\) `;
  const others = ['bench', 'fuzz', 'perf'].map((word) => `! -iname '*${word}*'`).join(' ');
  const find = `find "${top}" \\( ${skipped} \\) -prune -o -type f -executable ${named}${others} \\( ! -name '*.*' -o -name '*.out' \\)`;
  const entry = String.raw`add_test([=[%P]=] "%p")\nset_tests_properties([=[%P]=] PROPERTIES WORKING_DIRECTORY "%h")\n`;
  return commandsFrom(source, {
    build: [compile, `mkdir -p ${list}`, `${find} -printf '${entry}' >${list}/CTestTestfile.cmake`],
    test: `ctest --test-dir ${list} --output-on-failure --no-tests=error`,
  });
}
