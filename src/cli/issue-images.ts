// The images that an issue's file links, read from its own folder.
import { readFile, realpath, stat } from 'node:fs/promises';
import { dirname, isAbsolute, relative, resolve, sep } from 'node:path';
import MarkdownIt from 'markdown-it';
import { decodeImageFile } from '../agent/files/image-file.ts';
import { messageOf } from '../base/errors.ts';
import { count, oneLine } from '../base/text.ts';
import { formatBytes, SIZE_LIMITS } from '../config/size-limits.ts';
import type { Image, NamedImage } from '../events/image.ts';

const HTML_COMMENT = /<!--[\s\S]*?(?:-->|$)/g;
/** GitHub writes a pasted screenshot as such a tag. */
const IMAGE_TAG = /<img\s(?:[^<>]*?\s)?src\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s<>]+))/gi;
const ADDRESS = /^(?:[a-z][a-z\d+.-]+:|\/\/)/i;

export interface IssueImages {
  images: NamedImage[];
  /** A sentence for each image that is left out. The issue's text may well be enough, so this is no error. */
  warnings: string[];
}

/** `issuePath` is `-` for standard input, which has no folder. */
export async function readIssueImages(markdown: string, issuePath: string): Promise<IssueImages> {
  const images: NamedImage[] = [];
  const warnings: string[] = [];
  for (const name of new Set(linkedImages(markdown))) {
    const isFull = images.length >= SIZE_LIMITS.issueImages;
    const read = isFull
      ? `is over the limit of ${count(SIZE_LIMITS.issueImages, 'image')}`
      : await readImage(name, issuePath).catch(whyUnread);
    if (typeof read === 'string') warnings.push(`Not shown to the model: ${oneLine(name, 100)} ${read}.`);
    else images.push({ name, image: read });
  }
  return { images, warnings };
}

/** In the order of the text. An image in a comment or in code is not one that a reader saw. */
function linkedImages(markdown: string): string[] {
  const parser = new MarkdownIt({ html: true });
  const tokens = parser
    .parse(markdown, {})
    .flatMap((token) => (token.type === 'inline' ? (token.children ?? []) : token));
  const links = tokens.flatMap((token) => {
    if (token.type === 'image') return String(token.attrGet('src'));
    if (token.type !== 'html_block' && token.type !== 'html_inline') return [];
    const tags = token.content.replace(HTML_COMMENT, '').matchAll(IMAGE_TAG);
    return [...tags].map(([, double, single, bare]) => double ?? single ?? bare ?? '');
  });
  return links.filter(Boolean).map((link) => parser.utils.lib.mdurl.decode(link));
}

/** The image, or else why there is none, in words that follow its name. */
async function readImage(name: string, issuePath: string): Promise<Image | string> {
  if (ADDRESS.test(name)) return 'is an address, and nothing is downloaded. Save it beside the issue';
  if (issuePath === '-') return 'has no folder to be in, as the issue came from standard input';
  // Anyone may have written the issue, so it must not send the user's other files to a model.
  const folder = await realpath(dirname(issuePath));
  const path = await realpath(resolve(folder, name));
  const within = relative(folder, path);
  if (within.split(sep)[0] === '..' || isAbsolute(within)) return "is outside the issue's folder";

  const status = await stat(path);
  if (!status.isFile()) return 'is not a file';
  if (status.size > SIZE_LIMITS.imageBytes)
    return `is over the limit of ${formatBytes(SIZE_LIMITS.imageBytes)}`;
  const file = decodeImageFile(await readFile(path));
  if (!file) return 'is not a PNG, JPEG, GIF or WebP image';
  return file.kind === 'image' ? file.image : file.why;
}

function whyUnread(error: unknown): string {
  const isMissing = (error as NodeJS.ErrnoException).code === 'ENOENT';
  return isMissing ? 'does not exist' : `cannot be read: ${messageOf(error)}`;
}
