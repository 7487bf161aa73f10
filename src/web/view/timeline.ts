import { count } from '../../base/text.ts';
import type { Role } from '../../events/review.ts';
import { addUsage, NO_USAGE } from '../../events/round-state.ts';
import type { EventOf } from '../../events/run-event.ts';
import { applyToSummary, emptySummary } from '../../events/run-summary.ts';
import type { ShownEvent } from '../../events/shown-event.ts';
import { ROLE_NAMES } from '../../render/phrases.ts';
import { costOf } from '../../render/spending.ts';
import { elapsed, fold } from './blocks.ts';
import { markup, time, type Content, type Html } from './html.ts';
import { detailOf, discardedPatchView, noteView } from './notes.ts';
import { RunOutcome } from './outcome.ts';
import { publishable, type RedactText } from './publishable.ts';
import { resultLabel, stepView, type ShownStep } from './step.ts';

/** A live page holds an event's detail up to this many characters. A larger one is fetched when it is unfolded. */
const MOST_INLINE = { folded: 500, open: 40_000 };

/** A run's log as a page's entries, built event by event so that a live page costs only what is new. */
export class Timeline {
  readonly summary = emptySummary();
  readonly outcome = new RunOutcome(this.summary);
  /** The size of all the entries, in characters. */
  size = 0;
  /** The entries in order, by the seq of the event that began each. */
  readonly #entries = new Map<number, { html: Html; changedAt: number }>();
  /** The ids of requests that have no entry, such as a push to the base. Their dismissal gets no entry either. */
  readonly #unshownRequests = new Set<string>();
  /** The patches that were submitted in the revision under way. */
  #revised: EventOf<'patch.submitted'>[] | undefined;
  readonly #redact: RedactText;
  readonly #isLive: boolean;
  #round:
    { seq: number; at: string; activeMsBefore: number; steps: number; usage: typeof NO_USAGE } | undefined;
  /** Each role's latest step. Roles may work at once. */
  readonly #steps = new Map<Role | undefined, ShownStep>();
  #isSettingUp = false;

  constructor({ redact, isLive }: { redact: RedactText; isLive: boolean }) {
    this.#redact = redact;
    this.#isLive = isLive;
  }

  add(logged: ShownEvent): void {
    const event = publishable(logged, this.#redact);
    applyToSummary(this.summary, event);
    if (event.type === 'conversation.started') this.#isSettingUp = event.role === 'setup';
    if (event.type !== 'unknown') this.outcome.add(event);
    this.#followRevision(event);
    if (event.type === 'model.replied') this.#showStep(event.by, false);
    if (event.type === 'round.concluded') for (const role of this.#steps.keys()) this.#showStep(role, false);
    if (event.type === 'early.ended' && !event.isKept) this.#showStep(event.role, false);

    if (event.type === 'round.started') {
      this.#round = {
        seq: event.seq,
        at: event.at,
        activeMsBefore: this.summary.activeMs,
        steps: 0,
        usage: NO_USAGE,
      };
    } else if (event.type === 'model.replied') {
      this.#beginStep(event);
    } else if (event.type === 'action.finished') {
      this.#finishAction(event);
    } else if (
      event.type !== 'request.dismissed' ||
      !event.requestIds.every((id) => this.#unshownRequests.has(id))
    ) {
      const note = noteView(event, (label, isOpen) => this.#foldDetail(event, label, isOpen));
      if (note) this.#put(event.seq, 'note', note);
      else if (event.type === 'request.received') this.#unshownRequests.add(event.request.id);
    }
    this.#showRound();
    if (event.type !== 'round.ended') return;
    this.#round = undefined;
    this.#steps.clear();
  }

  /** The entries that are new or have changed since that event. */
  entriesAfter(seq: number): Html[] {
    return [...this.#entries.values()].filter(({ changedAt }) => changedAt > seq).map(({ html }) => html);
  }

  #followRevision(event: ShownEvent): void {
    if (event.type === 'revision.requested') this.#revised = [];
    if (event.type === 'patch.submitted') this.#revised?.push(event);
    if (event.type !== 'revision.ended') return;
    for (const patch of event.dropped === undefined ? [] : (this.#revised ?? []))
      this.#put(
        patch.seq,
        'note',
        discardedPatchView(patch, (label) => this.#foldDetail(patch, label)),
      );
    this.#revised = undefined;
  }

  #beginStep(event: EventOf<'model.replied'>): void {
    if (this.#round) {
      this.#round.steps += 1;
      this.#round.usage = addUsage(this.#round.usage, event.reply.usage);
    }
    const role = event.role ? ROLE_NAMES[event.role] : this.#isSettingUp ? 'setup' : 'programmer';
    this.#steps.set(event.by, { number: this.#round?.steps ?? this.summary.steps, role, event, results: [] });
    this.#showStep(event.by, true);
  }

  #finishAction(event: EventOf<'action.finished'>): void {
    const result = this.#foldDetail(event, resultLabel(event));
    const step = this.#steps.get(event.by);
    const index =
      step?.event.reply.calls.findIndex(({ id }, at) => id === event.callId && !step.results[at]) ?? -1;
    // A result with no step stands alone. Its reply may have been one that this version cannot read.
    if (!step || index < 0) return this.#put(event.seq, 'note', result);
    step.results[index] = result;
    this.#showStep(event.by, true);
  }

  #showStep(role: Role | undefined, isUnderWay: boolean): void {
    const step = this.#steps.get(role);
    if (step && (isUnderWay || step.event.reply.calls.some((_, index) => !step.results[index])))
      this.#put(step.event.seq, 'step', stepView(step, isUnderWay && this.#isLive));
  }

  #showRound(): void {
    if (!this.#round) return;
    const { seq, at, activeMsBefore, steps, usage } = this.#round;
    const spent = [count(steps, 'step'), costOf(usage), elapsed(this.summary.activeMs - activeMsBefore)];
    this.#put(
      seq,
      'round',
      markup`<h2>Round ${this.summary.rounds}</h2><span class="muted">${time(at)} · ${spent.join(' · ')}</span>`,
    );
  }

  #foldDetail(event: ShownEvent, label: Content, isOpen = false): Html {
    const detail = detailOf(event) ?? markup``;
    if (!this.#isLive || detail.source.length <= MOST_INLINE[isOpen ? 'open' : 'folded'])
      return fold(label, detail, isOpen);
    return fold(label, markup`<pre data-event="${event.seq}">Loading…</pre>`);
  }

  #put(seq: number, kind: string, content: Content): void {
    const html = markup`<li id="e${seq}" class="${kind}" tabindex="-1">${content}</li>`;
    this.size += html.source.length - (this.#entries.get(seq)?.html.source.length ?? 0);
    this.#entries.set(seq, { html, changedAt: this.summary.seq });
  }
}
