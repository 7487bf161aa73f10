// Which of the files that a cargo run wrote can spare another run of the same tree its compiling, and how long that took.
import { posix } from 'node:path';

/** A file or folder of the checkout that a run has changed. The path is from the checkout's top. */
export interface WrittenPath {
  path: string;
  isFolder: boolean;
}

/** The compiler's output, and cargo's record that it is current. Relative to a profile's folder, such as `target/debug`. */
const OUTPUT = /^\.fingerprint\/|^(deps|examples)\/[^/]+(-[0-9a-f]{16}(\.[^/]+)?|\.(rlib|rmeta|so|a|d))$/;
/** What cargo makes again by itself, such as its links to programs. */
const REMADE = /^(examples\/)?[^/]*$/;
/** The tests' scratch folder and cargo's own notes, relative to the folder that holds the profiles. */
const SCRATCH = /^(tmp(\/|$)|\.[^/]+\.json$|$)/;

/**
 * None if the run also wrote anything else. That may be the work of a build script or a macro, which would not run
 * again where cargo finds its output current.
 */
export function portableOutput<Path extends WrittenPath>(written: readonly Path[]): Path[] {
  const profiles = new Set(written.flatMap(({ path }) => /^(.+)\/\.fingerprint\//.exec(path)?.[1] ?? []));
  const isIn = (folders: Iterable<string>, pattern: RegExp, path: string): boolean =>
    [...folders].some(
      (folder) => `${path}/`.startsWith(`${folder}/`) && pattern.test(path.slice(folder.length + 1)),
    );
  const targets = [...profiles].map((profile) => posix.dirname(profile));
  const isOutput = ({ path }: Path): boolean => isIn(profiles, OUTPUT, path);
  const isNeedless = ({ path }: Path): boolean =>
    isIn(profiles, REMADE, path) || isIn(targets, SCRATCH, path) || posix.basename(path) === 'Cargo.lock';
  if (!written.every((each) => isOutput(each) || isNeedless(each))) return [];
  // Cargo makes the tests' scratch folder only when it compiles them, so that goes along, without its files.
  return written.filter((each) => (each.isFolder ? isIn(targets, /^tmp$/, each.path) : isOutput(each)));
}

/** The sum of the times that cargo gives for compiling. Undefined where it gives none. */
export function compileMsIn(output: string): number | undefined {
  const lines = [...output.matchAll(/^ +Finished .* target\(s\) in (?:(\d+)m )?([\d.]+)s$/gm)];
  if (lines.length === 0) return undefined;
  const seconds = lines.reduce((sum, [, minutes = 0, rest]) => sum + Number(minutes) * 60 + Number(rest), 0);
  return Math.round(seconds * 1000);
}
