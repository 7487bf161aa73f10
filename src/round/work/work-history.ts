import type { WorkHistory } from '../../agent/action.ts';
import type { Journal } from '../../events/journal.ts';
import type { EventOf } from '../../events/run-event.ts';
import type { WorkArea } from '../work-area.ts';

type Checkpoint = EventOf<'checkpoint'>;

export function workHistoryOf(area: WorkArea, journal: Journal): WorkHistory {
  // A round that only reads comments has no work tree, and must not start a sandbox for its history.
  const isPrepared = (): boolean => journal.round.preparation !== undefined;
  return {
    async diff() {
      if (!isPrepared()) return '';
      const capture = await area.use((workspace) => workspace.capture(area.signal));
      return capture.kind === 'patch' ? capture.patch.text : '';
    },
    async settle() {
      if (isPrepared()) await area.checkpoint();
    },
    async rollBack(fromSeq) {
      if (!isPrepared()) return [];
      await area.checkpoint();
      const { checkpoints } = journal.round;
      const changes = standingChanges(checkpoints);
      const undoes = changes.filter(({ replySeq }) => replySeq >= fromSeq).length;
      if (undoes === 0) return [];
      const last = changes.at(-undoes - 1);
      const kept = checkpoints.slice(0, last ? checkpoints.indexOf(last) + 1 : 0);
      const paths = await area.use((workspace) => workspace.rollBack(kept, area.signal));
      await area.checkpoint(undoes);
      return paths;
    },
  };
}

/** The checkpoints that have not been undone, so that rolling back twice goes further back rather than to and fro. */
function standingChanges(checkpoints: readonly Checkpoint[]): Checkpoint[] {
  const changes: Checkpoint[] = [];
  for (const checkpoint of checkpoints) {
    if (checkpoint.undoes) changes.splice(-checkpoint.undoes);
    else changes.push(checkpoint);
  }
  return changes;
}
