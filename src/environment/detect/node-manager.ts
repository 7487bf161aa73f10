import { isInstalledByBun } from './bun/bun.ts';
import type { Folder } from './folder.ts';
import { at, textAt } from './manifest.ts';
import { numberIn } from './versions.ts';

export interface PackageManager {
  name: 'npm' | 'pnpm' | 'yarn' | 'bun';
  /** The lock file, or else the manifest. */
  source: string;
  setup: string[];
  /** Runs a program from the dependencies. */
  exec: string;
  /** Runs the test script of every workspace that has one, to the end. */
  testWorkspaces: string;
}

const LOCK_FILES = [
  ['pnpm', 'pnpm-lock.yaml'],
  ['pnpm', 'pnpm-workspace.yaml'],
  ['npm', 'package-lock.json'],
  ['npm', 'npm-shrinkwrap.json'],
  ['yarn', 'yarn.lock'],
  ['bun', 'bun.lock'],
  ['bun', 'bun.lockb'],
] as const;

const NPM_WORKSPACES = 'npm test --workspaces --if-present';

export async function declaresWorkspaces(folder: Folder): Promise<boolean> {
  if (at(await folder.parse('package.json', 'json'), 'workspaces')) return true;
  return at(await folder.parse('pnpm-workspace.yaml', 'yaml'), 'packages') !== undefined;
}

/** A member of a workspace is installed by the manager and lock file of the workspace's top. */
async function installRoot(folder: Folder): Promise<Folder> {
  if (LOCK_FILES.some(([, file]) => folder.has(file))) return folder;
  for (const place of folder.selfAndAncestors()) if (await declaresWorkspaces(place)) return place;
  return folder;
}

export async function readPackageManager(folder: Folder, bunRelease = '1'): Promise<PackageManager> {
  const root = await installRoot(folder);
  const declared = textAt(await root.parse('package.json', 'json'), 'packageManager') ?? '';
  const [, declaredName, version] = /^(npm|pnpm|yarn|bun)@(\d[\w.-]*)/.exec(declared) ?? [];
  const lock = LOCK_FILES.find(([name, file]) => root.has(file) && name === (declaredName ?? name));
  const source = root.pathOf(lock?.[1] ?? 'package.json');

  switch (declaredName ?? lock?.[0] ?? ((await isInstalledByBun(root)) ? 'bun' : 'npm')) {
    case 'pnpm':
      return {
        name: 'pnpm',
        source,
        setup: [
          installTool(`pnpm@${version ?? (await pnpmFor(root))}`),
          'pnpm install --frozen-lockfile || pnpm install --no-frozen-lockfile',
        ],
        exec: 'pnpm exec',
        testWorkspaces: 'pnpm --recursive --no-bail test',
      };
    case 'yarn':
      return { name: 'yarn', source, exec: 'yarn run', ...(await yarnFor(root, version)) };
    case 'bun': {
      const setup = [
        installTool(`bun@${version ?? bunRelease}`),
        'bun install --frozen-lockfile || bun install',
      ];
      return { name: 'bun', source, setup, exec: 'bun run', testWorkspaces: "bun run --filter '*' test" };
    }
    default: {
      const setup = [`${lock ? 'npm ci || ' : ''}npm install || npm install --legacy-peer-deps`];
      return { name: 'npm', source, setup, exec: 'npx', testWorkspaces: NPM_WORKSPACES };
    }
  }
}

/** Package managers are installed through npm, because Debian's Node and the newest releases lack Corepack. */
function installTool(spec: string): string {
  return `npm install --global --prefix ~/.local ${spec}`;
}

/** The major version that writes this lock file's format. */
async function pnpmFor(root: Folder): Promise<number> {
  const format = numberIn(await root.text('pnpm-lock.yaml'), /^lockfileVersion: ['"]?([\d.]+)/) ?? 9;
  if (format < 6) return 7;
  if (format < 7) return 8;
  // 9 and 10 share a format, but 10 builds only the dependencies that the project lists.
  const settings = (await root.text('package.json')) + (await root.text('pnpm-workspace.yaml'));
  const needsTen = root.has('pnpm-workspace.yaml') && !(await declaresWorkspaces(root));
  return needsTen || /BuiltDependencies|allowBuilds|^overrides:/m.test(settings) ? 10 : 9;
}

async function yarnFor(
  root: Folder,
  version: string | undefined,
): Promise<Pick<PackageManager, 'setup' | 'testWorkspaces'>> {
  const release = textAt(await root.parse('.yarnrc.yml', 'yaml'), 'yarnPath');
  const lockFormat = version
    ? undefined
    : numberIn(await root.text('yarn.lock'), /^__metadata:\s+version: (\d+)/m);
  const majorByLock = lockFormat === undefined ? 1 : lockFormat < 8 ? 3 : 4;
  const major = numberIn(version ?? release ?? '', /(\d+)\./) ?? majorByLock;
  if (major === 1) {
    const setup = [installTool('yarn@1'), 'yarn install --frozen-lockfile || yarn install --ignore-engines'];
    return { setup, testWorkspaces: NPM_WORKSPACES };
  }
  // Classic Yarn hands over to a release that is committed.
  const tool = release && root.has(release) ? 'yarn@1' : `@yarnpkg/cli-dist@${version ?? major}`;
  return {
    setup: [installTool(tool), 'yarn install --immutable || yarn install --no-immutable'],
    testWorkspaces: major < 4 ? NPM_WORKSPACES : 'yarn workspaces foreach --all --parallel run test',
  };
}
