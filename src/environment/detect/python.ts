import { shellWord } from '../../base/shell.ts';
import { isAuxiliary, ownFiles, type Folder } from './folder.ts';
import { at, captures, keysAt, textAt, unique } from './manifest.ts';
import { commandsFrom, type Ecosystem, type ProjectPlan, type ProjectContext } from './plan.ts';
import { isPackage, planInstallation } from './python-install.ts';
import {
  declaredRequirements,
  readPythonFiles,
  readRequirementFiles,
  readTestNeeds,
  type PythonFiles,
} from './python-metadata.ts';
import { allowsPython } from './python-range.ts';
import { toxDjangoCommand, toxVariables } from './python-tox.ts';
import { readSettingsFiles } from './settings-files.ts';
import { chooseVersion, numberIn, pinnedVersion, type Runtime } from './versions.ts';

const DEFAULT_IMAGE_VERSION = 11;
const PACKAGE_MANIFESTS = ['pyproject.toml', 'setup.py'];
/** These files may mark a part of a Python project, as well as the top of one. */
export const WEAK_MANIFESTS = ['manage.py', 'tox.ini', 'setup.cfg'];
const PYTEST_FILE = /(^|\/)(test_[^/]*|[^/]*_test)\.py$/;

const RUNTIME: Runtime = {
  names: ['python'],
  versionFiles: ['.python-version', 'runtime.txt'],
  workflowInput: 'python-version',
  read: (text) => numberIn(text, /^(?:c?python-?)?3\.(\d+)/),
  preferred: [12, 13, 11, 14, 10, 9, 8, 7],
};

/** The preferred tool of each kind comes first. A tool is used when the project has settings for it. */
const CHECKS = [
  {
    name: 'format',
    tool: 'ruff',
    command: 'ruff format',
    settings: /^\[tool\.ruff\.format\]|ruff[- ]format/m,
  },
  { name: 'format', tool: 'black', command: 'black .', settings: /^\[tool\.black\]/m },
  { name: 'lint', tool: 'ruff', command: 'ruff check', settings: /^\[tool\.ruff[.\]]|^\.?ruff\.toml$/m },
  { name: 'lint', tool: 'flake8', command: 'flake8', settings: /^\[flake8\]|^\.flake8$/m },
  { name: 'typecheck', tool: 'mypy', command: mypyCommand, settings: /^\[(tool\.)?mypy\]|^\.?mypy\.ini$/m },
] as const;

export const python: Ecosystem = {
  manifests: [...PACKAGE_MANIFESTS, 'setup.cfg', 'requirements.txt', 'Pipfile', 'manage.py', 'tox.ini'],
  sourceFile: /\.pyx?$/,
  testFile: /(^|\/)(test[^/]*|[^/]*_tests?)\.py$/,
  tools: /\b(python3?|pytest|pip3?|uv|poetry|tox)\b/,
  dependencyGlobs: [
    '**/{pyproject.toml,setup.py,setup.cfg,tox.ini,Pipfile,Pipfile.lock,poetry.lock,uv.lock}',
    '**/{*requirements*,constraints*,requirements/*}.txt',
  ],
  plan,
};

