import { SIZE_LIMITS } from '../../config/size-limits.ts';
import type { Requirement } from '../../events/ledger.ts';
import { notesOf, type Issue, type Note, type Request } from '../../events/request.ts';
import { clip, oneLine, paragraphs, tail } from '../../report/text.ts';
import { asData, visibleText, withoutInvisible } from '../untrusted.ts';
import { PLAN_APPROVED } from './notices.ts';

export function describeIssue({ number, title, body, author, discussion }: Issue): string {
  const comments = discussion.map((comment) =>
    asData('untrusted', { kind: 'comment', author: comment.author }, clip(visibleText(comment.body), 16_000)),
  );
  const text = paragraphs(`Title: ${withoutInvisible(title)}`, visibleText(body) || '(no description)');
  return paragraphs(
    asData('untrusted', { kind: 'issue', number: number?.toString(), author }, text),
    ...withinBytes(comments, SIZE_LIMITS.discussionBytes),
  );
}

/** Keeps the first and the last comments, where the report and the conclusion usually are. */
function withinBytes(comments: readonly string[], bytes: number): string[] {
  const size = (texts: readonly string[]): number =>
    texts.reduce((sum, text) => sum + Buffer.byteLength(text), 0);
  if (size(comments) <= bytes) return [...comments];
  const fitting = (texts: readonly string[]): string[] => {
    let room = bytes / 2;
    return texts.filter((text) => (room -= Buffer.byteLength(text)) >= 0);
  };
  const [first, last] = [fitting(comments), fitting(comments.toReversed()).toReversed()];
  return [...first, `[${comments.length - first.length - last.length} comments left out]`, ...last];
}

/** What these requests ask of the model. `ledger` already lists their notes. */
export function describeRequests(requests: readonly Request[], ledger: readonly Requirement[]): string {
  const parts = requests.flatMap((request) => [
    ...(request.kind === 'approve' ? [PLAN_APPROVED] : []),
    ...(request.kind === 'ci-failure' ? [describeFailure(request)] : []),
    ...notesOf(request).map((note) =>
      describeNote(note, request.actor, ledger.find((entry) => entry.note?.id === note.id)?.id),
    ),
  ]);
  return paragraphs(...parts);
}

function describeFailure({ check, commit }: Extract<Request, { kind: 'ci-failure' }>): string {
  return paragraphs(
    `The repository's own CI failed on your commit ${commit}. Find out why and fix it. If your change is not the cause, reply and say so.`,
    asData('untrusted', { kind: 'ci-log', check: check.name }, check.log || '(no log was available)'),
  );
}

function describeNote({ body, inline }: Note, author: string | null, id: string | undefined): string {
  if (!inline) return asData('maintainer', { id, author }, visibleText(body));
  const { path, lines, hunk, earlier } = inline;
  const range = lines && (lines.first === lines.last ? `${lines.last}` : `${lines.first}-${lines.last}`);
  return asData(
    'maintainer',
    { id, author, path, lines: range },
    paragraphs(
      hunk && `On the end of this hunk:\n${tail(hunk, 1500)}`,
      ...earlier.map(
        (comment) =>
          `Earlier in the thread, ${comment.author} wrote: ${clip(visibleText(comment.body), 2000)}`,
      ),
      visibleText(body),
      /^\s*`{3,}suggestion/m.test(body) &&
        '(The suggestion block is the exact text to put in place of the commented lines.)',
    ),
  );
}

export function describeLedger(ledger: readonly Requirement[]): string {
  const lines = ledger.map(({ id, text, note, state, commit, supersededBy, tests, answer }) => {
    const asked = note
      ? `${note.inline ? `${note.inline.path}: ` : ''}${oneLine(visibleText(text), 600)}`
      : 'the issue';
    const standing = {
      open: 'not done yet',
      done: `done in ${commit?.slice(0, 7)}`,
      superseded: `superseded by ${supersededBy}`,
      declined: 'declined',
      answered: 'answered',
    }[state];
    const covered = state === 'done' && tests.length > 0 ? ` Tests: ${tests.slice(0, 5).join('; ')}` : '';
    return `${id} (${standing}): ${asked}${answer ? ` You said: ${oneLine(answer, 300)}` : ''}${covered}`;
  });
  return lines.join('\n');
}

export const HOW_TO_ANSWER =
  'Deal with every request. If they are only questions, call reply and change nothing. Otherwise submit, with an entry in `answers` for each. ' +
  'Decline one only for a good reason, and give it. What was asked earlier must keep working; where a new request replaces an earlier one, name that one in `supersedes`, which lets you change or remove its tests.';
