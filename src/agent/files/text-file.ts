import { isAscii, isUtf8 } from 'node:buffer';
import { countEach } from '../../base/collections.ts';

/** A file's text, and the way back to exactly its bytes. */
export interface TextFile {
  /** The text without its byte order mark. */
  text: string;
  /** An `unknown` encoding is read as one character for each byte, which is right only for Latin-1. */
  encoding: 'UTF-8' | 'UTF-16' | 'Latin-1' | 'unknown';
  encode: (text: string) => Buffer;
}

export const EMPTY_FILE: TextFile = { text: '', encoding: 'UTF-8', encode: (text) => Buffer.from(text) };

/** Undefined for a binary file. What is neither UTF-8 nor UTF-16 is read byte by byte, which loses nothing. */
export function decodeTextFile(bytes: Buffer): TextFile | undefined {
  const start = bytes.toString('hex', 0, 4);
  // UTF-32's byte order mark begins like UTF-16's, so it is ruled out.
  if (/^(fffe(?!0000)|feff)/.test(start) && bytes.length % 2 === 0) {
    const inOrder = (buffer: Buffer): Buffer =>
      start.startsWith('feff') ? Buffer.from(buffer).swap16() : buffer;
    const text = inOrder(bytes).toString('utf16le', 2);
    return {
      text,
      encoding: 'UTF-16',
      encode: (changed) => inOrder(Buffer.from(`\ufeff${changed}`, 'utf16le')),
    };
  }
  if (bytes.subarray(0, 8000).includes(0)) return undefined;
  if (isUtf8(bytes)) {
    const mark = start.startsWith('efbbbf') ? '\ufeff' : '';
    return {
      text: bytes.toString().slice(mark.length),
      encoding: 'UTF-8',
      encode: (changed) => Buffer.from(mark + changed),
    };
  }
  return { text: bytes.toString('latin1'), encoding: 'unknown', encode: toLatin1 };
}

function toLatin1(text: string): Buffer {
  return Buffer.from(text, 'latin1');
}

/** Whether the file's bytes fit more than one encoding. */
function lacksEncoding({ text, encoding, encode }: TextFile): boolean {
  return encoding === 'unknown' || isAscii(encode(text));
}

/** The legacy encoding that a file's new text names in a `coding:` line or an XML declaration, if its bytes allow it. */
export function ownDeclaration(path: string, file: TextFile, after: string): string | undefined {
  const pattern = /\.(py[iw]?|rb)$/.test(path)
    ? /^(?:.*\r?\n)??[ \t]*#.*?coding[:=][ \t]*([\w.-]+)/
    : /^<\?xml [^>]*encoding=["']([\w.-]+)/;
  const declared = pattern.exec(after)?.[1];
  return declared && !/^(utf|ucs)/i.test(declared) && lacksEncoding(file) ? declared : undefined;
}

/** The file as it is written under a declared encoding. Undefined for one that cannot be written. */
export function withDeclaredEncoding(file: TextFile, declared = 'UTF-8'): TextFile | undefined {
  if (/^(latin[-_]?1|iso[-_]?8859[-_]1)$/i.test(declared) && lacksEncoding(file))
    return { text: file.text, encoding: 'Latin-1', encode: toLatin1 };
  if (/^utf-?8$/i.test(declared) || file.encoding !== 'UTF-8') return file;
  if (!/^(utf|ucs)/i.test(declared)) return { ...file, encoding: 'unknown' };
  if (!/^utf-?16([lb]e-bom)?$/i.test(declared)) return undefined;
  const empty = decodeTextFile(Buffer.from(/be/i.test(declared) ? 'feff' : 'fffe', 'hex'));
  return empty && { ...empty, text: file.text };
}

/**
 * The first text in `after` that the file cannot take. In an unknown encoding, nothing tells which bytes stand for a
 * character beyond ASCII, so only those of the lines that are left alone and of the `replaced` text are written.
 */
export function findUnencodable(
  { text: before, encoding }: Pick<TextFile, 'text' | 'encoding'>,
  after: string,
  replaced: string,
): string | undefined {
  if (encoding === 'Latin-1') return /[\u0100-\u{10ffff}]/u.exec(after)?.[0];
  if (encoding !== 'unknown') return undefined;
  const beyondAscii = (text: string): string[] => text.match(/\P{ASCII}+/gu) ?? [];
  const copied = new Set(beyondAscii(replaced));
  const surplus = countEach(beyondAscii(after));
  for (const run of beyondAscii(before)) surplus.set(run, (surplus.get(run) ?? 0) - 1);
  return [...surplus].find(([run, added]) => added > 0 && !copied.has(run))?.[0];
}

/** In Shift-JIS, GBK and Big5, a character's second byte may be one that is ASCII by itself, such as a backslash. */
export function maySplitCharacter(text: string, offset: number): boolean {
  return /^[\x81-\xfe][\x40-\xfe]$/.test(text.slice(Math.max(0, offset - 1), offset + 1));
}

export function withLf(text: string): string {
  return text.replaceAll('\r\n', '\n');
}

export function fileLines(text: string): string[] {
  return text === '' ? [] : withLf(text).replace(/\n$/, '').split('\n');
}

/** Where `old` starts, as offsets into the text with LF endings. Overlapping matches count, as they are ambiguous. */
export function findMatches(text: string, old: string): number[] {
  const haystack = withLf(text);
  const needle = withLf(old);
  const offsets: number[] = [];
  for (let at = haystack.indexOf(needle); at >= 0; at = haystack.indexOf(needle, at + 1)) offsets.push(at);
  return offsets;
}

/**
 * Replaces the matches at those offsets. Only the characters that differ between `old` and `replacement`
 * are rewritten, so that a file with mixed line endings keeps those of the surrounding lines.
 */
export function replaceMatches(
  text: string,
  offsets: readonly number[],
  old: string,
  replacement: string,
): string {
  const before = withLf(old);
  const after = withLf(replacement);
  const shortest = Math.min(before.length, after.length);
  let prefix = 0;
  while (prefix < shortest && before[prefix] === after[prefix]) prefix += 1;
  let suffix = 0;
  while (suffix < shortest - prefix && before.at(-1 - suffix) === after.at(-1 - suffix)) suffix += 1;
  const inserted = after.slice(prefix, after.length - suffix);

  const walk = lfOffsetWalker(text);
  let result = '';
  let copied = 0;
  let matchEnd = 0;
  for (const offset of offsets) {
    if (offset < matchEnd) continue;
    matchEnd = offset + before.length;
    const start = walk(offset + prefix);
    result += text.slice(copied, start) + inserted.replaceAll('\n', lineEndingAt(text, start));
    copied = walk(matchEnd - suffix);
  }
  return result + text.slice(copied);
}

/** Maps rising offsets in the text with LF endings to offsets in the text itself. */
function lfOffsetWalker(text: string): (offset: number) => number {
  let position = 0;
  let walked = 0;
  return (offset) => {
    for (; walked < offset; walked += 1) position += text.startsWith('\r\n', position) ? 2 : 1;
    return position;
  };
}

/** The ending of the line at that offset, or of the one before if it has none. */
export function lineEndingAt(text: string, offset: number): string {
  const next = text.indexOf('\n', offset);
  return text[(next >= 0 ? next : text.lastIndexOf('\n')) - 1] === '\r' ? '\r\n' : '\n';
}
