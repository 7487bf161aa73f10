// What a file's top-level imports bind, read loosely enough to serve any language.

export const IMPORT = /^(import\b|from \S+ import |use |(const|let|var) .*= require\()/;
/** A line at the margin, with the indented, blank and closing lines after it. */
const STATEMENT = /^\S.*(?:\r?\n(?:[ \t)\]}].*|(?=\r?\n)))*/gm;
const COMMENT = /(^|\s)(#|\/\/).*/gm;
/** The module, in Python, in JavaScript's two forms, and in Rust. */
const SOURCE = /^from (\S+) import|\bfrom\s*['"](.*?)['"]|=\s*require\(['"](.*?)['"]\)|^use (.*::)/;
const KEYWORD = /^(import|use|const|let|var)\b/;

/** Whether the edit of the imports only adds names that the old text did not use. */
export function keepsMeaningOfNames(beforeText: string, afterText: string): boolean {
  const [before, after] = [importsOf(beforeText), importsOf(afterText)];
  const oldWords = new Set(beforeText.match(/\w+/g));
  return (
    [...before.keys()].every((origin) => after.has(origin)) &&
    [...after].every(([origin, name]) => before.has(origin) || (name !== undefined && !oldWords.has(name)))
  );
}

/** Each imported item with its module, and the name that it binds. A wildcard's names are unknown. */
function importsOf(text: string): Map<string, string | undefined> {
  const statements = (text.match(STATEMENT) ?? []).filter((statement) => IMPORT.test(statement));
  return new Map(
    statements.flatMap((statement) => {
      const code = statement.replace(COMMENT, '');
      const source = SOURCE.exec(code)?.slice(1).find(Boolean) ?? '';
      const items = code
        .replace(SOURCE, '')
        .replace(KEYWORD, '')
        .split(/[,;(){}\\\n]/);
      return items
        .map((item) => item.trim())
        .filter(Boolean)
        .map((item) => [`${source} ${item}`, /(\w+)['"]?$/.exec(item)?.[1]] as const);
    }),
  );
}
