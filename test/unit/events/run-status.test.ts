import { statusOf, type RunJob } from '../../../src/events/run-status.ts';
import { applyToSummary, emptySummary } from '../../../src/events/run-summary.ts';
import type { ShownEvent } from '../../../src/events/shown-event.ts';
import { othersPull } from '../../system/web/history.ts';
import {
  closing,
  failing,
  followUp,
  logged,
  opening,
  publishing,
  step,
  verifying,
  type Events,
} from '../../system/web/logs.ts';

const BEGIN = followUp.slice(0, 1);
const NO_DOCKER = { type: 'round.waiting', service: 'Docker' };
const HELD_BACK = [{ type: 'round.concluded', outcome: { kind: 'unverified' } }, { type: 'round.ended' }];

test.each<[string, Events, RunJob | undefined]>([
  ['working', [], undefined],
  ['queued', [], { kind: 'queued' }],
  ['paused', [NO_DOCKER], { kind: 'paused' }],
  ['capped repository', [], { kind: 'capped', scope: 'repository' }],
  ['interrupted', [], { kind: 'none' }],
  ['interrupted no access to the repository', [{ ...NO_DOCKER, service: 'GitHub' }], { kind: 'none' }],
  ['outage Docker', [NO_DOCKER, { type: 'round.resumed' }], undefined],
  ['working', [NO_DOCKER, ...step('', 'bash', {}, '')], undefined],
  ['outage GitHub', publishing(), { kind: 'failed', fault: { service: 'GitHub' } }],
  ['retrying GitHub answered 403', [], { kind: 'failed', fault: { gitHubStatus: 403 } }],
  ['open', publishing(), { kind: 'paused' }],
  ['failed limit', failing('limit'), { kind: 'none' }],
  ['follow-up-failed stuck', [...publishing(), ...BEGIN, ...failing('stuck')], undefined],
  ['follow-up-failed unverified', [...publishing(), ...BEGIN, ...HELD_BACK], undefined],
  ['merged', [...publishing(), ...BEGIN, ...failing('stuck'), closing(true)], undefined],
  ['open', [...publishing(), ...BEGIN, ...failing('stuck'), ...verifying('unverified')], undefined],
  ['verified', [...failing('setup'), ...verifying('proven')], undefined],
  ['verified', [...failing('setup'), ...verifying('unverified'), ...verifying('proven')], undefined],
  ['unverified', [...HELD_BACK, ...verifying('proven')], undefined],
])('a run is %s (%#)', (expected, events, job) => {
  const summary = emptySummary();
  for (const event of logged([...opening('A bug'), ...events], 0))
    applyToSummary(summary, event as ShownEvent);
  expect(Object.values(statusOf(summary, job)).join(' ')).toBe(expected);
});

test.each<[string | undefined, [news: 'merged' | 'closed' | 'seen', minute: number][]]>([
  ['closed', [['closed', 1]]],
  [
    undefined,
    [
      ['closed', 1],
      ['seen', 2],
    ],
  ],
  [
    undefined,
    [
      ['seen', 2],
      ['closed', 1],
    ],
  ],
  [
    'merged',
    [
      ['seen', 2],
      ['merged', 1],
      ['seen', 3],
    ],
  ],
])("someone else's pull request ends as %s after %j, and counts as none of the App's", (fate, news) => {
  const verified = logged(othersPull('Theirs', 0), 0) as ShownEvent[];
  const asked = verified.find((event) => event.type === 'request.received')!;
  const later = news.map(([kind, minute]) => {
    const closed = kind !== 'seen' && { kind: 'pull-closed', seen: undefined, merged: kind === 'merged' };
    return {
      ...asked,
      request: { ...asked.request, ...closed, at: new Date(minute * 60_000).toISOString() },
    };
  });
  const summary = emptySummary();
  for (const event of [...verified, ...later]) applyToSummary(summary, event as ShownEvent);
  expect([summary.adopted?.fate, summary.merged, summary.closedUnmerged]).toEqual([fate, 0, []]);
});
