// PHP with Composer. Its reporter, for PHPUnit and Pest, is in assets/reporters/php.
import semver from 'semver';
import type { Folder } from '../folder.ts';
import { keysAt, listAt, textAt, unique } from '../manifest.ts';
import { commandsFrom, type Ecosystem, type ProjectContext, type ProjectPlan } from '../plan.ts';
import { chooseVersion, pinnedVersion, type Runtime } from '../versions.ts';
import { parsePhpunit } from './report.ts';

/** Versions are written without their dot: 82 is PHP 8.2. */
const DEBIAN_VERSION = 82;
const OLDEST_IMAGE = 73;
const OLDEST_ON_BOOKWORM = 81;
export const PHPUNIT_SETTINGS = ['phpunit.xml', 'phpunit.xml.dist', 'phpunit.dist.xml'];
/** PHPUnit needs the first extensions, and frameworks assume the others without declaring them. */
const DEBIAN_PACKAGES = [
  ...['php-cli', 'composer', 'php-xml', 'php-mbstring'],
  ...['php-curl', 'php-intl', 'php-zip', 'php-bcmath', 'php-gd', 'php-sqlite3', 'php-mysql', 'php-pgsql'],
];
/** PHP's official images have no Composer. */
const INSTALL_COMPOSER =
  'command -v composer || { mkdir -p ~/.local/bin && curl -fsSL https://getcomposer.org/installer | php -- --install-dir="$HOME/.local/bin" --filename=composer; }';

const RUNTIME: Runtime = {
  names: ['php'],
  versionFiles: ['.php-version'],
  workflowInput: 'php-version',
  read(text) {
    const digits = /^([5-9])\.(\d)\b/.exec(text);
    return digits ? Number(`${digits[1]}${digits[2]}`) : undefined;
  },
  preferred: [DEBIAN_VERSION, 83, 84, 85, 81, 80, 74, 73],
};

export const php: Ecosystem = {
  manifests: ['composer.json', ...PHPUNIT_SETTINGS],
  sourceFile: /\.php$/,
  testFile: /Test\.php$|(^|\/)tests?\/.*\.php$/i,
  tools: /\b(php|composer|phpunit|pest) /,
  dependencyGlobs: ['**/composer.{json,lock}'],
  reporter: { parsers: { phpunit: parsePhpunit } },
  plan,
};

async function plan(project: ProjectContext): Promise<ProjectPlan> {
  const { folder } = project;
  const source = folder.pathOf(php.manifests.find((file) => folder.has(file)) ?? '');
  const manifest = await folder.parse('composer.json', 'json');
  const lock = await folder.parse('composer.lock', 'json');
  const locked = [...listAt(lock, 'packages'), ...listAt(lock, 'packages-dev')];
  const required = [...keysAt(manifest, 'require'), ...keysAt(manifest, 'require-dev')];
  const installed = [...required, ...locked.flatMap((each) => textAt(each, 'name') ?? [])];
  const bin =
    textAt(manifest, 'config', 'bin-dir') ?? `${textAt(manifest, 'config', 'vendor-dir') ?? 'vendor'}/bin`;
  const runner = chooseRunner(installed, bin);
  const test = testCommand(folder, runner ?? 'phpunit');
  const packages = [...DEBIAN_PACKAGES, ...(test && !runner ? ['phpunit'] : [])];
  // Only Debian's PHP has a PHPUnit for a project that requires none.
  const image = runner || !test ? await chooseImage(project, [manifest, ...locked], source) : undefined;
  const isLaravel = folder.has('artisan');
  const hasManifest = folder.has('composer.json');
  const install = 'composer install --no-interaction --no-progress';

  return {
    toolchain: image && { ...image, value: { ...image.value, fallbackPackages: packages } },
    packages: image ? undefined : packages,
    optionalPackages: image ? undefined : extensionPackages([manifest, ...locked]),
    commands: commandsFrom(source, {
      setup: hasManifest && [
        image && INSTALL_COMPOSER,
        isLaravel && folder.has('.env.example') && '[ -e .env ] || cp .env.example .env',
        `${install} || ${install} --ignore-platform-req='ext-*'`,
        isLaravel && folder.has('.env.example') && 'php artisan key:generate --no-interaction || true',
      ],
      // A class map lists the classes that existed when it was written.
      build: hasManifest && usesClassMap(manifest) && 'composer dump-autoload --no-interaction',
      test,
      format: installed.includes('laravel/pint') && `${bin}/pint`,
      typecheck: hasPhpstan(folder, installed) && `${bin}/phpstan analyse --no-progress`,
    }),
  };
}

