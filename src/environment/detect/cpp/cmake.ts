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
import { testProgramCommands } from './test-programs.ts';

/** Debian has CMake 3.25. */
const NEWER_THAN_DEBIAN = /^(3\.(2[6-9]|[3-9]\d)|[4-9])/;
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
  // A build may name a different minimum for each release of CMake.
  const minimums = captures(top, /cmake_minimum_required\s*\(\s*VERSION\s+([\d.]+)/gi);
  const needsNewer = minimums.length > 0 && minimums.every((version) => NEWER_THAN_DEBIAN.test(version));
  const frameworks = frameworksFromDebian(text);
  // CMake remembers these options, so the builds after setup need not repeat them.
  const retry = frameworks.flags.length > 0 ? ` || ${[configure, ...frameworks.flags].join(' ')}` : '';

  return {
    packages: ['cmake'],
    optionalPackages: unique([...packagesFor(librariesIn(text), name), ...frameworks.packages]),
    commands: commandsFrom(folder.pathOf('CMakeLists.txt'), {
      // Later builds compile only what changed. Code that does not compile is for the build to report.
      setup: [needsNewer && 'pip install --user cmake', configure + retry, `${compile} || true`],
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

/** For a project that builds test programs but tells CTest of none. */
export function withTestPrograms(plan: ProjectPlan, folder: Folder): ProjectPlan {
  const build = buildFolder(folder);
  const compile = plan.commands.build?.value;
  const commands = testProgramCommands(folder.pathOf('CMakeLists.txt'), { compile, within: build, build });
  return { ...plan, commands: { ...plan.commands, ...commands } };
}
