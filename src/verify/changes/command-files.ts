import { posix } from 'node:path';
import { z } from 'zod';
import { shellWords, simpleCommands } from '../../base/shell.ts';
import { tryJson } from '../../base/try-json.ts';
import type { Recipe } from '../../environment/recipe.ts';
import type { TreeFiles } from './trees.ts';

export interface CommandFiles {
  /** Scripts and configuration that the test command runs or loads, from the repository's top. */
  paths: Set<string>;
  /** The package.json scripts that the command runs. */
  scripts: Set<string>;
  /** Each simple command that it runs, with its folder: `.` for the top. */
  steps: { cwd: string; words: string[] }[];
}

const INTERPRETER = /^(bash|sh|zsh|source|\.|node|tsx|ts-node|bun|python[\d.]*|ruby|perl|php)$/;
const LAUNCHER =
  /^(\w+=.*|env|exec|time|npx|cross-env|c8|nyc|uv|poetry|pipenv|coverage|run|xvfb-run|then|do)$/;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun|npm-run-all|run-s|run-p)$/;
const LOADING_OPTION = /^(-c|-r|--(config|require|import|loader|file|setupFiles\w*|globalSetup|rcfile))$/;
const SETTINGS_OPTION = /^(--settings|--ds|DJANGO_SETTINGS_MODULE)$/;
/** Where a command or a file of settings has pytest load a plugin. */
const PLUGIN_LOADING =
  /(?<![\w-]|mkdir )(?:-p[\s"',=]*|PYTEST_PLUGINS\s*=\s*["']?)([\w.,]+)|\bpytest_plugins\s*(?::[^=\n]*)?\+?=\s*([[(][^\])]*|.*)/g;
const PYTHON_SETTINGS =
  /(^|\/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|pyproject\.toml|setup\.cfg)$/;
const LOADING_KEY =
  /\b(?:setupFiles\w*|global(?:Setup|Teardown)|testEnvironment|snapshotSerializers|require|file)["']?\s*:\s*(\[[^\]]*\]|(?:-\s+\S+\s*)+|[^\s,]+)/g;
const CONFIGURATIONS = ['jest.config', 'vitest.config', 'vite.config', '.mocharc'].flatMap((name) =>
  ['js', 'cjs', 'mjs', 'ts', 'mts', 'json', 'jsonc', 'yml', 'yaml'].map(
    (extension) => `${name}.${extension}`,
  ),
);
const OMITTED_ENDINGS = ['', '.js', '.cjs', '.mjs', '.ts', '/index.js', '.rb'];

const manifestSchema = z.object({ scripts: z.record(z.string(), z.string()) });

/**
 * Follows a test command through npm scripts, make and shell scripts. Only what it executes or loads counts:
 * in `eslint src/a.js`, that file is still the product.
 */
export async function findCommandFiles(
  recipe: Pick<Recipe, 'commands' | 'directory' | 'env' | 'projects'>,
  files: TreeFiles,
): Promise<CommandFiles> {
  const all = await Promise.all(
    (recipe.projects ?? [recipe]).map((project) => findForProject(project, files)),
  );
  return {
    paths: new Set(all.flatMap(({ paths }) => [...paths])),
    scripts: new Set(all.flatMap(({ scripts }) => [...scripts])),
    steps: all.flatMap(({ steps }) => steps),
  };
}

async function findForProject(
  { commands, directory, env }: Pick<Recipe, 'commands' | 'directory' | 'env'>,
  files: TreeFiles,
): Promise<CommandFiles> {
  const found: CommandFiles = { paths: new Set(), scripts: new Set(), steps: [] };
  const manifest = await files.read(posix.join(directory, 'package.json'));
  const scripts = new Map(Object.entries(manifestSchema.safeParse(tryJson(manifest)).data?.scripts ?? {}));

  async function addFile(word: string | undefined, cwd: string): Promise<void> {
    const named = posix.join(cwd, (word ?? '').replace(/^(<rootDir>|\$\{?\w+\}?)\//, ''));
    // Only a path may omit its extension. A bare word names a program or a package.
    const endings = word?.includes('/') ? OMITTED_ENDINGS : [''];
    const path = endings.map((ending) => named + ending).find((each) => files.paths.has(each));
    if (path === undefined || found.paths.has(path)) return;
    found.paths.add(path);
    const text = await files.read(path);
    if (/\.(ba)?sh$/.test(path) || /^#!.*\b(ba|z)?sh\b/.test(text)) await follow(text, cwd);
    else if (/makefile$/i.test(path)) await follow(testRecipes(text), cwd);
  }

  async function addScript(name: string): Promise<void> {
    for (const script of [`pre${name}`, name, `post${name}`]) {
      if (!scripts.has(script) || found.scripts.has(script)) continue;
      found.scripts.add(script);
      await follow(scripts.get(script) ?? '', directory);
    }
  }

  async function follow(text: string, start: string): Promise<void> {
    let cwd = start;
    let outside = start;
    for (const simple of simpleCommands(text)) {
      if (/^\s*\(/.test(simple)) outside = cwd;
      const words = shellWords(simple.replace(/^\s*\(|\)\s*$/g, ''));
      // A quoted word may be a command itself, as in `sh -c "cd app && ./test.sh"`.
      for (const word of words) if (/[\s;&|]/.test(word)) await follow(word, cwd);
      const parts = words.flatMap((word) => word.split('='));
      for (const [i, option] of parts.entries()) {
        if (LOADING_OPTION.test(option)) await addFile(parts[i + 1], cwd);
        if (SETTINGS_OPTION.test(option)) await addFile(`${parts[i + 1]?.replaceAll('.', '/')}.py`, cwd);
      }
      const [program = '', ...rest] = words.slice(words.findIndex((word) => !LAUNCHER.test(word)));
      found.steps.push({ cwd: posix.join(cwd, '.').replace(/\/$/, ''), words });
      if (program === 'cd') cwd = posix.join(cwd, rest[0] ?? '');
      else if (PACKAGE_MANAGER.test(program))
        for (const word of rest) await addScript(word === 't' ? 'test' : word);
      else if (program === 'make') {
        for (const name of ['Makefile', 'makefile', 'GNUmakefile']) await addFile(name, cwd);
      } else if (!INTERPRETER.test(posix.basename(program))) await addFile(program, cwd);
      else if (!rest.includes('-m') && !rest.includes('--test') && !rest.includes('--check')) {
        const script = rest.find(
          (word, i) => !word.startsWith('-') && !LOADING_OPTION.test(rest[i - 1] ?? ''),
        );
        await addFile(script, cwd);
      }
      // A subshell's `cd` ends with it.
      if (/^[^(]*\)\s*$/.test(simple)) cwd = outside;
    }
  }

  await follow(commands.test ?? '', directory);
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  if (env.NODE_OPTIONS) await follow(`true ${env.NODE_OPTIONS}`, directory);
  const lines = [...found.steps.map(({ words }) => words.join(' ')), ...variables];
  for (const path of await findPythonPlugins(lines, files)) found.paths.add(path);
  for (const name of ['package.json', ...CONFIGURATIONS]) {
    // A manifest's `require` may be the product's entry point under `exports`.
    const text =
      name === 'package.json' ? runnerKeys(manifest) : await files.read(posix.join(directory, name));
    for (const [, value = ''] of text.matchAll(LOADING_KEY)) {
      for (const [, path] of value.matchAll(/([^\s"',[\]]+)/g)) await addFile(path, directory);
    }
  }
  return found;
}

/** The modules that these lines, or pytest's settings, load into the run. */
async function findPythonPlugins(lines: readonly string[], files: TreeFiles): Promise<string[]> {
  const paths = [...files.paths];
  const texts = [...lines];
  for (const path of paths.filter((each) => PYTHON_SETTINGS.test(each))) texts.push(await files.read(path));
  // mypy's `-p` names the product's own package.
  const text = texts.join('\n').replace(/(?<![\w-])d?mypy["',]* .*/g, '');
  // A plugin that the project publishes is its product.
  const published = /pytest11[^]{0,300}/
    .exec(text + (await files.read('setup.py')))?.[0]
    .split(/\n\s*\[|\n\n/)[0];
  const modules = [...text.matchAll(PLUGIN_LOADING)]
    .flatMap(([, option, list]) => (option ?? list)?.match(/[\w.]+/g) ?? [])
    .filter((module) => !published?.match(/[\w.]+/g)?.includes(module));
  return modules.flatMap((module) =>
    ['.py', '/__init__.py'].flatMap((ending) => {
      const file = module.replaceAll('.', '/') + ending;
      // Any folder may be on Python's import path, unless the folder is itself a package.
      return paths.filter(
        (path) =>
          path === file ||
          (path.endsWith(`/${file}`) && !files.paths.has(`${path.slice(0, -file.length)}__init__.py`)),
      );
    }),
  );
}

function runnerKeys(manifest: string): string {
  const keys = z.object({ jest: z.unknown().optional(), mocha: z.unknown().optional() });
  return JSON.stringify(keys.safeParse(tryJson(manifest)).data ?? {});
}

/** The commands of a Makefile's test targets; its other targets may well run the product. */
function testRecipes(makefile: string): string {
  return [...makefile.matchAll(/^[\w-]*(?:test|check)[\w-]*:.*\n((?:\t.*\n?)*)/gm)]
    .map(([, recipe = '']) => recipe.replace(/^\t[@-]*/gm, '').replace(/\$[({]PYTHON\w*[)}]/g, 'python'))
    .join('\n');
}