function chooseRunner(installed: readonly string[], bin: string): string | undefined {
  if (installed.includes('pestphp/pest')) return `${bin}/pest`;
  if (installed.includes('phpunit/phpunit')) return `${bin}/phpunit`;
  if (installed.includes('symfony/phpunit-bridge')) return `${bin}/simple-phpunit`;
  // These packages bring PHPUnit with them.
  return installed.some((name) => /phpunit|testbench/.test(name)) ? `${bin}/phpunit` : undefined;
}

function testCommand(folder: Folder, runner: string): string | undefined {
  if (PHPUNIT_SETTINGS.some((file) => folder.has(file))) return runner;
  const nested = PHPUNIT_SETTINGS.map((file) => `tests/${file}`).find((file) => folder.has(file));
  if (nested) return `${runner} --configuration ${nested}`;
  const tests = folder.files.flatMap((file) => /^(tests?)\/.*Test\.php$/i.exec(file)?.[1] ?? [])[0];
  if (tests === undefined) return undefined;
  // A PHPUnit outside the project does not load the project's classes by itself.
  const needsBootstrap = runner === 'phpunit' && folder.has('composer.json');
  return `${runner}${needsBootstrap ? ' --bootstrap vendor/autoload.php' : ''} ${tests}`;
}

function usesClassMap(manifest: unknown): boolean {
  return ['autoload', 'autoload-dev'].some((key) => listAt(manifest, key, 'classmap').length > 0);
}

function hasPhpstan(folder: Folder, installed: readonly string[]): boolean {
  const hasSettings = ['phpstan.neon', 'phpstan.neon.dist', 'phpstan.dist.neon'].some((file) =>
    folder.has(file),
  );
  return hasSettings && installed.includes('phpstan/phpstan');
}

/** Guesses Debian's name for each required extension. A name that Debian lacks is left out of the image. */
function extensionPackages(manifests: readonly unknown[]): string[] {
  const names = manifests.flatMap((each) => keysAt(each, 'require'));
  return unique(
    names.filter((name) => /^ext-[a-z\d]+$/.test(name)).map((name) => name.replace('ext-', 'php-')),
  ).sort();
}

/**
 * Undefined where Debian's PHP will do. It is preferred, because its extensions are packages, while those of the
 * official images must be compiled by root.
 */
async function chooseImage(
  project: ProjectContext,
  manifests: readonly unknown[],
  source: string,
): Promise<{ value: { base: string; insteadOf?: string }; source: string } | undefined> {
  const ranges = manifests.map((each) => asSemverRange(textAt(each, 'require', 'php') ?? '*'));
  const allows = (version: number): boolean =>
    ranges.every((range) => semver.intersects(`${dotted(version)}.x`, range));
  if (allows(DEBIAN_VERSION) && !(await pinnedVersion(project.folder, RUNTIME))) return undefined;
  const chosen = await chooseVersion(project, RUNTIME, { source, allows });
  if (chosen.value === DEBIAN_VERSION) return undefined;
  const version = Math.max(chosen.value, OLDEST_IMAGE);
  const base = `php:${dotted(version)}-cli-${version < OLDEST_ON_BOOKWORM ? 'bullseye' : 'bookworm'}`;
  const insteadOf = version === chosen.value ? undefined : `PHP ${dotted(chosen.value)}`;
  return { value: { base, insteadOf }, source: chosen.source };
}

/** Composer also writes "or" as `|` and "and" as a comma, and its `~8.1` allows any later 8. */
function asSemverRange(constraint: string): string {
  const range = constraint
    .replace(/\|+/g, '||')
    .replaceAll(',', ' ')
    .replace(/~(\d+\.\d+)(?![.\d])/g, '^$1');
  return semver.validRange(range) ?? '*';
}

function dotted(version: number): string {
  return (version / 10).toFixed(1);
}
