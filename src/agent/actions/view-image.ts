import { describeImage } from '../../render/phrases.ts';
import { failed, type ActionResult } from '../action.ts';
import { decodeImageFile } from '../files/image-file.ts';

/** What `view` gives for a binary file. Undefined if it is no image. */
export function viewImage(path: string, bytes: Buffer): ActionResult | undefined {
  const file = decodeImageFile(bytes);
  if (!file) return undefined;
  if (file.kind === 'unfit') return failed(`${path} ${file.why}.`);
  return { output: `${path}: ${describeImage(file.image)}`, image: file.image };
}
