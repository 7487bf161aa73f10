// Claude caches a prompt only up to the places that a request marks, and takes four marks at most.

export const CACHE_MARK = { type: 'ephemeral' } as const;

/**
 * The indices of the messages to mark, besides the instructions. The last one writes the cache for the next request.
 * The one before the last reply ended the previous request, and reads what that wrote: the server itself looks back
 * only 20 blocks from a mark, which a step with ten calls exceeds.
 */
export function placesToMark(messages: readonly { role: string }[]): number[] {
  const lastReply = messages.findLastIndex(({ role }) => role === 'assistant');
  return [lastReply - 1, messages.length - 1].filter((index) => index >= 0);
}

export function withLastMarked<Block extends object>(blocks: readonly Block[]): Block[] {
  return blocks.map((block, index) =>
    index === blocks.length - 1 ? { ...block, cache_control: CACHE_MARK } : block,
  );
}
