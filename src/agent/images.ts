// Which images of a conversation go to the model. Each decision is an event, so a resumed run sends the same request.
import { oneLine } from '../base/text.ts';
import { SIZE_LIMITS } from '../config/size-limits.ts';
import { bytesOf, type Image, type NamedImage } from '../events/image.ts';
import type { Journal } from '../events/journal.ts';
import type { Stop } from '../events/outcome.ts';
import type { Round } from '../events/round-state.ts';
import { eventsOf, type EventOf, type LoggedEvent } from '../events/run-event.ts';
import { imageTokens } from '../model/images.ts';
import type { Message, Model, ModelResult } from '../model/model.ts';
import { failed, type ActionResult } from './action.ts';
import { imageEventsOf, messagesOf, type ImageEvent } from './conversation.ts';
import { issueImageCaption, NO_MORE_IMAGES } from './prompts/images.ts';
import { withoutWrappers } from './prompts/untrusted.ts';

/** Compaction cannot shorten an image, so images get only this share of the window. */
const WINDOW_SHARE = 1 / 3;

type Withheld = Omit<EventOf<'images.withheld'>, 'seq' | 'at'>;

/** Adds those of the issue's images that the conversation lacks, so it may be called again after an interruption. */
export async function showIssueImages(journal: Journal, images: readonly NamedImage[]): Promise<void> {
  for (const named of images) {
    const messages = eventsOf(journal.conversation, 'message');
    if (messages.some(({ image }) => image?.data === named.image.data)) continue;
    await journal.append({ type: 'message', text: issueImageCaption(named), image: named.image });
  }
}

/** Fails an action whose image would take the round over its limit, which bounds the size of the log. */
export function withinImageLimit(result: ActionResult, round: Round): ActionResult {
  if (!result.image) return result;
  const earlier = eventsOf(round.events, 'action.finished').flatMap(({ image }) => image ?? []);
  return bytesOf([...earlier, result.image]) > SIZE_LIMITS.roundImagesBytes ? failed(NO_MORE_IMAGES) : result;
}

/** Withholds the images that the next request cannot hold. */
export async function fitImages(journal: Journal, model: Model): Promise<void> {
  const withhold = async (cause: Withheld['cause'], events: readonly ImageEvent[]): Promise<void> => {
    if (events.length > 0) await journal.append({ type: 'images.withheld', cause, seqs: seqsOf(events) });
  };
  const { conversation } = journal;
  const events = imageEventsOf(conversation);
  if (model.seesImages === false) return withhold('no-vision', events);

  // The task's own images come first, and then those that the model has just asked for.
  const old = events.filter((event) => event.type === 'action.finished' && isSeen(event, conversation));
  const kept: Image[] = [];
  const leftOver: ImageEvent[] = [];
  for (const event of events.filter((each) => !old.includes(each))) {
    if (fits([...kept, event.image], model)) kept.push(event.image);
    else leftOver.push(event);
  }
  await withhold('no-room', leftOver);
  // The old ones go all at once, since every change to the history costs the prompt cache.
  if (!fits([...kept, ...old.map(({ image }) => image)], model)) await withhold('replaced', old);
}

function fits(images: readonly Image[], { contextTokens = Infinity }: Model): boolean {
  return (
    images.length <= SIZE_LIMITS.requestImages &&
    bytesOf(images) <= SIZE_LIMITS.requestImagesBytes &&
    imageTokens(images) <= contextTokens * WINDOW_SHARE
  );
}

/**
 * Asks the model, and asks again with fewer images if the server refuses. Servers share no code or wording for a
 * model without vision, a damaged file or too many images, so the proof that images were the cause is that the
 * request goes through without them. If it does not, the first refusal is returned and no image is lost.
 */
export async function askWithImages(
  journal: Journal,
  ask: (messages: Message[]) => Promise<ModelResult | Stop>,
): Promise<ModelResult | Stop> {
  const { conversation } = journal;
  const first = await ask(messagesOf(conversation));
  if (first.kind === 'reply' || first.kind === 'stopped' || !mayBeOverImages(first, conversation))
    return first;

  const reason = withoutWrappers(oneLine(first.message, 200));
  for (const suspects of suspectsIn(conversation, first.kind)) {
    const event: Withheld = { type: 'images.withheld', cause: 'refused', seqs: seqsOf(suspects), reason };
    const result = await ask(messagesOf([...conversation, { ...event, seq: Infinity, at: '' }]));
    if (result.kind === 'reply') await journal.append(event);
    if (result.kind === 'reply' || result.kind === 'stopped' || isOutage(result)) return result;
  }
  return first;
}

type Refusal = Exclude<ModelResult, { kind: 'reply' }>;

function isOutage(refusal: Refusal): boolean {
  return refusal.kind === 'failed' && refusal.outage !== undefined;
}

/** An overflow is first left to compaction, which keeps the latest images. */
function mayBeOverImages(refusal: Refusal, conversation: readonly LoggedEvent[]): boolean {
  if (refusal.kind === 'failed') return !isOutage(refusal);
  const last = conversation.findLast(({ type }) => type === 'model.replied' || type === 'context.compacted');
  return last?.type !== 'model.replied';
}

/** The sets of images to try doing without, from the least loss to the greatest. */
function suspectsIn(conversation: readonly LoggedEvent[], kind: Refusal['kind']): ImageEvent[][] {
  const all = imageEventsOf(conversation);
  const seen = all.filter((event) => isSeen(event, conversation));
  const unseen = all.filter((event) => !seen.includes(event));
  const viewed = seen.filter(({ type }) => type === 'action.finished');
  // What the server took before is not the cause of an overflow.
  const sets = kind === 'overflow' ? [unseen] : [viewed, unseen, all];
  const isRepeat = (set: ImageEvent[], index: number): boolean =>
    sets.slice(0, index).some((earlier) => seqsOf(earlier).join() === seqsOf(set).join());
  return sets.filter((set, index) => set.length > 0 && !isRepeat(set, index));
}

function isSeen({ seq }: ImageEvent, conversation: readonly LoggedEvent[]): boolean {
  return conversation.some((event) => event.type === 'model.replied' && event.seq > seq);
}

function seqsOf(events: readonly ImageEvent[]): number[] {
  return events.map(({ seq }) => seq);
}
