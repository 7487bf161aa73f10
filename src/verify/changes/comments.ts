const QUOTED = String.raw`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`;
const TRIPLE_QUOTED = String.raw`"""(?:\\[^]|[^\\])*?"""|'''(?:\\[^]|[^\\])*?'''`;
const BACKTICKED = '`(?:\\\\[^]|[^`\\\\])*`';

// Each pattern matches strings too, so that nothing inside one is taken for a comment. Group 1 is what to drop.
const SYNTAXES: [name: RegExp, pattern: RegExp][] = [
  [
    /\.pyi?$/,
    // A docstring starts a line that does not continue an expression.
    new RegExp(
      String.raw`(#.*|(?<![(\[{,=+%\\]\s{0,200})(?<=^[ \t]{0,100})[rRuU]?(?:${TRIPLE_QUOTED})(?=[ \t]*$))|${TRIPLE_QUOTED}|${QUOTED}`,
      'gm',
    ),
  ],
  [
    /\.([cm]?[jt]sx?|go|rs|java|kts?|scala|groovy|gradle|swift|dart|cs|php|c|h|cc|cpp|cxx|hpp|scss|less|css|proto)$/,
    new RegExp(String.raw`((?<![:\\])//(?!go:).*|/\*[^]*?\*/)|${BACKTICKED}|${QUOTED}`, 'g'),
  ],
  [
    /\.(rb|sh|bash|pl|r|exs?|ya?ml|toml|cfg|ini|tf|mk)$|(^|\/)(Makefile|Dockerfile)$/i,
    new RegExp(String.raw`((?<=^|\s)#(?![!{]).*)|${QUOTED}`, 'gm'),
  ],
];

/** A file's text without comments, docstrings, blank lines and trailing space. For comparing, not for running. */
export function withoutComments(path: string, text: string): string {
  const pattern = SYNTAXES.find(([name]) => name.test(path))?.[1];
  const code = pattern ? text.replace(pattern, (match, comment?: string) => (comment ? '' : match)) : text;
  return code
    .split('\n')
    .map((line) => line.trimEnd())
    .filter(Boolean)
    .join('\n');
}
