import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { ConfigError, messageOf } from '../../config/errors.ts';

/** SWE-bench's own exports hold their lists as JSON text. */
const names = z.preprocess(
  (value): unknown => (typeof value === 'string' ? JSON.parse(value) : value),
  z.array(z.string()),
);

export const taskSchema = z.object({
  instance_id: z.string(),
  repo: z.string().regex(/^[\w.-]+\/[\w.-]+$/),
  base_commit: z.string().regex(/^[0-9a-f]{40,64}$/),
  version: z.coerce.string().default(''),
  patch: z.string(),
  test_patch: z.string(),
  FAIL_TO_PASS: names,
});
export type Task = z.output<typeof taskSchema>;

export const modelPatchSchema = z.object({
  instance_id: z.string(),
  system: z.string(),
  patch: z.string(),
  resolved: z.boolean(),
  verdict_source: z.string().optional(),
});
export type ModelPatch = z.output<typeof modelPatchSchema>;

export async function readText(path: string): Promise<string> {
  try {
    return await readFile(path, 'utf8');
  } catch (cause) {
    throw new ConfigError(`Cannot read ${path}: ${messageOf(cause)}`, { cause });
  }
}

export function parseLines<Row>(text: string, schema: z.ZodType<Row>, path: string): Row[] {
  return text.split('\n').flatMap((line, at) => {
    try {
      return line.trim() === '' ? [] : [schema.parse(JSON.parse(line))];
    } catch (cause) {
      const why = cause instanceof z.ZodError ? z.prettifyError(cause) : messageOf(cause);
      throw new ConfigError(`Line ${at + 1} of ${path} is not valid: ${why}`, { cause });
    }
  });
}

export async function readLines<Row>(path: string, schema: z.ZodType<Row>): Promise<Row[]> {
  return parseLines(await readText(path), schema, path);
}
