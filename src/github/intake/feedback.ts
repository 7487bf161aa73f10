import { notesOf, type Note } from '../../events/request.ts';
import type { Run } from '../../events/run-state.ts';
import { HELP } from '../../report/help.ts';
import { isListening, waitingRound } from '../../run/request-order.ts';
import { unlessMissing } from '../api.ts';
import { inlineCommentSchema, isBot, reviewSchema } from '../payloads.ts';
import type { Comment, DeliveryOf, InlineComment, IssuePayload, Review } from '../payloads.ts';
import { asksDespiteApproval, meaningOf, type Meaning } from './meaning.ts';
import { forget, listMemory } from './memory.ts';
import type { Reception } from './reception.ts';

/** Each reaction is a write, and GitHub spaces writes a second apart. */
const MOST_REACTIONS = 10;
const NO_RUN =
  'I have no record of work here. Add the label to an issue to start me, or comment `/agent help`.';

interface Remark {
  note: Note;
  meaning: Meaning;
  react?: () => Promise<unknown>;
}

/** Remarks made together: one comment, or a review with its inline comments. */
interface Utterance {
  at: string;
  actor: string;
  on: number;
  isOnPull: boolean;
  remarks: Remark[];
}

export async function onComment(reception: Reception, issue: IssuePayload, comment: Comment): Promise<void> {
  const { api, app } = reception;
  const { id, body, html_url: url, user, created_at: at } = comment;
  const isOnPull = Boolean(issue.pull_request);
  const runId = await reception.findRun(issue.number);
  if (!user || (!runId && (isOnPull || !/\/agent/i.test(body)))) return;
  const isOver = isOnPull && issue.state === 'closed';
  if (isOver && !/\/agent/i.test(body)) return reception.ignore('the pull request is closed');
  if (!(await reception.mayWrite(user))) return reception.ignore(`${user.login} has no write access`);

  const meaning = meaningOf(body, app.slug);
  if (isOver && !isAnsweredAtOnce(meaning)) return reception.ignore('the pull request is closed');
  const note = { id: `comment:${id}`, url, body };
  const react = (): Promise<unknown> =>
    api.rest.reactions.createForIssueComment({ ...api.repo, comment_id: id, content: 'eyes' });
  await hear(reception, runId, {
    at,
    actor: user.login,
    on: issue.number,
    isOnPull,
    remarks: [{ note, meaning, react }],
  });
}

/** A review and each of its comments come in deliveries of their own. Any one of them yields the same request. */
export async function onReview(
  reception: Reception,
  delivery: DeliveryOf<'pull_request_review.submitted' | 'pull_request_review_comment.created'>,
): Promise<void> {
  const { api, app } = reception;
  const { pull_request: pull, sender } = delivery;
  const runId = await reception.findRun(pull.number);
  if (!runId || pull.state === 'closed') return;
  if (!(await reception.mayWrite(sender))) return reception.ignore(`${sender.login} has no write access`);

  const where = { ...api.repo, pull_number: pull.number };
  const given = 'comment' in delivery ? delivery.comment : undefined;
  const reviewId = 'review' in delivery ? delivery.review.id : given?.pull_request_review_id;
  const review = 'review' in delivery ? delivery.review : await readReview(reception, pull.number, reviewId);
  const listed = await api.persist(() =>
    unlessMissing(api.paginate(api.rest.pulls.listReviewComments, { ...where, per_page: 100 })),
  );
  const all = (listed ?? []).map((comment) => inlineCommentSchema.parse(comment));
  if (given && !all.some(({ id }) => id === given.id)) all.push(given);
  const inline = all.filter((comment) =>
    reviewId ? comment.pull_request_review_id === reviewId : comment.id === given?.id,
  );

  const remarks: Remark[] = review?.body.trim() ? [reviewRemark(review, app.slug)] : [];
  for (const comment of inline) {
    const react = (): Promise<unknown> =>
      api.rest.reactions.createForPullRequestReviewComment({
        ...api.repo,
        comment_id: comment.id,
        content: 'eyes',
      });
    remarks.push({
      note: await inlineNote(reception, comment, all),
      meaning: meaningOf(comment.body, app.slug),
      react,
    });
  }
  const at = review?.submitted_at ?? given?.created_at ?? pull.updated_at;
  await hear(reception, runId, { at, actor: sender.login, on: pull.number, isOnPull: true, remarks });
}

async function readReview(
  { api }: Reception,
  pull: number,
  id: number | null | undefined,
): Promise<Review | undefined> {
  const found =
    id &&
    (await api.persist(() =>
      unlessMissing(api.rest.pulls.getReview({ ...api.repo, pull_number: pull, review_id: id })),
    ));
  return found ? reviewSchema.parse(found.data) : undefined;
}

