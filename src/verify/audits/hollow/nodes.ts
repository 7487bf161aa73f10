// Reads the syntax trees of Python, JavaScript, TypeScript and Go in one way.
import type { Node } from 'web-tree-sitter';
import { backticked } from '../../../base/text.ts';
import { languageOf } from '../../../locate/syntax/languages.ts';

const LANGUAGES = ['python', 'javascript', 'typescript', 'tsx', 'go'];
const QUOTED_CHARACTERS = 100;

export const FUNCTIONS = [
  'function_definition',
  'function_declaration',
  'function_expression',
  'generator_function',
  'generator_function_declaration',
  'arrow_function',
  'method_definition',
  'method_declaration',
];
export const CALLS = ['call', 'call_expression', 'new_expression'];
export const MEMBERS = ['attribute', 'member_expression', 'selector_expression'];
export const NAMES = [
  'identifier',
  'property_identifier',
  'field_identifier',
  'shorthand_property_identifier',
  'shorthand_property_identifier_pattern',
];
export const STRINGS = ['string', 'template_string', 'interpreted_string_literal', 'raw_string_literal'];
export const ASSIGNMENTS = ['assignment', 'assignment_expression', 'assignment_statement'];
const NUMBERS = ['integer', 'float', 'number', 'int_literal', 'float_literal'];
const KEYWORDS = ['true', 'false', 'none', 'null', 'undefined', 'nil'];
const CONTAINERS = ['list', 'tuple', 'set', 'dictionary', 'array', 'object', 'expression_list'];
const WRAPPERS = [
  'parenthesized_expression',
  'await',
  'await_expression',
  'as_expression',
  'non_null_expression',
];

export function isReadable(path: string): boolean {
  return LANGUAGES.includes(languageOf(path) ?? '');
}

/** The nodes of these types in and below `node`, in the order of the text. */
export function findAll(node: Node, types: readonly string[]): Node[] {
  return node.descendantsOfType([...types]).filter((found): found is Node => found?.isNamed === true);
}

export function childrenOf(node: Node | null | undefined): Node[] {
  return (node?.namedChildren ?? []).filter((part): part is Node => part !== null && part.type !== 'comment');
}

export function field(node: Node | null | undefined, name: string): Node | undefined {
  return node?.childForFieldName(name) ?? undefined;
}

export function enclosing(node: Node, types: readonly string[]): Node | undefined {
  let parent = node.parent;
  while (parent && !types.includes(parent.type)) parent = parent.parent;
  return parent ?? undefined;
}

/** The expression without parentheses, `await` or a cast. */
export function unwrap(node: Node): Node {
  const parts = childrenOf(node);
  const isWrapper = WRAPPERS.includes(node.type) || (node.type === 'expression_list' && parts.length === 1);
  return isWrapper && parts[0] ? unwrap(parts[0]) : node;
}

/** `c` for both `c` and `a.b.c`. Empty for any other expression. */
export function lastNameOf(node: Node | undefined): string {
  if (!node) return '';
  if (MEMBERS.includes(node.type)) return node.lastNamedChild?.text ?? '';
  return NAMES.includes(node.type) ? node.text : '';
}

export function calleeOf(call: Node): Node | undefined {
  return field(call, 'function') ?? field(call, 'constructor');
}

export function callArguments(call: Node): Node[] {
  return childrenOf(field(call, 'arguments'));
}

/** A function's own name, or the name that it is assigned to. Empty for a callback. */
export function functionNameOf(node: Node): string {
  const { parent } = node;
  const holder = field(parent, 'left') ?? field(parent, 'name') ?? field(parent, 'key');
  const isHeld =
    parent !== null &&
    /^(assignment_expression|variable_declarator|pair|\w*field_definition)$/.test(parent.type);
  return field(node, 'name')?.text ?? (isHeld ? lastNameOf(holder) : '');
}

/** The nearest function around the node that has a name. */
export function namedFunctionAround(node: Node): Node | undefined {
  const around = enclosing(node, FUNCTIONS);
  return around && !functionNameOf(around) ? namedFunctionAround(around) : around;
}

/** A string's content. Undefined for anything else, and for a string with placeholders. */
export function stringOf(node: Node | undefined): string | undefined {
  if (!node || !STRINGS.includes(node.type)) return undefined;
  if (childrenOf(node).some(({ type }) => type === 'interpolation' || type === 'template_substitution'))
    return undefined;
  return /^[a-z]*("""|'''|["'`])(.*)\1$/is.exec(node.text)?.[2];
}

/**
 * The strings, numbers and keywords that a constant expression is made of, spelled alike in every language: a string
 * is `"` and its content. Undefined when the expression is not constant.
 */
export function constantOf(expression: Node): string[] | undefined {
  const node = unwrap(expression);
  const content = stringOf(node);
  if (content !== undefined) return [`"${content}`];
  if (NUMBERS.includes(node.type)) return [String(Number(node.text.replace(/_|n$/g, '')))];
  if (KEYWORDS.includes(node.type)) return [node.type];
  const parts = childrenOf(node);
  if (node.type.startsWith('unary_') && node.text.startsWith('-') && parts[0]) {
    return constantOf(parts[0])?.map((value) => `-${value}`);
  }
  if (!CONTAINERS.includes(node.type)) return undefined;
  const values = parts.map((part) => constantOf((part.type === 'pair' && field(part, 'value')) || part));
  return values.every((value) => value !== undefined) ? values.flat() : undefined;
}

/** Every string and number in and below the node, spelled as by `constantOf`. */
export function literalsIn(node: Node): string[] {
  return findAll(node, [...STRINGS, ...NUMBERS]).flatMap((literal) => {
    const { parent } = literal;
    return (
      constantOf(parent?.type.startsWith('unary_') && parent.text.startsWith('-') ? parent : literal) ?? []
    );
  });
}

export function namesIn(node: Node): Set<string> {
  return new Set(findAll(node, NAMES).map(({ text }) => text));
}

/** The text without its layout and quote style, to recognise code that only moved or was formatted. */
export function withoutLayout(text: string): string {
  return text.replace(/\s+|[;,]/g, '').replaceAll("'", '"');
}

export function quoteCode(code: string): string {
  return backticked(code, QUOTED_CHARACTERS);
}

export function quotePlace(path: string, node: Node): string {
  return `\`${path}:${node.startPosition.row + 1}\``;
}
