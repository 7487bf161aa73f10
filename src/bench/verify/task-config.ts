import { posix } from 'node:path';
import { z } from 'zod';
import { ConfigError } from '../../config/errors.ts';
import { problemsError } from '../../config/problems.ts';
import { parseRepoConfig, type RepoConfig } from '../../config/repo-config.ts';
import { readYaml } from '../../config/yaml-file.ts';
import { word } from '../../workspace/detect/plan.ts';
import { readText, type Task } from './data-set.ts';

const DJANGO = 'django/django';
const DJANGO_TEST = 'python tests/runtests.py --settings=test_sqlite --parallel 1 {tests}';
const PYTEST_TEST = 'python -m pytest {tests}';

const keysSchema = z.record(z.string(), z.unknown());

/** Keys of `.github/fixwright.yml`, as written. */
export type Keys = z.output<typeof keysSchema>;

/** By `owner/name`, `owner/name@version` or a task's id. The more specific wins, key by key. */
export type Environments = Record<string, Keys>;

export interface TestFile {
  path: string;
  isNew: boolean;
}

export const readKeys = (path: string): Promise<Keys> => readMap(path, keysSchema, 'settings');

export const readEnvironments = (path: string): Promise<Environments> =>
  readMap(path, z.record(z.string(), keysSchema), 'repositories or tasks, each with its settings');

async function readMap<Value>(path: string, schema: z.ZodType<Value>, of: string): Promise<Value> {
  const file = readYaml(await readText(path));
  if (file.kind === 'malformed' || file.problems.length > 0) throw problemsError(path, file.problems);
  const parsed = schema.safeParse(file.value ?? {});
  if (!parsed.success) throw new ConfigError(`${path} must be a map of ${of}.`);
  return parsed.data;
}

/** As in SWE-bench, the command runs only the files that the real tests touch. */
export function configFor(
  task: Pick<Task, 'instance_id' | 'repo' | 'version' | 'base_commit'>,
  testFiles: readonly TestFile[],
  given: { keys: Keys; environments: Environments },
): RepoConfig {
  const { instance_id: id, repo, version, base_commit: commit } = task;
  const layers = [repo, `${repo}@${version}`, id].map((name) => given.environments[name]);
  const test = repo === DJANGO ? DJANGO_TEST : PYTEST_TEST;
  const keys: unknown = Object.assign({ test }, given.keys, ...layers);
  const config = parseRepoConfig(JSON.stringify(keys), `the settings for ${id}`);

  const values = { tests: targetsOf(repo, testFiles).map(word).join(' '), version: word(version), commit };
  for (const name of ['setup', 'build', 'test'] as const) {
    config[name] &&= config[name].replace(
      /\{(tests|version|commit)\}/g,
      (_, key: keyof typeof values) => values[key],
    );
  }
  return config;
}

function targetsOf(repo: string, testFiles: readonly TestFile[]): string[] {
  const targets = testFiles
    .filter(({ path }) => path.endsWith('.py'))
    // A file that the base lacks would stop the base's run, so its folder stands for it.
    .map(({ path, isNew }) => (isNew ? posix.dirname(path) : path))
    .map((path) => (repo === DJANGO ? path.replace(/^tests\/|\.py$/g, '').replaceAll('/', '.') : path));
  return [...new Set(targets)];
}
