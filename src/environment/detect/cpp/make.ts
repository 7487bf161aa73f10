import { linesOfMake } from '../ci/makefile.ts';
import type { Folder } from '../folder.ts';
import { makeCommands, MAKEFILES } from '../make-targets.ts';
import { captures, unique } from '../manifest.ts';
import { commandsFrom, type Commands, type ProjectPlan } from '../plan.ts';
import { buildFolder, JOBS, packagesFor } from './build-files.ts';
import { testProgramCommands } from './test-programs.ts';

/** Programs that test targets often start, and whose Debian package has their name. */
const PROGRAM = /(?:^|[\s;&|(])(bats|bison|clang|cmake|flex|ruby|valgrind)(?=\s|\+\+)/gm;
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
  const target = test?.value.split(' ').at(-1);
  const lines = target === undefined ? [] : ((await linesOfMake(folder, target)) ?? []);
  const libraries = captures(await folder.text(file), /[\s=]-l(\w+)/g);
  // A Makefile links its tests with the library that it builds.
  const isOwn = (name: string): boolean =>
    folder.files.some((path) => path.split('/').at(-1) === `${name}.h`);
  const inSubfolder = test ? undefined : await testsInSubfolder(folder);
  const programs = inSubfolder ? undefined : await programsNotRun(folder, file, target);
  return {
    packages: programs && ['cmake'],
    optionalPackages: [
      ...packagesFor(libraries.filter((name) => !isOwn(name))),
      ...unique(captures(lines.join('\n'), PROGRAM)),
    ],
    commands: { ...(build && { build }), ...(test && { test }), ...inSubfolder, ...programs },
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
  if (!lines.some((line) => LINKS.test(line)) || !lines.every((line) => RUNS_NO_PROGRAM.test(line)))
    return undefined;
  const compile = `make ${named.join(' ')}`;
  return testProgramCommands(folder.pathOf(file), { compile, within: '.', build: buildFolder(folder) });
}

async function testsInSubfolder(folder: Folder): Promise<Commands | undefined> {
  for (const name of ['test', 'tests']) {
    const { test } = await makeCommands(folder.open(name));
    if (test) return commandsFrom(test.source, { test: test.value.replace('make', `make -C ${name}`) });
  }
  return undefined;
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
