import { z } from 'zod';
import { errorInReply } from './failure.ts';

type Fields = Record<string, unknown>;

const fieldsSchema = z.record(z.string(), z.unknown());
const eventSchema = z.looseObject({
  type: z.string().optional(),
  index: z.number().optional(),
  message: z.looseObject({ usage: fieldsSchema.nullish() }).optional(),
  content_block: fieldsSchema.optional(),
  delta: fieldsSchema.optional(),
  usage: fieldsSchema.nullish(),
});

/** The fields of a delta that hold a piece of its block. */
const PIECES = ['text', 'thinking', 'signature', 'partial_json'];

/**
 * Folds events into a message. The SDK's own accumulator completes a call's arguments where they were cut off or
 * malformed. Here they stay the text that the model wrote, so that such a call is not run.
 */
export async function assembleMessage(events: AsyncIterable<unknown>): Promise<unknown> {
  const blocks = new Map<number | undefined, Fields>();
  const usage: Fields = {};
  let ending: Fields = {};
  let isComplete = false;

  for await (const raw of events) {
    const event = eventSchema.parse(raw);
    if (event.error) throw errorInReply(event.error);
    if (event.content_block) blocks.set(event.index, event.content_block);
    if (event.type === 'content_block_delta') addPieces(blocks.get(event.index), event.delta);
    if (event.type === 'message_delta') ending = { ...ending, ...event.delta };
    if (event.type === 'message_stop') isComplete = true;
    // Each count is a total so far. The closing event may leave out those that have not changed.
    for (const [name, tokens] of Object.entries(event.message?.usage ?? event.usage ?? {}))
      usage[name] = tokens || usage[name];
  }

  if (!isComplete && !ending.stop_reason) return undefined;
  const content = [...blocks.values()].map(({ partial_json: written, ...block }) =>
    written ? { ...block, input: written } : block,
  );
  return { ...ending, content, usage };
}

function addPieces(block: Fields = {}, delta: Fields = {}): void {
  for (const name of PIECES) {
    const piece = delta[name];
    const held = block[name];
    if (typeof piece === 'string') block[name] = typeof held === 'string' ? held + piece : piece;
  }
}
