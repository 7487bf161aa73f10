import type { Opening } from '../../agent/open-conversation.ts';
import { describePreparation, renderBrief } from '../../agent/prompts/brief.ts';
import { PROGRAMMER_INSTRUCTIONS, SHORT_INSTRUCTIONS } from '../../agent/prompts/instructions.ts';
import * as notices from '../../agent/prompts/notices.ts';
import { REPRODUCER_INSTRUCTIONS } from '../../agent/prompts/reproduce.ts';
import { describeRequests, HOW_TO_ANSWER_MIDWAY, howToPassOver } from '../../agent/prompts/requests.ts';
import { paragraphs } from '../../base/text.ts';
import { detectRecipe } from '../../environment/detect/detect-recipe.ts';
import type { Recipe } from '../../environment/recipe.ts';
import type { Journal } from '../../events/journal.ts';
import { ledgerOf } from '../../events/ledger.ts';
import { unreadRequests } from '../../events/request-order.ts';
import { notesOf } from '../../events/request.ts';
import { programmersEvents } from '../../events/roles.ts';
import { eventsOf } from '../../events/run-event.ts';
import { holdsCandidate } from '../../events/selection.ts';
import { isSmall } from '../../model/model.ts';
import { findProjects, unreachedPlaces } from '../../verify/suites/projects.ts';
import { modelOf, type RoundContext, type RunContext } from '../context.ts';
import type { RepoState } from '../forge.ts';
import { memoryForBrief } from '../memory.ts';
import { skillsForBrief, tellRules } from '../repository-rules.ts';
import { earlierTestForBrief } from '../reproduce/earlier-test.ts';
import type { WorkArea } from '../work-area.ts';
import { needsApproval } from './actions.ts';
import { CodeHintFinder, startCommitOf } from './code-hints.ts';

/** What the harness tells the programmer: the brief at the start, and the news between steps. */
export class Briefing {
  readonly opening: Opening;
  readonly #context: RoundContext;
  readonly #area: WorkArea;
  #hintFinder: CodeHintFinder | undefined;
  #isCorrected = false;

  constructor(context: RoundContext, area: WorkArea) {
    this.#context = context;
    this.#area = area;
    this.opening = {
      role: 'programmer',
      instructions: instructionsFor(context),
      brief: () => this.#brief(),
      resumeNotice: () => resumeNotice(context.journal),
    };
  }

