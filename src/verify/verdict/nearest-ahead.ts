// Runs the nearest tests on work that has not been submitted. If the model submits it in a later reply, the
// verification finds this run remembered. Nothing is decided here, and the model is not told the result.
import { within } from '../../base/deferred.ts';
import { SerialQueue } from '../../base/serial-queue.ts';
import { isDocumentation, isNamedLikeTests } from '../../git/path-kinds.ts';
import { treesOf } from '../request.ts';
import type { ChangeToTest } from '../suites/choose-scope.ts';
import { findNearest } from '../suites/neighbours.ts';
import type { RecordedSuite } from '../suites/record/recorded-suite.ts';
import { areWorthRunningFirst } from './reject-early.ts';

export class NearestAhead {
  #latest: { tree: string; outdated: AbortController } | undefined;
  readonly #runs = new SerialQueue();

  /** Takes the place of the run on earlier work. Never throws: a verification meets the same failure. */
  async run(suiteWith: (signal: AbortSignal) => RecordedSuite, change: ChangeToTest): Promise<void> {
    this.cancelUnless(change.patch.tree);
    this.#latest ??= { tree: change.patch.tree, outdated: new AbortController() };
    const signal = AbortSignal.any([this.#latest.outdated.signal, ...(change.signal ? [change.signal] : [])]);
    // The cancelled run must have left its CPU before this one looks for an idle one.
    await this.#runs.run(() => runNearest(suiteWith(signal), change)).catch(() => undefined);
  }

  /** Earlier work may hang, and must not keep a CPU from this tree. */
  cancelUnless(tree: string): void {
    if (this.#latest?.tree === tree) return;
    this.#latest?.outdated.abort();
    this.#latest = undefined;
  }
}

async function runNearest(
  { environment: { repository, runSlots, limits }, whole }: RecordedSuite,
  change: ChangeToTest,
): Promise<void> {
  const { start, patched } = treesOf(change);
  const [base] = whole.known(start);
  if (!base) return;
  const nearest = await findNearest(repository, change.patch, base);
  const paths = change.patch.changes.map(({ path }) => path);
  const hasTest = paths.some((path) => nearest.includes(path));
  const hasFix = paths.some((path) => !isNamedLikeTests(path) && !isDocumentation(path));
  if (!hasTest || !hasFix || !areWorthRunningFirst(nearest, whole, base)) return;
  // The run may be wasted, so it does not start on a busy worker, and gets no more time than a model's command.
  if (!runSlots.hasFreeCpu) return;
  const headStart = whole.startAhead((ahead) =>
    ahead.within(nearest).run({ ...patched, label: 'the work so far' }),
  );
  await within(limits.commandSeconds * 1000, headStart.ended, undefined);
  await headStart.cancel();
}
