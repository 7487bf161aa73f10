import type { Image } from '../events/image.ts';
import type { Message } from './model.ts';

/** Anthropic's rate. Models that cut an image into patches of 28 or 32 pixels take a little less. */
const PIXELS_PER_TOKEN = 750;
const LEAST_IMAGE_TOKENS = 100;
/** Providers scale a large image down before they count it. */
const MOST_IMAGE_TOKENS = 4800;

export function imagesIn(messages: readonly Message[]): Image[] {
  return messages.flatMap((message) => (message.role === 'assistant' ? [] : (message.images ?? [])));
}

/** An estimate, for use until the server has counted the images or where it counts nothing. */
export function imageTokens(images: readonly Image[]): number {
  let tokens = 0;
  for (const { width, height } of images) {
    const byArea = Math.ceil((width * height) / PIXELS_PER_TOKEN);
    tokens += Math.min(Math.max(byArea, LEAST_IMAGE_TOKENS), MOST_IMAGE_TOKENS);
  }
  return tokens;
}

export function dataUrl({ mediaType, data }: Image): string {
  return `data:${mediaType};base64,${data}`;
}

/**
 * For an API that takes no image in a call's result: moves those of each step into one user message. That message
 * follows the step's last result, since nothing may come between a reply and its results.
 */
export function withImagesAfterResults(messages: readonly Message[]): Message[] {
  const moved: Message[] = [];
  let images: Image[] = [];
  for (const [index, message] of messages.entries()) {
    if (message.role !== 'result') {
      moved.push(message);
      continue;
    }
    moved.push({ role: 'result', callId: message.callId, text: message.text });
    images.push(...(message.images ?? []));
    if (images.length > 0 && messages[index + 1]?.role !== 'result') {
      moved.push({ role: 'user', text: 'The images of the tool results above, in order:', images });
      images = [];
    }
  }
  return moved;
}
