import { z } from 'zod';
import { repairSchema } from './run-event.ts';

/** The model's word that a maintainer's sentence is a lasting rule. */
export const markedRuleSchema = z.object({
  text: z.string().describe('Their sentence, copied exactly.'),
  scope: z
    .enum(['repository', 'files'])
    .default('repository')
    .describe('files: only those under discussion.'),
});
export type MarkedRule = z.infer<typeof markedRuleSchema>;

const said = { author: z.string().nullable(), text: z.string() };

/** Besides a maintainer's own words, nothing here is free text: the harness words each fact when it is shown. */
const factSchema = z.discriminatedUnion('kind', [
  /** A general rule that a maintainer stated. */
  z.object({ kind: z.literal('correction'), ...said }),
  /** Older versions stored requests. One counts as a rule only if the same was asked on another issue too. */
  z.object({ kind: z.literal('request'), ...said }),
  z.object({ kind: z.literal('fix'), pull: z.number() }),
  /** The pull request was closed unmerged. */
  z.object({ kind: z.literal('closed'), pull: z.number() }),
  /** A rejected patch broke this test, which is in the entry's first file. */
  z.object({ kind: z.literal('regression'), test: z.string() }),
  z.object({ kind: z.literal('flaky'), test: z.string() }),
  /** Whether the repaired commands work or, without `repair`, the detected ones. */
  z.object({ kind: z.literal('commands'), works: z.boolean(), repair: repairSchema.optional() }),
]);
export type Fact = z.infer<typeof factSchema>;

export const entrySchema = z.object({
  /** The id is the same whenever the same thing is learned. */
  id: z.string(),
  /** When it was said or seen. */
  at: z.string(),
  fact: factSchema,
  source: z.object({ issue: z.number().nullable(), url: z.string().nullable() }),
  /**
   * The entry stands while each file is one of these blobs on the default branch. Null stands for no file.
   * A rule for the whole repository has no files.
   */
  files: z.array(z.object({ path: z.string(), versions: z.array(z.string().nullable()) })),
  /** Names the state that the versions were read from. */
  reference: z.string(),
  /** Hashes of the words of the issue's title, by which a like issue finds the entry. */
  cues: z.array(z.number()),
});
export type Entry = z.infer<typeof entrySchema>;

/** Each path's blob in one commit. */
export type Blobs = ReadonlyMap<string, string>;

export function hasLapsed({ files }: Entry, blobs: Blobs): boolean {
  return files.some(({ path, versions }) => !versions.includes(blobs.get(path) ?? null));
}
