// The top of a run's page: how its latest round ended, and the pull request as it stands.
import { createHash } from 'node:crypto';
import { ownPull } from '../../events/adoption.ts';
import type { Proof } from '../../events/proof.ts';
import type { Round } from '../../events/round-state.ts';
import type { LoggedEvent } from '../../events/run-event.ts';
import { applyToRun, foldRun } from '../../events/run-state.ts';
import type { RunSummary } from '../../events/run-summary.ts';
import { endingView } from './ending.ts';
import { markup, outwardLink, type Content, type Html } from './html.ts';
import { continuedPullView, pullView } from './pull.ts';

/** Most of a log is of these, and they change nothing here. */
const ROUTINE = new Set<LoggedEvent['type']>(['model.replied', 'action.finished', 'message', 'checkpoint']);

/** It folds the log as a worker does, so that the page and the pull request cannot name different patches. */
export class RunOutcome {
  readonly run = foldRun([]);
  #eventCharacters = 0;
  readonly #summary: RunSummary;
  /** The pull request that was closed last, as it was then, with the number of rounds by then. */
  #closed: { view: Content; rounds: number } | undefined;
  /** The last proof that is of a branch of the App's own. It must not be shown under someone else's pull request. */
  #ownProof: Proof | undefined;
  #section: { html: Html; version: string } | undefined;

  /** The caller keeps `summary` current. */
  constructor(summary: RunSummary) {
    this.#summary = summary;
  }

  /** About how many characters it keeps. */
  get size(): number {
    return this.#eventCharacters + (this.#section?.html.source.length ?? 0);
  }

  add(event: LoggedEvent): void {
    const { run } = this;
    if (event.type === 'pull.closed' && (run.pull ?? run.adopted))
      this.#closed = { view: pullView(run, event.merged ? 'merged' : 'closed'), rounds: run.rounds.length };
    if (event.type === 'pull.opened') this.#closed = undefined;
    const kept = withoutConversation(event);
    applyToRun(run, kept);
    if (ownPull(run) ?? (event.type === 'commit.pushed' && !run.pull)) this.#ownProof = run.proof;
    this.#eventCharacters += JSON.stringify(kept).length;
    if (!ROUTINE.has(event.type)) this.#section = undefined;
  }

  /** `version` changes with the content, so that a live page is sent a large diff only once. */
  section(): { html: Html; version: string } {
    if (this.#section) return this.#section;
    const content = markup`${this.#content()}`;
    const version = createHash('sha256').update(content.source).digest('hex').slice(0, 16);
    const html = markup`<section id="outcome" aria-label="Outcome" data-version="${version}">${content}</section>`;
    return (this.#section = { html, version });
  }

  #content(): Content {
    const { run } = this;
    const { queued, isEndingOfHead, ending } = this.#summary;
    const rounds = run.rounds.filter(({ outcome }) => outcome?.kind !== 'passed-over');
    const last = rounds.at(-1);
    if (this.#closed && (last?.number ?? 0) <= this.#closed.rounds) return this.#closed.view;

    const isOutlasted = ({ outcome }: Round): boolean => outcome?.kind === 'verified' && !isEndingOfHead;
    const ended = rounds.findLast((round) => !isOutlasted(round));
    const isCurrent = ended?.series === run.closedPulls.length && queued.length === 0;
    const earlier = run.closedPulls.map(
      ({ number, url, merged }) =>
        markup`<p class="muted">An earlier pull request, ${outwardLink(url, `#${number}`)}, was ${merged ? 'merged' : 'closed'}.</p>`,
    );
    return [isCurrent && endingView(run, ended, ending === 'cancelled'), this.#pulls(last), earlier];
  }

  #pulls(last: Round | undefined): Content {
    const { run } = this;
    const fate = this.#summary.adopted?.fate;
    if (ownPull(run)) {
      const hasVerifiedContinued = last?.isVerification && last.proof && last.on === run.adopted?.number;
      return [hasVerifiedContinued && continuedPullView(run, fate), pullView(run)];
    }
    return run.proof && run.proof === this.#ownProof ? continuedPullView(run, fate) : pullView(run, fate);
  }
}

/** A folded run keeps its events, and many runs are kept in memory, so it gets none of the long texts. */
function withoutConversation(event: LoggedEvent): LoggedEvent {
  switch (event.type) {
    case 'model.replied':
      return { ...event, reply: { ...event.reply, text: '', reasoning: '', calls: [] } };
    case 'action.finished':
      return { ...event, output: '', image: undefined };
    case 'message':
      return { ...event, text: '', image: undefined, guides: undefined };
    case 'conversation.started':
      return { ...event, guides: undefined };
    case 'references.read':
      return { ...event, references: [] };
    default:
      return event;
  }
}
