// Runs a trusted commit's tests only to fill the record.
import type { Watcher } from '../../../base/shared-work.ts';
import { count } from '../../../base/text.ts';
import type { ExecutedRun } from '../executed-run.ts';
import { fileResultsOf } from '../file-results.ts';
import { tieToFiles } from '../reports/test-files.ts';
import { describeSuiteRun, executeSuite, ranToEnd } from '../suite-run.ts';
import type { TreeToTest } from '../suite.ts';
import type { SuiteFacts } from './known-suite.ts';
import { hasOverrun, runWholeIfItFits, type RecordedSuite } from './recorded-suite.ts';

/** A piece is planned to take this share of the limit, since estimates err and coverage slows the tests. */
const PIECE_SHARE = 0.4;
/** Little is lost when a piece of this length has to give way to other work. */
const LONGEST_PIECE_MS = 120_000;
/** Learning gives up after so many pieces in a row that report nothing. */
const MOST_FRUITLESS_PIECES = 8;

/** Runs the whole suite where it fits. Otherwise it runs each file that has not been learned at this tree, the stalest first. */
export async function learnSuite(suite: RecordedSuite, target: TreeToTest, watcher: Watcher): Promise<void> {
  const { environment, known } = suite;
  const first = await runWholeIfItFits(suite, target);
  if (first && !hasOverrun(first.run)) {
    if (first.ranToEnd && first.failures.length > 0) await cacheFailures(suite, target);
    return;
  }

  const { commit, tree, label } = target;
  const { signal, onProgress } = watcher;
  async function runPiece(files: string[]): Promise<ExecutedRun> {
    onProgress?.(`Learning ${label} (${count(files.length, 'test file')})`);
    const options = { command: environment.recipe.commands.test ?? '', files, recordsCoverage: true, signal };
    const run = await tieToFiles(
      await executeSuite(environment, { commit, tree }, options),
      environment.repository,
      tree,
    );
    onProgress?.(`Learned ${label}: ${describeSuiteRun(run)}`);
    await known.note(tree, run, { selection: files, isLearning: true });
    return run;
  }

  const tried = new Set<string>();
  const alone = new Set<string>();
  let mostFiles = Infinity;
  for (let fruitless = 0; fruitless < MOST_FRUITLESS_PIECES;) {
    const facts = await known.at(tree);
    if (facts.record.canNarrow === false) return;
    const pieceMs = Math.min(LONGEST_PIECE_MS, PIECE_SHARE * environment.limits.testSeconds * 1000);
    const piece = nextPiece(facts, { tree, pieceMs, tried, alone }).slice(0, mostFiles);
    if (piece.length === 0) return;
    const run = await runPiece(piece);
    if (run.kind === 'unprepared') return;

    const results = fileResultsOf(run);
    const done = piece.filter(
      (path) => ranToEnd(run) || piece.length === 1 || results.get(path)?.wasInterrupted === false,
    );
    for (const path of done) tried.add(path);
    for (const [path, { wasInterrupted }] of results) if (wasInterrupted) alone.add(path);
    const isFruitless = results.size === 0 && !ranToEnd(run);
    fruitless = isFruitless ? fruitless + 1 : 0;
    // Halving finds the file that keeps the others from running.
    mostFiles = done.length === 0 ? Math.ceil(piece.length / 2) : Infinity;
  }
}

/** The base's failures are cached only once they have been seen twice, and the suite gives the cache only its first run. */
async function cacheFailures(
  { environment, whole, cache }: RecordedSuite,
  target: TreeToTest,
): Promise<void> {
  const isCacheable = target.tree === environment.trustedTree && (await environment.identify()) !== undefined;
  if (cache && isCacheable && !(await cache.read())) await cache.write((await whole.run(target, 1)).run);
}

interface PiecePlan {
  tree: string;
  pieceMs: number;
  tried: ReadonlySet<string>;
  /** The files that have ended a piece early. Each gets a piece of its own, after all others. */
  alone: ReadonlySet<string>;
}

export function nextPiece(
  { record, estimate }: Pick<SuiteFacts, 'record' | 'estimate'>,
  { tree, pieceMs, tried, alone }: PiecePlan,
): string[] {
  const due = [...estimate.files]
    .map(([path, { durationMs, basis }]) => ({
      path,
      durationMs,
      isAlone: alone.has(path) || basis === 'stuck',
      learned: record.files.get(path)?.learned,
    }))
    .filter(({ path, learned }) => !tried.has(path) && learned?.tree !== tree)
    .sort((a, b) => Number(a.isAlone) - Number(b.isAlone) || (a.learned?.atMs ?? 0) - (b.learned?.atMs ?? 0));
  const piece: string[] = [];
  let leftMs = pieceMs;
  for (const { path, durationMs, isAlone } of due) {
    leftMs -= durationMs;
    if (piece.length > 0 && (leftMs < 0 || isAlone)) break;
    piece.push(path);
  }
  return piece;
}
