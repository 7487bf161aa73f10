import { posix } from 'node:path';
import semver from 'semver';
import { isAside, ownFiles, type Folder } from './folder.ts';
import { at, captures, keysAt, textAt } from './manifest.ts';
import { declaresWorkspaces, readPackageManager, type PackageManager } from './node-manager.ts';
import { commandsOfScript, runScript, testCommand, type Scripts } from './node-scripts.ts';
import { commandsFrom, type Ecosystem, type Plan, type Project } from './plan.ts';
import { chooseVersion, numberIn, pinnedVersion, type Runtime } from './versions.ts';

const DEFAULT_IMAGE_VERSION = 18;
const MAX_MEMBERS = 20;
const SAMPLED_TESTS = 4;
const LTS_NAMES = ['erbium', 'fermium', 'gallium', 'hydrogen', 'iron', 'jod', 'krypton'];
const RUNNERS = { vitest: 'vitest run', jest: 'jest', mocha: 'mocha', ava: 'ava' };

const RUNTIME: Runtime = {
  names: ['node', 'nodejs'],
  versionFiles: ['.nvmrc', '.node-version'],
  workflowInput: 'node-version',
  read(text) {
    const lts = LTS_NAMES.indexOf(text.toLowerCase().replace('lts/', ''));
    return lts < 0 ? numberIn(text, /^[v^~]?([1-9]\d?)\b/) : 12 + 2 * lts;
  },
  preferred: [22, 24, 20, 18, 26, 16, 14, 12],
};

export const node: Ecosystem = {
  manifests: ['package.json'],
  sourceFile: /(?<!\.min)\.([cm]?[jt]s|[jt]sx|vue|svelte)$/,
  testFile: /((^|[/._-])(test|spec)|(^|\/)(test-[^/]*|(tests?|__tests__)\/.*))\.[cm]?[jt]sx?$/,
  tools: /\b(node|npm|npx|pnpm|yarn|bun) /,
  dependencyGlobs: [
    '**/{package.json,package-lock.json,npm-shrinkwrap.json,yarn.lock,pnpm-*.yaml,bun.lock,bun.lockb}',
    '**/{.npmrc,.yarnrc,.yarnrc.yml}',
    '**/patches/*.patch',
  ],
  plan,
};

async function plan(project: Project): Promise<Plan> {
  const { folder } = project;
  const source = folder.pathOf('package.json');
  const manifest = await folder.parse('package.json', 'json');
  const scripts = new Map(
    keysAt(manifest, 'scripts').map((key) => [key, textAt(manifest, 'scripts', key) ?? '']),
  );
  const isWorkspace = await declaresWorkspaces(folder);
  const dependencies = dependenciesOf(manifest);
  const declared = await readPackageManager(folder);
  const usesOwnManager = /\b(pnpm|yarn|bun) /.test([...scripts.values(), project.configuredTest].join('\n'));
  const installs = dependencies.length > 0 || isWorkspace || (declared.name !== 'npm' && usesOwnManager);
  // With nothing to install, the project's own manager is not fetched either.
  const manager: PackageManager = installs ? declared : { ...declared, name: 'npm', exec: 'npx' };
  const tests = ownFiles(folder, node.manifests).filter((file) => node.testFile.test(file) && !isAside(file));
  const script = (...names: string[]): string | undefined =>
    names.filter((name) => scripts.has(name)).map((name) => runScript(manager, name))[0];

  const runner = Object.entries(RUNNERS).find(([name]) => dependencies.includes(name))?.[1];
  const test =
    testCommand(scripts, manager, await mochaBails(folder, manifest)) ??
    (isWorkspace && folder.files.some((file) => node.testFile.test(file))
      ? manager.testWorkspaces
      : undefined) ??
    (runner && `${manager.exec} ${runner}`) ??
    (tests.some((file) => /\.[cm]?js$/.test(file)) && 'node --test');
  const builds =
    scripts.has('build') &&
    !(test === runScript(manager, 'test') && runsBuild(scripts, 'test')) &&
    ((await testsUseOutput(folder, manifest, scripts, tests)) ||
      (isWorkspace && (await membersUseOutput(folder))));
  const hasTypeScript = dependencies.includes('typescript') && folder.has('tsconfig.json');

  return {
    toolchain: await toolchain(project, manifest, installs),
    commands: {
      ...commandsFrom(manager.source, { setup: installs && manager.setup }),
      ...commandsFrom(source, {
        build: builds && script('build'),
        test,
        format: script('format:write', 'format:fix', 'format', 'fmt', 'prettier'),
        lint: script('lint:check', 'lint', 'test:lint', 'eslint'),
        typecheck:
          script('typecheck', 'type-check', 'check-types', 'check:types', 'test:types') ??
          (hasTypeScript && `${manager.exec} tsc --noEmit`),
      }),
    },
    env: skippedDownloads(dependencies),
  };
}

