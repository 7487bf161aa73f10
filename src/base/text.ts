/** The longest start of the text that fits in so many UTF-8 bytes. */
export function head(text: string, bytes: number): string {
  return new TextDecoder('utf-8', { ignoreBOM: true }).decode(
    Buffer.from(text).subarray(0, Math.max(0, bytes)),
    { stream: true },
  );
}

/** The longest end of the text that fits in so many UTF-8 bytes. */
export function tail(text: string, bytes: number): string {
  const buffer = Buffer.from(text);
  let start = Math.max(0, buffer.length - bytes);
  while (((buffer[start] ?? 0) & 0xc0) === 0x80) start += 1;
  return buffer.subarray(start).toString();
}

/** Cuts the middle out of a text that is longer than so many bytes, and says so. */
export function clip(text: string, bytes: number): string {
  const size = Buffer.byteLength(text);
  if (size <= bytes) return text;
  const half = Math.max(0, Math.floor(bytes / 2) - 24);
  return `${head(text, half)}\n[… ${size - 2 * half} bytes left out …]\n${tail(text, half)}`;
}

export function oneLine(text: string, characters: number): string {
  const line = [...text.replace(/\s+/g, ' ').trim()];
  return line.length > characters ? `${line.slice(0, characters - 1).join('')}…` : line.join('');
}

/** Code for a message: on one line, short, and between backticks, which it therefore cannot hold. */
export function backticked(code: string, characters: number): string {
  return `\`${oneLine(code.replaceAll('`', "'"), characters)}\``;
}

export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${amount.toLocaleString('en-US')} ${amount === 1 ? noun : plural}`;
}

export function duration(ms: number): string {
  const seconds = Math.max(1, Math.round(ms / 1000));
  return seconds < 90 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
}

/** Joins the parts that are there, with a blank line between them. */
export function paragraphs(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

/** Joins the parts that are there, each on a line of its own. */
export function joinLines(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join('\n');
}

/** Such as `a, b and 3 more`. */
export function firstFew(
  items: readonly string[],
  most: number,
  { show = (item: string): string => item, separator = ', ' } = {},
): string {
  const shown = items.slice(0, most).map((item) => show(item));
  return shown.join(separator) + (items.length > most ? ` and ${items.length - most} more` : '');
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}
