import { isUtf8 } from 'node:buffer';

/** A file's text, and the way back to exactly its bytes. */
export interface TextFile {
  /** Without the byte order mark. */
  text: string;
  /** Undefined when the text has a character that the file's encoding lacks. */
  encode: (text: string) => Buffer | undefined;
}

/** Undefined for a binary file. What is neither UTF-8 nor UTF-16 is read as Latin-1, which keeps every byte. */
export function decodeTextFile(bytes: Buffer): TextFile | undefined {
  const start = bytes.toString('hex', 0, 3);
  if (/^(fffe|feff)/.test(start) && bytes.length % 2 === 0) {
    const inOrder = (buffer: Buffer): Buffer =>
      start.startsWith('feff') ? Buffer.from(buffer).swap16() : buffer;
    const text = inOrder(bytes).toString('utf16le', 2);
    return { text, encode: (changed) => inOrder(Buffer.from(`\ufeff${changed}`, 'utf16le')) };
  }
  if (bytes.subarray(0, 8000).includes(0)) return undefined;
  if (isUtf8(bytes)) {
    const mark = start === 'efbbbf' ? '\ufeff' : '';
    return { text: bytes.toString().slice(mark.length), encode: (changed) => Buffer.from(mark + changed) };
  }
  return {
    text: bytes.toString('latin1'),
    encode: (changed) => (/[\u0100-\uffff]/.test(changed) ? undefined : Buffer.from(changed, 'latin1')),
  };
}

export function withLf(text: string): string {
  return text.replaceAll('\r\n', '\n');
}

export function linesOf(text: string): string[] {
  return text === '' ? [] : withLf(text).replace(/\n$/, '').split('\n');
}

/** Where `old` starts, as offsets into the text with LF endings. Overlapping matches count, as they are ambiguous. */
export function findMatches(text: string, old: string): number[] {
  const [haystack, needle] = [withLf(text), withLf(old)];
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
  const [before, after] = [withLf(old), withLf(replacement)];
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

/** Puts `added` in place of the `removed` lines that follow the first `kept`. A missing final newline stays missing. */
export function spliceLines(text: string, kept: number, removed: number, added: readonly string[]): string {
  const isUnterminated = text !== '' && !text.endsWith('\n');
  const whole = isUnterminated ? text + lineEndingAt(text, text.length) : text;
  const lines = whole.split(/(?<=\n)/);
  const start = lines.slice(0, kept).join('');
  const ending = lineEndingAt(whole, start.length);
  const result = start + added.map((line) => line + ending).join('') + lines.slice(kept + removed).join('');
  return isUnterminated ? result.replace(/\r?\n$/, '') : result;
}
