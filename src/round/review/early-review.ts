// Runs the test designer beside the programmer, and the critic beside the suite. This is only a head start: the roles
// are the review's own, and the review does whatever the log still lacks, so a fault here costs nothing but time.
import { setTimeout as sleep } from 'node:timers/promises';
import { paidShare } from '../../agent/budget.ts';
import { deferred, unlessAborted } from '../../base/deferred.ts';
import { messageOf } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import { hasEndedEarly } from '../../events/early-work.ts';
import type { Postponed } from '../../events/outcome.ts';
import { unreadRequests } from '../../events/request-order.ts';
import { lastSubmission } from '../../events/round-state.ts';
import { canBeShownByTest } from '../../git/path-kinds.ts';
import type { Patch } from '../../git/repository.ts';
import { ROLE_NAMES } from '../../render/phrases.ts';
import type { SuiteKind } from '../../verify/request.ts';
import { makesCandidates } from '../candidates/attempts.ts';
import { contextOfRole, contextWith, type EarlyRoles, type RoundContext } from '../context.ts';
import { isLastChance } from '../faults.ts';
import { criticize } from './critic.ts';
import { designTests } from './designer.ts';
import { criticsBasis, designersBasis } from './early-basis.ts';
import { deservesReview, isProductCode, isSmallFollowUp, lacksDesign, wantsReading } from './extent.ts';
import { tryDesignersTests } from './review.ts';

type EarlyRole = 'designer' | 'critic';

/** The programmer may need the whole budget, so early work waits for the review once it has used these shares. */
const MOST_SHARE = { ofRound: 0.5, ofOtherRoles: 0.25 };
/** Under a lower limit, the designer's steps alone could leave the programmer short. */
const LEAST_STEP_LIMIT = 40;
/** How long the designer waits to learn what the suite reports. Nearly all slower suites name their tests. */
const BASE_RUN_WAIT_MS = 5000;
const LEFT_TO_THE_REVIEW: Postponed = { kind: 'postponed', reason: 'The programmer may need the budget.' };

interface Task {
  basis: string;
  stopping: AbortController;
  /** Never rejects. */
  done: Promise<void>;
}

export class EarlyReview implements EarlyRoles {
  readonly #context: RoundContext;
  /** A task stays here when it is done, so that one which failed is not tried again at every edit. */
  readonly #tasks: Partial<Record<EarlyRole, Task>> = {};
  /** Settles once the designer has been started for the latest patch, or has been found not to be wanted. */
  #deciding: Promise<void> = Promise.resolve();
  #suite: Promise<SuiteKind | undefined> | undefined;

  constructor(context: RoundContext) {
    this.#context = context;
  }

  noteBaseRun(run: Promise<SuiteKind | undefined>): void {
    this.#suite = Promise.race([run, sleep(BASE_RUN_WAIT_MS, { isPerTest: true }, { ref: false })]);
  }

  awaitsFirstEdit(): boolean {
    const { reviewFrom = 'edit' } = this.#context.resources;
    return reviewFrom === 'edit' && this.#mayStartDesigner();
  }

  /** A new file may be only a script that reproduces the issue, and a question often follows that. */
  noteEdits(patch: Patch): void {
    if (patch.changes.some(({ path, before }) => before && isProductCode(path))) this.#design(patch);
  }

