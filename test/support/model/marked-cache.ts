// Claude's prompt cache: a prompt is stored up to each marked block, and a mark finds a stored prompt that ends at most
// 20 blocks before it.
import { createHash } from 'node:crypto';

const MOST_MARKS = 4;
const LOOK_BACK_BLOCKS = 20;
const LEAST_CACHED_TOKENS = 1024;
const CHARACTERS_PER_TOKEN = 4;

export class MarkedCache {
  readonly #stored = new Set<string>();

  /** Divides a prompt's tokens by what they cost. `head` is what comes before the blocks: the model and the tools. */
  use(head: unknown, blocks: readonly object[]): { fresh: number; read: number; written: number } {
    const hash = createHash('sha256').update(withoutMarks(head));
    let characters = withoutMarks(head).length;
    const prefixes = blocks.map((block) => {
      const text = withoutMarks(block);
      characters += text.length;
      return {
        key: hash.update(text).copy().digest('hex'),
        tokens: Math.ceil(characters / CHARACTERS_PER_TOKEN),
      };
    });
    const marks = [...blocks.keys()].filter((index) => 'cache_control' in blocks[index]!);
    if (marks.length > MOST_MARKS)
      throw new Error('A maximum of 4 blocks with cache_control may be provided.');

    const reached = marks.flatMap((mark) => prefixes.slice(Math.max(0, mark - LOOK_BACK_BLOCKS), mark + 1));
    const read = Math.max(
      0,
      ...reached.filter(({ key }) => this.#stored.has(key)).map(({ tokens }) => tokens),
    );
    const toStore = marks
      .map((mark) => prefixes[mark]!)
      .filter(({ tokens }) => tokens >= LEAST_CACHED_TOKENS);
    for (const { key } of toStore) this.#stored.add(key);
    const written = Math.max(0, (toStore.at(-1)?.tokens ?? 0) - read);
    return { fresh: prefixes.at(-1)!.tokens - read - written, read, written };
  }
}

export function withoutMarks(content: unknown): string {
  return JSON.stringify(content, (key, value: unknown) => (key === 'cache_control' ? undefined : value));
}
