import type { Node } from 'web-tree-sitter';
import type { LanguageName } from './languages.ts';

type Rule = (node: Node) => string[];

const textOf = (node: Node, field: string): string => node.childForFieldName(field)?.text ?? '';
const unquoted = (text: string): string[] => (/^["'<][^\n]+["'>]$/.test(text) ? [text.slice(1, -1)] : []);
const slashed = (text: string): string => text.replace(/::|[.\\]/g, '/').replace(/^\/|\/\*$/g, '');

function pythonNames(node: Node): string[] {
  return node.childrenForFieldName('name').map((name) => slashed(textOf(name, 'name') || name.text));
}

function pythonFrom(node: Node): string[] {
  const [, dots = '', module = ''] = /^(\.*)(.*)$/s.exec(textOf(node, 'module_name')) ?? [];
  const start = dots && `./${'../'.repeat(dots.length - 1)}`;
  const names = pythonNames(node);
  // A name may be a module or something in one; resolving drops the last part if it must.
  return (names.length > 0 ? names : ['']).map(
    (name) => start + [slashed(module), name].filter(Boolean).join('/'),
  );
}

function rustUse(node: Node): string[] {
  const [prefix = '', list = ''] = textOf(node, 'argument').split(/\{(.*)/s);
  return list.split(',').map((item) =>
    slashed(`${prefix}${/[\w:]+/.exec(item)?.[0] ?? ''}`.replace(/ as .*/, ''))
      .replace(/^crate\//, '')
      .replace(/^(self|super)\//, './'),
  );
}

function firstArgument(node: Node): string[] {
  return unquoted(node.childForFieldName('arguments')?.firstNamedChild?.text ?? '');
}

const lastName: Rule = (node) => {
  const name = node.namedChildren.findLast(({ type }) => /(identifier|name)$/.test(type));
  return name ? [slashed(name.text)] : [];
};

const SCRIPT: Record<string, Rule> = {
  import_statement: (node) => unquoted(textOf(node, 'source')),
  export_statement: (node) => unquoted(textOf(node, 'source')),
  call_expression: (node) => (/^(require|import)$/.test(textOf(node, 'function')) ? firstArgument(node) : []),
};

export const IMPORT_RULES: Record<LanguageName, Record<string, Rule>> = {
  python: { import_statement: pythonNames, import_from_statement: pythonFrom },
  javascript: SCRIPT,
  typescript: SCRIPT,
  tsx: SCRIPT,
  go: { import_spec: (node) => unquoted(textOf(node, 'path')) },
  rust: {
    use_declaration: rustUse,
    mod_item: (node) => (node.childForFieldName('body') ? [] : [textOf(node, 'name')]),
  },
  java: { import_declaration: lastName },
  cpp: { preproc_include: (node) => unquoted(textOf(node, 'path')) },
  ruby: {
    call(node) {
      const method = textOf(node, 'method');
      if (method === 'require_relative') return firstArgument(node).map((path) => `./${path}`);
      return method === 'require' ? firstArgument(node) : [];
    },
  },
  php: { namespace_use_clause: (node) => [slashed(node.firstNamedChild?.text ?? '')] },
  'c-sharp': { using_directive: lastName },
  bash: {},
};

/** What a file imports, written as paths with slashes. Those that are relative to the file start with a dot. */
export function importsOf(
  root: Node,
  language: LanguageName,
  nodes = root.descendantsOfType(Object.keys(IMPORT_RULES[language])),
): string[] {
  const rules = IMPORT_RULES[language];
  return [...new Set(nodes.flatMap((node) => rules[node.type]?.(node) ?? []))].filter(Boolean);
}
