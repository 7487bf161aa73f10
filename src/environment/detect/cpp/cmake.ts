import { posix } from 'node:path';
import { shellWord } from '../../../base/shell.ts';
import type { Folder } from '../folder.ts';
import { captures, unique } from '../manifest.ts';
import { commandsFrom, type ProjectContext, type ProjectPlan } from '../plan.ts';
import {
  buildFolder,
  JOBS,
  packagesFor,
  projectNameIn,
  readBuildFiles,
  testSwitches,
} from './build-files.ts';

/** Debian has CMake 3.25. */
const NEEDS_NEWER_CMAKE = /cmake_minimum_required\s*\(\s*VERSION\s+(3\.(2[6-9]|[3-9]\d)|[4-9])/i;
const ENABLES_CTEST = /\benable_testing\s*\(|\binclude\s*\(\s*CTest\b/i;
/** These take time or need more tools, and no test runs them. */
const UNNEEDED_PART = /(^|_)(BUILD|ENABLE|WITH)_(BENCH(MARKS?)?|DOCS?|DOCUMENTATION)$/i;

export async function planCmake({ folder, jobs }: ProjectContext): Promise<ProjectPlan | undefined> {
  if (!folder.has('CMakeLists.txt')) return undefined;
  const files = await readBuildFiles(folder, /(^|\/)CMakeLists\.txt$|\.cmake$/);
  const text = files.map((each) => each.text).join('\n');
  const top = files.find(({ file }) => file === 'CMakeLists.txt')?.text ?? '';
  const name = projectNameIn(top);
  const build = buildFolder(folder);
  const inCi = jobs.flatMap(({ commands }) => commands.map((command) => command.text));
  const flags = flagsFor(
    { text, top, name },
    inCi.filter((line) => /\bcmake (?!--build|--install|-E )/.test(line)),
  );
  const configure = [`cmake -S . -B ${build}`, ...flags].join(' ');
  const compile = `cmake --build ${build} --parallel ${JOBS}`;
  // CTest finds tests only from the folder that enables them.
  const enabling = files.find((each) => ENABLES_CTEST.test(each.text))?.file;
  const tests = enabling?.endsWith('CMakeLists.txt') ? posix.join(build, posix.dirname(enabling)) : build;
  const needsNewer = NEEDS_NEWER_CMAKE.test(top);

  return {
    packages: ['cmake'],
    optionalPackages: packagesFor(librariesIn(text), name),
    commands: commandsFrom(folder.pathOf('CMakeLists.txt'), {
      // Later builds compile only what changed. Code that does not compile is for the build to report.
      setup: [needsNewer && 'pip install --user cmake', configure, `${compile} || true`],
      build: [configure, compile],
      test: enabling && `ctest --test-dir ${shellWord(tests)} --output-on-failure`,
    }),
    // CMake 4 would refuse the many dependencies that still name an older release.
    env: needsNewer ? { CMAKE_POLICY_VERSION_MINIMUM: '3.5' } : {},
  };
}

/** @param inCi The commands with which CI's test jobs configure the build. */
function flagsFor(
  { text, top, name }: { text: string; top: string; name: string },
  inCi: readonly string[],
): string[] {
  const declared = [
    ...captures(text, /option\s*\(\s*(\w+)[\s)]/gi),
    ...captures(text, /\bset\s*\(\s*(\w+)\s+\S+\s+CACHE\s+BOOL/gi),
  ];
  // A switch need not be declared. One that the build sets itself is no switch.
  const undeclared = captures(top, /\bif\s*\(\s*(?:\$\{)?(\w+)\}?\s*\)/gi).filter(
    (variable) => !new RegExp(String.raw`\bset\s*\(\s*${variable}\s`, 'i').test(text),
  );
  const switches = testSwitches([...declared, ...undeclared], name);
  const givenByAll = (pattern: RegExp): string[] => {
    const lists = inCi.map((line) => captures(line, pattern));
    return unique(lists[0] ?? []).filter((value) => lists.every((list) => list.includes(value)));
  };
  const fromCi = givenByAll(/ -D ?(\w+)(?::BOOL)?=(?:ON|On|on|TRUE|True|true|1)(?= |$)/g).filter(
    (option) =>
      declared.includes(option) &&
      testSwitches([option.replace(/(?<=test(s|ing)?)_.*/i, '')], name).length > 0,
  );
  // GCC's default is C++17, so only a later standard must be asked for.
  const standards = givenByAll(/ -D ?CMAKE_CXX_STANDARD=(2[03])\b/g);
  return [
    ...unique([...switches, ...fromCi]).map((option) => `-D${option}=ON`),
    ...unique(declared.filter((option) => UNNEEDED_PART.test(option))).map((option) => `-D${option}=OFF`),
    ...standards.map((standard) => `-DCMAKE_CXX_STANDARD=${standard}`),
    // What setup fetched is not fetched again by each build.
    ...(/FetchContent|CPMAddPackage/i.test(text) ? ['-DFETCHCONTENT_UPDATES_DISCONNECTED=ON'] : []),
  ];
}

function librariesIn(text: string): string[] {
  const boostParts = captures(text, /find_package\s*\(\s*Boost\b([^)]*)/gi).flatMap((args) =>
    captures(args, /\s([a-z]\w+)/g).map((part) => `boost_${part}`),
  );
  return [
    ...captures(text, /find_package\s*\(\s*([\w-]+)/gi),
    ...boostParts,
    ...captures(text, /pkg_(?:check_modules|search_module)\s*\(\s*\w+\s+(?:[A-Z_]+\s+)*"?([a-z][\w.+-]*)/g),
  ];
}

/** For a project that builds test programs but tells CTest of none. The build lists them for CTest. */
export function withTestPrograms(plan: ProjectPlan, folder: Folder): ProjectPlan {
  const build = buildFolder(folder);
  const list = `${build}/test-programs`;
  const find = `find "$PWD/${build}" \\( -name CMakeFiles -o -name _deps \\) -prune -o -type f -executable -iname '*test*' ! -name '*.*'`;
  const entry = String.raw`add_test([=[%P]=] "%p")\nset_tests_properties([=[%P]=] PROPERTIES WORKING_DIRECTORY "%h")\n`;
  const commands = commandsFrom(folder.pathOf('CMakeLists.txt'), {
    build: [
      plan.commands.build?.value,
      `mkdir -p ${list}`,
      `${find} -printf '${entry}' >${list}/CTestTestfile.cmake`,
    ],
    test: `ctest --test-dir ${list} --output-on-failure --no-tests=error`,
  });
  return { ...plan, commands: { ...plan.commands, ...commands } };
}