  noteSubmission(patch: Patch): void {
    const isTestable = patch.changes.some(({ path }) => canBeShownByTest(path));
    // The next candidate would need the model while the designer still has it.
    const isInTheWay = this.#context.resources.reviewFrom === 'submit' && makesCandidates(this.#context);
    if (isTestable && !isInTheWay && this.#mayStartDesigner()) this.#design(patch);
  }

  async noteSlowRun(patch: Patch, suite: SuiteKind): Promise<void> {
    this.#suite = Promise.resolve(suite);
    this.noteSubmission(patch);
    const context = this.#context;
    const { journal } = context;
    const isRead = deservesReview(journal) && wantsReading(journal) && !makesCandidates(context);
    if (!isRead || this.#tasks.critic || !this.#mayStart()) return;
    const tried = deferred();
    this.#start('critic', '', (own) => this.#read(own, suite, tried.resolve).finally(tried.resolve));
    // Where runs go one at a time, the critic can read beside the suite only if the designer's tests go first.
    const isSerial = context.prepared?.environment.runSlots.sandboxes === 1;
    if (isSerial && (hasEndedEarly(journal.round, 'designer') || !lacksDesign(journal))) await tried.promise;
  }

  async noteReturn(): Promise<void> {
    await (this.#context.resources.reviewFrom === 'submit' ? this.stop() : this.#stop('critic'));
  }

  async settle(wanted: Record<EarlyRole, boolean>): Promise<void> {
    const { journal } = this.#context;
    const { early } = journal.round;
    await this.#deciding;
    const keepsDesign = wanted.designer && early.designer?.basis === designersBasis(journal);
    const isDesignDone = !wanted.designer || (keepsDesign && hasEndedEarly(journal.round, 'designer'));
    await this.#decide('designer', keepsDesign);
    await this.#decide(
      'critic',
      wanted.critic && isDesignDone && early.critic?.basis === criticsBasis(journal),
    );
    await Promise.all(Object.values(this.#tasks).map(({ done }) => done));
    await this.stop();
  }

  async stop(): Promise<void> {
    await this.#deciding;
    await Promise.all([this.#stop('critic'), this.#stop('designer')]);
  }

  #mayStart(): boolean {
    const context = this.#context;
    const { journal, repoState, resources } = context;
    const { run, round } = journal;
    const isAllowed = repoState.config.review && resources.reviewFrom !== 'verdict' && !round.isReproducing;
    return isAllowed && !isLastChance(context) && unreadRequests(run, round).length === 0 && hasRoom(context);
  }

  #mayStartDesigner(): boolean {
    const { journal } = this.#context;
    if (!this.#mayStart() || !lacksDesign(journal)) return false;
    const basis = designersBasis(journal);
    const isDone = journal.round.early.designer?.basis === basis && hasEndedEarly(journal.round, 'designer');
    return !isDone && this.#tasks.designer?.basis !== basis;
  }

  /** Starts the designer, in place of one that has not heard a maintainer's latest words. */
  #design(patch: Patch): void {
    const context = this.#context;
    const decide = async (): Promise<void> => {
      if ((await isSmallFollowUp(context, patch)) || !this.#mayStartDesigner()) return;
      await this.#stop('designer');
      const basis = designersBasis(context.journal);
      this.#start('designer', basis, async (own) => {
        if (!(await unlessAborted(this.#namesFailingTests(), own.signal)))
          return void delete this.#tasks.designer;
        await begin(own, 'designer', basis);
        await designTests(own);
      });
    };
    this.#deciding = this.#deciding.then(decide).catch((error: unknown) => this.#complain('designer', error));
  }

  /** A suite that gives only an exit code gets no independent tests. */
  async #namesFailingTests(): Promise<boolean> {
    const suite = await this.#suite;
    const submissions = this.#context.journal.run.rounds.flatMap(({ submissions }) => submissions);
    return suite?.isPerTest ?? submissions.some(({ verification }) => verification?.evidence === 'per-test');
  }

  /** The critic sees the results of the designer's tests, so it waits for those. */
  async #read(context: RoundContext, { isPerTest }: SuiteKind, onTried: () => void): Promise<void> {
    const { journal, signal } = context;
    const { round } = journal;
    const isSmall = await isSmallFollowUp(context);
    const isDesigned = isPerTest && !isSmall && lastSubmission(round).files.some(canBeShownByTest);
    await this.#deciding;
    if (isDesigned && lacksDesign(journal)) {
      await unlessAborted(this.#tasks.designer?.done ?? Promise.resolve(), signal);
      const isCurrent = round.early.designer?.basis === designersBasis(journal);
      if (!isCurrent || !hasEndedEarly(round, 'designer')) return;
    } else await this.#decide('designer', false);

    if (lastSubmission(round).verification) return;
    await begin(context, 'critic', criticsBasis(journal));
    // The tests are not run once a reading has begun, so after a fault here both are left to the review.
    const isTried = await tryDesignersTests(contextOfRole(context, 'critic'));
    onTried();
    if (isTried && round.early.critic && this.#mayStart()) await criticize(context, isSmall);
  }

  #start(role: EarlyRole, basis: string, work: (context: RoundContext) => Promise<void>): void {
    const context = this.#context;
    const { journal, gate } = context;
    const stopping = new AbortController();
    const signal = AbortSignal.any([context.signal, stopping.signal]);
    const beforeReply = async (): Promise<Postponed | undefined> =>
      journal.round.early[role] && !hasRoom(context) ? LEFT_TO_THE_REVIEW : gate?.beforeReply();
    const own = contextWith(context, {
      signal,
      gate: { beforeRound: () => Promise.resolve(undefined), beforeReply },
    });
    const done = work(own).catch((error: unknown) => {
      if (!signal.aborted) this.#complain(role, error);
    });
    this.#tasks[role] = { basis, stopping, done };
  }

  async #stop(role: EarlyRole): Promise<void> {
    const task = this.#tasks[role];
    task?.stopping.abort();
    await task?.done;
    if (this.#tasks[role] === task) delete this.#tasks[role];
  }

  async #decide(role: EarlyRole, isKept: boolean): Promise<void> {
    const { journal } = this.#context;
    if (!isKept) await this.#stop(role);
    if (journal.round.early[role]) await journal.append({ type: 'early.ended', role, isKept });
  }

  #complain(role: EarlyRole, error: unknown): void {
    this.#context.onProgress(
      `The ${ROLE_NAMES[role]} could not work early: ${oneLine(messageOf(error), 300)}`,
    );
  }
}

/** Takes up the role's early work if it has this basis, and otherwise starts afresh. */
async function begin({ journal, signal }: RoundContext, role: EarlyRole, basis: string): Promise<void> {
  signal.throwIfAborted();
  const earlier = journal.round.early[role];
  if (earlier?.basis === basis) return;
  if (earlier) await journal.append({ type: 'early.ended', role, isKept: false });
  await journal.append({ type: 'early.started', role, basis });
}

function hasRoom({ journal: { round }, repoState }: RoundContext): boolean {
  const { limits } = repoState.config;
  const ofOtherRoles = round.events.filter(({ by }) => by);
  return (
    limits.steps >= LEAST_STEP_LIMIT &&
    paidShare(round.events, limits) < MOST_SHARE.ofRound &&
    paidShare(ofOtherRoles, limits) < MOST_SHARE.ofOtherRoles
  );
}
