import { shellWord, shellWords } from '../../../base/shell.ts';
import type { Folder } from '../folder.ts';
import { captures } from '../manifest.ts';
import type { Variables } from '../../../sandbox/variables.ts';

const MAKEFILES = ['GNUmakefile', 'makefile', 'Makefile'];
const MAX_NESTING = 5;
const FINDS_PROGRAM = /^\$\(shell (?:command -v|which) ([\w-]+)[^()]*\)$/;
const SETS_IF_UNSET = /^(?:ifndef (\w+)|ifeq \("?\$\((\w+)\)"?, *(?:"")?\))\s+\1\2 *:?=/gm;

/**
 * The shell lines that `make` would run with these arguments, prerequisites first. Only plain variables are expanded.
 * Undefined if the folder has no such target.
 */
export async function linesOfMake(
  folder: Folder,
  args: string,
  env: Variables = {},
): Promise<string[] | undefined> {
  const file = MAKEFILES.find((name) => folder.has(name));
  if (file === undefined) return undefined;
  const own = await folder.text(file);
  const included = captures(own, /^[ \t]*-?include +(.+)/gm).flatMap((names) => names.trim().split(/ +/));
  const text = [own, ...(await Promise.all(included.map((name) => folder.text(name))))]
    .join('\n')
    .replaceAll('\r', '')
    .replace(/\\\n\s*/g, ' ')
    .replace(SETS_IF_UNSET, '$1$2 ?=')
    .replace(/\$\((shell pwd|CURDIR)\)/g, '$(PWD)');
  const words = shellWords(args).filter((word) => !/^-|^\d+$/.test(word));

  const variables = new Map([['MAKE', 'make']]);
  const assignments = [text, ...words].join('\n').matchAll(/^(?:export +)?(\w+) *([:?]?)= *([^#\n]*)/gm);
  for (const [, name = '', operator, value = ''] of assignments) {
    const given = operator === '?' ? env[name] : undefined;
    variables.set(name, given ?? value.trim().replace(FINDS_PROGRAM, '$1'));
  }
  const expand = (line: string, depth = 0): string =>
    line.replace(/\$\$|\$[({](\w+)[)}]/g, (reference, name?: string) => {
      if (name === undefined) return '$';
      const value = variables.get(name);
      return value === undefined || depth > MAX_NESTING ? `\${${name}}` : expand(value, depth + 1);
    });

  const rules = [...text.matchAll(/^(\w[\w ./-]*):(?!:?=)([^#\n]*).*\n?((?:(?:\t.*|#.*|)(?:\n|$))*)/gm)].map(
    ([, names = '', needs = '', recipe = '']) => ({ names: names.trim().split(/ +/), needs, recipe }),
  );
  const exportsAll = /^\s*(export|\.EXPORT_ALL_VARIABLES:) *$/m.test(text);
  const exports = captures(text, exportsAll ? /^(?:export +)?(\w+) *[:?]?=/gm : /^export +(\w+)/gm)
    .map((name) => [name, expand(`\${${name}}`)] as const)
    .filter(([, value]) => !value.includes('$'))
    .map(([name, value]) => `export ${name}=${shellWord(value)}; `);
  const made = new Set<string>();
  const linesOf = (target: string): string[] => {
    if (made.has(target)) return [];
    made.add(target);
    return rules
      .filter(({ names }) => names.includes(target))
      .flatMap(({ needs, recipe }) => [
        ...expand(needs).split(/\s+/).flatMap(linesOf),
        ...[...recipe.matchAll(/^\t[\s@+-]*(.+)/gm)].map(([, line = '']) => exports.join('') + expand(line)),
      ]);
  };
  const named = words.filter((word) => !word.includes('='));
  const targets = named.length > 0 ? named : (rules[0]?.names.slice(0, 1) ?? []);
  const exists = (target: string): boolean => rules.some(({ names }) => names.includes(target));
  return targets.length > 0 && targets.every(exists) ? targets.flatMap(linesOf) : undefined;
}
