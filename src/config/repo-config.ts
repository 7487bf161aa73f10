import type { z } from 'zod';
import { decodeText } from '../base/decode-text.ts';
import { ConfigError } from '../base/errors.ts';
import { problemsError, type Problem } from './problems.ts';
import { repoSchema, type projectSchema, type serviceSchema } from './repo-schema.ts';
import { formatBytes, SIZE_LIMITS } from './size-limits.ts';
import { readYaml } from './yaml-file.ts';

export { capLimits, type Limits } from './limits.ts';

/** In order of preference. */
export const REPO_CONFIG_PATHS = ['.github/fixwright.yml', '.github/fixwright.yaml'] as const;

export type ProjectConfig = z.output<typeof projectSchema>;
export type ServiceConfig = z.output<typeof serviceSchema>;

/** `.github/fixwright.yml` with defaults filled in. An absent command is detected; an empty one means none. */
export type RepoConfig = z.output<typeof repoSchema>;

export function defaultRepoConfig(): RepoConfig {
  return repoSchema.parse({});
}

/** Throws one `ConfigError` that lists every mistake. */
export function parseRepoConfig(content: Buffer | string, fileName: string): RepoConfig {
  const sizeBytes = Buffer.byteLength(content);
  if (sizeBytes > SIZE_LIMITS.configBytes) {
    throw new ConfigError(
      `${fileName} is ${formatBytes(sizeBytes)}, over the limit of ${formatBytes(SIZE_LIMITS.configBytes)}. ` +
        'Move long commands into a script in the repository.',
    );
  }
  const text = decodeText(content);
  if (text.includes('\0')) throw new ConfigError(`${fileName} is not a text file. Save it as UTF-8.`);

  const file = readYaml(text);
  if (file.kind === 'malformed') throw problemsError(fileName, file.problems);

  const result = repoSchema.safeParse(file.value, { reportInput: true });
  if (result.success && file.problems.length === 0) return result.data;
  const explained = new Set(file.problems.map(({ line }) => line));
  const problems = (result.error?.issues ?? [])
    .map((issue) => toProblem(issue, file.lineOf(issue.path)))
    .filter(({ line }) => !explained.has(line));
  throw problemsError(fileName, [...file.problems, ...problems]);
}

function toProblem(issue: z.core.$ZodIssue, line: number | undefined): Problem {
  const aboutKey =
    issue.code === 'invalid_key' || (issue.code === 'custom' && issue.params?.aboutKey === true);
  const key = issue.path.filter((step) => typeof step === 'string').join('.');
  return { key, line, value: aboutKey ? undefined : issue.input, remedy: issue.message };
}
