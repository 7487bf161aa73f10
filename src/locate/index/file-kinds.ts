// What a path says about its file.
import { posix } from 'node:path';
import { extensionOf, languageOf, type LanguageName } from '../syntax/languages.ts';

/** How a blob is read. `text` is code with no grammar; of `data`, only the start is worth reading. */
export type Format = LanguageName | 'text' | 'prose' | 'data' | 'binary';

/** `derived` files are vendored, generated or minified: fixes are made elsewhere. */
export type Role = 'source' | 'test' | 'docs' | 'data' | 'derived';
export const ROLE_ORDER: readonly Role[] = ['source', 'test', 'docs', 'data', 'derived'];

const setOf = (words: string): Set<string> => new Set(words.split(/\s+/));

const BINARY = setOf(`png jpg jpeg gif webp ico bmp tif tiff psd pdf zip gz tgz bz2 xz zst 7z jar war whl egg
  mo pyc class o a so dll dylib exe wasm woff woff2 ttf otf eot mp3 mp4 mov ogg wav npy npz pkl parquet`);
const PROSE = setOf('md mdx markdown rst adoc txt rdoc tex');
const DATA = setOf(`json jsonl geojson yaml yml toml ini cfg conf properties xml csv tsv svg pot lock sum map
  snap ipynb log dat patch diff eps`);
const PROSE_NAME = /^(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUT\w+|CHANGE\w+|HISTORY|NEWS)[^.]*$/;

const TEST_NAME = [
  /^(test_.+|.+_tests?|tests|conftest|unittest_.+)\.py$/,
  /[._-](test|spec|e2e|cy)(-d)?\.[cm]?[jt]sx?$|^tests?\.[cm]?[jt]sx?$/,
  /^test_.+\.(rb|c|cc|cpp|sh)$|_(test|spec|unittest|tb)\.\w+$|^tests\.rs$|\.bats$/,
  /[a-z\d](Tests?|IT|Spec)\.(java|kt|scala|cs|php|swift)$/,
];
const TEST_DIRECTORY =
  /^(tests|__(tests?|snapshots|mocks|fixtures)__|test[-_]?(data|suite)|(unit|integration|e2e|functional)[-_]?tests?|.+\.\w*tests?)$/i;
/** Inside a Python package, these are usually the product's own helpers for its users' tests. */
const AMBIGUOUS_DIRECTORY = /^(test|testing|specs?|fixtures|e2e)$/;
const DOCS_PATH = /^(docs?|documentation|website|examples?|samples|demos?|benchmarks?|benches)\//i;
const DERIVED_PATH =
  /(^|\/)(node_modules|bower_components|_?vendor(ed)?|third[-_]?party|site-packages|Pods|__generated__)\/|^(packages\/[^/]+\/)?dist\/|[.-]min\.(js|css)$|\.(lock|map|pb\.go)$|_pb2\.py$|(^|\/)(package-lock\.json|pnpm-lock\.yaml|go\.sum)$/;

export function formatOf(path: string): Format {
  const [extension, name] = [extensionOf(path), posix.basename(path)];
  const language = languageOf(path);
  if (language) return language;
  // Translations repeat every message of the code in each language, so they are left unread as well.
  if (BINARY.has(extension) || extension === 'po') return 'binary';
  if (name === 'CMakeLists.txt') return 'text';
  if (PROSE.has(extension) || PROSE_NAME.test(name)) return 'prose';
  return DATA.has(extension) || name.startsWith('.') ? 'data' : 'text';
}

/** Whether the name alone says that the file holds tests, as opposed to their helpers and fixtures. */
export function isNamedAsTest(path: string): boolean {
  const name = posix.basename(path);
  return TEST_NAME.some((pattern) => pattern.test(name));
}

/**
 * The verifier has its own rule, which must take a doubtful file for a test. Here that mistake would hide the
 * place of a fix, so doubt goes to `source`.
 */
export function roleOf(path: string, format: Format, exists: (path: string) => boolean): Role {
  if (DERIVED_PATH.test(path)) return 'derived';
  if (isNamedAsTest(path) || isInTestDirectory(path, exists)) return 'test';
  if (format === 'prose' || DOCS_PATH.test(path)) return 'docs';
  return format === 'data' || format === 'binary' ? 'data' : 'source';
}

function isInTestDirectory(path: string, exists: (path: string) => boolean): boolean {
  if (path.includes('src/main/')) return false;
  const directories = path.split('/').slice(0, -1);
  return directories.some(
    (name, depth) =>
      TEST_DIRECTORY.test(name) ||
      (AMBIGUOUS_DIRECTORY.test(name) && !exists(`${directories.slice(0, depth).join('/')}/__init__.py`)),
  );
}
