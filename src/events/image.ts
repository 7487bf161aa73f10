import { z } from 'zod';
import { exactText } from './redaction.ts';

/** An image that a model is shown. The text beside it says what it is. */
export const imageSchema = z.object({
  mediaType: z.enum(['image/png', 'image/jpeg', 'image/gif', 'image/webp']),
  width: z.number(),
  height: z.number(),
  /** The file in Base64, in which redaction would find the shapes of tokens by chance. */
  data: exactText,
});
export type Image = z.infer<typeof imageSchema>;

/** `name` is what the text that the image belongs to calls it, such as its path. */
export const namedImageSchema = z.object({ name: z.string(), image: imageSchema });
export type NamedImage = z.infer<typeof namedImageSchema>;

/** The size of the images' files. */
export function bytesOf(images: readonly Image[]): number {
  return images.reduce((sum, { data }) => sum + Buffer.byteLength(data, 'base64'), 0);
}
