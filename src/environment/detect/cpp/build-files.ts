// What CMake, Meson and Make have in common.
import { isAuxiliary, type Folder } from '../folder.ts';
import { unique } from '../manifest.ts';

const MAX_BUILD_FILES = 60;
/** A container sees all of its host's cores, whatever its own share is. */
export const JOBS = 4;

/** The start of a path in a folder of tests. */
export const TEST_FOLDER = /^((unit[_-]?)?tests?|testing|testsuite)\//i;

const SWITCH_WORDS = ['build', 'enable', 'with', 'unit', 'test', 'tests', 'testing', 'unittest', 'unittests'];
const NAMES_TESTS = /(^|[_-])(build|enable|with|unit)?test(s|ing)?$/i;
const TURNS_OFF = /(^|[_-])(no|disable|skip|without)[_-]/i;
const NOT_ORDINARY_TESTS =
  /(^|[_-])(system|external|install|download)[_-]|fuzz|cuda|gpu|perf|bench|stress|slow|long|extra|integration|network|mpi|python|valgrind|coverage/i;

/** Debian's packages for a library, by the lower-case names under which builds look for it. */
const PACKAGES_BY_LIBRARY: [names: RegExp, packages: string[]][] = [
  [/^(gtest|gmock|googletest)(_main)?$/, ['libgtest-dev', 'libgmock-dev']],
  [/^catch2(-with-main)?$/, ['catch2']],
  [/^doctest$/, ['doctest-dev']],
  [/^check$/, ['check']],
  [/^cunit$/, ['libcunit1-dev']],
  [/^cpputest$/, ['libcpputest-dev']],
  [/^boost$/, ['libboost-dev']],
  [/^boost_unit_test_framework$/, ['libboost-test-dev']],
  [/^eigen3?$/, ['libeigen3-dev']],
  [/^(lib)?lzma$/, ['liblzma-dev']],
  [/^(lib)?uv$/, ['libuv1-dev']],
  [/^(lib)?pcre2(-8)?$/, ['libpcre2-dev']],
  [/^n?cursesw?$/, ['libncurses-dev']],
  [/^(openssl|ssl|(lib)?crypto)$/, ['libssl-dev']],
  [/^(zlib|z)$/, ['zlib1g-dev']],
  [/^(lib)?curl$/, ['libcurl4-openssl-dev']],
  [/^bzip2$/, ['libbz2-dev']],
  [/^libxml-?2(\.0)?$/, ['libxml2-dev']],
  [/^(glib|gio|gobject)-2\.0$/, ['libglib2.0-dev']],
  [/^gobject-introspection-1\.0$/, ['gobject-introspection', 'libgirepository1.0-dev']],
  [/^nlohmann_json$/, ['nlohmann-json3-dev']],
  [/^protobuf$/, ['libprotobuf-dev', 'protobuf-compiler']],
  [/^(flex|bison)$/, ['flex', 'bison']],
  [/^(threads|m|dl|rt|pthread|git|doxygen|pkgconfig|python\w*|openmp)$/, []],
];

/** Most of Debian's libraries are `libNAME-dev`. A guess that does not exist is left out of the image. */
export function packagesFor(libraries: readonly string[], projectName = ''): string[] {
  const names = libraries
    .map((name) => name.toLowerCase())
    // Tests of a project's installation look for the project itself, and Debian's copy could hide a patch.
    .filter((name) => /^[a-z][\w+.-]*$/.test(name) && stemOf(name) !== stemOf(projectName));
  const packages = names.flatMap(
    (name) => PACKAGES_BY_LIBRARY.find(([pattern]) => pattern.test(name))?.[1] ?? guessedPackages(name),
  );
  return unique(packages).sort();
}

/** A name for pkg-config may end in a version, which Debian keeps, joins to the name, or drops. */
function guessedPackages(library: string): string[] {
  const name = library.replace(/^lib/, '').replaceAll('_', '-');
  const versioned = /-(\d[\d.]*)$/;
  return [name, name.replace(versioned, '$1'), name.replace(versioned, '')].map((each) => `lib${each}-dev`);
}

/** The project's own build files without their comments, the nearest to its top first. */
export async function readBuildFiles(
  folder: Folder,
  name: RegExp,
): Promise<{ file: string; text: string }[]> {
  const files = folder.files
    .filter((file) => name.test(file) && !isAuxiliary(file) && !isVendored(file))
    .sort((a, b) => a.split('/').length - b.split('/').length)
    .slice(0, MAX_BUILD_FILES);
  return Promise.all(
    files.map(async (file) => ({ file, text: (await folder.text(file)).replace(/#.*/g, '') })),
  );
}

export function isVendored(path: string): boolean {
  return /(^|\/)(deps|extern(al)?s?|subprojects|3rd_?party|contrib|(google(test|mock)|gtest|gmock|catch2|doctest|unity|cmocka)(-[\d.]+)?)\//i.test(
    path,
  );
}

/** `build`, as tests may expect, unless the repository has files there. */
export function buildFolder(folder: Folder): string {
  return folder.files.some((file) => /^build(\/|$)/.test(file)) ? 'build-tests' : 'build';
}

/** The first argument of `project()`, in CMake or Meson. */
export function projectNameIn(text: string): string {
  return /\bproject\s*\(\s*['"]?([\w+.-]+)/i.exec(text)?.[1] ?? '';
}

/**
 * The options that turn the ordinary tests on. Beside `A_BUILD_TESTS`, an option with more words in its name, such as
 * `A_SINGLE_FILE_TESTS`, is for a further kind of test. The same holds beside `A_DISABLE_TESTS`.
 */
export function testSwitches(options: readonly string[], projectName: string): string[] {
  const known = [...SWITCH_WORDS, ...wordsOf(projectName)];
  const extraWords = (option: string): number =>
    wordsOf(option.replace(TURNS_OFF, '$1')).filter((word) => !known.includes(word)).length;
  const switches = unique(options).filter(
    (option) => NAMES_TESTS.test(option) && !NOT_ORDINARY_TESTS.test(option),
  );
  const fewest = Math.min(...switches.filter((option) => option !== 'BUILD_TESTING').map(extraWords));
  return switches.filter((option) => extraWords(option) <= fewest && !TURNS_OFF.test(option));
}

function stemOf(library: string): string {
  return wordsOf(library.replace(/^lib|-\d[\d.]*$/gi, '')).join();
}

function wordsOf(name: string): string[] {
  return name.toLowerCase().split(/[_-]/);
}
