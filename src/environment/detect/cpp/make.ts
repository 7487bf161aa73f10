import { posix } from 'node:path';
import { shellWord } from '../../../base/shell.ts';
import { deliversOrRewrites } from '../ci/kinds.ts';
import { linesOfMake } from '../ci/makefile.ts';
import type { Folder } from '../folder.ts';
import { makeCommands, MAKEFILES } from '../make-targets.ts';
import { captures, unique } from '../manifest.ts';
import { commandsFrom, type Commands, type ProjectPlan } from '../plan.ts';
import { buildFolder, JOBS, packagesFor, TEST_FOLDER } from './build-files.ts';
import { testProgramCommands } from './test-programs.ts';

/** Programs that test targets often start, and whose Debian package has their name. */
const PROGRAM = /(?:^|[\s;&|(])(bats|bison|clang|cmake|flex|ruby|valgrind)(?=\s|\+\+)/gm;
const OTHER_TEST_TARGETS = [
  'run-tests',
  'run_tests',
  'runtests',
  'run-test',
  'run_test',
  'runtest',
  'unittest',
  'unittests',
  'unit-tests',
  'unit_tests',
];
const LINKS = /^(\$\{(CC|CXX|LD)\}|cc|gcc|[cg]\+\+|clang(\+\+)?) (?!(.* )?-c )(.* )?-o [^;&|]*$/;
const RUNS_NO_PROGRAM =
  /^(\$\{(CC|CXX|LD|AR|RM)\}|cc|gcc|[cg]\+\+|clang(\+\+)?|ar|ranlib|echo|mkdir|rm) [^;&|]*$/;

/**
 * Nothing is compiled during setup. A Makefile that leaves out a header would otherwise test a patch with stale
 * objects.
 */
export async function planMake(folder: Folder): Promise<ProjectPlan | undefined> {
  if (folder.has('configure.ac')) return planAutotools(folder);
  const file = MAKEFILES.find((name) => folder.has(name));
  if (file === undefined) return undefined;
  const { build, test } = await makeCommands(folder);
  const target = test?.value.split(' ').at(-1) ?? (await firstTarget(folder, OTHER_TEST_TARGETS));
  const lines = target === undefined ? [] : ((await linesOfMake(folder, target)) ?? []);
  const inSubfolder = target ? undefined : await planTestMakefile(folder);
  const programs = inSubfolder ? undefined : await programsNotRun(folder, file, target);
  const own = commandsFrom(folder.pathOf(file), { test: target && `make -k ${target}` });
  const builds = commandsFrom(folder.pathOf(file), {
    build: [build?.value, inSubfolder?.commands.build?.value],
  });
  return {
    packages: programs ? ['cmake'] : inSubfolder?.packages,
    optionalPackages: unique([
      ...(await linkedPackages(folder, file)),
      ...(inSubfolder?.optionalPackages ?? []),
      ...captures(lines.join('\n'), PROGRAM),
    ]),
    commands: { ...own, ...inSubfolder?.commands, ...builds, ...programs },
  };
}

/** A target such as `test` may only build the program of that name. It would then pass with no test run. */
async function programsNotRun(
  folder: Folder,
  file: string,
  target: string | undefined,
): Promise<Commands | undefined> {
  const named = target
    ? [target]
    : unique(captures(await folder.text(file), /^([\w-]*test[\w-]*) *:(?!:?=)/gim));
  const lines = named.length > 0 ? ((await linesOfMake(folder, named.join(' '))) ?? []) : [];
  if (!onlyBuilds(lines)) return undefined;
  const compile = `make ${named.join(' ')}`;
  return testProgramCommands(folder.pathOf(file), { compile, within: '.', build: buildFolder(folder) });
}

/** The Makefile of the tests' folder. Its first target may run them, or only build them. */
export async function planTestMakefile(folder: Folder): Promise<ProjectPlan | undefined> {
  const files = folder.files
    .filter((file) => TEST_FOLDER.test(file) && /^[^/]+\/(unit\w*\/)?(GNUm|m|M)akefile$/.test(file))
    .sort((a, b) => a.length - b.length);
  for (const file of files) {
    const within = posix.dirname(file);
    const home = folder.open(within);
    const source = folder.pathOf(file);
    const make = `make -C ${shellWord(within)}`;
    const optionalPackages = await linkedPackages(folder, file);
    const target = await firstTarget(home, ['test', 'tests', 'check', ...OTHER_TEST_TARGETS, 'run']);
    const lines = (await linesOfMake(home, target ?? '')) ?? [];
    if (target ? onlyBuilds(lines) : lines.every((line) => RUNS_NO_PROGRAM.test(line))) {
      const compile = [make, ...(target ? [target] : [])].join(' ');
      const commands = testProgramCommands(source, { compile, within, build: buildFolder(folder) });
      return { packages: ['cmake'], optionalPackages, commands };
    }
    if (!lines.some(deliversOrRewrites))
      return {
        optionalPackages,
        commands: commandsFrom(source, { test: `${make} -k ${target ?? ''}`.trim() }),
      };
  }
  return undefined;
}

async function firstTarget(folder: Folder, names: readonly string[]): Promise<string | undefined> {
  for (const name of names) if (await linesOfMake(folder, name)) return name;
  return undefined;
}

function onlyBuilds(lines: readonly string[]): boolean {
  return lines.some((line) => LINKS.test(line)) && lines.every((line) => RUNS_NO_PROGRAM.test(line));
}

async function linkedPackages(folder: Folder, makefile: string): Promise<string[]> {
  const libraries = captures(await folder.text(makefile), /[\s=]-l(\w+)/g);
  // A Makefile links its tests with the library that it builds.
  const isOwn = (name: string): boolean => folder.files.some((path) => posix.basename(path) === `${name}.h`);
  return packagesFor(libraries.filter((name) => !isOwn(name)));
}

async function planAutotools(folder: Folder): Promise<ProjectPlan> {
  const text = (await folder.text('configure.ac')).replace(/^\s*(dnl|#).*/gm, '');
  const libraries = [
    ...captures(text, /AC_CHECK_LIB\(\[?([\w-]+)/g),
    ...captures(text, /PKG_CHECK_MODULES\(\[?\w+\]?,\s*\[?([a-z][\w.+-]*)/g),
  ];
  // Automake always has `check`. A Makefile.in that was written by hand may have `test` instead.
  const target =
    /^test:/m.test(await folder.text('Makefile.in')) && !folder.has('Makefile.am') ? 'test' : 'check';
  return {
    packages: ['autoconf', 'autoconf-archive', 'automake', 'libtool'],
    optionalPackages: [
      ...packagesFor(libraries),
      ...(/AM_GNU_GETTEXT/.test(text) ? ['autopoint', 'gettext'] : []),
      ...(/A[CM]_PROG_(LEX|YACC)/.test(text) ? ['bison', 'flex'] : []),
      ...(folder.files.some((file) => /\.texi(nfo)?$/.test(file)) ? ['texinfo'] : []),
    ],
    commands: commandsFrom(folder.pathOf('configure.ac'), {
      build: ['[ -e config.status ] || { autoreconf --install && ./configure; }', `make -j ${JOBS}`],
      test: `make -k ${target}`,
    }),
  };
}