function dependenciesOf(manifest: unknown): string[] {
  const tables = ['dependencies', 'devDependencies', 'optionalDependencies', 'peerDependencies'];
  return tables.flatMap((table) => keysAt(manifest, table));
}

/** Browsers are large, and the image lacks the libraries to start them. */
function skippedDownloads(dependencies: string[]): Record<string, string> {
  return {
    ...(dependencies.includes('cypress') && { CYPRESS_INSTALL_BINARY: '0' }),
    ...(dependencies.includes('puppeteer') && { PUPPETEER_SKIP_DOWNLOAD: 'true' }),
  };
}

async function mochaBails(folder: Folder, manifest: unknown): Promise<boolean> {
  const file = folder.files.find((name) => /^(\.mocharc\.\w+|test\/mocha\.opts)$/.test(name));
  const settings = file === undefined ? '' : await folder.text(file);
  return at(manifest, 'mocha', 'bail') === true || /bail["']?: *true|^--bail/m.test(settings);
}

function runsBuild(scripts: Scripts, name: string): boolean {
  const commands = commandsOfScript(scripts, name);
  return commandsOfScript(scripts, 'build').every((command) => commands.includes(command));
}

/** Whether importing the package leads to a file that is not committed. */
function entryIsBuilt(folder: Folder, manifest: unknown): boolean {
  const entries = JSON.stringify([at(manifest, 'main'), at(manifest, 'exports')]);
  return captures(entries, /"((?:[^"*]+\.[cm]?js)|(?:\.\/)?(?:dist|lib|build)(?:\/index)?\/?)"/g).some(
    (entry) => !['', '.js', '/index.js'].some((suffix) => folder.has(entry + suffix)),
  );
}

/** Most test runners read the source, and a build that they do not need only costs time. */
async function testsUseOutput(
  folder: Folder,
  manifest: unknown,
  scripts: Scripts,
  tests: string[],
): Promise<boolean> {
  // What an install hook builds is cached with setup, and would go stale.
  if (runsBuild(scripts, 'prepare') || runsBuild(scripts, 'postinstall')) return true;
  const step = Math.ceil(tests.length / SAMPLED_TESTS);
  const sample = await Promise.all(
    tests.filter((_, index) => index % step === 0).map((file) => folder.text(file)),
  );
  const imports = captures(sample.join('\n'), /(?:from |require\(|import\()["']([^"'\n]+)/g);
  const importsItself = imports.some((path) => /^[./]+$/.test(path) || path === textAt(manifest, 'name'));
  const paths = [...imports.filter((path) => path.startsWith('.')), ...commandsOfScript(scripts, 'test')];
  const outputs = captures(paths.join('\n'), /(?:^|[\s/"'])(dist|build|out|lib)(?=[\s/]|$)/gm);
  const isOutput = (name: string): boolean =>
    name === 'dist' || !folder.files.some((file) => `/${file}`.includes(`/${name}/`));
  return outputs.some(isOutput) || (importsItself && entryIsBuilt(folder, manifest));
}

async function membersUseOutput(folder: Folder): Promise<boolean> {
  const files = folder.files.filter((file) => file.endsWith('/package.json') && !isAside(file));
  const members = await Promise.all(
    files.slice(0, MAX_MEMBERS).map(async (file) => ({ file, manifest: await folder.parse(file, 'json') })),
  );
  const needed = new Set(members.flatMap(({ manifest }) => dependenciesOf(manifest)));
  return members.some(
    ({ file, manifest }) =>
      needed.has(textAt(manifest, 'name') ?? '') && entryIsBuilt(folder.open(posix.dirname(file)), manifest),
  );
}

async function toolchain(project: Project, manifest: unknown, installs: boolean): Promise<Plan['toolchain']> {
  const range =
    semver.validRange(textAt(manifest, 'volta', 'node') ?? textAt(manifest, 'engines', 'node')) ?? '*';
  const allows = (version: number): boolean => semver.intersects(`${version}.x`, range);
  const pinned = await pinnedVersion(project.folder, RUNTIME);
  const defaultServes = pinned ? pinned.value === DEFAULT_IMAGE_VERSION : allows(DEFAULT_IMAGE_VERSION);
  if (!installs && defaultServes) return undefined;
  const { value, source } = await chooseVersion(project, RUNTIME, {
    source: project.folder.pathOf('package.json'),
    allows,
  });
  // Old odd releases, and any before 12, have no image on a Debian that is still served.
  const major = value < 19 ? Math.max(12, value + (value % 2)) : value;
  const base = `node:${major}-${major < 16 ? 'bullseye' : 'bookworm'}`;
  return { value: { base, fallbackPackages: ['nodejs', 'npm'] }, source };
}
