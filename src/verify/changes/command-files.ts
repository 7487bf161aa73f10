import { posix } from 'node:path';
import { z } from 'zod';
import { tryJson } from '../../config/try-json.ts';

export interface CommandFiles {
  /** Scripts and configuration that the test command runs or loads, from the repository's top. */
  paths: Set<string>;
  /** The package.json scripts that it goes through. */
  scripts: Set<string>;
}

const INTERPRETER = /^(bash|sh|zsh|source|\.|node|tsx|ts-node|bun|python[\d.]*|ruby|perl|php)$/;
const LAUNCHER =
  /^(\w+=.*|env|exec|time|npx|cross-env|c8|nyc|uv|poetry|pipenv|coverage|run|xvfb-run|then|do)$/;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun|npm-run-all|run-s|run-p)$/;
const LOADING_OPTION = /^(-c|-r|--(config|require|import|loader|file|setupFiles\w*|globalSetup|rcfile))$/;
const SETTINGS_OPTION = /^(--settings|--ds|-p|DJANGO_SETTINGS_MODULE)$/;
const LOADING_KEY =
  /\b(?:setupFiles\w*|global(?:Setup|Teardown)|testEnvironment|snapshotSerializers|require)["']?\s*:\s*(\[[^\]]*\]|["'].*?["'])/g;
const CONFIGURATIONS = ['jest.config', 'vitest.config', 'vite.config', '.mocharc'].flatMap((name) =>
  ['js', 'cjs', 'mjs', 'ts', 'mts', 'json'].map((extension) => `${name}.${extension}`),
);

const manifestSchema = z.object({ scripts: z.record(z.string(), z.string()) });

/**
 * Follows a test command through npm scripts, make and shell scripts. Only what it executes or loads counts:
 * in `eslint src/a.js`, that file is still the product.
 */
export async function findCommandFiles(
  command: string,
  directory: string,
  files: { has(path: string): boolean; read(path: string): Promise<string> },
): Promise<CommandFiles> {
  const found: CommandFiles = { paths: new Set(), scripts: new Set() };
  const read = (path: string): Promise<string> => (files.has(path) ? files.read(path) : Promise.resolve(''));
  const manifest = await read(posix.join(directory, 'package.json'));
  const scripts = new Map(Object.entries(manifestSchema.safeParse(tryJson(manifest)).data?.scripts ?? {}));

  async function addFile(word: string | undefined, cwd: string): Promise<void> {
    const path = posix.join(cwd, (word ?? '').replace(/^(<rootDir>|\$\{?\w+\}?)\//, ''));
    if (!files.has(path) || found.paths.has(path)) return;
    found.paths.add(path);
    const text = await read(path);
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
    for (const simple of text.replaceAll('\\\n', ' ').split(/[\n;&|]+/)) {
      const words = simple.replace(/["']/g, '').trim().split(/\s+/);
      const parts = words.flatMap((word) => word.split('='));
      for (const [i, option] of parts.entries()) {
        if (LOADING_OPTION.test(option)) await addFile(parts[i + 1], cwd);
        if (SETTINGS_OPTION.test(option)) await addFile(`${parts[i + 1]?.replaceAll('.', '/')}.py`, cwd);
      }
      const [program = '', ...rest] = words.slice(words.findIndex((word) => !LAUNCHER.test(word)));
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
    }
  }

  await follow(command, directory);
  for (const name of ['package.json', ...CONFIGURATIONS]) {
    // A manifest's `require` may be the product's entry point under `exports`.
    const text = name === 'package.json' ? runnerKeys(manifest) : await read(posix.join(directory, name));
    for (const [, value = ''] of text.matchAll(LOADING_KEY)) {
      for (const [, path] of value.matchAll(/["']([^"']+)["']/g)) await addFile(path, directory);
    }
  }
  return found;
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
