import { clip, oneLine, tail } from '../base/text.ts';
import type { Journal } from '../events/journal.ts';
import { eventsOf, type LoggedEvent, type RunEvent } from '../events/run-event.ts';
import { imagesIn, imageTokens } from '../model/images.ts';
import type { ActionSpec } from '../model/model.ts';
import { describeCall } from '../render/calls.ts';
import type { WorkHistory } from './action.ts';
import { messagesOf } from './conversation.ts';
import { unlessLost } from './open-conversation.ts';
import { compactionNotice } from './prompts/notices.ts';
import { withoutWrappers } from './prompts/untrusted.ts';
import { stepsOf, type Step } from './steps.ts';

/** Each level is tried only when the request still overflows after the one before. */
const LEVELS = [
  { steps: 8, outputBytes: 4000, summaryBytes: 20_000 },
  { steps: 2, outputBytes: 1000, summaryBytes: 5000 },
  { steps: 0, outputBytes: 0, summaryBytes: 1200 },
];
/** The shares of the summary that the diff and the setbacks may take. The steps get the rest. */
const SHARES = { diff: 0.4, ruledOut: 0.2 };
const BYTES_PER_TOKEN = 3;
const MOST_LISTED_STEPS = 200;

/**
 * Shortens the history in one go, since every change to it costs the prompt cache. The messages that carry the
 * task and the ledger are never dropped. Undefined when nothing is left to cut.
 */
export async function compact(
  journal: Journal,
  history: WorkHistory | undefined,
): Promise<RunEvent | undefined> {
  const { conversation } = journal;
  const steps = stepsOf(conversation);
  const compactions = eventsOf(conversation, 'context.compacted');
  const last = steps.at(-1)?.replied;
  const level = LEVELS[compactions.filter(({ seq }) => seq > (last?.seq ?? 0)).length];
  if (!level || !last) return undefined;

  const visible = steps.filter(({ replied }) => replied.seq >= (compactions.at(-1)?.fromSeq ?? 0));
  const keptSteps = Math.min(level.steps, Math.ceil(visible.length / 3));
  const fromSeq = visible[visible.length - keptSteps]?.replied.seq ?? (conversation.at(-1)?.seq ?? 0) + 1;
  const dropped = steps.filter(({ replied }) => replied.seq < fromSeq);

  // In a small window a long summary would bring on the next compaction at once.
  const bytes = Math.min(
    level.summaryBytes,
    Math.max(2000, (last.reply.usage.inputTokens * BYTES_PER_TOKEN) / 5),
  );
  const diff = clip((await unlessLost(journal, history?.diff())) ?? '', bytes * SHARES.diff);
  const ruledOut = lastLines(dropped.flatMap(setbacksIn), bytes * SHARES.ruledOut);
  const listed = dropped.flatMap((step, index) =>
    index < dropped.length - MOST_LISTED_STEPS ? [] : outline(step, index),
  );
  const summary = compactionNotice({
    steps: lastLines(listed, bytes - diff.length - ruledOut.length),
    firstKept: dropped.length + 1,
    plan: eventsOf(conversation, 'plan.updated').at(-1)?.plan ?? [],
    diff,
    ruledOut,
  });
  // The summary comes in the user's voice, where a model's own imitation of a maintainer would be believed.
  return {
    type: 'context.compacted',
    fromSeq,
    summary: withoutWrappers(summary),
    outputBytes: level.outputBytes,
  };
}

function outline({ replied: { reply } }: Step, index: number): string {
  return `${index + 1}. ${oneLine(reply.text, 300)} [${reply.calls.map((call) => describeCall(call)).join('; ')}]`;
}

/** What was tried and did not work: rejected patches, changes undone, and what the model made of being stuck. */
function setbacksIn({ replied, rejection, rolledBack, correction }: Step, index: number): string[] {
  const said = (): string => oneLine(replied.reply.text || replied.reply.reasoning, 600);
  return [
    correction && `You had ${correction.trouble}. Then you said: ${said()}`,
    rejection && oneLine(rejection.output, 400),
    rolledBack && `Changes were rolled back. ${said()}`,
  ].flatMap((line) => (line ? [`- Step ${index + 1}: ${line}`] : []));
}

function lastLines(lines: readonly string[], bytes: number): string {
  const text = lines.join('\n');
  const end = tail(text, Math.floor(bytes));
  return end === text ? text : end.replace(/^.*\n/, '');
}

/** Some servers drop old messages silently instead of refusing, so a known window is not left to overflow. */
export function nearsWindow(
  conversation: readonly LoggedEvent[],
  contextTokens: number | undefined,
  actions: readonly ActionSpec[],
): boolean {
  const at = conversation.findLastIndex(
    ({ type }) => type === 'model.replied' || type === 'context.compacted',
  );
  const last = conversation[at];
  if (!contextTokens || !last) return false;
  const tokensIn = (content: unknown): number => JSON.stringify(content).length / BYTES_PER_TOKEN;
  const textsOf = (events: readonly LoggedEvent[]): unknown[] =>
    messagesOf(events).map((message) =>
      'text' in message ? message.text : [message.reply.text, message.reply.calls],
    );
  const added = last.type === 'model.replied' ? conversation.slice(at + 1) : conversation;
  // The server's own count holds until the history is cut.
  const tokens =
    last.type === 'model.replied'
      ? last.reply.usage.inputTokens + last.reply.usage.outputTokens + tokensIn(textsOf(added))
      : tokensIn([conversation[0], actions, textsOf(conversation)]);
  return tokens + imageTokens(imagesIn(messagesOf(added))) > contextTokens * 0.85;
}
