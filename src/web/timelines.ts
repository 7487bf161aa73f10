import { LRUCache } from 'lru-cache';
import type { RunViews } from '../store/run-views.ts';
import type { RedactText } from './view/publishable.ts';
import { Timeline } from './view/timeline.ts';

const MOST_CHARACTERS = 32_000_000;
const MOST_RUNS = 200;

/**
 * Gives a run's timeline as of now. A public link may have many readers, so a log is read once and then only
 * followed, and readers who come at once share one reading.
 */
export function followTimelines(views: RunViews, redact: RedactText): (runId: string) => Promise<Timeline> {
  const kept = new LRUCache<string, Timeline>({
    max: MOST_RUNS,
    maxSize: MOST_CHARACTERS,
    sizeCalculation: ({ size, outcome }) => Math.min(size + outcome.size + 1, MOST_CHARACTERS),
  });
  const readings = new Map<string, Promise<Timeline>>();

  async function read(runId: string): Promise<Timeline> {
    const timeline = kept.get(runId) ?? new Timeline({ redact, isLive: true });
    // The cache weighs a value only when it is new to it.
    kept.delete(runId);
    for await (const event of views.eventsAfter(runId, timeline.summary.seq)) timeline.add(event);
    kept.set(runId, timeline);
    return timeline;
  }

  return (runId) => {
    const reading = readings.get(runId) ?? read(runId).finally(() => readings.delete(runId));
    readings.set(runId, reading);
    return reading;
  };
}
