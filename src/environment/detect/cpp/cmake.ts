import { posix } from 'node:path';
import { shellWord } from '../../../base/shell.ts';
import { captures, unique } from '../manifest.ts';
import { commandsFrom, type Commands, type ProjectContext, type ProjectPlan } from '../plan.ts';
import {
  buildFolder,
  JOBS,
  packagesFor,
  projectNameIn,
  readBuildFiles,
  TEST_FOLDER,
  testSwitches,
} from './build-files.ts';
import { testProgramCommands } from './test-programs.ts';

/** Debian has CMake 3.25. */
const NEWER_THAN_DEBIAN = /^(3\.(2[6-9]|[3-9]\d)|[4-9])/;
const ENABLES_CTEST = /\benable_testing\s*\(|\binclude\s*\(\s*CTest\b/i;
/** Also matches the helpers of frameworks, such as `gtest_discover_tests`. */
const REGISTERS_TEST = /(add|discover)_?\w*tests?\w*\s*\(/i;
const MAKES_PROGRAM = /executable\w*\s*\(/i;
const DENIES_WARNINGS = /-Werror|-pedantic-errors|WARNINGS?_AS_ERROR/i;
/** These take time or need more tools, and no test runs them. */
const UNNEEDED_PART = /(^|_)(BUILD|ENABLE|WITH)_(BENCH(MARKS?)?|DOCS?|DOCUMENTATION)$/i;

type BuildFiles = Awaited<ReturnType<typeof readBuildFiles>>;

export interface CmakePlan extends ProjectPlan {
  /** False if the build shows no program, as that of a header library may. */
  makesPrograms: boolean;
  /** For a build that tells CTest of no test: the commands that run its test programs. */
  programs: Commands;
}

export async function planCmake({ folder, jobs }: ProjectContext): Promise<CmakePlan | undefined> {
  const files = await readBuildFiles(folder, /(^|\/)CMakeLists\.txt$|\.cmake$/);
  const root = separateTestBuild(files) ?? files.find(({ file }) => file === 'CMakeLists.txt');
  if (!root) return undefined;
  const home = posix.dirname(root.file);
  const source = folder.pathOf(root.file);
  const text = files.map((each) => each.text).join('\n');
  const top = root.text;
  const name = projectNameIn(files[0]?.text ?? '');
  const build = buildFolder(folder);
  const inCi = jobs.flatMap(({ commands }) => commands.map((command) => command.text));
  const flags = flagsFor(
    { text, top, name },
    inCi.filter((line) => /\bcmake (?!--build|--install|-E )/.test(line)),
  );
  const configure = [`cmake -S ${shellWord(home)} -B ${build}`, ...flags].join(' ');
  const compile = `cmake --build ${build} --parallel ${JOBS}`;
  // CTest finds tests only from the folder that enables them.
  const used = files.filter(({ file }) => home === '.' || file.startsWith(`${home}/`));
  const enabling =
    REGISTERS_TEST.test(text) || !MAKES_PROGRAM.test(text)
      ? used.find((each) => ENABLES_CTEST.test(each.text))?.file
      : undefined;
  const tests = enabling?.endsWith('CMakeLists.txt')
    ? posix.join(build, posix.relative(`/${home}`, `/${posix.dirname(enabling)}`))
    : build;
  // A build may name a different minimum for each release of CMake.
  const minimums = captures(top, /cmake_minimum_required\s*\(\s*VERSION\s+([\d.]+)/gi);
  const needsNewer = minimums.length > 0 && minimums.every((version) => NEWER_THAN_DEBIAN.test(version));
  const frameworks = frameworksFromDebian(text);
  // CMake remembers these options, so the builds after setup need not repeat them.
  const retry = frameworks.flags.length > 0 ? ` || ${[configure, ...frameworks.flags].join(' ')}` : '';
  // Another compiler than the project's may warn of code that nobody has changed. Only then are warnings turned off.
  const withoutWarnings = DENIES_WARNINGS.test(text)
    ? ` || { ${configure} -DCMAKE_C_FLAGS=-w -DCMAKE_CXX_FLAGS=-w && ${compile}; }`
    : '';
  const programs = { compile: `${configure}\n${compile}`, within: build, build, areAllTests: home !== '.' };

  return {
    makesPrograms: MAKES_PROGRAM.test(text),
    programs: testProgramCommands(source, programs),
    packages: ['cmake'],
    optionalPackages: unique([...packagesFor(librariesIn(text), name), ...frameworks.packages]),
    commands: commandsFrom(source, {
      // Later builds compile only what changed. Code that does not compile is for the build to report.
      setup: [
        needsNewer && 'pip install --user cmake',
        configure + retry,
        `${compile}${withoutWarnings} || true`,
      ],
      build: [configure, compile],
      test: enabling && `ctest --test-dir ${shellWord(tests)} --output-on-failure`,
    }),
    // CMake 4 would refuse the many dependencies that still name an older release.
    env: needsNewer ? { CMAKE_POLICY_VERSION_MINIMUM: '3.5' } : {},
  };
}

/** The tests' own CMake project, where the build at the top is absent or never enters their folder. */
function separateTestBuild(files: BuildFiles): BuildFiles[number] | undefined {
  const outer = files
    .filter(({ file }) => !TEST_FOLDER.test(file))
    .map(({ text }) => text)
    .join('\n');
  if (
    /(add_subdirectory|subdirs|include)\s*\([^)]*(\btest|unit_?test)|\badd_test\s*\(/i.test(
      outer.replace(/include\s*\(\s*CTest/gi, ''),
    )
  )
    return undefined;
  // A folder that a variable names may be that of the tests.
  if (/add_subdirectory\s*\(\s*"?\$\{\w+\}"?\s*\)/i.test(outer)) return undefined;
  return files.find(
    ({ file, text }) =>
      TEST_FOLDER.test(file) &&
      /^[^/]+\/(unit\w*\/)?CMakeLists\.txt$/.test(file) &&
      /\b(project|cmake_minimum_required)\s*\(/i.test(text),
  );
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

/**
 * Debian's copy of each test framework that the build downloads, and the options that make the build use it. These
 * serve where the download is out of reach.
 */
function frameworksFromDebian(text: string): { packages: string[]; flags: string[] } {
  const declared = [...text.matchAll(/FetchContent_Declare\s*\(\s*([\w-]+)([^)]*)/gi)];
  const packages: string[] = [];
  const flags: string[] = [];
  for (const [, name = '', origin = ''] of declared) {
    if (/\/googletest\b/i.test(origin)) {
      packages.push('googletest');
      flags.push(`-DFETCHCONTENT_SOURCE_DIR_${name.toUpperCase()}=/usr/src/googletest`);
    } else if (/^(catch2|doctest)$/i.test(name)) {
      packages.push(...packagesFor([name]));
      flags.push('-DFETCHCONTENT_TRY_FIND_PACKAGE_MODE=ALWAYS');
    }
  }
  return { packages, flags: unique(flags) };
}
