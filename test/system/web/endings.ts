// The log of each kind of run, for the outcome that its page opens with.
import { stopped, type Outcome } from '../../../src/events/outcome.ts';
import { pack } from '../../../src/events/packed-text.ts';
import type { Request } from '../../../src/events/request.ts';
import type { RunEvent } from '../../../src/events/run-event.ts';
import type { Verdict } from '../../../src/events/verification.ts';
import { closing, longStretch, opening, publishing, verificationOf } from './logs.ts';

const BASE = 'a'.repeat(40);
const pull = (number: number) => ({
  number,
  url: `https://github.test/acme/shop/pull/${number}`,
  branch: 'fix',
});
const diffOf = (...lines: string[]) =>
  pack(lines.map((line) => `diff --git a/${line}.js b/${line}.js\n@@ -0,0 +1 @@\n+${line}\n`).join(''));

const OPENING = opening('Splitting $10 three ways loses a cent');
const [STARTED, { request: LABEL }, , PREPARED] = OPENING as [
  RunEvent,
  { request: Request & { kind: 'issue' } },
  RunEvent,
  RunEvent,
];
const COMMENT = { kind: 'feedback', id: 'comment', at: '', actor: 'ann', on: 2, notes: [] } satisfies Request;
const SEEN = {
  ...pull(7),
  title: 'Round down',
  author: 'eve',
  base: 'main',
  commit: 'e'.repeat(40),
  canPush: false,
};
const FINDING = { id: 'F1', kind: 'requirement', text: 'A refund still loses a cent.' } as const;

export const asking = (request: Request): RunEvent[] => [
  { type: 'request.received', position: 2, request },
  { type: 'round.started', requestIds: [request.id] },
  PREPARED,
];

export const ending = (outcome: Outcome, ...more: RunEvent[]): RunEvent[] => [
  { type: 'round.concluded', outcome },
  ...more,
  { type: 'round.ended' },
];

const submitted = (line: string): RunEvent => ({
  type: 'patch.submitted',
  submission: {
    summary: `Adds ${line}.`,
    answers: [],
    tree: line,
    patch: diffOf(line),
    files: [`${line}.js`],
  },
});

const verified = (line: string, verdict: Verdict, whole?: { patch?: string }): RunEvent[] => [
  submitted(line),
  {
    type: 'patch.verified',
    verification: verificationOf(verdict, line),
    whole: whole && { base: BASE, verification: verificationOf('proven', 'whole'), ...whole },
  },
];

const PUSH: RunEvent = { type: 'commit.pushed', commit: 'c'.repeat(40), branch: 'fix' };
const opened = (number: number) =>
  ending({ kind: 'accepted' }, PUSH, { type: 'pull.opened', pull: pull(number) });
const criticized = (tree: string): RunEvent[] => [
  { type: 'review.started' },
  { type: 'patch.criticized', critique: { tree, findings: [FINDING] } },
];

const FIXED = [...OPENING, ...publishing()];
const FOLLOWED = [...FIXED, ...asking(COMMENT)];
const LOCAL = [STARTED, ...asking({ ...LABEL, actor: null, on: null })];
const VERIFY = { kind: 'verify', id: 'verify', at: '', actor: 'ann', on: 7, seen: SEEN } satisfies Request;
const THEIR_HEAD: RunEvent = {
  type: 'head.verified',
  proof: {
    base: BASE,
    commit: SEEN.commit,
    verification: verificationOf('rejected'),
    patch: diffOf('theirs'),
  },
};
const THEIRS_VERIFIED = [STARTED, ...asking(VERIFY), THEIR_HEAD, ...ending({ kind: 'verified' })];
const MEND = { ...COMMENT, on: 7, seen: SEEN };
const SETUP_FAILED = stopped(
  'setup',
  'The command `npm ci` failed.',
  'Set `setup` in `.github/fixwright.yml`, then comment `/agent retry`.',
  `${'npm warn deprecated inflight@1.0.6\n'.repeat(60)}npm error 404 Not Found: left-pad@9`,
);

