import type { Journal } from '../events/journal.ts';
import { eventsOf, type EventOf, type Guide } from '../events/run-event.ts';
import { SandboxLostError } from '../sandbox/sandbox.ts';
import { unansweredCalls } from './conversation.ts';
import { INTERRUPTED, RESTORED } from './prompts/notices.ts';

/** How a role's conversation begins, and what the role is told when it is taken up again. */
export interface Opening {
  role: EventOf<'conversation.started'>['role'];
  instructions: string;
  /** Makes the first message. It is not called for a conversation that is under way. */
  brief(): Promise<{
    text: string;
    requestIds?: string[];
    guides?: Guide[];
    tag?: EventOf<'message'>['tag'];
  }>;
  /** What to tell the role about its sandbox when its conversation resumes, if anything. */
  resumeNotice(): string | undefined;
}

/** Starts the role's conversation, or resumes it from wherever the log stands. */
export async function openConversation(journal: Journal, opening: Opening): Promise<void> {
  const { role, instructions } = opening;
  if (!isUnderWay(journal, role)) {
    const { guides, ...brief } = await opening.brief();
    await journal.append({ type: 'conversation.started', role, instructions, guides });
    return journal.append({ type: 'message', ...brief });
  }
  await answerInterruptedCalls(journal);
  const text = opening.resumeNotice();
  if (text && !knowsOfNewSandbox(journal))
    await journal.append({ type: 'message', text, tag: 'new-sandbox' });
}

/** The conversation is this role's, has its brief, and belongs to this round or to the one that it continues. */
function isUnderWay({ conversation, round }: Journal, role: Opening['role']): boolean {
  const [start] = eventsOf(conversation, 'conversation.started');
  const hasBrief = eventsOf(conversation, 'message').length > 0;
  return start?.role === role && hasBrief && (round.continues || round.events.includes(start));
}

/** An outage may resume a round hundreds of times, but the model is told once between two replies. */
function knowsOfNewSandbox({ conversation }: Journal): boolean {
  const last = conversation.findLastIndex(({ type }) => type === 'model.replied' || type === 'work.moved');
  const since = conversation.slice(last + 1);
  return eventsOf(since, 'message').some(({ tag }) => tag === 'new-sandbox');
}

/** A call is never replayed, since it may have taken effect; the model is told instead. */
export async function answerInterruptedCalls(journal: Journal): Promise<void> {
  for (const { id } of unansweredCalls(journal.conversation)) {
    await journal.append({
      type: 'action.finished',
      callId: id,
      output: INTERRUPTED,
      status: 'failed',
      durationMs: 0,
    });
  }
}

/** Awaits the harness's own work in the sandbox. If the sandbox dies, the model is told and the result is undefined. */
export async function unlessLost<Result>(
  journal: Journal,
  work: Promise<Result> | undefined,
): Promise<Result | undefined> {
  try {
    return await work;
  } catch (error) {
    if (!(error instanceof SandboxLostError)) throw error;
    await journal.append({ type: 'message', text: RESTORED, tag: 'new-sandbox' });
    return undefined;
  }
}
