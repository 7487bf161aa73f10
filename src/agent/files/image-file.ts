import { imageDimensionsFromData } from 'image-dimensions';
import { count } from '../../base/text.ts';
import { formatBytes, SIZE_LIMITS } from '../../config/size-limits.ts';
import { imageSchema, type Image } from '../../events/image.ts';

/** `why` follows the file's name in a sentence. */
export type ImageFile = { kind: 'image'; image: Image } | { kind: 'unfit'; why: string };

/** Goes by the file's content, since providers refuse an image whose stated type is wrong. Undefined for no image. */
export function decodeImageFile(bytes: Buffer): ImageFile | undefined {
  const found = imageDimensionsFromData(bytes);
  if (!found) return undefined;
  const { type, width, height } = found;
  const { imageBytes, imageSidePixels } = SIZE_LIMITS;
  const mediaType = imageSchema.shape.mediaType.safeParse(`image/${type}`).data;
  if (!mediaType)
    return unfit(`is in the format ${type.toUpperCase()}. Convert it to PNG, JPEG, GIF or WebP`);
  if (width === 0 || height === 0) return unfit('is an image with no pixels');
  if (bytes.length > imageBytes)
    return unfit(`is an image of over ${formatBytes(imageBytes)}. Scale it down, or save it as JPEG`);
  if (Math.max(width, height) > imageSidePixels)
    return unfit(
      `is ${width}×${height}, and a side may have at most ${count(imageSidePixels, 'pixel')}. Scale or crop it`,
    );
  return { kind: 'image', image: { mediaType, width, height, data: bytes.toString('base64') } };
}

function unfit(why: string): ImageFile {
  return { kind: 'unfit', why };
}
