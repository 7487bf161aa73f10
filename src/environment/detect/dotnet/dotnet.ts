// .NET's SDK. Its reporter, for `dotnet test`, is in assets/reporters/dotnet.
import { posix } from 'node:path';
import { shellWord } from '../../../base/shell.ts';
import { isAuxiliary, type Folder } from '../folder.ts';
import { captures, textAt } from '../manifest.ts';
import {
  commandsFrom,
  runAll,
  type Ecosystem,
  type Found,
  type ProjectContext,
  type ProjectPlan,
} from '../plan.ts';
import { numberIn } from '../versions.ts';
import { parseTrx } from './report.ts';

/** An older target runs on this release's runtime. */
const OLDEST_SDK = 8;
const PROJECT_FILE = /\.(cs|fs|vb)proj$/;
const TEST_PROJECT =
  /<IsTestProject>\s*true|Include="(Microsoft\.NET\.Test\.Sdk|xunit(\.v3)?|NUnit|MSTest(\.TestFramework)?|TUnit)"|Sdk="MSTest\.Sdk/i;
const TARGETS_WINDOWS = /net\d+\.\d-windows|<Use(WPF|WindowsForms)>\s*true|Sdk\.WindowsDesktop/i;

export const dotnet: Ecosystem = {
  manifests: [],
  manifestPattern: /\.(slnx?|(cs|fs|vb)proj)$/,
  rootOf,
  sourceFile: /\.(cs|fs|vb)$/,
  testFile: /(Tests?|Specs?)(\/.*)?\.(cs|fs|vb)$|(^|\/)tests?\//,
  tools: /\bdotnet /,
  dependencyGlobs: [
    '**/*.{csproj,fsproj,vbproj}',
    '**/{Directory.*.props,global.json,packages.lock.json,[Nn]u[Gg]et.[Cc]onfig}',
  ],
  reporter: { parsers: { trx: parseTrx }, runnersWithoutFiles: ['dotnet'] },
  plan,
};

/**
 * The nearest solution's folder. Project files with no solution refer to each other, so they are one project. So is a
 * solution whose tests are outside its folder.
 */
function rootOf(manifest: string, manifests: readonly string[]): string {
  const solutions = manifests.filter((file) => !PROJECT_FILE.test(file)).map((file) => posix.dirname(file));
  const holds = (folder: string, file: string): boolean => folder === '.' || file.startsWith(`${folder}/`);
  const around = solutions.filter((folder) => holds(folder, manifest)).sort((a, b) => b.length - a.length);
  const hasTestsOutside = manifests.some(
    (file) => /Tests?\.\w+$/.test(file) && !solutions.some((folder) => holds(folder, file)),
  );
  if (around[0] !== undefined && !hasTestsOutside) return around[0];
  let folder = posix.dirname(manifest);
  while (!manifests.every((file) => holds(folder, file))) folder = posix.dirname(folder);
  return folder;
}

interface TestProject {
  file: string;
  frameworks: string[];
}

