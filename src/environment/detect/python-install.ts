import { shellWord } from '../../base/shell.ts';
import type { Folder } from './folder.ts';
import { at, keysAt, textAt, textsAt, unique } from './manifest.ts';
import type { PythonFiles, TestNeeds } from './python-metadata.ts';

export interface PythonInstallation {
  source: string;
  steps: string[];
  env: Record<string, string>;
}

export interface InstallRequest {
  folder: Folder;
  files: PythonFiles;
  needs: TestNeeds;
  /** Formatters and linters. */
  tools: string[];
  /** The test runner, in case the project does not ask for it. */
  runner: string[];
  /** All that the project declares. */
  requirements: string[];
}

const VENV = { VIRTUAL_ENV: '$HOME/venv', PATH: '$HOME/venv/bin:$PATH' };

export function isPackage(folder: Folder, { pyproject, setupCfg }: PythonFiles): boolean {
  if (folder.has('setup.py') || (at(pyproject, 'build-system') && at(setupCfg, 'metadata'))) return true;
  if (at(pyproject, 'tool', 'uv', 'package') === false) return false;
  if (!at(pyproject, 'project')) return false;
  return at(pyproject, 'build-system') !== undefined || hasNamedPackage(folder, pyproject);
}

function hasNamedPackage(folder: Folder, pyproject: unknown): boolean {
  const name = textAt(pyproject, 'project', 'name') ?? textAt(pyproject, 'tool', 'poetry', 'name') ?? '';
  const module = name.toLowerCase().replace(/[-.]/g, '_');
  return folder.files.some((file) => file.replace(/^src\/|\.py$/g, '').split('/')[0] === module);
}

/** Installs into a virtual environment outside the work tree. The project is editable, so tests see each change. */
export function planInstallation(request: InstallRequest): PythonInstallation {
  const { folder, files } = request;
  const hasProject = folder.has('pyproject.toml');
  const uvRoot = hasProject ? folder.selfAndAncestors().find((place) => place.has('uv.lock')) : undefined;
  if (uvRoot) return withUv(request, uvRoot.pathOf('uv.lock'));
  const poetry = at(files.pyproject, 'tool', 'poetry');
  if (hasProject && (folder.has('poetry.lock') || at(poetry, 'dependencies') || at(poetry, 'group'))) {
    return withPoetry(request);
  }
  if (folder.has('Pipfile') && request.needs.files.length === 0) {
    const project = isPackage(folder, files) ? pip(['-e', '.']) : [];
    return withManager(request, 'pipenv', 'Pipfile', ['pipenv install --dev', ...project]);
  }
  return withPip(request);
}

function pip(args: string[]): string[] {
  return args.length === 0 ? [] : [`pip install ${args.map(shellWord).join(' ')}`];
}

function flags(flag: string, values: string[]): string[] {
  return values.flatMap((value) => [flag, value]);
}

function withPip({ folder, files, needs, tools, runner, requirements }: InstallRequest): PythonInstallation {
  const extras = needs.extras.length > 0 ? `[${needs.extras.join(',')}]` : '';
  // An application may list dependencies without being a package that can be built.
  const loose = looseDependencies(files, needs);
  const project = isPackage(folder, files) ? ['-e', `.${extras}`] : loose;
  const others = [...flags('--group', needs.groups), ...unique([...needs.requirements, ...runner])];
  const installs = pip([...project, ...others]);
  // Some name a build system that they never use, and which then finds no package to build.
  const mayBeApplication =
    project !== loose &&
    folder.has('requirements.txt') &&
    !folder.has('setup.py') &&
    !hasNamedPackage(folder, files.pyproject);
  if (mayBeApplication) installs.push(...pip([...loose, ...others]));
  const manifest = ['pyproject.toml', 'setup.py'].find((file) => folder.has(file) && project.length > 0);
  return {
    source: folder.pathOf(manifest ?? needs.files[0] ?? 'tox.ini'),
    // The project comes last, or a tool that depends on it would replace it with a published release.
    steps: [
      'python3 -m venv ~/venv',
      ...pip([
        ...(needs.groups.length > 0 ? ['pip>=25.1'] : []),
        ...assumedReleases(requirements, project === loose),
        ...tools,
      ]),
      ...needs.files.flatMap((file) => pip(['-r', file])),
      ...(installs.length > 0 ? [installs.join(' || ')] : []),
    ],
    env: VENV,
  };
}

