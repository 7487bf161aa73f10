import { firstFew } from '../../base/text.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import type { StepCheck } from '../action.ts';
import { absolutePath, readPath } from '../files/sandbox-files.ts';
import { withLf } from '../files/text-file.ts';
import { compareElsewhere } from './checker.ts';

const MOST_NAMES = 8;

/** Warns of the names that a file has lacked since it read `before`, and that it still lacks at the end of the step. */
export function undefinedNamesCheck(
  sandbox: Sandbox,
  { path, before }: { path: string; before: string },
  signal: AbortSignal,
): StepCheck {
  return {
    subject: absolutePath(sandbox, path),
    async warning() {
      const reading = await readPath(sandbox, path, signal);
      if (reading.kind !== 'text') return undefined;
      const comparison = await compareElsewhere({
        path,
        before: withLf(before),
        after: withLf(reading.file.text),
      });
      const names = (comparison?.undefinedNames ?? []).map(({ name, line }) => `${name} (line ${line})`);
      if (names.length === 0) return undefined;
      return `Warning: now used but not defined or imported in ${path}: ${firstFew(names, MOST_NAMES)}`;
    },
  };
}
