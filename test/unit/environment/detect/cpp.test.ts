import { containing, expectRecipe, workflow, type Case, type Tree } from './detect.ts';

const SOURCES = { 'src/calc.c': '', 'tests/test_calc.c': '' };
const cmake = (text: string, others: Tree = {}): Tree => ({
  ...SOURCES,
  'CMakeLists.txt': `project(calc)\nenable_testing()\n${text}`,
  ...others,
});
const configuring = (flags: string): { build: string } => ({
  build: `cmake -S . -B build${flags}\ncmake --build build --parallel 4`,
});
const ci = (...flags: string[]): Tree =>
  workflow([...flags.map((each) => ({ run: `cmake -B out ${each}` })), { run: 'ctest --test-dir out' }]);

test.each<Case>([
  [
    'CMake',
    cmake(''),
    {
      base: undefined,
      packages: ['cmake'],
      setup: 'cmake -S . -B build\ncmake --build build --parallel 4 || true',
      test: 'ctest --test-dir build --output-on-failure',
    },
  ],
  [
    'the option for ordinary tests, and none for other kinds',
    cmake(
      'option(CALC_BUILD_TESTS "" OFF)\noption(CALC_SINGLE_FILE_TESTS "" OFF)\noption(FUZZ_TESTS "")\noption(CALC_NO_TESTS "")',
    ),
    configuring(' -DCALC_BUILD_TESTS=ON'),
  ],
  [
    'an option with a prefix of its own, beside the standard one',
    cmake('option(BUILD_TESTING "")\noption(CL_TESTS "")'),
    configuring(' -DBUILD_TESTING=ON -DCL_TESTS=ON'),
  ],
  ['a cached switch', cmake('set(UNIT_TESTS OFF CACHE BOOL "")'), configuring(' -DUNIT_TESTS=ON')],
  ['an undeclared switch', cmake('if (BUILD_TESTS)\nendif()'), configuring(' -DBUILD_TESTS=ON')],
  ['a variable of the build', cmake('set(HAS_TESTS 1)\nif(HAS_TESTS)\nendif()'), configuring('')],
  ['benchmarks', cmake('option(CALC_BUILD_BENCHMARKS "" ON)'), configuring(' -DCALC_BUILD_BENCHMARKS=OFF')],
  [
    "a bundled framework's options and libraries",
    cmake('', {
      'tests/googletest-1.16.0/CMakeLists.txt': 'option(gmock_build_tests "")\nfind_package(absl)',
    }),
    { ...configuring(''), optionalPackages: undefined },
  ],
  [
    'flags that every configure step of CI gives',
    cmake(
      'option(CALC_TEST_UNIT "")\noption(CALC_ASAN "")',
      ci('-DCMAKE_CXX_STANDARD=20 -DCALC_TEST_UNIT=ON -DCALC_ASAN=ON'),
    ),
    configuring(' -DCALC_TEST_UNIT=ON -DCMAKE_CXX_STANDARD=20'),
  ],
  ['flags of only one step of CI', cmake('', ci('-DCMAKE_CXX_STANDARD=23', '')), configuring('')],
  [
    'libraries, but not the project itself',
    cmake(
      'find_package(ZLIB)\nfind_package(Calc)\nfind_package(Threads)\nfind_package(Boost 1.70 COMPONENTS regex)',
    ),
    { optionalPackages: ['libboost-dev', 'libboost-regex-dev', 'zlib1g-dev'] },
  ],
  ['FetchContent', cmake('include(FetchContent)'), configuring(' -DFETCHCONTENT_UPDATES_DISCONNECTED=ON')],
  [
    "Debian's test frameworks, once their download has failed",
    cmake(
      'FetchContent_Declare(gtest URL https://example.com/googletest/1.zip)\nFetchContent_Declare(Catch2 URL x)',
    ),
    {
      optionalPackages: ['googletest', 'catch2'],
      setup: expect.stringMatching(
        /^cmake [^|]* \|\| cmake .*SOURCE_DIR_GTEST=\/usr\/src\/googletest .*FIND_PACKAGE_MODE=ALWAYS\n/,
      ),
      ...configuring(' -DFETCHCONTENT_UPDATES_DISCONNECTED=ON'),
    },
  ],
  [
    "nothing of CI's other compilers",
    cmake(
      '',
      workflow([{ run: 'sudo apt-get install clang llvm libfoo-dev' }, { run: 'ctest' }], {
        env: { CXXFLAGS: '-stdlib=libc++', CMAKE_GENERATOR: 'Ninja', CALC_SEED: '1' },
      }),
    ),
    { optionalPackages: ['libfoo-dev'], env: { CALC_SEED: '1' } },
  ],
  [
    'a minimum that depends on the CMake at hand',
    cmake(
      'if(OLD)\ncmake_minimum_required(VERSION 3.0)\nelse()\ncmake_minimum_required(VERSION 3.27)\nendif()',
    ),
    { setup: expect.stringMatching(/^cmake/) },
  ],
  [
    'a newer CMake',
    cmake('cmake_minimum_required(VERSION 3.28)'),
    { setup: containing('pip install --user cmake') },
  ],
  [
    'a newer CMake for one optional part',
    cmake('', { 'modules/CMakeLists.txt': 'cmake_minimum_required(VERSION 3.28)' }),
    { setup: expect.stringMatching(/^cmake/) },
  ],
  [
    'tests enabled in a subfolder',
    { ...SOURCES, 'CMakeLists.txt': '', 'tests/CMakeLists.txt': 'enable_testing()' },
    { test: 'ctest --test-dir build/tests --output-on-failure' },
  ],
  [
    'test programs that CTest is not told of',
    { ...SOURCES, 'CMakeLists.txt': '' },
    { build: containing('CTestTestfile.cmake'), test: containing('ctest --test-dir build/test-programs') },
  ],
  [
    'CTest enabled, and no test registered',
    cmake('add_executable(calc_tests t.c)'),
    { test: containing('build/test-programs') },
  ],
  [
    'a build file only among the tests',
    { 'calc.h': '', 'test/main.c': '', 'test/CMakeLists.txt': 'project(t)\nadd_executable(main main.c)' },
    { directory: '', build: containing('cmake -S test -B build'), test: containing('test-programs') },
  ],
  [
    'tests that are a CMake project of their own',
    cmake('', { 'tests/CMakeLists.txt': 'project(t)\nenable_testing()\nadd_test(a a)' }),
    { build: containing('cmake -S tests -B build'), test: 'ctest --test-dir build --output-on-failure' },
  ],
  [
    'such a project that the top enters',
    cmake('add_subdirectory(tests)', { 'tests/CMakeLists.txt': 'project(t)\nadd_test(a a)' }),
    configuring(''),
  ],
  [
    'tests that are on unless disabled',
    cmake('option(DISABLE_TESTS "" OFF)\noption(ENABLE_SSL_TESTS "" OFF)'),
    configuring(''),
  ],
  [
    'warnings as errors, which are turned off once they have failed setup',
    cmake('add_compile_options(-Werror)'),
    { setup: expect.stringMatching(/--parallel 4 \|\| \{ cmake .*_CXX_FLAGS=-w && /), ...configuring('') },
  ],
  [
    "Meson's warnings as errors",
    { ...SOURCES, 'meson.build': "project('calc', 'c', default_options: ['werror=true'])" },
    { setup: containing('|| { meson configure build -Dwerror=false') },
  ],
  [
    'frameworks that only the tests name, unless they are bundled',
    cmake('', {
      'tests/test_calc.c':
        '#include <boost/test/unit_test.hpp>\n#include <cmocka.h>\n#include <gtest/gtest.h>',
      'deps/gtest/gtest.h': '',
    }),
    { optionalPackages: ['libboost-test-dev', 'libcmocka-dev'], env: { BOOST_TEST_LOG_LEVEL: 'test_suite' } },
  ],
  [
    "a header library whose tests' Makefile runs them",
    { ...SOURCES, 'CMakeLists.txt': '', 'tests/unittests/makefile': 'u:\n\tcc -o u u.c\nrun: u\n\t./u' },
    { test: 'make -C tests/unittests -k run' },
  ],
  [
    "a tests' Makefile that only builds them, and no other build file",
    { ...SOURCES, 'tests/Makefile': 'all:\n\tcc -o test_calc test_calc.c' },
    { build: expect.stringMatching(/^make -C tests\n/), test: containing('ctest') },
  ],
  [
    'another name for the target',
    { ...SOURCES, Makefile: 'run-tests:\n\t./t' },
    { test: 'make -k run-tests' },
  ],
  [
    'only a script that CI calls',
    { ...SOURCES, 'tools/unit.sh': 'ninja -f unit.ninja', ...workflow([{ run: 'tools/unit.sh' }]) },
    { test: 'tools/unit.sh' },
  ],
  [
    'a Python project among the dependencies',
    { ...SOURCES, Makefile: 'all:', 'deps/gyp/setup.py': '', 'deps/gyp/a_test.py': '', 'deps/gyp/a.py': '' },
    { directory: '' },
  ],
  ['a folder named build', cmake('', { 'build/notes.txt': '' }), { test: containing('build-tests') }],
  [
    'Meson',
    {
      ...SOURCES,
      'meson.build': "project('calc', 'c')\ntest('a', a)\ndependency('glib-2.0')",
      'meson_options.txt': "option('name', type: 'string')\noption('tests', type: 'feature')",
    },
    {
      build: containing('meson setup build -Dtests=enabled'),
      test: 'meson test -C build --print-errorlogs',
      optionalPackages: ['libglib2.0-dev'],
    },
  ],
  [
    "a library that only one of Meson's modules names",
    { ...SOURCES, 'meson.build': "project('calc', 'c')\ngnome.generate_gir(calc)" },
    { optionalPackages: ['gobject-introspection', 'libgirepository1.0-dev'] },
  ],
  [
    "a version in a library's name",
    { ...SOURCES, 'meson.build': "project('calc', 'c')\ndependency('json-glib-1.0')" },
    { optionalPackages: ['libjson-glib-1.0-dev', 'libjson-glib-dev', 'libjson-glib1.0-dev'] },
  ],
  [
    'no copy of the project itself, under a name with a version',
    { ...SOURCES, 'meson.build': "project('calc', 'c')\ndependency('calc-1.0')\ndependency('libcalc')" },
    { optionalPackages: undefined },
  ],
  [
    'Make',
    {
      ...SOURCES,
      'calc.h': '',
      Makefile: 'all:\n\tcc -c a.c\ntest:\n\tcc t.c -lcalc -lcmocka\n\tvalgrind ./a.out',
    },
    {
      setup: undefined,
      build: 'make all',
      test: 'make -k test',
      optionalPackages: ['libcmocka-dev', 'valgrind'],
    },
  ],
  [
    'a `make all` that runs the tests',
    { ...SOURCES, Makefile: 'all: test\ntest:\n\tcc -o $@ t.c\n\t./$@' },
    { build: undefined, test: 'make -k test' },
  ],
  [
    'a `make test` that only builds its program',
    { ...SOURCES, Makefile: 'test: calc.o\n\t$(CC) -o $@ t.c calc.o\ncalc.o:\n\t$(CC) -c calc.c' },
    { packages: ['cmake'], build: expect.stringMatching(/^make test\n/), test: containing('ctest') },
  ],
  [
    'a test program with no target that runs it',
    { ...SOURCES, Makefile: 'all: calc-test\ncalc-test:\n\tgcc -o calc-test t.c\n\t@echo Run it' },
    { build: expect.stringMatching(/^make calc-test\n/), test: containing('ctest') },
  ],
  [
    'targets whose checkers the image lacks',
    { ...SOURCES, Makefile: 'test:\n\t./t\nfmt:\n\tclang-format -i a.c\nlint:\n\tcppcheck .' },
    { test: 'make -k test', format: undefined, lint: undefined },
  ],
  [
    'a Makefile in the folder of tests',
    { ...SOURCES, Makefile: 'all:', 'tests/Makefile': 'check:' },
    { test: 'make -C tests -k check' },
  ],
  [
    'Autotools',
    { ...SOURCES, 'configure.ac': 'AC_CHECK_LIB([z], [inflate])', 'Makefile.am': '' },
    { build: containing('autoreconf --install'), test: 'make -k check', optionalPackages: ['zlib1g-dev'] },
  ],
  [
    "a Python package's extension",
    cmake('', { 'pyproject.toml': '', 'tests/test_a.py': '', 'tests/test_b.py': '' }),
    { test: containing('pytest'), projects: undefined },
  ],
  [
    'a Python script that only ends like a test',
    cmake('', { 'tools/requirements.txt': 'lxml', 'tools/generate_tests.py': 'print(1)' }),
    { test: containing('ctest'), projects: undefined },
  ],
])('%s', (_, tree, expected) => expectRecipe(tree, expected));