function reviewRemark({ id, body, html_url: url, state }: Review, appSlug: string): Remark {
  const meaning = meaningOf(body, appSlug);
  const isVerdict =
    state.toLowerCase() === 'approved' &&
    meaning.kind === 'instruction' &&
    !meaning.addressed &&
    !asksDespiteApproval(body);
  return { note: { id: `review:${id}`, url, body }, meaning: isVerdict ? { kind: 'courtesy' } : meaning };
}

async function inlineNote(
  reception: Reception,
  comment: InlineComment,
  all: readonly InlineComment[],
): Promise<Note> {
  const threadId = comment.in_reply_to_id ?? comment.id;
  const earlier: { author: string; body: string }[] = [];
  for (const { id, in_reply_to_id: parent, user, body } of all) {
    if ((parent ?? id) !== threadId || id >= comment.id || !user) continue;
    const isTrusted = isBot(user)
      ? user.login === `${reception.app.slug}[bot]`
      : await reception.mayWrite(user);
    if (isTrusted) earlier.push({ author: user.login, body });
  }
  const last = comment.line ?? comment.original_line;
  const first = (comment.line ? comment.start_line : comment.original_start_line) ?? last;
  const lines = first && last ? { first, last } : null;
  const inline = { path: comment.path, lines, hunk: comment.diff_hunk, threadId, earlier };
  return { id: `inline:${comment.id}`, url: comment.html_url, body: comment.body, inline };
}

async function hear(reception: Reception, runId: string | undefined, utterance: Utterance): Promise<void> {
  const { at, actor, on, remarks } = utterance;
  for (const remark of remarks) await obey(reception, runId, utterance, remark);
  if (!runId) return;

  const run = await reception.peek(runId);
  // Each of a review's deliveries brings all of it that could be read, so only what is new is passed on.
  const known = new Set(run.requests.flatMap(notesOf).map(({ id }) => id));
  const instructions = (await meantForUs(reception, run, utterance)).filter(
    ({ note }) => !known.has(note.id),
  );
  const notes = instructions.map(({ note }) => note);
  const id = `feedback:${notes[0]?.id}+${notes.length}`;
  if (notes.length > 0) await reception.post(runId, { kind: 'feedback', id, at, actor, on, notes });
  const commands = remarks.filter(({ meaning }) => meaning.kind === 'command' && !isAnsweredAtOnce(meaning));
  for (const { react } of [...commands, ...instructions].slice(0, MOST_REACTIONS)) {
    if (react) await reception.optional('react to the comment', react());
  }
}

/** These commands need no run. */
function isAnsweredAtOnce(meaning: Meaning): boolean {
  return meaning.kind === 'command' && ['help', 'memory', 'forget'].includes(meaning.command);
}

async function obey(
  reception: Reception,
  runId: string | undefined,
  { at, actor, on }: Utterance,
  { note, meaning }: Remark,
): Promise<void> {
  if (meaning.kind !== 'command') return;
  const { command, rest } = meaning;
  const common = { id: `${command}:${note.id}`, at, actor, on };
  if (command === 'memory')
    return reception.say(on, common.id, await listMemory(reception, Number(rest || 1)));
  if (command === 'forget') return reception.say(on, common.id, await forget(reception, common.id, rest));
  if (command === 'help' || !runId) return reception.say(on, common.id, command === 'help' ? HELP : NO_RUN);
  if (command === 'stop') return reception.post(runId, { ...common, kind: 'stop', cause: 'command' });
  if (command === 'publish') return reception.post(runId, { ...common, kind: 'publish' });
  return reception.post(runId, { ...common, kind: command, notes: rest ? [{ ...note, body: rest }] : [] });
}

async function meantForUs(
  reception: Reception,
  run: Run,
  { remarks, isOnPull, at }: Utterance,
): Promise<Remark[]> {
  const candidates = remarks.filter(
    ({ meaning }) => meaning.kind === 'instruction' || meaning.kind === 'courtesy',
  );
  const addressed = candidates.filter(({ meaning }) => meaning.kind === 'instruction' && meaning.addressed);
  if (addressed.length === candidates.length) return candidates;

  // "Ok" is small talk, except as the answer to a question.
  if (waitingRound(run)?.outcome?.kind === 'asked' && run.pending.length === 0) return candidates;
  const instructions = candidates.filter(({ meaning }) => meaning.kind === 'instruction');
  if (addressed.length > 0) return instructions;
  const isHeard = !(await reception.config()).requireMention && (isOnPull || isListening(run, at));
  return isHeard ? instructions : [];
}