/** Older releases that a project counts on without saying so. They go in first, so its own requirements still win. */
function assumedReleases(requirements: readonly string[], isApplication: boolean): string[] {
  const has = (pattern: RegExp): boolean => requirements.some((line) => pattern.test(line));
  // From 2.1 on, SQLAlchemy opens a `postgresql://` URL with psycopg 3.
  const needsOldDefault = has(/sqlalchemy|sqlmodel|alembic/i) && has(/^psycopg2/i) && !has(/^psycopg(?!2)/i);
  // Pinned releases may import `pkg_resources` or `distutils`, which every environment had before Python 3.12.
  const needsSetuptools = isApplication && has(/==\d/);
  return [...(needsOldDefault ? ['sqlalchemy<2.1'] : []), ...(needsSetuptools ? ['setuptools<81'] : [])];
}

function looseDependencies({ pyproject }: PythonFiles, needs: TestNeeds): string[] {
  return [
    ...textsAt(pyproject, 'project', 'dependencies'),
    ...needs.extras.flatMap((extra) => textsAt(pyproject, 'project', 'optional-dependencies', extra)),
  ];
}

function withUv({ files, needs, tools, runner }: InstallRequest, source: string): PythonInstallation {
  const declared = keysAt(files.pyproject, 'project', 'optional-dependencies');
  const extras = needs.extras.filter((extra) => declared.includes(extra));
  const groups = needs.groups.filter((group) => group !== 'dev');
  const sync = [
    'uv sync --inexact',
    ...(at(files.pyproject, 'tool', 'uv', 'workspace') ? ['--all-packages'] : []),
    ...flags('--extra', extras).map(shellWord),
    ...flags('--group', groups).map(shellWord),
  ];
  return {
    source,
    steps: ['python3 -m venv ~/venv', ...pip(['uv', ...tools, ...runner]), sync.join(' ')],
    // Without these, uv makes its own environment in the work tree, on an interpreter that it downloads.
    env: { ...VENV, UV_PROJECT_ENVIRONMENT: '$HOME/venv', UV_PYTHON: '$HOME/venv/bin/python' },
  };
}

function withPoetry(request: InstallRequest): PythonInstallation {
  const { folder, files, needs } = request;
  const poetry = at(files.pyproject, 'tool', 'poetry');
  const optionalGroups = keysAt(poetry, 'group').filter(
    (group) => /^(test(s|ing)?|dev)$/.test(group) && at(poetry, 'group', group, 'optional') === true,
  );
  const hasRoot = at(poetry, 'packages') !== undefined || hasNamedPackage(folder, files.pyproject);
  const options = [
    ...flags('--extras', needs.extras),
    ...flags('--with', optionalGroups),
    ...(hasRoot ? [] : ['--no-root']),
  ];
  const install = ['poetry install', ...options.map(shellWord)].join(' ');
  const source = folder.has('poetry.lock') ? 'poetry.lock' : 'pyproject.toml';
  return withManager(request, 'poetry', source, [`${install} || (poetry lock && ${install})`]);
}

/** The manager gets an environment of its own, so that its dependencies do not meet the project's. */
function withManager(
  { folder, tools, runner }: InstallRequest,
  name: string,
  file: string,
  steps: string[],
): PythonInstallation {
  return {
    source: folder.pathOf(file),
    steps: [
      `python3 -m venv ~/venv ~/${name}`,
      `~/${name}/bin/pip install ${name}`,
      ...pip([...tools, ...runner]),
      ...steps,
    ],
    env: { ...VENV, PATH: `$HOME/venv/bin:$HOME/${name}/bin:$PATH` },
  };
}
