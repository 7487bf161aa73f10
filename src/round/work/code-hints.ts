// Finds what the brief says about the code. None of it may fail a round or hold it up for long.
import { setTimeout as sleep } from 'node:timers/promises';
import { lineWindow } from '../../agent/files/line-window.ts';
import { fileLines } from '../../agent/files/text-file.ts';
import {
  describePlaces,
  MAP_CHARACTERS,
  type CodeHints,
  type RankedPlace,
} from '../../agent/prompts/code-hints.ts';
import { readGuides } from '../../agent/prompts/guides.ts';
import { visibleText } from '../../agent/prompts/untrusted.ts';
import { fitGuides, fitRanking } from '../../agent/small-window.ts';
import { decodeText } from '../../base/decode-text.ts';
import { messageOf } from '../../base/errors.ts';
import { clip, head, oneLine, paragraphs } from '../../base/text.ts';
import type { Recipe } from '../../environment/recipe.ts';
import { hasUntrustedHead } from '../../events/adoption.ts';
import type { Journal } from '../../events/journal.ts';
import { notesOf } from '../../events/request.ts';
import { eventsOf } from '../../events/run-event.ts';
import { isFollowUpPatch } from '../../events/run-state.ts';
import { isNamedLikeTests } from '../../git/path-kinds.ts';
import { openCodeIndex, type CodeIndex, type IssueText, type RankedFile } from '../../locate/code-index.ts';
import { wasIndexedBefore } from '../../locate/index/cache-directory.ts';
import type { Model } from '../../model/model.ts';
import { foldersAbove } from '../../worktree/work-tree.ts';
import type { RoundContext } from '../context.ts';
import { referenceTexts } from '../references.ts';
import { rulesCommitOf } from '../repository-rules.ts';

/**
 * How long the brief waits for the ranking. Whoever has just waited for setup will not notice a longer wait. Of a
 * repository that was seen before, only the changed files are parsed, which takes long only on a busy machine.
 */
const WAIT_MS = { warm: 10_000, cold: 30_000, seenBefore: 120_000 };
const LATEST_STEP = 5;
const MOST_PLACES = 7;
const PLACES_FOR_REQUESTS = 3;
/** The first places keep their rank, and their folders are in the map and are searched for rules. */
const LEADING_PLACES = 3;
/** Tests rank low, as they are seldom at fault. But the best of them shows where the new test belongs. */
const SEARCHED_FOR_TESTS = 100;
const TEST_PLACES = 2;
/** A file or a symbol leads clearly when the next has at most this share of its score. */
const CLEAR_LEAD = 0.8;
const SOURCE_LINES = 60;
const SOURCE_CHARACTERS = 3000;

/** Indexes beside the environment's preparation. If the brief cannot wait, it goes on for the next round's sake. */
export function startIndexing(context: RoundContext): void {
  const { journal, signal } = context;
  const ended = new AbortController();
  const unsubscribe = journal.subscribe(({ type }) => type === 'round.ended' && ended.abort());
  const prepare = async (): Promise<void> =>
    indexOf(context).prepare({ signal: AbortSignal.any([signal, ended.signal]) });
  // The brief's own request meets the same fault, and reports it.
  void prepare()
    .catch(() => undefined)
    .finally(unsubscribe);
}

function indexOf(context: RoundContext): CodeIndex {
  const { openCodeIndex: open = openCodeIndex, dataDir } = context.resources;
  const { repository } = context.repoState;
  const isUntrusted = hasUntrustedHead(context.journal.run);
  return open({ repository, commit: startCommitOf(context), dataDir, isUntrusted });
}

/** The commit that the round starts from, or that it will start from once it is prepared. */
export function startCommitOf({ journal, repoState }: RoundContext): string {
  return journal.round.start?.commit ?? repoState.head ?? repoState.base.commit;
}

/** Finds the hints about the code for one conversation. A ranking that misses the brief follows it, if it is not too late. */
export class CodeHintFinder {
  /** The model that the hints are for. A small window gets fewer. */
  readonly #reader: Pick<Model, 'contextTokens'>;
  readonly #context: RoundContext;
  readonly #stopping = new AbortController();
  #late: CodeHints['ranking'];

  constructor(context: RoundContext, reader = context.resources.model) {
    this.#reader = { contextTokens: reader?.contextTokens };
    this.#context = context;
  }

