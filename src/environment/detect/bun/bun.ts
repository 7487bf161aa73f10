// Bun shares package.json with Node, so node.ts plans its projects with these. Its reporter is in assets/reporters/bun.
import type { Folder } from '../folder.ts';
import { keysAt, textAt } from '../manifest.ts';
import type { ProjectContext, RunnerReporter } from '../plan.ts';
import { numberIn, pinnedVersion, type VersionFiles } from '../versions.ts';
import { parseBunTest } from './report.ts';

const SAMPLED_TESTS = 5;

/** Bun 1.2 reads both kinds of lock file, and writes the JUnit XML that the reporter needs. */
const OLDEST_MINOR = 2;

const VERSIONS: VersionFiles = {
  names: ['bun'],
  versionFiles: ['.bun-version'],
  read: (text) => numberIn(text, /^(?:bun-)?v?1\.(\d+)/),
};

export const bunReporter: RunnerReporter = { parsers: { bun: parseBunTest } };

/** The release of npm's `bun` package: that of a version file, else the newest that CI names, else the latest. */
export async function bunRelease({ folder, jobs }: ProjectContext): Promise<string> {
  const pinned = await pinnedVersion(folder, VERSIONS);
  const tested = jobs.flatMap((job) => job.input('bun-version')).map((text) => VERSIONS.read(text));
  const minors = pinned ? [pinned.value] : tested.filter((minor) => minor !== undefined);
  const testsLatest = !pinned && tested.includes(undefined);
  return minors.length === 0 || testsLatest ? '1' : `1.${Math.max(OLDEST_MINOR, ...minors)}`;
}

export function installBun(release: string): string {
  return `command -v bun || npm install --global --prefix ~/.local bun@${release}`;
}

/** Whether a project with no lock file is installed by Bun. npm would refuse its `workspace:` and `catalog:` versions. */
export async function isInstalledByBun(root: Folder): Promise<boolean> {
  const manifest = await root.parse('package.json', 'json');
  const scripts = keysAt(manifest, 'scripts').map((name) => textAt(manifest, 'scripts', name) ?? '');
  return root.has('bunfig.toml') || scripts.some((script) => /\bbun (install|run|--filter) /.test(script));
}

export function runsBun(command: string): boolean {
  return /(^|[\s;&|(])bunx? /.test(command);
}

/** Whether these test files are written for Bun's own runner. */
export async function testsNeedBun(folder: Folder, tests: readonly string[]): Promise<boolean> {
  if (tests.length > 0 && /^\[test\]/m.test(await folder.text('bunfig.toml'))) return true;
  const texts = await Promise.all(tests.slice(0, SAMPLED_TESTS).map((file) => folder.text(file)));
  return texts.some((text) => /['"]bun:test['"]/.test(text));
}