  async tellNews(): Promise<void> {
    const { journal, prepared } = this.#context;
    if (prepared && !this.#isCorrected) {
      await correctBrief(this.#context, prepared.environment.recipe);
      this.#isCorrected = true;
    }
    const hosts = this.#area.takeRefusedHosts();
    if (hosts.length > 0) {
      const allowed = prepared?.environment.hosts ?? [];
      await journal.append({ type: 'network.refused', hosts });
      await journal.append({ type: 'message', text: notices.refusedHosts(hosts, allowed) });
    }
    await this.#hintFinder?.tellLateRanking();
    await tellRules(this.#context, this.#area);
    await tellRequests(this.#context);
  }

  stop(): void {
    this.#hintFinder?.stop();
  }

  async #brief(): ReturnType<Opening['brief']> {
    const context = this.#context;
    const { run, round } = context.journal;
    const { repository, config } = context.repoState;
    const recipe = context.prepared?.environment.recipe ?? (await expectedRecipe(context.repoState));
    const commit = startCommitOf(context);
    const applied = round.backport?.applied;
    this.stop();
    this.#hintFinder = new CodeHintFinder(context, modelOf(context));
    const codeHints = await this.#hintFinder.findHints(recipe);
    const text = renderBrief(run, round, {
      paths: (await repository.listFiles(commit)).map(({ path }) => path),
      recipe,
      limits: config.limits,
      unreached: unreachedPlaces(await findProjects(repository, commit, recipe)),
      needsApproval: needsApproval(context),
      protectedPaths: config.protectedPaths,
      memory: await memoryForBrief(context, codeHints.ranking?.places),
      earlierTest: await earlierTestForBrief(context, commit),
      skills: await skillsForBrief(context, modelOf(context)),
      codeHints,
      mergedDiff: applied && (await repository.diff(applied.from, applied.commit)).text,
    });
    return { text, requestIds: round.requests.map(({ id }) => id), guides: [...codeHints.guides] };
  }
}

function instructionsFor(context: RoundContext): string {
  if (context.journal.round.isReproducing) return REPRODUCER_INSTRUCTIONS;
  return isSmall(modelOf(context)) ? SHORT_INSTRUCTIONS : PROGRAMMER_INSTRUCTIONS;
}

/** The recipe as far as the mirror alone tells it, for a brief that is given before the round is prepared. */
function expectedRecipe({ repository, base, config }: RepoState): Promise<Recipe> {
  return detectRecipe(repository, base.commit, config);
}

/** What has happened to the work since the programmer's last reply. */
function resumeNotice({ run, round }: Journal): string | undefined {
  // The request for a revision has said all that there is to say.
  const latest = run.conversation.findLast(
    ({ type }) => type === 'revision.requested' || type === 'model.replied',
  );
  if (latest?.type === 'revision.requested') return undefined;

  const events = programmersEvents(round);
  const last = events.findLast(({ type }) => type === 'work.moved' || type === 'model.replied');
  if (!last) return notices.CONTINUED;
  if (last.type !== 'work.moved') return notices.RESTORED;
  if (eventsOf(events, 'message').some(({ seq }) => seq > last.seq)) return undefined;
  const { conflicts } = last.start;
  return notices.workMoved(
    last,
    conflicts.length > 0 ? notices.conflictsIn(conflicts) : notices.SUBMIT_AGAIN,
  );
}

/** A brief that was given before the round was prepared may have been wrong about the commands or the network. */
async function correctBrief({ journal, repoState }: RoundContext, recipe: Recipe): Promise<void> {
  const { run, round } = journal;
  const messages = eventsOf(run.conversation, 'message');
  const [prepared] = eventsOf(round.events, 'round.prepared');
  if (!prepared || !messages.some(({ seq }) => seq < prepared.seq)) return;
  if (messages.some(({ tag, seq }) => tag === 'preparation' && seq > prepared.seq)) return;

  const runBefore = { ...run, rounds: run.rounds.slice(0, -1) };
  const expected = describePreparation(runBefore, await expectedRecipe(repoState));
  const news = describePreparation(run, recipe).filter((part) => part && !expected.includes(part));
  if (news.length === 0) return;
  const text = paragraphs('The sandbox is ready. Where this differs from the brief, go by this:', ...news);
  await journal.append({ type: 'message', text, tag: 'preparation' });
}

async function tellRequests({ journal, inbox }: RunContext): Promise<void> {
  await inbox.sync();
  const { run, round } = journal;
  // A comment ends the making of candidates, and goes to the one that is chosen.
  if (holdsCandidate(round)) return;
  const told = new Set(eventsOf(run.conversation, 'message').flatMap(({ requestIds }) => requestIds ?? []));
  const requests = [...round.requests, ...unreadRequests(run, round)].filter(({ id }) => !told.has(id));
  const ledger = requests.length > 0 ? ledgerOf(run, requests) : [];
  const described = describeRequests(requests, ledger);
  if (!described) return;
  const reopened =
    programmersEvents(round).findLast(({ type }) => type === 'round.reopened' || type === 'model.replied')
      ?.type === 'round.reopened';
  const text = paragraphs(
    reopened && notices.ARRIVED_BEFORE_PUBLISHING,
    described,
    requests.flatMap(notesOf).length > 0 && HOW_TO_ANSWER_MIDWAY,
    howToPassOver(requests, ledger),
  );
  await journal.append({ type: 'message', text, requestIds: requests.map(({ id }) => id) });
}
