import type { Entry } from '../../src/events/memory.ts';

/** An entry about version `v1` of one file, learned on issue 1 so many seconds into 2020. */
export function entry(id: string, fact: Entry['fact'], { second = 0, path = 'a.js', issue = 1 } = {}): Entry {
  return {
    id,
    at: new Date(Date.UTC(2020, 0, 1, 0, 0, second)).toISOString(),
    fact,
    source: { issue, url: null },
    files: [{ path, versions: ['v1'] }],
    reference: 'merged',
    cues: [],
  };
}

export const rule = (text: string) => ({ kind: 'correction', author: 'ann', text }) as const;
