const UNITTEST_NAME = /^(\w+) \(([\w.]+)\)$/;
const DOCUMENTED_TEST = /def (test\w*)\([^)]*\):\s*[ru]?("""|'''|"|')\s*(.*?)[ \t]*(?:\2\s*)?$/gm;

/** Compares our names with SWE-bench's. `sources` are the Python files that hold the tests. */
export function compareNames(
  ours: readonly string[],
  theirs: readonly string[],
  sources: readonly string[],
): { missing: string[]; extra: string[] } {
  const documented = sources.flatMap((source) => [...source.matchAll(DOCUMENTED_TEST)]);

  function isSame(our: string, their: string): boolean {
    if (our === their) return true;
    // SWE-bench cuts pytest's names at the first space, and has only the function's name for sympy.
    if (our.includes('::')) return our.split(' ')[0] === their || our.split('::').at(-1) === their;
    const [, method, owner] = UNITTEST_NAME.exec(their) ?? [];
    // From Python 3.11 the brackets hold the method too.
    if (owner) return our === owner || our === `${owner}.${method}`;
    // unittest prints the first line of a docstring, which SWE-bench took for the name.
    return documented.some(([, name, , firstLine]) => firstLine === their && our.endsWith(`.${name}`));
  }

  return {
    missing: theirs.filter((their) => !ours.some((our) => isSame(our, their))),
    extra: ours.filter((our) => !theirs.some((their) => isSame(our, their))),
  };
}
