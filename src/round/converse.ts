import { showIssueImages } from '../agent/images.ts';
import { runLoop, type Loop } from '../agent/loop.ts';
import { openConversation, type Opening } from '../agent/open-conversation.ts';
import type { ModelReply } from '../events/model-reply.ts';
import type { Outcome, Postponed } from '../events/outcome.ts';
import type { RunContext } from './context.ts';

/** The search for commands is not given the issue, and the reflection is on the attempt's steps. */
const WITHOUT_IMAGES: readonly Opening['role'][] = ['setup', 'reflector'];

/** One role's conversation: how it opens, and what its loop needs beyond the run's context. */
export interface Conversation
  extends Opening, Omit<Loop, 'journal' | 'signal' | 'onProgress' | 'beforeReply'> {
  /** A reply in the log none of whose calls has begun. The loop starts with its actions. */
  unstarted?: ModelReply;
}

/** Opens or resumes a role's conversation, and runs it to its end. Every request to the model is made from here. */
export async function converse(
  context: RunContext,
  conversation: Conversation,
): Promise<Outcome | Postponed> {
  const { journal, signal, onProgress, gate } = context;
  const { unstarted, role } = conversation;
  if (!unstarted) {
    await openConversation(journal, conversation);
    if (!WITHOUT_IMAGES.includes(role)) await showIssueImages(journal, journal.run.issue?.images ?? []);
  }
  return runLoop({ ...conversation, journal, signal, onProgress, beforeReply: gate?.beforeReply }, unstarted);
}
