// What a Python project declares, gathered from the many files in which it may do so.
import { posix } from 'node:path';
import type { Folder } from './folder.ts';
import { at, captures, keysAt, listAt, textAt, textsAt, unique } from './manifest.ts';

const TEST_NAME = /^(unit[-_]?)?test(s|ing)?$/i;
const DEV_NAME = /^(dev|devel|develop|development|local)$/i;
/** These only install what the tests need, which is then listed elsewhere. */
const INSTALLER = /^(pip|setuptools|wheel|uv|poetry|pdm|pipenv)(?![\w.-])/i;
const MAX_REQUIREMENT_FILES = 20;

export interface PythonFiles {
  pyproject: unknown;
  setupCfg: unknown;
  tox: unknown;
  setupPy: string;
  /** All of the above and other settings as text, for asking whether a tool is mentioned. */
  text: string;
}

/** What to install for the tests, beside the project itself. */
export interface TestNeeds {
  extras: string[];
  groups: string[];
  files: string[];
  requirements: string[];
}

export async function readPythonFiles(folder: Folder): Promise<PythonFiles> {
  const names = ['pyproject.toml', 'setup.cfg', 'tox.ini', 'setup.py', 'pytest.ini', 'Pipfile'];
  const texts = await Promise.all(names.map((name) => folder.text(name)));
  return {
    pyproject: await folder.parse('pyproject.toml', 'toml'),
    setupCfg: await folder.parse('setup.cfg', 'ini'),
    tox: await folder.parse('tox.ini', 'ini'),
    setupPy: await folder.text('setup.py'),
    text: texts.join('\n'),
  };
}

/** The dependencies that are meant for tests, or else those for development, which are often far more. */
export function readTestNeeds(folder: Folder, files: PythonFiles): TestNeeds {
  const forTests = merge([
    named(folder, files, TEST_NAME),
    fromTox(files),
    fromHatch(files, ['test', 'hatch-test']),
  ]);
  const isEmpty = Object.values<string[]>({ ...forTests })
    .flat()
    .every((name) => INSTALLER.test(name));
  const chosen = isEmpty
    ? merge([forTests, named(folder, files, DEV_NAME), fromHatch(files, ['default'])])
    : forTests;
  const base = ['requirements.txt', 'requirements/base.txt', 'requirements/common.txt'].find((file) =>
    folder.has(file),
  );
  return { ...chosen, files: unique([base ?? [], chosen.files].flat()).filter((file) => folder.has(file)) };
}

function merge(all: Partial<TestNeeds>[]): TestNeeds {
  const gather = (key: keyof TestNeeds): string[] => unique(all.flatMap((needs) => needs[key] ?? []));
  return {
    extras: gather('extras'),
    groups: gather('groups'),
    files: gather('files'),
    requirements: gather('requirements'),
  };
}

