/** How the common runtimes and compilers say that a name does not exist. The name is the first group. */
const MISSING_NAME = [
  /cannot import name '(\w+)'/,
  /No module named '(?:\w+\.)*(\w+)'/,
  /(?<!'NoneType' object )has no attribute '(\w+)'/,
  /unexpected keyword argument '(\w+)'/,
  /does not provide an export named '([\w$]+)'/,
  /Named export '([\w$]+)' not found/,
  /has no exported member(?: named)? '([\w$]+)'/,
  /Property '([\w$]+)' does not exist/,
  /([\w$]+)\)? is not a (?:function|constructor)/,
  /Cannot find (?:module|package) '(?:[^']*\/)?([\w-]+)[^'/]*'/,
  /undefined: (?:\w+\.)?(\w+)/,
  /has no field or method (\w+)/,
  /(?:cannot find \w+|no \w+ named|unresolved import) `(?:\w+::)*(\w+)`/,
  /symbol:\s+(?:method|class|variable) (\w+)/,
  /undefined (?:local variable or )?method [`'](\w+)[?!=]?'(?! for nil)/,
  /uninitialized constant (?:\w+::)*(\w+)/,
  /Call to undefined (?:method|function) (?:\w+(?:\\|::))*(\w+)/,
  /[‘'](\w+)[’'] (?:was not declared|is not a member)/,
  /(?:has no member named|undefined reference to) [‘'`](?:\w+::)*(\w+)/,
  /does not contain a definition for '(\w+)'/,
];

/** The name that a failure's message says does not exist, if there is one. */
export function missingName(message: string): string | undefined {
  return MISSING_NAME.map((pattern) => pattern.exec(message)?.[1]).find(Boolean);
}

export function mentions(text: string, name: string): boolean {
  return new RegExp(`(?<![\\w$])${name.replaceAll('$', '\\$')}(?![\\w$])`).test(text);
}
