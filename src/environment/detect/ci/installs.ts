// What CI's steps need installed, beyond what the project's manifests install.
import { posix } from 'node:path';
import { shellWord, shellWords } from '../../../base/shell.ts';
import type { Folder } from '../folder.ts';
import { unique } from '../manifest.ts';
import { statementOf, type PreparingStep, type StepContext } from './preparation.ts';

/** Installers, linters and reporting tools, which no test imports. */
const PYTHON_TOOLING =
  /^(pip|setuptools|wheel|build|twine|virtualenv|uv|poetry|pipenv|pdm|hatch|tox|nox|pytest|flake8|pylint|black|isort|ruff|mypy|pyright|bandit|pre-commit|codecov|coveralls|coverage)(?![\w-])|^(tox|flake8|poetry|types|pytest-github)-/i;
const PIP_OPTION_WITH_VALUE =
  /^(-[rcef]|--(requirement|constraint|group|editable|find-links|(extra-)?index-url))$/;
const GO_BIN = 'GOBIN=~/.local/bin GOTOOLCHAIN=auto';
const GO_MIGRATE =
  "go install -tags 'postgres mysql' github.com/golang-migrate/migrate/v4/cmd/migrate@v4.17.1";

const CLIENT_PACKAGES: [RegExp, string][] = [
  [/\b(psql|createdb|createuser|pg_restore) /, 'postgresql-client'],
  [/\b(mysql|mysqladmin|mariadb) /, 'default-mysql-client'],
  [/\bcompilemessages\b/, 'gettext'],
];

export interface Installs {
  /** Statements for the end of setup. None of them can fail it. */
  steps: string[];
  packages: string[];
  /** The files that those statements read, from the repository's top. */
  files: string[];
}

/** `setup` is the manifests' own, and `tools` matches a command of the project's language. */
export function installsFor(
  all: readonly PreparingStep[],
  context: StepContext,
  setup: string,
  tools: RegExp | undefined,
): Installs {
  const used = all.filter(({ kind }) => kind !== 'install');
  const script = used.map(({ text }) => text).join('\n');
  const installs: Installs = {
    steps: [],
    packages: CLIENT_PACKAGES.filter(([client]) => client.test(script)).map(([, name]) => name),
    files: [],
  };
  const add = (step: PreparingStep, text: string): void =>
    void installs.steps.push(statementOf({ ...step, text, env: {} }, context));

  const nodeSteps = used.filter(({ text }) => /^(npm|npx|pnpm|yarn|bun|node) /.test(text));
  if (nodeSteps.length > 0 && !context.isNode) installs.packages.push('nodejs', 'npm');
  const managers = unique(nodeSteps.flatMap(({ text }) => /^(pnpm|yarn|bun)\b/.exec(text)?.[0] ?? []));
  for (const manager of managers.filter((name) => !setup.includes(name))) {
    installs.steps.push(`npm install --global --prefix ~/.local ${manager} || true`);
  }

  for (const step of all.filter(({ kind, text }) => kind === 'install' && !/[\n;|]/.test(text))) {
    const folder = context.top.open(step.directory);
    if (/\bpip3? install /.test(step.text)) {
      if (!tools?.test('pip ')) continue;
      // A version that one cell of a library's matrix pins is no better than the one that the manifest allows.
      const takesPins = setup === '' || Object.keys(context.services).length > 0;
      const { args, files } = pipArguments(step.text, { folder, setup, takesPins });
      // Without a virtual environment, Debian's pip refuses to install anything.
      const pip = setup.includes('venv') ? 'pip install' : 'PIP_BREAK_SYSTEM_PACKAGES=1 pip install --user';
      if (args.includes('--group')) add(step, `${pip} 'pip>=25.1'`);
      if (args.length > 0) add(step, `${pip} ${args.map(shellWord).join(' ')}`);
      installs.files.push(...files.map((file) => folder.pathOf(file)));
    } else if (step.text.startsWith('go install ')) {
      const program = posix.basename(step.text.replace(/(\/v\d+)?@.*/, ''));
      if (used.some(({ text }) => text.startsWith(`${program} `))) add(step, `${GO_BIN} ${step.text}`);
    } else if (!/ (-g|--global)\b/.test(step.text)) {
      const isInstalled =
        context.isNode && context.folder.selfAndAncestors().some(({ path }) => path === folder.path);
      if (isInstalled || !nodeSteps.some(({ directory }) => directory === step.directory)) continue;
      add(step, step.text);
      installs.files.push(
        ...folder.files
          .filter((file) => /^(package(-lock)?\.json|yarn\.lock|pnpm-lock\.yaml)$/.test(file))
          .map((file) => folder.pathOf(file)),
      );
    }
  }
  // CI usually downloads this program's binary from a release page.
  const needsMigrate =
    /^migrate /m.test(script) && tools?.test('go ') && !installs.steps.join().includes('/migrate');
  if (needsMigrate) installs.steps.push(`${GO_BIN} ${GO_MIGRATE} || true`);
  return installs;
}

/** The packages and requirement files of a `pip install`. The project itself is left out, as it must stay editable. */
function pipArguments(
  command: string,
  { folder, setup, takesPins }: { folder: Folder; setup: string; takesPins: boolean },
): { args: string[]; files: string[] } {
  const words = shellWords(command.replace(/^.*? install /, ''));
  const args: string[] = [];
  const files: string[] = [];
  for (let word; (word = words.shift()) !== undefined;) {
    const value = PIP_OPTION_WITH_VALUE.test(word) ? (words.shift() ?? '') : '';
    if (/^(-r|--requirement)$/.test(word) && folder.has(value) && !setup.includes(value)) {
      args.push('-r', value);
      files.push(value);
    } else if (word === '--group' && !setup.includes(`--group ${value}`)) {
      args.push(word, value);
    } else if (/^\w[\w.-]*(\[[\w,-]+\])?([<>=~!][\w<>=~!.,* ]+)?$/.test(word) && !PYTHON_TOOLING.test(word)) {
      if (takesPins || !/[<>=]/.test(word)) args.push(word);
    }
  }
  return { args, files };
}
