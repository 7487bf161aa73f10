// Puts test files in the order in which they are likeliest to notice a patch.
import { posix } from 'node:path';
import { isDocumentation } from '../../git/path-kinds.ts';
import type { Patch, Repository } from '../../git/repository.ts';
import { openCodeIndex, sharedDepth, topicOf, type ChangeLinks } from '../../locate/code-index.ts';
import { findChangedCode, type ChangedFile } from './changed-code.ts';
import { linkByCoverage, type CoverageLinks } from './coverage-links.ts';
import type { RecordedCoverage } from './coverage.ts';

/** What ties a test file to a patch, the strongest first. */
export const TEST_EVIDENCE = [
  /** The patch changes the test file. */
  'changed',
  /** It entered a changed function when coverage was recorded. */
  'executes',
  /** It imports a changed file, or one of its names from a package that re-exports them. */
  'imports',
  'named-after',
  /** An earlier commit changed both it and a changed file. */
  'changed-with',
  /** It entered another function of a changed file. */
  'executes-file',
  /** It has the name of a changed function, class or file. */
  'mentions',
  /** It is in a changed file's folder, or in a test folder directly below that. */
  'beside',
  'imports-indirectly',
] as const;

export type TestEvidence = (typeof TEST_EVIDENCE)[number];

export interface RankedTest {
  path: string;
  /** All that holds, in the order of `TEST_EVIDENCE`. Empty when nothing ties it to the patch. */
  evidence: TestEvidence[];
}

export interface RankingRequest {
  repository: Repository;
  /** The full id of the commit that the patch applies to. */
  commit: string;
  patch: Pick<Patch, 'changes'>;
  /** With the patch's new ones. */
  testFiles: readonly string[];
  /** How long each test file takes, where that is known. */
  durationsMs?: ReadonlyMap<string, number>;
  coverage?: RecordedCoverage;
  /** Where the code index is cached. Default: nowhere. */
  dataDir?: string;
  /** The commit adds nothing to that cache. */
  isUntrusted?: boolean;
  signal?: AbortSignal;
}

/** Durations under this differ too little to matter. */
const SHORT_MS = 1000;
/** A file that takes ten times as long needs about twice the evidence. */
const DURATION_EXPONENT = 0.3;
/** Coverage may be old, and misses child processes and cached results, so it rules nothing out for certain. */
const RULED_OUT_WEIGHT = 0.2;

/** Every test file, the best first. If the code cannot be indexed, paths and coverage alone decide. */
export async function rankTests(request: RankingRequest): Promise<RankedTest[]> {
  const { patch, durationsMs, coverage } = request;
  const testFiles = [...new Set(request.testFiles)];
  const changedPaths = new Set(patch.changes.map(({ path }) => path));
  const { changed, links } = await readLinks(request, testFiles);
  const covered = coverage && linkByCoverage(coverage, changed);
  const places = changed.map(({ path }) => ({ path, topic: topicOf(path) }));
  return testFiles
    .map((path, at) => {
      const weights = { ...weighPath(path, places), ...weighLinks(links[at], covered?.get(path)) };
      const sum = Object.values(weights).reduce((a, b) => a + b);
      const durationMs = durationsMs?.get(path) ?? SHORT_MS;
      const worth = covered?.get(path)?.isRuledOut ? sum * RULED_OUT_WEIGHT : sum;
      const all = { ...weights, changed: Number(changedPaths.has(path)) };
      return {
        path,
        evidence: TEST_EVIDENCE.filter((kind) => all[kind] > 0),
        isChanged: all.changed,
        score: worth / Math.max(durationMs, SHORT_MS) ** DURATION_EXPONENT,
        durationMs,
      };
    })
    .sort((a, b) => b.isChanged - a.isChanged || b.score - a.score || a.durationMs - b.durationMs)
    .map(({ path, evidence }) => ({ path, evidence }));
}

async function readLinks(
  request: RankingRequest,
  testFiles: readonly string[],
): Promise<{ changed: ChangedFile[]; links: ChangeLinks[] }> {
  const { repository, patch, signal } = request;
  const tests = new Set(testFiles);
  // A changed test file runs anyway. The tests around it are no likelier to fail for that.
  const changes = patch.changes.filter(({ path }) => !tests.has(path) && !isDocumentation(path));
  try {
    const changed = await findChangedCode(repository, changes, signal);
    const names = changed.flatMap(({ path, symbols }) => [
      posix.parse(path).name,
      ...symbols.flatMap((symbol) => symbol.split('.')),
    ]);
    const change = { paths: changes.map(({ path }) => path), names: [...new Set(names)] };
    return { changed, links: await openCodeIndex(request).linksTo(change, testFiles, { signal }) };
  } catch {
    signal?.throwIfAborted();
    return { changed: changes.map(({ path }) => ({ path, symbols: [] })), links: [] };
  }
}

function weighLinks(
  { importDistance = Infinity, sharedCommits = 0, mention = 0 }: Partial<ChangeLinks> = {},
  { entry = 0, breadth = 0 }: Partial<CoverageLinks> = {},
) {
  return {
    executes: entry && 1 + 4 * entry,
    imports: importDistance === 1 ? 1 : 0,
    'changed-with': 3 * Math.sqrt(sharedCommits),
    'executes-file': 3 * breadth,
    mentions: 2 * mention,
    'imports-indirectly': importDistance > 1 ? 0.4 ** (importDistance - 1) : 0,
  };
}

function weighPath(test: string, changed: readonly { path: string; topic: string }[]) {
  const topic = topicOf(test);
  const folder = posix.dirname(test);
  const home = /test|spec/i.test(posix.basename(folder)) ? posix.dirname(folder) : folder;
  const weights = { 'named-after': 0, beside: 0 };
  for (const other of changed) {
    const closeness = (1 + sharedDepth(test, other.path)) / other.path.split('/').length;
    if (topic !== '' && topic === other.topic)
      weights['named-after'] = Math.max(weights['named-after'], 1 + closeness);
    if ([folder, home].includes(posix.dirname(other.path))) weights.beside = 0.3;
  }
  return weights;
}
