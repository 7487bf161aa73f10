import { stopped, type Stop } from '../../../src/events/outcome.ts';
import { pack } from '../../../src/events/packed-text.ts';
import type { RunEvent } from '../../../src/events/run-event.ts';
import type { Verification } from '../../../src/events/verification.ts';

export type Events = (RunEvent | { type: string })[];

export function logged(events: Events, startMs: number, firstSeq = 1) {
  return events.map((event, index) => {
    const at = new Date(startMs + index * 1000).toISOString();
    const request = 'request' in event ? { request: { ...event.request, at } } : {};
    return { ...event, ...request, seq: firstSeq + index, at };
  });
}

export function opening(title: string, model = 'model-a'): RunEvent[] {
  const issue = {
    number: 1,
    title,
    body: title,
    url: 'https://github.test/acme/shop/issues/1',
    author: 'ann',
    discussion: [],
  };
  const [commit, hosts] = ['a'.repeat(40), ['mirror.internal']];
  return [
    { type: 'run.started', format: 1, repository: 'acme/shop' },
    {
      type: 'request.received',
      position: 1,
      request: { kind: 'issue', id: 'label', at: '', actor: 'ann', on: 1, issue },
    },
    { type: 'round.started', requestIds: ['label'] },
    {
      type: 'round.prepared',
      preparation: {
        base: { branch: 'main', commit },
        model,
        sandbox: 'docker',
        image: 'mirror.internal/node',
        warm: true,
        commands: { test: 'npm test' },
        hosts,
        notes: [],
      },
      start: { commit, conflicts: [] },
    },
  ];
}

export function step(
  text: string,
  name: string,
  args: object,
  output: string,
  usd: number | null = 0.01,
): RunEvent[] {
  const usage = { inputTokens: 100, cachedTokens: 40, outputTokens: 10, estimated: false, usd };
  const calls = [{ id: 'call', name, arguments: JSON.stringify(args) }];
  return [
    { type: 'model.replied', reply: { text, reasoning: '', calls, cutOff: false, usage }, durationMs: 1200 },
    { type: 'action.finished', callId: 'call', output, status: 'done', durationMs: 40 },
  ];
}

export function longStretch(steps: number): RunEvent[] {
  return Array.from({ length: steps }, (_, index) => {
    const output = Array.from(
      { length: 100 },
      (_, line) => `step ${index + 1}, line ${line + 1}: const share = total / people;`,
    );
    return step(
      `Looking at part ${index + 1}.`,
      'bash',
      { command: `cat part-${index + 1}` },
      output.join('\n'),
    );
  }).flat();
}

export function verificationOf(verdict: Verification['verdict'], test = 'fixed'): Verification {
  return {
    ...{ verdict, reason: '', evidence: 'per-test', command: 'npm test', tree: 't', output: '' },
    ...{ regressions: [], failingNew: [], flaky: [], removed: [], durationMs: 900, auditMs: 0 },
    failToPass: verdict === 'proven' ? [test] : [],
    tests: verdict === 'proven' ? [{ name: test, before: 'failed', after: 'passed' }] : [],
    hunks: [{ path: 'a.sql', lines: { first: 2, last: 2 }, status: 'unneeded' }],
    totals: { passed: 4, failed: 0, skipped: 0 },
    warnings: [{ kind: 'lint', path: 'a.sql', message: 'A new lint warning.' }],
  };
}

/** A round that verifies the head of pull request 2. */
export function verifying(verdict: Verification['verdict']): RunEvent[] {
  const proof = { base: 'a'.repeat(40), commit: 'c'.repeat(40), verification: verificationOf(verdict) };
  const id = `verify-${verdict}`;
  return [
    { type: 'request.received', position: 2, request: { kind: 'verify', id, at: '', actor: 'ann', on: 2 } },
    { type: 'round.started', requestIds: [id] },
    { type: 'head.verified', proof },
    { type: 'round.concluded', outcome: { kind: 'verified' } },
    { type: 'round.ended' },
  ];
}

/** From a proven patch that adds this line, to its pull request. */
export function publishing(line = 'fixed', url = 'https://github.test/acme/shop/pull/2'): RunEvent[] {
  const patch = `diff --git a/a.sql b/a.sql\nindex 1..2 100644\n--- a/a.sql\n+++ b/a.sql\n@@ -1,2 +1,2 @@\n kept\n--- a comment\n+${line}\n`;
  return [
    {
      type: 'patch.submitted',
      submission: { summary: line, answers: [], tree: 't', patch: pack(patch), files: ['a.sql'] },
    },
    {
      type: 'patch.verified',
      verification: verificationOf('proven', line),
    },
    { type: 'round.concluded', outcome: { kind: 'accepted' } },
    { type: 'commit.pushed', commit: 'b'.repeat(40), branch: 'fix' },
    { type: 'pull.opened', pull: { number: 2, url, branch: 'fix' } },
    { type: 'round.ended' },
  ];
}

export const followUp: RunEvent[] = [
  { type: 'round.started', requestIds: [] },
  { type: 'round.concluded', outcome: { kind: 'accepted' } },
  { type: 'round.ended' },
];

export const closing = (merged: boolean): RunEvent => ({ type: 'pull.closed', merged });

export function failing(cause: Stop['cause']): RunEvent[] {
  return [
    { type: 'round.concluded', outcome: stopped(cause, 'It did not work.', 'Try again.') },
    { type: 'round.ended' },
  ];
}
