// The process that parses edits. A fault ends it, and its parent starts another.
import { compareParses, type Revision } from './compare-parses.ts';

process.on('message', ({ id, revision }: { id: number; revision: Revision }) => {
  void compareParses(revision).then((comparison) => process.send?.({ id, comparison }));
});
process.on('disconnect', () => process.exit());
