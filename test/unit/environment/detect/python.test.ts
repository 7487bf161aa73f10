import { containing, expectRecipe, workflow, type Case, type Tree } from './detect.ts';

const PYTEST = 'python3 -m pytest --continue-on-collection-errors';
const sources = { 'app/__init__.py': '', 'tests/test_app.py': '' };
const project = (toml = '', files: Tree = {}): Tree => ({
  'pyproject.toml': `[project]\nname = "app"\ndependencies = ["six"]\n${toml}`,
  ...sources,
  ...files,
});
const inVenv = (...steps: string[]) => ['python3 -m venv ~/venv', ...steps].join('\n');

test.each<Case>([
  ['loose files', sources, { setup: undefined, base: undefined, test: PYTEST, env: {} }],
  ['no tests', { 'app.py': '' }, { test: undefined }],
  ['only pytest required', { ...sources, 'requirements.txt': '# tests\npytest>=7' }, { setup: undefined }],
  [
    'no dependencies, in src',
    { 'pyproject.toml': '[project]\nname = "a"\nrequires-python = ">=3.8"', 'src/a.py': '', 'test_a.py': '' },
    { setup: undefined, base: undefined, env: { PYTHONPATH: 'src' } },
  ],
  [
    'no dependencies, a pin',
    { ...sources, '.python-version': '3.13.1' },
    { base: 'python:3.13-bookworm', setup: containing('|| pip install --user pytest') },
  ],
  [
    'a version read from metadata',
    {
      ...sources,
      'setup.py': 'setup(install_requires=[])',
      'app/__init__.py': 'from importlib.metadata import version',
    },
    { setup: inVenv('pip install -e . pytest') },
  ],
  [
    'a package',
    project(),
    {
      setup: inVenv('pip install -e . pytest'),
      base: 'python:3.12-bookworm',
      env: { VIRTUAL_ENV: '$HOME/venv', PATH: '$HOME/venv/bin:$PATH' },
    },
  ],
  [
    'an application',
    { 'pyproject.toml': '[project]\nname = "x"\ndependencies = ["six>=1"]', ...sources },
    { setup: inVenv("pip install 'six>=1' pytest") },
  ],
  [
    'an application that names a build system',
    {
      'pyproject.toml':
        '[project]\nname = "x"\ndependencies = ["six"]\n[build-system]\nrequires = ["hatchling"]',
      'requirements.txt': 'six==1',
      ...sources,
    },
    { setup: inVenv('pip install -r requirements.txt', 'pip install -e . pytest || pip install six pytest') },
  ],
  [
    'test extras over dev',
    project('[project.optional-dependencies]\ndev = ["a"]\ntesting = ["b"]'),
    { setup: containing("-e '.[testing]'") },
  ],
  [
    'dependency groups',
    project('[dependency-groups]\ndev = ["a"]'),
    { setup: inVenv("pip install 'pip>=25.1'", 'pip install -e . --group dev pytest') },
  ],
  [
    'requirement files',
    {
      ...sources,
      'requirements.txt': '-r deps/a.in',
      'deps/a.in': 'six',
      'requirements/test.txt': 'b',
      'docs/requirements.txt': 'c',
    },
    {
      setup: inVenv(
        'pip install -r requirements.txt',
        'pip install -r requirements/test.txt',
        'pip install pytest',
      ),
      dependencyGlobs: expect.arrayContaining(['deps/a.in']),
    },
  ],
  [
    'setup.py extras',
    { ...sources, 'setup.py': 'setup(extras_require={"tests": ["a"]})' },
    { setup: containing("'.[tests]'") },
  ],
  [
    'setup.cfg extras',
    { ...sources, 'setup.py': '', 'setup.cfg': '[options.extras_require]\ntest =\n  a' },
    { setup: containing("'.[test]'") },
  ],
  [
    'tox',
    project('', {
      'tox.ini':
        '[testenv]\nextras = cli\ndeps =\n  mock>=1 # why\n  py38: old\n  -r{toxinidir}/ci.txt\n[testenv:docs]\ndeps = sphinx',
      'ci.txt': 'a',
    }),
    { setup: inVenv('pip install -r ci.txt', "pip install -e '.[cli]' 'mock>=1' pytest") },
  ],
  [
    'Hatch',
    project('[tool.hatch.envs.default]\ndependencies = ["a"]'),
    { setup: containing('-e . a pytest') },
  ],
  ['PDM', project('[tool.pdm.dev-dependencies]\ntest = ["a"]'), { setup: containing('-e . a pytest') }],
  [
    'uv',
    project('[dependency-groups]\ntest = ["a"]', { 'uv.lock': '' }),
    { setup: inVenv('pip install uv pytest', 'uv sync --inexact --group test') },
  ],
  [
    'Poetry',
    {
      ...sources,
      'pyproject.toml': '[tool.poetry]\nname = "app"\n[tool.poetry.dependencies]\npython = "~3.9"\nsix = "*"',
    },
    { base: 'python:3.9-bookworm', setup: containing('poetry install || (poetry lock && poetry install)') },
  ],
  [
    'Pipenv',
    { ...sources, Pipfile: '[requires]\npython_version = "3.10"' },
    { base: 'python:3.10-bookworm', setup: containing('pipenv install --dev') },
  ],
  [
    'an extension',
    { ...sources, 'setup.py': 'setup(ext_modules=[a])', 'app/a.c': '' },
    { build: 'pip install --no-deps -e .' },
  ],
  ['requires-python', project('requires-python = ">=3.8, !=3.9.1, <3.11"'), { base: 'python:3.10-bookworm' }],
  [
    'classifiers',
    project('classifiers = ["Programming Language :: Python :: 3.8"]'),
    { base: 'python:3.8-bookworm' },
  ],
  [
    '3.10 unquoted in CI',
    project('', {
      '.github/workflows/ci.yml':
        'jobs:\n  a:\n    steps:\n    - with: {python-version: 3.10}\n    - run: pytest',
    }),
    { base: 'python:3.10-bookworm' },
  ],
  [
    'unittest',
    { ...sources, ...workflow([{ run: 'python -m unittest' }]) },
    { test: 'python3 -m unittest discover -s tests' },
  ],
  ['Django', { 'manage.py': '', 'requirements.txt': 'django' }, { test: 'python3 manage.py test' }],
  [
    'Django with pytest',
    { ...sources, 'manage.py': '', 'requirements.txt': 'pytest-django' },
    { test: PYTEST },
  ],
  [
    "Django's own runtests.py",
    project('', { 'tests/runtests.py': '', 'django/test/runner.py': '' }),
    { test: 'python3 tests/runtests.py --parallel 1' },
  ],
  ['runtests.py', project('', { 'tests/runtests.py': '' }), { test: 'python3 tests/runtests.py' }],
  ['a name that pytest would miss', { 'tests.py': '' }, { test: containing("-o 'python_files=test*.py") }],
  [
    'pytest set to stop',
    project('[tool.pytest.ini_options]\naddopts = "-ra -x"'),
    { test: `${PYTEST} --maxfail=0` },
  ],
  ['tests among examples', project('', { 'examples/test_x.py': '' }), { test: `${PYTEST} tests` }],
  [
    'checks',
    project('[tool.black]\n[tool.ruff]\n[tool.mypy]\n[tool.other]\na = "ruff==0.4.1"'),
    {
      format: 'black .',
      lint: 'ruff check',
      typecheck: 'mypy .',
      setup: inVenv('pip install black ruff==0.4.1 mypy', 'pip install -e . pytest'),
    },
  ],
  [
    'mypy with its own files',
    project('[tool.mypy]\nfiles = ["src"]\npretty = true'),
    { typecheck: 'mypy --no-pretty' },
  ],
  [
    'mypy.ini with its own packages',
    project('', { 'mypy.ini': '[mypy]\npackages = app' }),
    { typecheck: 'mypy' },
  ],
])('%s', (_, tree, expected) => expectRecipe(tree, expected));
