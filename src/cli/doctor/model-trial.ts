// Three turns with a model, shaped like a round's, since a single request hides most of a provider's faults.
import { randomInt, randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { packageFile } from '../../base/package-files.ts';
import { tryJson } from '../../base/try-json.ts';
import type { Image } from '../../events/image.ts';
import type { ModelReply } from '../../events/model-reply.ts';
import type { ActionSpec, Message, Model, ModelResult } from '../../model/model.ts';
import { REMEDIES } from '../../model/remedies.ts';

/** More than the 4,096 that some models need for their cache, and that local servers have as their default window. */
const PREFIX_TOKENS = 6000;
/** In a window that is known to be small, the prefix takes only this share. */
const WINDOW_SHARE = 0.4;
/** Each word of the filler, and its full stop, is one token in the usual vocabularies. */
const FILLER = ' This line is only here to make the prompt long.';
const FILLER_TOKENS = 11;
/** The stripes of `assets/stripes.png`, in an order that a model is unlikely to guess. */
export const COLOURS = ['yellow', 'blue', 'red', 'green'];

const BASH: ActionSpec = {
  name: 'bash',
  description: 'Runs a command.',
  parameters: {
    type: 'object',
    properties: { command: { type: 'string' } },
    required: ['command'],
    additionalProperties: false,
  },
};
const ASK_FOR_CALL = 'Call bash with the command: echo ready';
const ASK_FOR_CODES = 'Reminder: now call bash to echo the first code and the second code.';
const ASK_FOR_COLOURS = "Now call bash to echo the colours of the image's four stripes, from left to right.";

export type Refusal = Exclude<ModelResult, { kind: 'reply' }>;

export interface ModelTrial {
  /** The reply of each turn that was answered. */
  replies: ModelReply[];
  /** What the second reply should echo: one opens the instructions, and one the first message. */
  codes: string[];
  /** What ended the trial before its third reply. */
  refusal?: Refusal;
  /** The server could not hold the long prefix, so the turns were played again without it. */
  overflow?: Refusal;
  /** The server refused the third turn, and then took it without the image. */
  imageRefusal?: Refusal;
}

export async function playTrial(model: Model, signal: AbortSignal): Promise<ModelTrial> {
  const prefixTokens = Math.min(PREFIX_TOKENS, (model.contextTokens ?? Infinity) * WINDOW_SHARE);
  const trial = await playTurns(model, prefixTokens, signal);
  if (!trial.refusal || !isOverWindow(trial.refusal)) return trial;
  return { ...(await playTurns(model, 0, signal)), overflow: trial.refusal };
}

function isOverWindow(refusal: Refusal): boolean {
  return refusal.kind === 'overflow' || refusal.remedy === REMEDIES.window;
}

async function playTurns(model: Model, prefixTokens: number, signal: AbortSignal): Promise<ModelTrial> {
  const codes = [newCode(), newCode()];
  const filler = FILLER.repeat(Math.floor(prefixTokens / FILLER_TOKENS));
  const request = {
    instructions: `The first code is ${codes[0]}.${filler}\n\nThis is a test of function calling. Answer each message with one call and nothing else.`,
    actions: [BASH],
    cacheKey: randomUUID(),
    signal,
  };
  const ask = (messages: Message[]): Promise<ModelResult> => model.complete({ ...request, messages });
  const replies: ModelReply[] = [];

  const opening: Message[] = [{ role: 'user', text: `The second code is ${codes[1]}. ${ASK_FOR_CALL}` }];
  const first = await ask(opening);
  if (first.kind !== 'reply') return { replies, codes, refusal: first };
  replies.push(first.reply);
  if (commandOf(first.reply) === undefined) return { replies, codes };

  const reminded = [...opening, ...answered(first.reply, 'ready', ASK_FOR_CODES)];
  const second = await ask(reminded);
  if (second.kind !== 'reply') return { replies, codes, refusal: second };
  replies.push(second.reply);

  const withoutImage = [...reminded, ...answered(second.reply, 'done', ASK_FOR_CALL)];
  let imageRefusal: Refusal | undefined;
  if (model.seesImages !== false) {
    const seen = await ask([
      ...reminded,
      ...answered(second.reply, 'done', ASK_FOR_COLOURS, await stripes()),
    ]);
    if (seen.kind === 'reply') return { replies: [...replies, seen.reply], codes };
    if (seen.kind === 'failed' && seen.outage) return { replies, codes, refusal: seen };
    imageRefusal = seen;
  }
  const third = await ask(withoutImage);
  if (third.kind !== 'reply') return { replies, codes, refusal: third };
  return { replies: [...replies, third.reply], codes, imageRefusal };
}

/** The reply, a result for each of its calls, and a user's message straight after them. No command is run. */
function answered(reply: ModelReply, output: string, next: string, image?: Image): Message[] {
  const images = image && [image];
  const results = reply.calls.map(({ id }, index): Message => {
    return { role: 'result', callId: id, text: output, images: index === 0 ? images : undefined };
  });
  const reminder: Message = { role: 'user', text: next, images: results.length === 0 ? images : undefined };
  return [{ role: 'assistant', reply }, ...results, reminder];
}

/** The command of the reply's first valid call. */
export function commandOf({ calls }: ModelReply): string | undefined {
  const commands = calls
    .filter(({ name }) => name === BASH.name)
    .map((call) => (tryJson(call.arguments) as { command?: unknown } | null | undefined)?.command);
  return commands.find((command) => typeof command === 'string');
}

function newCode(): string {
  return String(randomInt(1000, 10_000));
}

async function stripes(): Promise<Image> {
  const data = await readFile(packageFile('assets/stripes.png'), 'base64');
  return { mediaType: 'image/png', width: 256, height: 128, data };
}
