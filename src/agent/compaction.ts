import { eventsOf, type LoggedEvent, type RunEvent } from '../events/run-event.ts';
import { describeCall } from '../report/calls.ts';
import { oneLine, tail } from '../report/text.ts';
import { compactionNotice } from './prompts/notices.ts';

/** Each level is tried only when the request still overflows after the one before. */
const LEVELS = [
  { steps: 8, outputBytes: 4000, summaryBytes: 12_000 },
  { steps: 2, outputBytes: 1000, summaryBytes: 3000 },
  { steps: 0, outputBytes: 0, summaryBytes: 1000 },
];

/**
 * Shortens the history in one go, since every change to it costs the prompt cache.
 * Undefined when nothing is left to cut.
 */
export function compact(conversation: readonly LoggedEvent[]): RunEvent | undefined {
  const replies = eventsOf(conversation, 'model.replied');
  const compactions = eventsOf(conversation, 'context.compacted');
  const level = LEVELS[compactions.filter(({ seq }) => seq > (replies.at(-1)?.seq ?? 0)).length];
  if (!level || replies.length === 0) return undefined;

  const visible = replies.filter(({ seq }) => seq >= (compactions.at(-1)?.fromSeq ?? 0));
  const keptSteps = Math.min(level.steps, Math.ceil(visible.length / 2));
  const fromSeq = visible[visible.length - keptSteps]?.seq ?? (conversation.at(-1)?.seq ?? 0) + 1;
  const dropped = replies
    .filter(({ seq }) => seq < fromSeq)
    .map(
      ({ reply }, index) =>
        `${index + 1}. ${oneLine(reply.text, 300)} [${reply.calls.map((call) => describeCall(call)).join('; ')}]`,
    );
  const plan = eventsOf(conversation, 'plan.updated').at(-1)?.plan ?? [];
  const summary = compactionNotice(tail(dropped.join('\n'), level.summaryBytes), plan);
  return { type: 'context.compacted', fromSeq, summary, outputBytes: level.outputBytes };
}

/** Some servers drop old messages silently instead of refusing, so a known window is not left to overflow. */
export function nearsWindow(
  conversation: readonly LoggedEvent[],
  contextTokens: number | undefined,
): boolean {
  const last = conversation.findLast(({ type }) => type === 'model.replied' || type === 'context.compacted');
  if (!contextTokens || last?.type !== 'model.replied') return false;
  const results = eventsOf(conversation, 'action.finished').filter(({ seq }) => seq > last.seq);
  const added = results.reduce((sum, { output }) => sum + output.length / 3, 0);
  return last.reply.usage.inputTokens + last.reply.usage.outputTokens + added > contextTokens * 0.85;
}
