import { createRequire } from 'node:module';
import type { Node, Parser } from 'web-tree-sitter';
import { languageOf, type LanguageName } from './languages.ts';

const MAX_PARSED_CHARS = 4 * 1024 * 1024;

let runtime: Promise<typeof import('web-tree-sitter')> | undefined;
const parsers = new Map<LanguageName, Promise<Parser>>();

async function createParser(language: LanguageName): Promise<Parser> {
  runtime ??= import('web-tree-sitter').then(async (library) => {
    await library.Parser.init();
    return library;
  });
  const { Language, Parser } = await runtime;
  const file = `@vscode/tree-sitter-wasm/wasm/tree-sitter-${language}.wasm`;
  const grammar = await Language.load(createRequire(import.meta.url).resolve(file));
  return new Parser().setLanguage(grammar);
}

/**
 * Parses on the calling thread, and frees the tree when `use` returns, so no node may outlive the call.
 * Undefined when the path has no grammar, or the text is too large or too slow to parse.
 */
export async function withSyntaxTree<T>(
  path: string,
  text: string,
  use: (root: Node, language: LanguageName) => T,
  { timeoutMs = 2000 }: { timeoutMs?: number } = {},
): Promise<T | undefined> {
  const language = languageOf(path);
  if (!language || text.length > MAX_PARSED_CHARS) return undefined;
  const loading = parsers.get(language) ?? createParser(language);
  parsers.set(language, loading);
  const parser = await loading;
  const deadline = performance.now() + timeoutMs;
  // A parse that was given up would otherwise be resumed on this text.
  parser.reset();
  const tree = parser.parse(text, null, { progressCallback: () => performance.now() > deadline });
  if (!tree) return undefined;
  try {
    return use(tree.rootNode, language);
  } finally {
    tree.delete();
  }
}
