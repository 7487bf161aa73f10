import type { Journal } from '../events/journal.ts';
import { eventsOf } from '../events/run-event.ts';

/** Says it once between two replies, though an outage may have the round resumed hundreds of times. */
export async function tellOfNewSandbox(journal: Journal, text: string): Promise<void> {
  const { conversation } = journal.run;
  const since = conversation.slice(conversation.findLastIndex(({ type }) => type === 'model.replied') + 1);
  if (!eventsOf(since, 'message').some((message) => message.text === text))
    await journal.append({ type: 'message', text });
}
