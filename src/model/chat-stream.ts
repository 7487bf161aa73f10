import { z } from 'zod';
import { errorInReply } from './failure.ts';
import { argumentsText, isJsonObject, isRecord } from './history.ts';

type Fields = Record<string, unknown>;

const callFragmentSchema = z.looseObject({
  index: z.number().nullish(),
  id: z.string().nullish(),
  function: z.looseObject({ name: z.string().nullish() }).nullish(),
});
type CallFragment = z.infer<typeof callFragmentSchema>;

const chunkSchema = z.object({
  usage: z.unknown().optional(),
  system_fingerprint: z.unknown().optional(),
  choices: z
    .array(
      z.object({
        finish_reason: z.string().nullish(),
        error: z.unknown().optional(),
        delta: z
          .looseObject({
            tool_calls: z.array(callFragmentSchema).nullish(),
            reasoning_details: z.array(z.looseObject({})).nullish(),
          })
          .nullish(),
      }),
    )
    .nullish(),
});

/** Fields that arrive in pieces. Any other string, such as a role or a signature, arrives whole. */
const PIECEWISE = /^(content|refusal|reasoning|reasoning_content|reasoning_text|text|summary|arguments)$/;

/**
 * Folds chunks into a completion. The SDK's own accumulator overwrites fields that it does not know,
 * which would lose the reasoning that compatible servers need back.
 */
export async function assembleChat(events: AsyncIterable<unknown>, sawDone: () => boolean): Promise<unknown> {
  const message: Fields = {};
  const calls: CallFragment[] = [];
  const details: Fields[] = [];
  let finishReason: string | undefined;
  let usage: unknown;
  let fingerprint: unknown;

  for await (const raw of events) {
    const chunk = chunkSchema.parse(raw);
    usage = chunk.usage ?? usage;
    fingerprint ??= chunk.system_fingerprint;
    const choice = chunk.choices?.[0];
    if (choice?.error) throw errorInReply(choice.error);
    finishReason = choice?.finish_reason || finishReason;
    const { tool_calls: callFragments, reasoning_details: detailFragments, ...rest } = choice?.delta ?? {};
    // A server that sends empty reasoning may insist on getting it back.
    if (rest.reasoning_content === '') message.reasoning_content ??= '';
    merge(message, { ...rest, content: contentText(rest.content) });
    for (const fragment of callFragments ?? []) addCallFragment(calls, fragment);
    for (const fragment of detailFragments ?? []) addDetailFragment(details, fragment);
  }

  if (!finishReason && !sawDone()) return undefined;
  if (details.length > 0) message.reasoning_details = details;
  return {
    choices: [{ finish_reason: finishReason, message: { ...message, tool_calls: calls } }],
    usage,
    system_fingerprint: fingerprint,
  };
}

/** Content is a string, or on some servers a list of parts. */
export function contentText(content: unknown): string {
  if (typeof content === 'string') return content;
  if (!Array.isArray(content)) return '';
  return content.map((part) => (isRecord(part) && typeof part.text === 'string' ? part.text : '')).join('');
}

function addCallFragment(calls: CallFragment[], fragment: CallFragment): void {
  const open = calls.findLast((call) => (fragment.index ?? call.index) === call.index);
  if (open && !startsAnotherCall(open, fragment)) merge(open, fragment);
  else calls.push(fragment);
}

/** Some servers give every call the same index, or none. */
function startsAnotherCall(open: CallFragment, { id, function: next }: CallFragment): boolean {
  if (!next?.name) return false;
  if (id && open.id && id !== open.id) return true;
  const written = open.function?.arguments;
  return Boolean(written) && Boolean(next.arguments) && isJsonObject(argumentsText(written));
}

function addDetailFragment(details: Fields[], fragment: Fields): void {
  const open = details.at(-1);
  const isProse = fragment.type === 'reasoning.text' || fragment.type === 'reasoning.summary';
  if (open && isProse && open.type === fragment.type && open.index === fragment.index) merge(open, fragment);
  else details.push(fragment);
}

function merge(target: Fields, fragment: Fields): void {
  for (const [key, value] of Object.entries(fragment)) {
    if (value === null || value === undefined || value === '' || key === '__proto__') continue;
    const held = Object.hasOwn(target, key) ? target[key] : undefined;
    if (typeof held === 'string' && typeof value === 'string' && PIECEWISE.test(key))
      target[key] = held + value;
    else if (Array.isArray(held) && Array.isArray(value)) target[key] = held.concat(value);
    else if (isRecord(held) && isRecord(value)) merge(held, value);
    else target[key] = value;
  }
}
