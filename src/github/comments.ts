import type { Logger } from 'pino';
import { BODY_BYTES } from '../report/trace-layout.ts';
import { clip } from '../report/text.ts';
import { isRefusal, unlessMissing, type RepoApi } from './api.ts';

interface Posted {
  id: number;
  body?: string;
  user: { type: string } | null;
}

interface Thread {
  list(): Promise<Posted[]>;
  create(body: string): Promise<{ data: Posted }>;
  update(id: number, body: string): Promise<{ data: Posted }>;
}

/** The App's comments, each known by a key hidden in it, so that writing one twice leaves one. */
export class Comments {
  readonly #api: RepoApi;
  readonly #logger: Logger;
  readonly #known = new Map<string, Posted>();

  constructor(api: RepoApi, logger: Logger) {
    this.#api = api;
    this.#logger = logger;
  }

  /** On an issue, or in a pull request's conversation. */
  ensure(on: number, key: string, text: string): Promise<void> {
    const { rest, repo, paginate } = this.#api;
    return this.#ensure(key, text, {
      list: () => paginate(rest.issues.listComments, { ...repo, issue_number: on, per_page: 100 }),
      create: (body) => rest.issues.createComment({ ...repo, issue_number: on, body }),
      update: (id, body) => rest.issues.updateComment({ ...repo, comment_id: id, body }),
    });
  }

  /** In the thread of an inline comment. */
  ensureReply(pull: number, threadId: number, key: string, text: string): Promise<void> {
    const { rest, repo, paginate } = this.#api;
    return this.#ensure(key, text, {
      list: () => paginate(rest.pulls.listReviewComments, { ...repo, pull_number: pull, per_page: 100 }),
      create: (body) =>
        rest.pulls.createReplyForReviewComment({ ...repo, pull_number: pull, comment_id: threadId, body }),
      update: (id, body) => rest.pulls.updateReviewComment({ ...repo, comment_id: id, body }),
    });
  }

  async #ensure(key: string, text: string, thread: Thread): Promise<void> {
    const marker = `<!-- fixwright:${key.replace(/[^\w:.-]/g, '_')} -->`;
    const body = `${clip(text, BODY_BYTES + 2000)}\n\n${marker}`;
    // Anyone can paste a marker, but only an App can write as a bot.
    const isOurs = (comment: Posted): boolean =>
      comment.user?.type === 'Bot' && Boolean(comment.body?.trimEnd().endsWith(marker));
    try {
      await this.#api.persist(async () => {
        const found = this.#known.get(key) ?? (await thread.list()).find(isOurs);
        if (found?.body === body) return;
        const written =
          (found && (await unlessMissing(thread.update(found.id, body)))) ?? (await thread.create(body));
        this.#known.set(key, written.data);
      });
    } catch (err) {
      // A locked, deleted or archived place takes no comment, now or later.
      if (!isRefusal(err)) throw err;
      this.#logger.error({ err, text: clip(text, 2000) }, 'GitHub refused a comment');
    }
  }
}
