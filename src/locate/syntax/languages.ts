import { posix } from 'node:path';

/** Each name is that of its grammar. C is read with the C++ grammar. */
const EXTENSIONS = {
  python: 'py pyi pyw',
  javascript: 'js jsx mjs cjs',
  typescript: 'ts mts cts',
  tsx: 'tsx',
  go: 'go',
  rust: 'rs',
  java: 'java',
  cpp: 'c h cc cpp cxx c++ hh hpp hxx h++ ino',
  ruby: 'rb rake gemspec',
  php: 'php phtml',
  'c-sharp': 'cs',
  bash: 'sh bash',
} as const;

export type LanguageName = keyof typeof EXTENSIONS;

const BY_EXTENSION = new Map(
  Object.entries(EXTENSIONS).flatMap(([name, list]) =>
    list.split(' ').map((extension) => [extension, name as LanguageName] as const),
  ),
);

/** In lower case, without the dot. */
export function extensionOf(path: string): string {
  return posix.extname(path).slice(1).toLowerCase();
}

/** Undefined where there is no grammar, and the file is read as plain text. */
export function languageOf(path: string): LanguageName | undefined {
  return BY_EXTENSION.get(extensionOf(path));
}
