import { posix } from 'node:path';
import picomatch from 'picomatch';
import type { Layout } from '../git/tree-layout.ts';

/** Names that tools give their own folders, and people do not. */
const FOLDERS = [
  ...['__pycache__', '__pypackages__', '*.egg-info', '.eggs', '.venv', '.tox', '.nox', 'htmlcov'],
  ...['.pytest_cache', '.mypy_cache', '.ruff_cache', '.hypothesis', '.ipynb_checkpoints', '.benchmarks'],
  ...['node_modules', '.pnpm-store', '.nyc_output', '.parcel-cache', '.turbo', '.next', '.gradle', '.cache'],
  ...['CMakeFiles', 'autom4te.cache', '.phpunit.cache'],
];

const FILES = [
  ...['*.pyc', '*.pyo', '*.orig', '*.rej', '.*.swp', '.DS_Store', 'nohup.out', 'hs_err_pid*.log'],
  ...['.coverage', '.coverage.*', 'coverage.xml', 'coverage.out', 'lcov.info', '*.profraw'],
  ...['.eslintcache', '*.tsbuildinfo', 'npm-debug.log', 'yarn-error.log', '.phpunit.result.cache'],
];

const PYTHON_BUILD = ['build/lib', 'build/lib.*', 'build/temp.*', 'build/bdist.*'];

/** Ordinary names, which are a by-product only beside the manifest of the tool that writes them. */
const BESIDE_MANIFEST = new Map([
  ['Cargo.toml', ['target']],
  ['pom.xml', ['target']],
  ['build.gradle', ['build']],
  ['build.gradle.kts', ['build']],
  ['setup.py', PYTHON_BUILD],
  ['pyproject.toml', PYTHON_BUILD],
]);

/** Paths that show the folder above them to be a tool's output, whatever it is called. */
const MARKER_PATHS = [
  /^(.+)\/(?:CACHEDIR\.TAG$|conda-meta\/history$|maven-status\/|CMakeCache\.txt$|meson-private\/|project\.assets\.json$)/,
  /^((?:.+\/)?coverage)\/(?:lcov-report\/|coverage-final\.json$|clover\.xml$|tmp\/coverage-[\d-]+\.json$)/,
];

const anyOf = (globs: string[]) =>
  new RegExp(globs.map((glob) => picomatch.makeRe(glob, { dot: true }).source).join('|'));
const FOLDER_NAME = anyOf(FOLDERS);
const FILE_NAME = anyOf(FILES);

/** The `.gitignore` patterns for by-products. A kind that the repository tracks in a folder is not ignored there. */
export function byProductPatterns({ files, folders }: Pick<Layout, 'files' | 'folders'>): string[] {
  const patterns = new Set([...FOLDERS.map((name) => `${name}/`), ...FILES]);
  for (const { path } of files) {
    const name = posix.basename(path);
    const folder = path.slice(0, -name.length);
    for (const output of BESIDE_MANIFEST.get(name) ?? []) {
      const [top = ''] = output.split('/');
      if (!folders.has(folder + top)) patterns.add(`${literalPattern(folder)}${output}/`);
    }
    if (!FILE_NAME.test(name)) continue;
    for (const glob of FILES) {
      if (picomatch.isMatch(name, glob, { dot: true })) patterns.add(`!${literalPattern(folder)}${glob}`);
    }
  }
  for (const folder of folders) {
    if (FOLDER_NAME.test(posix.basename(folder))) patterns.add(`!${literalPattern(folder)}/`);
  }
  return [...patterns];
}

/** The virtual environments and caches that these new files are in, each as `folder/`. */
export function findByProductFolders(newPaths: readonly string[], tracked: ReadonlySet<string>): string[] {
  const found = new Set(
    newPaths.flatMap((path) => MARKER_PATHS.flatMap((sign) => sign.exec(path)?.[1] ?? [])),
  );
  for (const marker of newPaths.filter((path) => path.endsWith('/pyvenv.cfg'))) {
    // The file alone may be a test's fixture.
    const folder = posix.dirname(marker);
    if (newPaths.some((path) => path.startsWith(`${folder}/bin/python`))) found.add(folder);
  }
  return [...found].filter((folder) => !tracked.has(folder)).map((folder) => `${folder}/`);
}

/** The `.gitignore` pattern for just this path. */
export function literalPattern(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, '\\$&').replace(/[\r\n]/g, '?')}`;
}