  async findHints(recipe: Recipe): Promise<CodeHints> {
    const { repoState } = this.#context;
    const ranking = await this.rankWithin(await briefsWaitMs(this.#context));
    const first = (ranking?.places ?? []).slice(0, LEADING_PLACES).map(({ path }) => path);
    const guides = await readGuides(repoState.repository, rulesCommitOf(this.#context), [
      `${recipe.directory}/`,
      ...first,
    ]);
    return { ranking, guides: fitGuides(guides, this.#reader) };
  }

  async rankWithin(waitMs: number): Promise<CodeHints['ranking']> {
    const { signal, onProgress } = this.#context;
    const ranking = rank(this.#context, AbortSignal.any([signal, this.#stopping.signal])).then((whole) =>
      fitRanking(whole, this.#reader),
    );
    const first = await Promise.race([
      ranking.catch(messageOf),
      sleep(waitMs, `the index was not ready after ${waitMs / 1000} s`, { ref: false }),
    ]);
    signal.throwIfAborted();
    if (typeof first !== 'string') return first;
    onProgress(`The brief has no ranking: ${oneLine(first, 300)}`);
    ranking.then((late) => (this.#late = late)).catch(() => undefined);
    return undefined;
  }

  /** Gives a ranking that missed the brief, but only in the first steps. Later on the model has found its own way. */
  async tellLateRanking(): Promise<void> {
    const { journal } = this.#context;
    const ranking = this.#late;
    this.#late = undefined;
    if (!ranking || eventsOf(journal.run.conversation, 'model.replied').length > LATEST_STEP) return;
    const text = describePlaces({ ranking });
    if (text) await journal.append({ type: 'message', text });
  }

  stop(): void {
    this.#stopping.abort();
  }
}

async function briefsWaitMs({ journal, repoState, resources, prepared }: RoundContext): Promise<number> {
  const startedMs = Date.parse(journal.round.events[0]?.at ?? '');
  if (await wasIndexedBefore(resources.dataDir, repoState.repository.key, startedMs))
    return WAIT_MS.seenBefore;
  return prepared?.environment.warm === false ? WAIT_MS.cold : WAIT_MS.warm;
}

async function rank(context: RoundContext, signal: AbortSignal): Promise<CodeHints['ranking']> {
  const { journal, repoState } = context;
  const { repository } = repoState;
  const commit = startCommitOf(context);
  const index = indexOf(context);
  const ranked = await rankAll(index, journal, signal);
  const focus = ranked.slice(0, LEADING_PLACES).map(({ path }) => path);
  const [map, source] = await Promise.all([
    index.map({ maxChars: MAP_CHARACTERS, focus, signal }),
    likeliestSource(ranked, (path) => repository.readFile(commit, path)),
  ]);
  const places = ranked.map((place, at): RankedPlace => (at === 0 ? { ...place, source } : place));
  return { map: linesLeadingTo(focus, map), places };
}

/** In a short map the folders that happen to fit are the smallest, so only those above the given paths are kept. */
function linesLeadingTo(paths: readonly string[], map: string): string {
  const folders = ['./', ...paths.flatMap(foldersAbove)];
  const lines = map.split('\n').filter((line) => folders.some((folder) => line.startsWith(`${folder}:`)));
  return lines.join('\n');
}

/** The source of the best function, if it is short and likely enough to save the model its first look. */
async function likeliestSource(
  [first, second]: readonly RankedFile[],
  read: (path: string) => Promise<Buffer | undefined>,
): Promise<string | undefined> {
  const [symbol, nextSymbol] = first?.symbols ?? [];
  if (!first || !symbol || !leadsClearly(first, second) || !leadsClearly(symbol, nextSymbol))
    return undefined;
  const { kind, startLine, endLine } = symbol;
  if ((kind !== 'function' && kind !== 'method') || endLine - startLine >= SOURCE_LINES) return undefined;
  const bytes = await read(first.path);
  if (!bytes) return undefined;
  const { text, last } = lineWindow(fileLines(decodeText(bytes)), startLine, endLine, SOURCE_CHARACTERS);
  return last === endLine ? text : undefined;
}

function leadsClearly(best: { score: number }, next: { score: number } | undefined): boolean {
  return !next || next.score <= best.score * CLEAR_LEAD;
}

/** What this round's requests point at comes before what the issue does. */
async function rankAll(
  index: CodeIndex,
  { run, round }: Journal,
  signal: AbortSignal,
): Promise<RankedFile[]> {
  const asked = round.requests.flatMap((request) => [
    ...(request.kind === 'ci-failure' ? [request.check.log] : []),
    ...notesOf(request).map(({ body, inline }) => paragraphs(inline?.path, visibleText(body))),
  ]);
  const queries: [IssueText, number][] = [];
  // Before there is a pull request, a note only adds to the issue.
  const requests = isFollowUpPatch(run) ? asked : [];
  const additions = isFollowUpPatch(run) ? [] : asked;
  if (requests.some(Boolean))
    queries.push([{ title: '', body: paragraphs(...requests) }, PLACES_FOR_REQUESTS]);
  if (run.issue) {
    const { title, body, discussion } = run.issue;
    const comments = discussion.slice(-5).map((comment) => visibleText(head(comment.body, 4000)));
    const linked = referenceTexts(run)
      .slice(0, 5)
      .map((text) => clip(text, 4000));
    queries.push([
      { title, body: paragraphs(visibleText(body), ...comments, ...linked, ...additions) },
      SEARCHED_FOR_TESTS,
    ]);
  }
  const rankings = await Promise.all(queries.map(([text, limit]) => index.rank(text, { limit, signal })));
  const files = rankings.flat().filter(({ score }) => score > 0);
  const distinct = files.filter(({ path }, at) => files.findIndex((file) => file.path === path) === at);
  const first = distinct.slice(0, LEADING_PLACES);
  const rest = distinct.slice(LEADING_PLACES);
  const tests = rest.filter(({ path }) => isNamedLikeTests(path)).slice(0, TEST_PLACES);
  const others = rest.filter((file) => !tests.includes(file));
  return [...first, ...others.slice(0, MOST_PLACES - first.length - tests.length), ...tests];
}
