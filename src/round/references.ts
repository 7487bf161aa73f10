// Has the forge read what the issue and the comments point at, and puts that into each role's conversation.
import type { HeldText } from '../agent/actions/view.ts';
import { showIssueImages } from '../agent/images.ts';
import { describeReferences, referencePath } from '../agent/prompts/references.ts';
import type { Journal } from '../events/journal.ts';
import { citingTexts, standingReadings } from '../events/reference-state.ts';
import { eventsOf } from '../events/run-event.ts';
import type { Run } from '../events/run-state.ts';
import type { Model } from '../model/model.ts';
import type { RunContext } from './context.ts';

/** The references of one conversation. All that was read is in the log, so a resumed round fetches nothing again. */
export class ConversationReferences {
  readonly #context: RunContext;
  /** Texts without links leave no event, and need not be parsed again at every step. */
  readonly #examined = new Set<string>();

  constructor(context: RunContext) {
    this.#context = context;
  }

  /** Reads the links of the texts that are new. */
  async read(): Promise<void> {
    const { journal, forge, signal } = this.#context;
    const { run } = journal;
    // A role that works early leaves the fetching to the programmer, so that nothing is fetched twice.
    if (!forge.readReferences || (journal.role && journal.round.early[journal.role])) return;
    const readings = standingReadings(run);
    const all = citingTexts(run);
    const done = new Set([...this.#examined, ...readings.flatMap(({ textIds }) => textIds)]);
    const texts = all.filter(({ id }) => !done.has(id));
    if (texts.length === 0) return;

    const known = {
      names: readings
        .flatMap(({ references }) => references)
        .flatMap(({ name, unread }) => (unread ? [] : name)),
      commentIds: all.map(({ id }) => id),
      numbers: [run.issue, run.pull, run.adopted].flatMap((own) => own?.number ?? []),
    };
    const references = await forge.readReferences({ texts, known, signal });
    const textIds = texts.map(({ id }) => id);
    if (references.length > 0) await journal.append({ type: 'references.read', textIds, references });
    for (const id of textIds) this.#examined.add(id);
  }

  /** Adds what the conversation lacks, so it may be called before every step. */
  async show(model: Model): Promise<void> {
    const { journal } = this.#context;
    const readings = standingReadings(journal.run);
    const shown = eventsOf(journal.conversation, 'message').flatMap(({ readingSeqs }) => readingSeqs ?? []);
    const fresh = readings.filter(({ seq }) => !shown.includes(seq));
    const text = describeReferences(fresh, model);
    if (text) await journal.append({ type: 'message', text, readingSeqs: fresh.map(({ seq }) => seq) });
    const images = readings
      .flatMap(({ references }) => references)
      .flatMap(({ name, citedIn, image }) => (image ? { name: `${name}, in ${citedIn}`, image } : []));
    await showIssueImages(journal, images);
  }
}

/** The whole text of the reference that `view` was given the path of. */
export function referenceAt({ run }: Journal, path: string): HeldText | undefined {
  for (const reading of run.rounds.flatMap(({ events }) => eventsOf(events, 'references.read'))) {
    const text = reading.references.find((_, index) => referencePath(reading, index) === path)?.text;
    if (text) return { text, trust: 'untrusted' };
  }
  return undefined;
}

/** The attached logs and linked texts, for ranking the repository's files. */
export function referenceTexts(run: Run): string[] {
  return standingReadings(run)
    .flatMap(({ references }) => references)
    .flatMap(({ excerpt, text }) => excerpt ?? text ?? []);
}