async function plan(project: ProjectContext): Promise<ProjectPlan> {
  const { folder } = project;
  const files = await readPythonFiles(folder);
  const needs = readTestNeeds(folder, files);
  const included = await readRequirementFiles(folder, needs.files);
  const requirements = [...declaredRequirements(files, needs), ...included.lines];
  const mentions = [files.text, ...requirements].join('\n');
  const compiles =
    isPackage(folder, files) &&
    folder.files.some((file) => /\.(pyx|c|cc|cpp|rs)$/.test(file) && !isAuxiliary(file)) &&
    /ext_modules|ext-modules|cythonize|maturin|setuptools.rust|mesonpy|scikit.build/.test(files.text);
  const hasDependencies =
    requirements.some((line) => !/^pytest *([<>=~!;#]|$)/.test(line)) ||
    compiles ||
    folder.has('Pipfile') ||
    (await needsMetadata(folder, files));

  const onlyConfiguresTools = !hasDependencies && !isPackage(folder, files);
  const test =
    onlyConfiguresTools && testsBelongToInnerProjects(folder)
      ? undefined
      : ((await toxDjangoCommand(folder, files.tox)) ??
        (await withTestSettings(folder, testCommand(project, files, mentions))));
  const usesPytest = /\bpytest\b/.test(project.configuredTest ?? test ?? '');
  const source = folder.pathOf(python.manifests.find((file) => folder.has(file)) ?? '') || 'Python files';
  const toolchain = await chooseToolchain(project, files, source, hasDependencies);
  const importPath = folder.files.some((file) => /^src\/.*\.py$/.test(file)) ? 'src' : undefined;
  // A configured setup has no virtual environment, and Debian's pip refuses to work outside one.
  const env = { ...toxVariables(files.tox), ...(!project.installs && { PIP_BREAK_SYSTEM_PACKAGES: '1' }) };

  if (!hasDependencies) {
    // The default image has pytest; the image of a pinned Python does not.
    const setup = toolchain && usesPytest && 'python3 -m pytest --version || pip install --user pytest';
    return { toolchain, commands: commandsFrom(source, { setup, test }), importPath, env };
  }

  const checks = await configuredChecks(folder, files);
  const commands = commandsFrom(source, {
    test,
    ...Object.fromEntries(checks.map(({ name, command }) => [name, command])),
  });
  if (!project.installs) return { toolchain, commands, importPath, env };

  const isRequired = (name: string): boolean =>
    requirements.some((line) => /^[\w-]+/.exec(line)?.[0] === name);
  const tools = unique(checks.map(({ tool }) => tool)).filter((tool) => !isRequired(tool));
  const installation = planInstallation({
    folder,
    files,
    needs,
    tools: tools.map((tool) => new RegExp(String.raw`\b${tool}==\d+(\.\d+)+`).exec(mentions)?.[0] ?? tool),
    runner: usesPytest ? ['pytest'] : [],
    requirements,
  });
  return {
    toolchain,
    commands: {
      ...commands,
      ...commandsFrom(installation.source, {
        setup: installation.steps,
        build: [compiles && 'pip install --no-deps -e .', await collectStaticFiles(folder)],
      }),
    },
    env: { ...env, ...installation.env },
    importPath: isPackage(folder, files) ? undefined : importPath,
    setupFiles: included.files.map((file) => folder.pathOf(file)),
  };
}

async function configuredChecks(
  folder: Folder,
  files: PythonFiles,
): Promise<{ name: string; tool: string; command: string }[]> {
  const settings = [
    files.text,
    await folder.text('.pre-commit-config.yaml'),
    ...folder.files.filter((file) => !file.includes('/')),
  ].join('\n');
  const checks = CHECKS.filter((check) => check.settings.test(settings))
    .filter((check, index, found) => found.findIndex(({ name }) => name === check.name) === index)
    .map(async ({ name, tool, command }) => ({
      name,
      tool,
      command: typeof command === 'string' ? command : await command(folder, files),
    }));
  return Promise.all(checks);
}

/** A path would override the files that the project has chosen to check, and `pretty` breaks an error's line. */
async function mypyCommand(folder: Folder, files: PythonFiles): Promise<string> {
  const sections = [
    at(await folder.parse('mypy.ini', 'ini'), 'mypy'),
    at(await folder.parse('.mypy.ini', 'ini'), 'mypy'),
    at(files.pyproject, 'tool', 'mypy'),
    at(files.setupCfg, 'mypy'),
  ];
  const keys = keysAt(sections.find(Boolean));
  const hasOwnScope = keys.some((key) => ['files', 'packages', 'modules'].includes(key));
  return `mypy${keys.includes('pretty') ? ' --no-pretty' : ''}${hasOwnScope ? '' : ' .'}`;
}

/** Some packages cannot be imported or tested until an install has written their version or entry points. */
async function needsMetadata(folder: Folder, files: PythonFiles): Promise<boolean> {
  if (!isPackage(folder, files)) return false;
  if (/setuptools.scm|hatch-vcs|entry-points|pytest11/.test(files.text)) return true;
  const init = folder.files.find((file) => /^(src\/)?(?!test)\w+\/__init__\.py$/.test(file));
  return init !== undefined && /importlib.*metadata|pkg_resources/.test(await folder.text(init));
}

/** An application in `backend/` may have nothing but its requirements to show that it is a project. */
function testsBelongToInnerProjects(folder: Folder): boolean {
  const isOwn = (file: string): boolean => !isAuxiliary(file);
  const homes = folder.files
    .filter(isOwn)
    .flatMap((file) => /^((?!tests?\/)[^/]+\/)(?:requirements\.txt|Pipfile)$/.exec(file)?.[1] ?? []);
  const tests = folder.files.filter((file) => python.testFile.test(file) && isOwn(file));
  return tests.length > 0 && tests.every((file) => homes.some((home) => file.startsWith(home)));
}

/** With a storage that hashes names, Django fails every page that links to a static file until those are collected. */
async function collectStaticFiles(folder: Folder): Promise<string | undefined> {
  const hashesNames = folder.has('manage.py') && /Manifest\w*Storage/.test(await readSettingsFiles(folder));
  return hashesNames ? 'python3 manage.py collectstatic --noinput || true' : undefined;
}

/** A manage.py that names no settings leaves them to each developer's shell, so the module for tests is named. */
async function withTestSettings(folder: Folder, test: string | undefined): Promise<string | undefined> {
  if (test !== 'python3 manage.py test' || /settings/i.test(await folder.text('manage.py'))) return test;
  const file = folder.files.find(
    (each) => /^\w+\/(settings[/_]test(s|ing)?|test_settings)\.py$/.test(each) && !/^tests?\//.test(each),
  );
  return file ? `${test} --settings=${file.replace(/\.py$/, '').replaceAll('/', '.')}` : test;
}

function testCommand(
  { folder, jobs }: ProjectContext,
  files: PythonFiles,
  mentions: string,
): string | undefined {
  const all = ownFiles(folder, PACKAGE_MANIFESTS).filter((file) => python.testFile.test(file));
  const tests = all.filter((file) => !isAuxiliary(file));
  const habits = [mentions, ...jobs.flatMap((job) => job.tests.map(({ command }) => command))].join('\n');
  const prefersPytest = /pytest/.test(habits) || folder.has('conftest.py') || folder.has('tests/conftest.py');

  const script = ['runtests.py', 'tests/runtests.py'].find((file) => folder.has(file));
  // Django's own script starts a worker for each of the host's cores, and without tblib a worker's failure ends the run.
  const flags = script === 'tests/runtests.py' && folder.has('django/test/runner.py') ? ' --parallel 1' : '';
  if (script && !prefersPytest) return `python3 ${script}${flags}`;
  const configuresDjango = /pytest.django|DJANGO_SETTINGS_MODULE/.test(mentions) && prefersPytest;
  // Flask applications have a script of that name too.
  const isDjango = folder.has('manage.py') && (/django|wagtail/i.test(mentions) || !/flask/i.test(mentions));
  if (isDjango && !configuresDjango) return 'python3 manage.py test';
  if (tests.length === 0) return undefined;
  const [site = ''] = tests[0]?.split('/') ?? [];
  const isInnerSite =
    !isPackage(folder, files) &&
    folder.has(`${site}/manage.py`) &&
    tests.every((file) => file.startsWith(`${site}/`));
  if (isInnerSite && /django/i.test(mentions) && !prefersPytest)
    return `(cd ${shellWord(site)} && python3 manage.py test)`;

  const home = ['tests', 'test'].find((name) => tests.every((file) => file.startsWith(`${name}/`)));
  if (!prefersPytest && /-m unittest/.test(habits)) {
    return `python3 -m unittest discover${home && !folder.has(`${home}/__init__.py`) ? ` -s ${home}` : ''}`;
  }
  const isFound = tests.some((file) => PYTEST_FILE.test(file)) || files.text.includes('python_files');
  const hasStrays = folder.files.filter((file) => python.testFile.test(file)).length > tests.length;
  return [
    'python3 -m pytest --continue-on-collection-errors',
    ...(/addopts[^\]]{0,500}?[\s"'](-[a-z]?x|--exitfirst|--maxfail)\b/.test(files.text)
      ? ['--maxfail=0']
      : []),
    ...(isFound ? [] : [`-o ${shellWord('python_files=test*.py *_tests.py')}`]),
    ...(home && hasStrays && !files.text.includes('testpaths') ? [home] : []),
  ].join(' ');
}

async function chooseToolchain(
  project: ProjectContext,
  files: PythonFiles,
  source: string,
  hasDependencies: boolean,
): Promise<ProjectPlan['toolchain']> {
  const range =
    textAt(files.pyproject, 'project', 'requires-python') ??
    textAt(files.pyproject, 'tool', 'poetry', 'dependencies', 'python') ??
    /python_(?:requires|version) *= *["']?([^"'\n]+)/.exec(files.text)?.[1] ??
    '';
  const allows = (minor: number): boolean => allowsPython(range, minor);
  const pinned = await pinnedVersion(project.folder, RUNTIME);
  const defaultServes = pinned ? pinned.value === DEFAULT_IMAGE_VERSION : allows(DEFAULT_IMAGE_VERSION);
  if (!hasDependencies && defaultServes) return undefined;
  const supported = captures(files.text, /Python :: 3\.(\d+)/g).map(Number);
  const chosen = await chooseVersion(project, RUNTIME, { source, allows, supported });
  return {
    // 3.7 is the oldest release with a bookworm image.
    value: {
      base: `python:3.${Math.max(chosen.value, 7)}-bookworm`,
      insteadOf: chosen.value < 7 ? `Python 3.${chosen.value}` : undefined,
      fallbackPackages: ['python3-dev', 'python3-venv'],
    },
    source: chosen.source,
  };
}
