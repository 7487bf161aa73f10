// The test runs that go on while the programmer works: the base's, and the nearest tests on its latest edits.
import { startOf } from '../../events/round-state.ts';
import { diffBaseOf } from '../../git/merge.ts';
import type { Patch } from '../../git/repository.ts';
import type { RoundContext } from '../context.ts';

export class TestsAhead {
  readonly #context: RoundContext;
  readonly #stopping = new AbortController();
  #base: Promise<unknown> | undefined;
  #testsNearestAhead = false;
  readonly #nearest: Promise<void>[] = [];

  constructor(context: RoundContext) {
    this.#context = context;
  }

  /** The base's tests wait for the model's first step, with which a mere question often ends. */
  startBase(): void {
    const { prepared, early } = this.#context;
    if (this.#base || !prepared) return;
    const run = prepared.verifier.testAhead(this.#commit, this.#signal);
    early?.noteBaseRun(run);
    this.#base = run.then((suite) => (this.#testsNearestAhead = suite?.testsNearestAhead ?? false));
  }

  /** Whether `noteEdits` could start a run. */
  get wantsEdits(): boolean {
    // In a merge, edits are against a checkout with conflicts, on which no test has run.
    return this.#testsNearestAhead && !startOf(this.#context.journal.round).merge;
  }

  /** The programmer's work tree now differs by this patch. */
  noteEdits(patch: Patch): void {
    const verifier = this.#context.prepared?.verifier;
    if (verifier && this.wantsEdits)
      this.#nearest.push(verifier.testNearest({ commit: this.#commit, patch, signal: this.#signal }));
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all([this.#base, ...this.#nearest]);
  }

  get #commit(): string {
    return diffBaseOf(startOf(this.#context.journal.round));
  }

  get #signal(): AbortSignal {
    return AbortSignal.any([this.#context.signal, this.#stopping.signal]);
  }
}
