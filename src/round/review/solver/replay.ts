// Turns an input that the solver found into an ordinary command, which needs only the project's Python.
import { shellWord } from '../../../base/shell.ts';
import type { Example } from '../../../events/review.ts';
import { PYTHON_HASH_SEED, type SolverGoal } from './crosshair.ts';

/** A replay prints these words when the input fails. Any other failure, such as a missing import, shows nothing. */
const FAILURES = { contract: 'The rule is broken:', difference: 'The result is now' };

interface Replay {
  goal: SolverGoal;
  code: string;
  input: string;
  /** For a difference, the probe's result before the patch. */
  before?: string;
  /** The project's folder in the repository. */
  directory: string;
}

export function replayCommand({ goal, code, input, before = '', directory }: Replay): string {
  const check = goal === 'contract' ? contractCheck(input) : differenceCheck(input, before);
  const program = `${code.trimEnd()}\n\n${check}`;
  let delimiter = 'EOF';
  while (program.split('\n').includes(delimiter)) delimiter += '_';
  const enter = directory ? `cd ${shellWord(`./${directory}`)} && ` : '';
  return `${enter}PYTHONHASHSEED=${PYTHON_HASH_SEED} python3 - <<'${delimiter}'\n${program}\n${delimiter}`;
}

// Only the end of an example's output is kept, so both checks cut what they print.
function contractCheck(input: string): string {
  return `try:
    contract(${input})
except Exception as error:
    raise SystemExit(f"${FAILURES.contract} {error!a:.300}")`;
}

function differenceCheck(input: string, before: string): string {
  return `try:
    result = ascii(probe(${input}))
except Exception as error:
    result = "raises " + type(error).__name__
if result != ${JSON.stringify(before)}:
    raise SystemExit(f"${FAILURES.difference} {result:.300}")`;
}

/** Whether the runs of a replay show what the solver said. A rule may be broken before the patch too. */
export function confirmsInput(goal: SolverGoal, { before, after }: Example): boolean {
  return after.output.includes(FAILURES[goal]) && (goal === 'contract' || before.passes);
}