async function plan({ folder }: ProjectContext): Promise<ProjectPlan> {
  const files = folder.files.filter((file) => PROJECT_FILE.test(file) && !isAuxiliary(file));
  const tests = (await Promise.all(files.map((file) => readTestProject(folder, file)))).flat();
  const source = folder.pathOf(tests[0]?.file ?? files[0] ?? '');
  const texts = await Promise.all(files.map((file) => withSharedSettings(folder, file)));
  const sdk = await chooseSdk(folder, texts.flatMap(frameworksIn), source);
  // A solution often holds projects that build only on Windows, so only what the tests need is built.
  const targets = tests.map(({ file, frameworks }) => {
    const newest = frameworks.toSorted((a, b) => releaseOf(b) - releaseOf(a))[0];
    return frameworks.length > 1 ? `${shellWord(file)} --framework ${newest}` : shellWord(file);
  });
  const restored = tests.length > 0 ? tests.map(({ file }) => file) : files;
  const usesTestingPlatform = /Microsoft\.Testing\.Platform/.test(await folder.text('global.json'));
  const test = usesTestingPlatform ? 'dotnet test --project' : 'dotnet test';

  return {
    // Debian has no package of .NET.
    toolchain: {
      value: { base: `mcr.microsoft.com/dotnet/sdk:${sdk.value}`, fallbackPackages: [] },
      source: sdk.source,
    },
    commands: commandsFrom(source, {
      setup: restored.map((file) => `dotnet restore ${shellWord(file)}`),
      build: targets.map((target) => `dotnet build ${target} --no-restore`),
      test: runAll(targets.map((target) => `${test} ${target} --no-build`)),
    }),
    env: {
      DOTNET_CLI_TELEMETRY_OPTOUT: '1',
      DOTNET_NOLOGO: '1',
      // An image holds one runtime.
      DOTNET_ROLL_FORWARD: 'Major',
      // Without this, a project that also targets Windows cannot be restored. With it, each downloads Windows' libraries.
      ...(texts.some((text) => TARGETS_WINDOWS.test(text)) && { EnableWindowsTargeting: 'true' }),
    },
  };
}

async function readTestProject(folder: Folder, file: string): Promise<TestProject[]> {
  const own = await folder.text(file);
  const text = await withSharedSettings(folder, file);
  // Benchmarks are often started by a test framework, and take minutes.
  if (/<IsTestProject>\s*false|Include="BenchmarkDotNet"/i.test(own)) return [];
  // Shared settings may add the test packages under a condition, which is mostly on the project's name.
  const isTest = TEST_PROJECT.test(own) || (TEST_PROJECT.test(text) && /(Tests?|Specs?)\.\w+$/.test(file));
  const ownFrameworks = frameworksIn(own);
  const frameworks = ownFrameworks.length > 0 ? ownFrameworks : frameworksIn(text);
  const runsHere = frameworks.length === 0 || frameworks.some((name) => releaseOf(name) > 0);
  return isTest && runsHere ? [{ file, frameworks }] : [];
}

/** The project file, and each Directory.Build.props above it. */
async function withSharedSettings(folder: Folder, file: string): Promise<string> {
  const places = folder.open(posix.dirname(file)).selfAndAncestors();
  const texts = [folder.text(file), ...places.map((place) => place.text('Directory.Build.props'))];
  return (await Promise.all(texts)).join('\n');
}

function frameworksIn(text: string): string[] {
  const lists = captures(text, /<TargetFrameworks?(?: [^>]*)?>([^<]*)/g);
  return lists.flatMap((list) => list.split(/[;\s]+/)).filter((name) => /^net[\w.-]+$/.test(name));
}

/** Zero for a framework whose tests cannot run on Linux, such as `net48` or `net8.0-windows`. */
function releaseOf(framework: string): number {
  return numberIn(framework, /^net(?:coreapp)?(\d+)\.\d$/) ?? 0;
}

async function chooseSdk(folder: Folder, frameworks: readonly string[], source: string): Promise<Found> {
  const place = folder.selfAndAncestors().find((each) => each.has('global.json'));
  const settings = await place?.parse('global.json', 'json');
  const version = textAt(settings, 'sdk', 'version') ?? '';
  const major = numberIn(version, /^(\d+)\.\d+\.\d+$/);
  const rollForward = textAt(settings, 'sdk', 'rollForward') ?? 'patch';
  if (place && major !== undefined && !/major/i.test(rollForward)) {
    // The newest image of a release has a later feature band, which only some policies accept.
    const tag = /feature|minor/i.test(rollForward) ? version.replace(/\.\d+$/, '') : version;
    return { value: tag, source: place.pathOf('global.json') };
  }
  return { value: `${Math.max(OLDEST_SDK, major ?? 0, ...frameworks.map(releaseOf))}.0`, source };
}