export const LOGS = {
  fix: FIXED,
  merged: [...FIXED, closing(true)],
  relabelled: [
    ...FIXED,
    closing(false),
    ...asking({ ...LABEL, id: 'again' }),
    ...verified('second', 'passing'),
    ...opened(3),
  ],
  failedAfterClosing: [
    ...FIXED,
    closing(false),
    ...asking({ ...LABEL, id: 'again' }),
    ...ending(SETUP_FAILED),
  ],
  droppedRevision: [
    ...OPENING,
    ...verified('kept', 'proven'),
    ...criticized('kept'),
    { type: 'revision.requested', objections: { counterexamples: [], findings: [FINDING] }, text: 'Revise.' },
    ...verified('discarded', 'rejected'),
    { type: 'revision.ended', dropped: 'was rejected' },
    ...opened(2),
  ],
  followUp: [
    ...FOLLOWED,
    ...verified('more', 'passing', { patch: diffOf('fixed', 'more') }),
    ...ending({ kind: 'accepted' }, PUSH),
  ],
  olderFollowUp: [...FOLLOWED, ...verified('more', 'passing', {}), ...ending({ kind: 'accepted' }, PUSH)],
  failedFollowUp: [...FOLLOWED, ...ending(SETUP_FAILED)],
  failed: [...OPENING, ...longStretch(150), ...ending(SETUP_FAILED)],
  unverified: [...OPENING, ...verified('untested', 'unverified'), ...ending({ kind: 'unverified' })],
  withheld: [
    ...OPENING,
    ...verified('doubted', 'proven'),
    ...criticized('doubted'),
    ...ending(stopped('doubted', 'It is doubted.', 'Comment `/agent publish` to open it anyway.')),
  ],
  question: [...OPENING, ...ending({ kind: 'asked', question: 'Who gets the odd cent?' })],
  reproduction: [
    STARTED,
    ...asking({ ...LABEL, options: { reproduce: true } }),
    submitted('test'),
    {
      type: 'reproduction.checked',
      reproduction: { verdict: 'reproduced', reason: 'It fails in 3 runs of 3.' },
    },
    ...ending({ kind: 'tested' }),
  ],
  verification: THEIRS_VERIFIED,
  mergedAfterVerification: [
    ...THEIRS_VERIFIED,
    {
      type: 'request.received',
      position: 3,
      request: { kind: 'pull-closed', id: 'closed', at: '', actor: 'ann', on: 7, merged: true },
    },
  ],
  unverifiedPush: [
    ...THEIRS_VERIFIED,
    ...asking({ ...VERIFY, id: 'push', seen: { ...SEEN, commit: 'f'.repeat(40) } }),
    ...ending(SETUP_FAILED),
  ],
  closedContinuation: [
    STARTED,
    ...asking(MEND),
    THEIR_HEAD,
    ...verified('ours', 'proven', { patch: diffOf('theirs', 'ours') }),
    ...opened(8),
    closing(false),
    ...asking({ ...MEND, id: 'again' }),
    ...ending(SETUP_FAILED),
  ],
  backport: [
    STARTED,
    ...asking({ ...LABEL, options: { base: 'v1', backport: { commit: BASE, head: BASE, base: BASE } } }),
    {
      type: 'backport.applied',
      applied: {
        from: BASE,
        commit: BASE,
        authors: [],
        leftOut: ['.github/workflows/ci.yml'],
        conflicts: [],
        patch: diffOf('carried'),
      },
    },
    ...verified('carried', 'proven'),
    ...opened(4),
  ],
  solved: [...LOCAL, ...verified('local', 'proven'), ...ending({ kind: 'accepted' })],
  unsolved: [...LOCAL, ...ending(SETUP_FAILED)],
  interrupted: [...LOCAL, ...longStretch(1).slice(0, 1)],
} satisfies Record<string, RunEvent[]>;
