// Finds what the brief says about the code. None of it may fail a round or hold it up for long.
import { factsOrNone } from '../agent/find-name.ts';
import { readGuides } from '../agent/guides.ts';
import { MAP_CHARACTERS, type Bearings, type Place } from '../agent/prompts/bearings.ts';
import { visibleText } from '../agent/untrusted.ts';
import { decodeText } from '../config/decode-text.ts';
import { messageOf } from '../config/errors.ts';
import type { Journal } from '../events/journal.ts';
import { notesOf } from '../events/request.ts';
import { openCodeIndex, type CodeIndex, type IssueText } from '../locate/code-index.ts';
import { head, oneLine, paragraphs } from '../report/text.ts';
import type { Environment } from '../workspace/environment.ts';
import type { RunContext } from './context.ts';
import type { Ground } from './forge.ts';
import { startOf } from './judge.ts';

/** Once the environment is ready. Whoever has just waited for setup will not notice the longer one. */
const WAIT_MS = { warm: 3000, cold: 20_000 };
const MOST_PLACES = 8;
const PLACES_FOR_REQUESTS = 4;
const OUTLINED_PLACES = 3;

/** Indexes beside the environment's preparation. If the brief cannot wait, it goes on for the next round's sake. */
export function startIndexing({ journal, resources, signal }: RunContext, ground: Ground): void {
  if (journal.round.preparation) return;
  const ended = new AbortController();
  const unsubscribe = journal.subscribe(({ type }) => type === 'round.ended' && ended.abort());
  const source = { repository: ground.repository, commit: ground.head ?? ground.base.commit };
  const prepare = async (): Promise<void> =>
    openCodeIndex({ ...source, dataDir: resources.dataDir }).prepare({
      signal: AbortSignal.any([signal, ended.signal]),
    });
  // The brief's own request meets the same fault, and reports it.
  void prepare()
    .catch(() => undefined)
    .finally(unsubscribe);
}

export async function takeBearings(
  context: RunContext,
  environment: Pick<Environment, 'repository' | 'recipe' | 'warm'>,
  waitMs = environment.warm ? WAIT_MS.warm : WAIT_MS.cold,
): Promise<Bearings> {
  const { journal, signal, onProgress } = context;
  const { repository, recipe } = environment;
  const deadline = AbortSignal.timeout(waitMs);
  const ranking = await rank(context, environment, AbortSignal.any([signal, deadline])).catch(
    (error: unknown) => {
      signal.throwIfAborted();
      const why = deadline.aborted ? `the index was not ready after ${waitMs / 1000} s` : messageOf(error);
      return void onProgress(`The brief has no ranking: ${oneLine(why, 300)}`);
    },
  );
  // Never the pull request's: a patch cannot rewrite the rules that it is held to.
  const base = journal.round.preparation?.base.commit;
  const focus = [
    `${recipe.directory}/`,
    ...(ranking?.places ?? []).slice(0, OUTLINED_PLACES).map(({ path }) => path),
  ];
  return { ranking, guides: base ? await readGuides(repository, base, focus) : [] };
}

async function rank(
  { journal, resources }: RunContext,
  { repository }: Pick<Environment, 'repository'>,
  signal: AbortSignal,
): Promise<Bearings['ranking']> {
  const { commit } = startOf(journal.round);
  const index = openCodeIndex({ repository, commit, dataDir: resources.dataDir });
  const ranked = await rankAll(index, journal, signal);
  const focus = ranked.slice(0, OUTLINED_PLACES).map(({ path }) => path);
  const withOutline = async (place: Place): Promise<Place> => {
    if (!focus.includes(place.path)) return place;
    const bytes = await repository.readFile(commit, place.path);
    const facts = bytes && (await factsOrNone(place.path, decodeText(bytes), signal).catch(() => undefined));
    return { ...place, outline: facts?.outline ?? [] };
  };
  const [map, ...places] = await Promise.all([
    index.map({ maxChars: MAP_CHARACTERS, focus, signal }),
    ...ranked.map(withOutline),
  ]);
  return { map, places };
}

/** What this round's requests point at comes before what the issue does. */
async function rankAll(index: CodeIndex, { run, round }: Journal, signal: AbortSignal): Promise<Place[]> {
  const asked = round.requests.flatMap((request) => [
    ...(request.kind === 'ci-failure' ? [request.check.log] : []),
    ...notesOf(request).map(({ body, inline }) => paragraphs(inline?.path, visibleText(body))),
  ]);
  const queries: [IssueText, number][] = [];
  // Before there is a pull request, a note only adds to the issue.
  const [requests, additions] = run.pull ? [asked, []] : [[], asked];
  if (requests.some(Boolean))
    queries.push([{ title: '', body: paragraphs(...requests) }, PLACES_FOR_REQUESTS]);
  if (run.issue) {
    const { title, body, discussion } = run.issue;
    const comments = discussion.slice(-5).map((comment) => visibleText(head(comment.body, 4000)));
    queries.push([{ title, body: paragraphs(visibleText(body), ...comments, ...additions) }, MOST_PLACES]);
  }
  const rankings = await Promise.all(queries.map(([text, limit]) => index.rank(text, { limit, signal })));
  const files = rankings.flat().filter(({ score }) => score > 0);
  return files
    .filter(({ path }, at) => files.findIndex((file) => file.path === path) === at)
    .slice(0, MOST_PLACES);
}
