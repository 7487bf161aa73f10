import type { CommandName } from '../recipe.ts';
import type { NarrowingsByRunner, Report } from '../test-report.ts';
import type { Folder } from './folder.ts';
import type { TestJob } from './ci/job.ts';

/** A choice, and the file that led to it. */
export interface Found<T = string> {
  value: T;
  source: string;
}

export type Commands = Partial<Record<CommandName, Found>>;

export interface ProjectContext {
  folder: Folder;
  /** The CI jobs that run tests on Linux. */
  jobs: readonly TestJob[];
  /** The test command, if the configuration gives it. */
  configuredTest: string | undefined;
  /** False when the detected setup will not run, so that nothing else may rely on it. */
  installs: boolean;
}

export interface ProjectPlan {
  /** Absent when the default image will do. */
  toolchain?: Found<{ base: string; insteadOf?: string; fallbackPackages: string[] }>;
  /** Debian's packages that the commands cannot do without. */
  packages?: string[];
  /** Guessed packages, each added only if the image's distribution has it. */
  optionalPackages?: string[];
  commands: Commands;
  /** The test command needs a browser or has no real test to run, so another project is the better choice. */
  hasNoSuite?: boolean;
  env?: Record<string, string>;
  /** A folder of the project that Python must import from. */
  importPath?: string;
  /** The files that setup reads, beyond the ecosystem's usual ones; from the repository's top. */
  setupFiles?: string[];
}

/** Reads what the ecosystem's scripts in assets/reporters write. Those that write events need no parser. */
export interface RunnerReporter {
  /** By the extension of the report's file. */
  parsers?: Record<string, (text: string) => Report>;
  /** Reads the test command's own output, when no runner wrote a report. Undefined when it shows no tests. */
  parseOutput?(output: string): Report | undefined;
  /** The runners that do not say which file a test is in. */
  runnersWithoutFiles?: readonly string[];
  /** Default: every run has all the tests. */
  narrowings?: NarrowingsByRunner;
}

export interface Ecosystem {
  /** The names of the files that make a folder a project. */
  manifests: readonly string[];
  /** Matches the manifests that are named after their project. */
  manifestPattern?: RegExp;
  /** The folder of the project that a manifest belongs to, where that need not be its own. `.` is the top. */
  rootOf?(manifest: string, manifests: readonly string[]): string;
  /**
   * Whether a folder with a manifest is a project, where the manifest alone does not tell.
   *
   * @param folder With a closing slash, or empty for the top.
   */
  isProject?: (folder: string, paths: ReadonlySet<string>) => boolean;
  sourceFile: RegExp;
  testFile: RegExp;
  /** Matches a command that uses this ecosystem's tools. */
  tools: RegExp;
  dependencyGlobs: readonly string[];
  /** Matches packages that CI installs for other compilers and checks than those of the plan. */
  unusedPackages?: RegExp;
  reporter?: RunnerReporter;
  plan(project: ProjectContext): Promise<ProjectPlan>;
}

/** Commands that all come from one file. A list is one step a line, as setup runs under `bash -e`. */
export function commandsFrom(
  source: string,
  commands: Partial<Record<CommandName, string | false | undefined | (string | false | undefined)[]>>,
): Commands {
  return Object.fromEntries(
    Object.entries(commands).flatMap(([name, steps]) => {
      const value = [steps].flat().filter(Boolean).join('\n');
      return value === '' ? [] : [[name, { value, source }]];
    }),
  );
}

/** Whether the command, by its name, only checks that the product starts. */
export function isSmokeTest(command: string): boolean {
  return /smoke|sanity/i.test(command);
}

/** Runs every command, and fails if any did. */
export function runAll(commands: readonly string[]): string {
  if (commands.length < 2) return commands.join('');
  return ['failed=0', ...commands.map((command) => `${command} || failed=1`), 'exit $failed'].join('\n');
}