function named(folder: Folder, { pyproject, setupCfg, setupPy }: PythonFiles, name: RegExp): TestNeeds {
  const extras = [
    ...keysAt(pyproject, 'project', 'optional-dependencies'),
    ...keysAt(pyproject, 'tool', 'poetry', 'extras'),
    ...keysAt(setupCfg, 'options.extras_require'),
    ...(setupPy.includes('extras_require')
      ? captures(setupPy, /["'](\w+)["'](?::|\] *=) *(?:[[(]|\w*(?:req|dep|test|dev|read))/gi)
      : []),
  ];
  const pdm = at(pyproject, 'tool', 'pdm', 'dev-dependencies');
  return {
    extras: extras.filter((extra) => name.test(extra)),
    groups: keysAt(pyproject, 'dependency-groups').filter((group) => name.test(group)),
    files: folder.files.filter((file) => name.test(purposeOf(file) ?? '')),
    requirements: [
      ...keysAt(pdm).flatMap((group) => (name.test(group) ? textsAt(pdm, group) : [])),
      ...(name === DEV_NAME ? textsAt(pyproject, 'tool', 'uv', 'dev-dependencies') : []),
      ...(name === TEST_NAME ? quoted(/tests_require *= *\[([^\]]*)\]/.exec(setupPy)?.[1] ?? '') : []),
    ].filter((requirement) => !requirement.startsWith('-')),
  };
}

/** `dev` for requirements-dev.txt, dev-requirements.txt and requirements/dev.txt, also in a folder such as tools. */
function purposeOf(file: string): string | undefined {
  const [, after, before] =
    /^(?:requirements[-_./](?:for[-_])?(\w+)|(\w+)[-_/]requirements)\.txt$/.exec(
      file.replace(/^(tools|\.?ci|etc|deps|tests?)\/(?!requirements\.txt)/, ''),
    ) ?? [];
  return after ?? before;
}

function quoted(python: string): string[] {
  return [...python.replace(/#.*/g, '').matchAll(/"([^"\n]+)"|'([^'\n]+)'/g)].map(
    (match) => match[1] ?? match[2] ?? '',
  );
}

function fromTox({ tox, pyproject }: PythonFiles): TestNeeds {
  const environments = [at(tox, 'testenv'), at(pyproject, 'tool', 'tox', 'env_run_base')];
  // Lines for one factor (`py39: mock`) and substitutions apply to environments that are not this one.
  const lines = (key: string): string[] =>
    environments
      .flatMap((environment) => textsAt(environment, key))
      .map((line) => line.replace(/\{tox_?(inidir|root)\}\//, ''))
      .filter((line) => !/[{}]|^[\w.,! -]+:(?!\/\/)/.test(line));
  const names = (key: string): string[] =>
    lines(key)
      .flatMap((line) => line.split(/[\s,]+/))
      .filter(Boolean);
  // An environment may also install by a command, which TOML writes as a list of words.
  const installs = environments
    .flatMap((environment) => ['commands_pre', 'commands'].flatMap((key) => listAt(environment, key)))
    .map((command) =>
      textsAt(command)
        .join(' ')
        .replace(/\{tox_?(inidir|_?root)\}/g, '.'),
    )
    .filter((command) => /^(\S+ (-m )?)?pip3? install /.test(command) && !/^[\w.,!-]+: /.test(command))
    .join('\n');
  const listed = [
    ...captures(lines('deps').join('\n'), /^-r *(\S+)/gm),
    ...captures(installs, / -r *(\S+)/g),
  ];
  return {
    extras: [
      ...names('extras'),
      ...captures([installs, ...lines('deps')].join('\n'), /(?:^|[ "']|-e)\.\/?\[([\w, -]+)\]/gm).flatMap(
        (list) => list.split(/, */),
      ),
    ],
    groups: [...names('dependency_groups'), ...captures(installs, / --group[ =]([\w-]+)/g)],
    files: listed.map((file) => posix.normalize(file)),
    requirements: lines('deps').filter((line) => /^\w/.test(line)),
  };
}

function fromHatch({ pyproject }: PythonFiles, names: string[]): Partial<TestNeeds> {
  const list = (key: string): string[] =>
    names.flatMap((name) => textsAt(pyproject, 'tool', 'hatch', 'envs', name, key));
  const requirements = [...list('dependencies'), ...list('extra-dependencies')];
  return { extras: list('features'), requirements: requirements.filter((line) => !line.includes('{')) };
}

/** The requirement files with those that they include, and the lines of them all. */
export async function readRequirementFiles(
  folder: Folder,
  start: string[],
): Promise<{ files: string[]; lines: string[] }> {
  const files = new Set(start);
  const lines: string[] = [];
  for (const file of files) {
    const text = await folder.text(file);
    lines.push(...captures(text, /^[ \t]*((?:-e|[^\s#-]).*)/gm));
    for (const included of captures(text, /^(?:-[rc]|--requirement|--constraint)[ =]*(\S+)/gm)) {
      if (files.size < MAX_REQUIREMENT_FILES) files.add(posix.join(posix.dirname(file), included));
    }
  }
  return { files: [...files], lines };
}

/** The requirements of the project and its chosen extras and groups. `*` stands for any that are computed. */
export function declaredRequirements(
  { pyproject, setupCfg, setupPy }: PythonFiles,
  needs: TestNeeds,
): string[] {
  const poetry = at(pyproject, 'tool', 'poetry');
  const isComputed =
    textsAt(pyproject, 'project', 'dynamic').some((field) => field.includes('dependencies')) ||
    /install_requires["']?\]? *[=:] *(?! |\[\s*\])|\*\*\w|pbr/.test(setupPy) ||
    (setupPy.includes('extras_require') && needs.extras.length > 0);
  return [
    ...textsAt(pyproject, 'project', 'dependencies'),
    ...textsAt(setupCfg, 'options', 'install_requires'),
    ...needs.extras.flatMap((extra) => [
      ...textsAt(pyproject, 'project', 'optional-dependencies', extra),
      ...textsAt(setupCfg, 'options.extras_require', extra),
    ]),
    ...needs.groups
      .flatMap((group) => listAt(pyproject, 'dependency-groups', group))
      .map((entry) => textAt(entry) ?? '*'),
    ...[keysAt(poetry, 'dependencies'), keysAt(poetry, 'dev-dependencies')]
      .flat()
      .filter((name) => name !== 'python'),
    ...keysAt(poetry, 'group').flatMap((group) => keysAt(poetry, 'group', group, 'dependencies')),
    ...needs.requirements,
    ...(isComputed ? ['*'] : []),
  ];
}
