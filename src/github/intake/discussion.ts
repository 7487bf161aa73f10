import type { Issue } from '../../events/request.ts';
import { isBot, type User } from '../payloads.ts';

export interface ListedComment {
  id: number;
  body?: string;
  user: User | null;
  created_at: string;
  updated_at: string;
}

/**
 * Splits an issue's comments at the moment of labelling. `seen` is what the maintainer could read then, and
 * vouched for; one that has been edited since is in neither part. GitHub's clock counts whole seconds, so
 * within the label's own second the payload's count of comments decides.
 */
export function splitAtLabel<Comment extends ListedComment>(
  comments: readonly Comment[],
  label: { at: string; commentCount: number | undefined },
): { seen: Comment[]; later: Comment[] } {
  const labelledMs = Date.parse(label.at);
  const isEarlier = ({ created_at }: Comment, index: number): boolean =>
    Date.parse(created_at) < labelledMs ||
    (Date.parse(created_at) === labelledMs && index < (label.commentCount ?? 0));
  const isUnchanged = ({ created_at, updated_at }: Comment): boolean =>
    updated_at === created_at || Date.parse(updated_at) < labelledMs;
  return {
    seen: comments.filter(isEarlier).filter(isUnchanged),
    later: comments.filter((comment, index) => !isEarlier(comment, index)),
  };
}

export function toDiscussion(comments: readonly ListedComment[]): Issue['discussion'] {
  return comments
    .filter(({ user, body }) => body && !(user && isBot(user)))
    .map(({ id, user, body = '' }) => ({ id: `comment:${id}`, author: user?.login ?? null, body }));
}
