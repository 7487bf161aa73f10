// Which functions each test file enters. Functions go by name, so a record stays useful at other commits.
import { z } from 'zod';

export const coverageSchema = z.object({
  testFiles: z.array(z.string()),
  /** A function's file, its qualified name, and the positions in `testFiles` of those that enter it. */
  functions: z.array(z.tuple([z.string(), z.string(), z.array(z.number())])),
});

export type RecordedCoverage = z.infer<typeof coverageSchema>;

/** Gathers coverage from several sources. */
export class CoverageBuilder {
  readonly #testFiles = new Map<string, number>();
  readonly #functions = new Map<string, [path: string, name: string, Set<number>]>();

  /** The test file's position. */
  testFile(path: string): number {
    if (!this.#testFiles.has(path)) this.#testFiles.set(path, this.#testFiles.size);
    return this.#testFiles.get(path) ?? 0;
  }

  /** The positions of the test files that enter the function, for the caller to add to. */
  entrantsOf(path: string, name: string): Set<number> {
    const key = `${path}\0${name}`;
    const entry = this.#functions.get(key) ?? [path, name, new Set()];
    this.#functions.set(key, entry);
    return entry[2];
  }

  build(): RecordedCoverage | undefined {
    if (this.#testFiles.size === 0) return undefined;
    return {
      testFiles: [...this.#testFiles.keys()],
      functions: [...this.#functions.values()]
        .filter(([, , entrants]) => entrants.size > 0)
        .map(([path, name, entrants]) => [path, name, [...entrants]]),
    };
  }
}

/**
 * Each test file's coverage from the last of the parts that has it.
 *
 * @param isKept False for a test file that is gone.
 */
export function mergeCoverage(
  parts: readonly (RecordedCoverage | undefined)[],
  isKept: (testFile: string) => boolean = () => true,
): RecordedCoverage | undefined {
  const builder = new CoverageBuilder();
  const latest = new Map(parts.flatMap((part) => part?.testFiles.map((path) => [path, part] as const) ?? []));
  for (const part of parts) {
    if (!part) continue;
    const positions = part.testFiles.map((path) =>
      latest.get(path) === part && isKept(path) ? builder.testFile(path) : undefined,
    );
    for (const [path, name, entrants] of part.functions) {
      const merged = builder.entrantsOf(path, name);
      for (const entrant of entrants) {
        const position = positions[entrant];
        if (position !== undefined) merged.add(position);
      }
    }
  }
  return builder.build();
}
